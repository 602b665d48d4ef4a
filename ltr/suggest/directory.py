"""Looking up a collection's venues: by id, by name, on a map, and as varied examples to rate."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from ltr.candidates.collection import Collection
from ltr.core.arrays import Ints
from ltr.core.geo import distance_km
from ltr.core.ordering import hash_ids
from ltr.data.dataset import Dataset
from ltr.suggest.cities import Point
from ltr.suggest.descriptions import shorten
from ltr.text.taxonomy import CLASSES, category_label, specific_categories, venue_classes

_REVIEWS = 3
_LINK = re.compile(r"https?://[^\s\x00-\x1f/\\?#][^\x00-\x1f]*", re.IGNORECASE)
_CREDIT = re.compile(r"(The )?data\b|.*©", re.IGNORECASE)


class VenueCard(BaseModel, use_attribute_docstrings=True):
    """A venue. Its text comes from the source as it is, so escape it before you show it."""

    venue_id: str
    name: str | None = None
    english_name: str | None = None
    """Its name in English, if the source has one that differs."""
    other_names: list[str]
    """Its names in other languages, English first, and its short or official ones."""
    kinds: list[str]
    """Its specific categories."""
    description: str | None = None
    reviews: list[str]
    """Up to three things that visitors have written."""
    url: str | None = None
    """An http or https address; any other is left out."""
    address: str | None = None
    city: str | None = None
    lat: float | None = None
    lon: float | None = None
    distance_km: float | None = None

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        shown = {
            "other_names": _split(record.get("other_names")),
            "kinds": [*map(category_label, specific_categories(record.get("categories")))],
            "description": shorten(record.get("description") or "", 400) or None,
            "reviews": [shorten(text, 200) for text in record.get("reviews", ())],
            "url": record.get("url") if _LINK.fullmatch(record.get("url") or "") else None,
            "address": str(record.get("address") or "") or None,
        }
        return cls(**{**record, **shown})


class MapPoints(BaseModel, use_attribute_docstrings=True):
    """Venues as columns, the best known first."""

    lat: list[float]
    lon: list[float]
    name: list[str]
    kind: list[int]
    """A position in the collection's `classes`, or -1."""
    complete: bool
    """False if the box holds more venues than these."""


