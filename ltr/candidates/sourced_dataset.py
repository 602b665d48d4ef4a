"""A dataset's collection taken from a source, category by context (PITT paper, section 4.2)."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from ltr.candidates.eligibility import contexts_of, rated_examples
from ltr.candidates.settings import CandidateSettings
from ltr.core.errors import InputError
from ltr.data.assembly import make_dataset
from ltr.data.dataset import Dataset
from ltr.data.sources.base import Area, Search, Source, venue_frame
from ltr.data.sources.lookup import look_up, title_searches
from ltr.data.sources.registry import SourceNames, open_sources
from ltr.data.sources.search import search_sources
from ltr.text.taxonomy import category_label, specific_categories

logger = logging.getLogger(__name__)

_EXAMPLES_CITY: dict[str | None, str] = {"2013": "Philadelphia"}


@dataclass(frozen=True, eq=False)
class SourcedDataset:
    """A dataset whose venues come from a source, and how its examples fared."""

    dataset: Dataset
    matched: int
    unmatched: list[str]
    """The titles of the examples that are still without categories."""


def with_source_venues(
    dataset: Dataset,
    source: SourceNames,
    settings: CandidateSettings | None = None,
    *,
    examples_city: str | None = None,
) -> SourcedDataset:
    """Look up the examples that lack categories, then search each context for each category.

    The source's venues take the place of the collection and of the requests' own candidates.
    Venues that people rated or visited stay.
    """
    sources, settings = open_sources(source), settings or CandidateSettings()
    areas, examples = _areas(dataset, settings), _examples(dataset)
    bare = _bare(examples)
    searches = title_searches(bare, examples_city or _EXAMPLES_CITY.get(dataset.track))
    if unplaced := bare["name"].count() - len(searches):
        logger.warning("%s examples have no city to look in; give --city.", unplaced)
    matches = look_up(sources, searches) if searches else venue_frame([])
    reviews = _example_reviews(dataset, sources, matches)
    own = dataset.venues.copy()
    for column in ("categories", "rating", "review_count"):
        own.loc[matches.index, column] = matches[column].to_numpy()
    unmatched = bare.drop(index=matches.index)
    titles = unmatched["name"].fillna(unmatched["venue_id"]).tolist()

    terms = _terms(own["categories"][examples.index])
    found = search_sources(sources, _searches(areas, terms, settings))
    if found.venues.empty:
        raise InputError(
            f"the source has no venues near the requests of {dataset.name}; check that it covers "
            "their places, or raise the radius"
        )
    # A matched example stands for its venue, which would otherwise be suggested as a new one.
    twins = matches[~matches["venue_id"].isin(own["venue_id"][examples.index])]
    new = found.venues[~found.venues["venue_id"].isin(twins["venue_id"])]
    for column in ("lat", "lon", "opening_hours", "price", "tags", "other_names"):
        own[column] = own[column].where(own[column].notna(), twins[column])
    history = [dataset.ratings, dataset.checkins, dataset.attendance, dataset.requests]
    history.append(dataset.visits)
    used = [table["venue_id"] for table in history if table is not None and "venue_id" in table]
    own = own[own["venue_id"].isin(pd.concat(used) if used else [])]
    venues = own.set_index("venue_id").combine_first(new.set_index("venue_id"))
    attendance = dataset.attendance
    if attendance is None and dataset.checkins is None:
        attendance = found.attendance()
    if attendance is not None:
        attendance = attendance[attendance["venue_id"].isin(venues.index)]
    if (own_reviews := dataset.reviews) is not None:
        own_reviews = own_reviews.assign(time=dataset.local_times(own_reviews))
    city = make_dataset(
        dataset.name,
        timezone=dataset.timezone,
        own_clocks=dataset.own_clocks,
        venues=venues.reset_index(),
        attendance=attendance,
        reviews=_joined_reviews([own_reviews, *reviews, found.reviews()], venues.index),
    )
    qrels = dataset.qrels
    if qrels is not None and not qrels["doc_id"].isin(new["venue_id"]).any():
        logger.warning("The judgments name none of the source's venues, and are left out.")
        qrels = None
    changed = replace(dataset, venues=city.venues, attendance=city.attendance, qrels=qrels)
    changed = replace(
        changed, candidates=None, features=None, reviews=city.reviews, official_runs={}
    )
    return SourcedDataset(
        replace(changed, notes=(*dataset.notes, *found.notes)), len(matches), titles
    )


def count_dataset_calls(
    dataset: Dataset,
    source: SourceNames,
    settings: CandidateSettings | None = None,
    *,
    examples_city: str | None = None,
) -> dict[str, int]:
    """A dry run of `with_source_venues`. It takes each look-up to bring one new category."""
    settings, examples = settings or CandidateSettings(), _examples(dataset)
    city = examples_city or _EXAMPLES_CITY.get(dataset.track)
    lookups = list(title_searches(_bare(examples), city).values())
    terms = [*_terms(examples["categories"]), *(search.term for search in lookups)]
    searches = _searches(_areas(dataset, settings), terms, settings)
    return {s.name: s.calls(lookups) + s.calls(searches) for s in open_sources(source)}


def _example_reviews(
    dataset: Dataset, sources: list[Source], matches: pd.DataFrame
) -> list[pd.DataFrame]:
    """The reviews of the venues that examples name, under the examples' ids."""
    named = pd.DataFrame(
        {"example": dataset.venues["venue_id"][matches.index], "venue_id": matches["venue_id"]}
    )
    tables = (source.reviews(named["venue_id"]) for source in sources)
    merged = (table.merge(named) for table in tables if table is not None)
    return [table.assign(venue_id=table.pop("example")) for table in merged]


def _joined_reviews(tables: list[pd.DataFrame | None], venues: pd.Index) -> pd.DataFrame | None:
    """The reviews of the venues that stay, all on the venues' clock."""
    local = [t.assign(time=t["time"].dt.tz_localize(None)) for t in tables if t is not None]
    if not local:
        return None
    reviews = pd.concat(local).drop_duplicates(["venue_id", "text", "time"])
    return reviews[reviews["venue_id"].isin(venues)]


def _examples(dataset: Dataset) -> pd.DataFrame:
    return dataset.venues[dataset.venues["venue_id"].isin(rated_examples(dataset)["venue_id"])]


def _bare(examples: pd.DataFrame) -> pd.DataFrame:
    return examples.loc[[not specific_categories(c) for c in examples["categories"].tolist()]]


def _terms(cells: Iterable[str]) -> list[str]:
    return sorted({category_label(key) for cell in cells for key in specific_categories(cell)})


def _areas(dataset: Dataset, settings: CandidateSettings) -> list[Area]:
    contexts = contexts_of(dataset, dataset.local_times(dataset.requests))
    if not contexts:
        raise InputError(f"{dataset.name} has no requests, and so no places to search")
    areas = (Area(point, settings.reach_km, None if point else city) for point, city, _ in contexts)
    return list(dict.fromkeys(areas))


def _searches(areas: list[Area], terms: list[str], settings: CandidateSettings) -> list[Search]:
    """As in the paper, a search by place alone, complemented by one for each category."""
    limits = {"": max(settings.minimum, 1)} | dict.fromkeys(terms, settings.per_category)
    return [Search(area, term, limit) for area in areas for term, limit in limits.items()]
