"""The live protocol of the TREC 2015 Contextual Suggestion track."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ltr.core.errors import InputError
from ltr.data.layouts.trec_profiles import city_name
from ltr.suggest.cities import UnknownCityError
from ltr.suggest.suggester import Suggester
from ltr.suggest.visit import MAX_RATINGS, Text, Visit

MAX_SUGGESTIONS = 50
MAX_CANDIDATES = 10_000


class _Track(BaseModel):
    # The track sends ids now as numbers and now as text.
    model_config = ConfigDict(
        use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Document(_Track):
    """A venue of the collection."""

    id: Text = Field(alias="documentId")


class Preference(Document):
    """A rated example. One that the collection lacks is passed over."""

    rating: float = Field(ge=-1, le=4)
    """From 0 to 4, or -1 for unrated."""


class Person(_Track):
    """The person's profile. Tags, age and gender are accepted and not used."""

    id: Text | None = None
    preferences: Annotated[list[Preference], Field(max_length=MAX_RATINGS)] | None = None


class Location(_Track):
    """The city. Its coordinates are used where the venues have them, and else its name."""

    name: Text | None = None
    state: Text | None = None
    lat: float | None = None
    lng: float | None = None


class Trip(_Track):
    """The context and the profile."""

    location: Location
    person: Person
    group: Text | None = None
    season: Text | None = None
    trip_type: Text | None = None
    duration: Text | None = None


class LiveRequest(_Track):
    """One of the track's requests."""

    id: Text | None = None
    body: Trip
    candidates: Annotated[list[Text | Document], Field(max_length=MAX_CANDIDATES)] | None = None
    """A live request has none. If a batch request's are given, all of them are put in order."""


class LiveReply(BaseModel):
    """Venue ids, the best first."""

    suggestions: list[str]


def answer_live(suggester: Suggester, request: LiveRequest, trusted: bool = True) -> LiveReply:
    """The default system's best 50 venues. Only a `trusted` caller's person id is used."""
    trip, known = request.body, suggester.world.venue_ids
    place, examples = trip.location, trip.person.preferences or ()
    if not place.name and place.lat is None:
        raise InputError("the location needs a name, or lat and lng")
    visit = Visit(
        # In any other dataset, the same id would be someone else's.
        user_id=trip.person.id if trusted and suggester.dataset.track else None,
        lat=place.lat,
        lon=place.lng,
        city=city_name(place.name, place.state),
        ratings={e.id: e.rating for e in examples if e.rating >= 0 and e.id in known},
        **trip.model_dump(exclude={"location", "person"}),
    )
    given = [c if isinstance(c, str) else c.id for c in request.candidates or ()]
    try:
        (best,) = suggester.rankings(
            visit,
            len(given) or MAX_SUGGESTIONS,
            [venue for venue in given if venue in known] if given else None,
            systems=[*suggester.models][:1],
            query_id=request.id or "visit",
        ).values()
    except UnknownCityError:  # the track asks every system about every city
        best = []
    # A batch reply must order exactly the candidates, those that we do not know included.
    return LiveReply(suggestions=[*best, *sorted(set(given) - set(best))])
