"""`ltr suggest`: ranked venues for one person, place and time."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ltr.cli.common import Json, ModelFile, ReaderName, print_json, print_sheets
from ltr.cli.options import LOADING, Given, with_options
from ltr.core.errors import InputError

log = logging.getLogger(__name__)

_SOURCE = "A dataset, a folder of tables, or a venue source such as an OpenStreetMap extract."
_TIME = "Local time, as '2026-05-02 19:00', or now. Without it, any time."
_LIKES = "A file of likes: a table, a list of titles, or Facebook's export."
_QUERY = "The request in words, as 'a cheap lunch, no seafood'."
_INTENT = (
    """The request part by part, as '{"wanted": "tea", "needs": "wifi"}', in place of --query."""
)
_RATE = "A rating from 0 to 4 of a venue, by its id or its name."
_SYSTEM = "As full or lambdamart; by default blend, which needs no judgments."


@with_options(only=(*LOADING, "radius_km", "embeddings"))
def suggest(
    settings: Given,
    source: Annotated[str, Argument(metavar="SOURCE", help=_SOURCE)],
    near: Annotated[str | None, Option(metavar="LAT,LON", help="Where the person is.")] = None,
    city: Annotated[str | None, Option(help="The city, if venues have no coordinates.")] = None,
    time: Annotated[str | None, Option(help=_TIME)] = None,
    user: Annotated[str | None, Option(help="A person whom the dataset knows.")] = None,
    like: Annotated[list[str] | None, Option(metavar="TITLE", help="Something liked.")] = None,
    likes: Annotated[Path | None, Option(help=_LIKES)] = None,
    dislike: Annotated[
        list[str] | None, Option(metavar="TITLE", help="Something unwanted.")
    ] = None,
    dislikes: Annotated[Path | None, Option(help="A file of dislikes, like --likes.")] = None,
    query: Annotated[str | None, Option(metavar="WORDS", help=_QUERY)] = None,
    intent: Annotated[str | None, Option(metavar="JSON", help=_INTENT)] = None,
    reader: ReaderName = None,
    category: Annotated[list[str] | None, Option(help="Only venues of this category.")] = None,
    rate: Annotated[list[str] | None, Option(metavar="VENUE=RATING", help=_RATE)] = None,
    group: Annotated[str | None, Option(help="alone, friends, family or other.")] = None,
    trip_type: Annotated[str | None, Option(help="holiday, business or other.")] = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many venues.")] = 10,
    system: Annotated[str | None, Option(help=_SYSTEM)] = None,
    model: ModelFile = None,
    as_json: Json = False,
) -> None:
    """Suggest venues for a person, a place and a time, each with its reasons."""
    from ltr.preferences.intent import parse_intent
    from ltr.suggest.suggesting import suggest_venues

    suggestions = suggest_venues(
        source,
        near,
        time,
        likes=[*(like or ()), *filter(None, [likes])],
        dislikes=[*(dislike or ()), *filter(None, [dislikes])],
        query=query,
        intent=None if intent is None else parse_intent(intent),
        reader=reader,
        categories=category or (),
        ratings=dict(map(_rating, rate or ())),
        user_id=user,
        city=city,
        group=group,
        trip_type=trip_type,
        count=count,
        system=system,
        model=model,
        **settings,
    )
    if as_json:
        if understood := suggestions.intent.model_dump(exclude_defaults=True):
            log.info("Understood as: %s", json.dumps(understood, ensure_ascii=False))
        print_json(list(map(asdict, suggestions)))
    else:
        print_sheets(suggestions.sheet())


def _rating(text: str) -> tuple[str, float]:
    venue, _, rating = text.rpartition("=")
    try:
        return venue.strip(), float(rating)
    except ValueError:
        raise InputError(f"'{text}' is not a rating; write VENUE=RATING, as 'Kiasma=4'") from None