class VenueDirectory:
    """Reads a dataset's venues. Every list that it gives has the best known venues first."""

    def __init__(self, dataset: Dataset) -> None:
        venues = dataset.venues
        raters = pd.Series() if dataset.ratings is None else dataset.ratings["venue_id"]
        fame = (
            hash_ids(venues["venue_id"].tolist(), 0),
            venues["url"].notna(),
            Collection(venues).popularity,
            venues["venue_id"].map(raters.value_counts()).fillna(0),
        )
        self._venues = venues.iloc[np.lexsort(fame)[::-1]].reset_index(drop=True)
        self._ids = pd.Index(self._venues["venue_id"])
        self._lat, self._lon = self._venues[["lat", "lon"]].to_numpy(float, na_value=np.nan).T
        self._reviews = _first_reviews(dataset.reviews)
        codes, cells = pd.factorize(self._venues["categories"], use_na_sentinel=False)
        kinds, classes = np.array([_kind(cell) for cell in cells], object).reshape(-1, 2).T
        self._kinds, self._classes = pd.factorize(kinds)[0][codes], classes.astype(int)[codes]

    def records(self, ids: Sequence[str]) -> list[dict[str, Any]]:
        """What is known of these venues, as JSON values. Unknown ids are passed over."""
        rows = self._ids.get_indexer(ids)
        return self._records(rows[rows >= 0])

    @cached_property
    def kinds(self) -> list[str]:
        """The specific categories, the commonest first."""
        counts: Counter[str] = Counter()
        for cell, count in self._venues["categories"].value_counts().items():
            counts.update(dict.fromkeys(specific_categories(cell), count))
        return [category_label(key) for key, _ in counts.most_common()]

    def points(self, south: float, west: float, north: float, east: float, count: int) -> MapPoints:
        """The best known venues in a box."""
        lat, lon = self._lat, self._lon
        inside = np.flatnonzero((lat >= south) & (lat <= north) & (lon >= west) & (lon <= east))
        rows = inside[:count]
        return MapPoints(
            lat=lat[rows].round(6).tolist(),
            lon=lon[rows].round(6).tolist(),
            name=self._venues["name"].iloc[rows].fillna("").tolist(),
            kind=self._classes[rows].tolist(),
            complete=len(rows) == len(inside),
        )

    def search(
        self, text: str, city: str | None, count: int, near: Point | None = None
    ) -> list[VenueCard]:
        """Venues with a name that holds all the words, in any case and with or without accents.

        The city's come first, then whole names and their beginnings, and then the nearest.
        """
        words, (owners, names, folded) = _folded([text])[0].as_py().split(), self._names
        found = np.arange(len(folded) if words else 0)
        for word in words:
            found = found[np.asarray(pc.match_substring(folded.take(found), word))]
        rows, folded, whole = owners[found], folded.take(found), " ".join(words)
        fit = np.add(pc.starts_with(folded, whole), pc.equal(folded, whole), dtype=int)
        local = (self._venues["city"].iloc[rows] == city).to_numpy(int, na_value=0)
        here = np.array([near.lat, near.lon] if near else [None, None], float)
        km = distance_km(here[0], here[1], self._lat[rows], self._lon[rows])
        ranked = np.lexsort((rows, km, -fit, -local))
        best = ranked[~pd.Index(rows[ranked]).duplicated()][:count]
        cards = [*map(VenueCard.of, self._records(rows[best]))]
        for card, name, far in zip(cards, names[found[best]], km[best], strict=True):
            card.other_names.sort(key=name.__ne__)  # the name that was found comes first
            card.distance_km = None if np.isnan(far) else float(far)
        return cards

    def examples(self, city: str | None, start: int, count: int) -> list[dict[str, Any]]:
        """Venues to rate: the broad classes in turn, and within each its categories in turn."""
        named = self._venues["name"].notna()
        local = named & (self._venues["city"] == city)
        rows = self._venues["name"][local if local.any() else named].drop_duplicates().index
        kinds = pd.Series(self._kinds[rows])
        rows = rows[np.lexsort((-kinds.map(kinds.value_counts()), kinds.groupby(kinds).cumcount()))]
        by_class = [rows[self._classes[rows] == c][: start + count] for c in range(len(CLASSES))]
        varied = [row for row in chain(*zip_longest(*by_class)) if row is not None]
        rest = rows[self._classes[rows] < 0][: start + count]
        return self._records(np.array([*varied, *rest], int)[start : start + count])

    @cached_property
    def _names(self) -> tuple[Ints, Any, pa.Array]:
        """Every name of every venue: the venue's row, the name, and the name as it is searched."""
        others = self._venues["other_names"].dropna().map(_split).explode()
        names = pd.concat([self._venues["name"], others]).dropna().astype(str)
        return names.index.to_numpy(), names.to_numpy(), _folded(names.to_numpy())

    def _records(self, rows: Ints) -> list[dict[str, Any]]:
        columns, plain = self._venues.columns, (str, int, float)
        records: list[dict[str, Any]] = [
            {k: v for k, v in zip(columns, row, strict=True) if isinstance(v, plain) and v == v}
            for row in self._venues.take(rows).to_numpy(object).tolist()
        ]
        return [
            record | {"reviews": self._reviews.get(record["venue_id"], [])} for record in records
        ]


def credits_of(dataset: Dataset) -> list[str]:
    """The notes that say whose data this is, and that must go wherever it goes."""
    return list(filter(_CREDIT.match, dataset.notes))


def _kind(cell: str | None) -> tuple[str, int]:
    """A venue's first category, and the number of its broad class, or else -1."""
    kinds, classes = specific_categories(cell), venue_classes(cell)
    return (kinds[0], CLASSES.index(classes[0])) if kinds and classes else ("", -1)


def _first_reviews(reviews: pd.DataFrame | None) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    if reviews is not None:
        first = reviews.groupby("venue_id").head(_REVIEWS)
        for venue, text in first[["venue_id", "text"]].dropna().to_numpy():
            texts.setdefault(venue, []).append(text)
    return texts


def _split(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split("|") if name.strip()]


def _folded(texts: Iterable[str]) -> pa.Array:
    spelt = pc.utf8_normalize(pa.array(texts, pa.string()), "NFKD")
    return pc.utf8_lower(pc.replace_substring_regex(spelt, r"[\p{Mn}'’]", ""))
