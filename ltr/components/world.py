"""What a component sees: the venues with their past, and the people who ask for suggestions."""

import copy
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.profiles import Profiles
from ltr.components.settings import WorldSettings
from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.geo import unit_vectors
from ltr.core.once import Once
from ltr.core.settings import Settings
from ltr.data.dataset import Dataset
from ltr.data.timeline import Timeline, seconds
from ltr.data.times import wall_times, zones_at
from ltr.text.taxonomy import specific_categories, venue_classes
from ltr.text.terms import terms
from ltr.text.vectors import TermSpace, count_tokens

T = TypeVar("T")


class Sharing:
    """The base of World and Audience: it keeps the work that several components need."""

    def __init__(self) -> None:
        self._shared = Once()

    def shared(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(self, *arguments)`, worked out once however many components ask for it."""
        # Settings may hold frames, which have no hash. Keeping them keeps their ids apart.
        key = make, *(id(each) if isinstance(each, Settings) else each for each in arguments)
        return self._shared(key, lambda: (make(self, *arguments), arguments))[0]


class World(Sharing):
    """A dataset without its judgments, with the work on its venues that components share.

    A world for `visitors` has no requests beforehand: each comes by itself, and may bring a place,
    a query, likes and ratings.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: WorldSettings,
        data_dir: str | None = None,
        visitors: bool = False,
    ) -> None:
        super().__init__()
        venues = dataset.venues
        self.listed: pd.DataFrame = venues
        """The venues with their ratings and counts, even where features may not use those."""
        if not settings.venue_numbers:
            numbers = venues.select_dtypes("number").columns.difference(["lat", "lon"])
            venues = venues.assign(**dict.fromkeys(numbers, np.nan))
        if visitors:
            dataset = replace(
                dataset, requests=dataset.requests[:0], candidates=None, features=None
            )
        self.dataset = _unjudged(dataset, venues)
        self.own_checkins = dataset.own_checkins
        """Each is shown only to its own person's later requests, as their history."""
        self.venues: pd.DataFrame = venues
        self.venue_ids = pd.Index(venues["venue_id"])
        self.settings, self.data_dir, self.visitors = settings, data_dir, visitors

    def before(self, moment: float) -> "World":
        """This world as it stood at a moment, in seconds: nothing in it is later."""
        data, past = self.dataset, copy.copy(self)
        tables = {
            "checkins": data.checkins,
            "attendance": data.attendance,
            "own": self.own_checkins,
        }
        cut = {
            name: table[seconds(table["time"]) < moment].reset_index(drop=True)
            for name, table in tables.items()
            if table is not None
        }
        past.own_checkins = cut.pop("own", None)
        if (reviews := data.reviews) is not None:
            written = seconds(reviews["time"])
            cut["reviews"] = reviews[(written < moment) | np.isinf(written)].reset_index(drop=True)
        asked = data.requests[seconds(data.requests["time"]) <= moment].reset_index(drop=True)
        past.dataset = replace(data, requests=asked, **cut)
        past.forget()
        return past

    def forget(self, *kept: Callable[..., object]) -> None:
        """Let go of the shared work, except what these made. It is made again if it is needed."""
        self._shared = self._shared.only((make,) for make in kept)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the tables travel. A worker does the work on them itself."""
        whole = replace(self.dataset, venues=self.listed, own_checkins=self.own_checkins)
        return World, (whole, self.settings, self.data_dir, self.visitors)

    def __copy__(self) -> "World":
        """Unlike a pickled one, a copy keeps the work on the venues."""
        same = object.__new__(World)
        same.__dict__.update(self.__dict__)
        return same

    def may_bring(self, *kinds: str) -> bool:
        """Whether a request may have any of these columns, or its person any of these tables."""
        data = self.dataset
        return self.visitors or any(
            data.requests[kind].notna().any()
            if kind in data.requests
            else getattr(data, kind, None) is not None
            for kind in kinds
        )

    def knows(self, column: str) -> bool:
        """Whether any venue has a value in this column."""
        return column in self.venues and bool(self.venues[column].notna().any())

    @property
    def has_profiles(self) -> bool:
        """Whether examples are rated, or visitors may rate some."""
        return self.visitors or len(self.crowd) > 0

    def number(self, column: str) -> Floats:
        """A numeric column of the venues, NaN where unknown."""
        values = pd.to_numeric(self.venues.reindex(columns=[column])[column], errors="coerce")
        return np.asarray(values.to_numpy(float, na_value=np.nan))

    @cached_property
    def places(self) -> Floats:
        return unit_vectors(self.number("lat"), self.number("lon"))

    @cached_property
    def zones(self) -> pd.Categorical | None:
        """Each venue's time zone, if they have several."""
        data = self.dataset
        return zones_at(self.venues, data.timezone) if data.own_clocks and data.timezone else None

    def local_times(self, times: pd.Series, venues: Ints) -> pd.Series:
        """What the clock at each of these venues showed at its time."""
        return wall_times(times, None if self.zones is None else self.zones[venues])

    @cached_property
    def terms(self) -> TermSpace:
        """The vector space model: TF-IDF of name, description, specific categories and tags."""
        cells = self.venues[["name", "description", "categories"]].astype(object).fillna("")
        spelt = {cell: " ".join(specific_categories(cell)) for cell in cells["categories"].unique()}
        parts = [cells["description"], cells["categories"].map(spelt), self._tags()]
        return TermSpace(cells["name"].str.cat(parts, " "), terms)

    @property
    def text(self) -> sparse.csr_array:
        return self.terms.vectors

    def _tags(self) -> pd.Series:
        """Where candidates have tags, an example has those that its raters gave it."""
        tags, ratings = self.venues["tags"].astype(object), self.dataset.ratings
        if self.knows("tags") and ratings is not None:
            given = ratings.dropna(subset="tags").groupby("venue_id")["tags"]
            merged = given.agg(lambda cells: " ".join(sorted(set("|".join(cells).split("|")))))
            tags = tags.fillna(self.venues["venue_id"].map(merged))
        return tags.fillna("")

    @cached_property
    def categories(self) -> tuple[sparse.csr_array, pd.Index]:
        """Venues × level-2 categories, and those categories."""
        return count_tokens(self.venues["categories"], specific_categories)

    @cached_property
    def classes(self) -> tuple[sparse.csr_array, pd.Index]:
        """Venues × level-1 classes, and those classes."""
        return count_tokens(self.venues["categories"], venue_classes)

    @cached_property
    def raters(self) -> pd.Index:
        ratings = self.dataset.ratings
        return pd.Index([] if ratings is None else ratings["user_id"].unique()).sort_values()

    @cached_property
    def crowd(self) -> Profiles:
        """Everyone's rated examples."""
        return Profiles(self.dataset.ratings, self.raters, self.venue_ids)

    @property
    def timeline(self) -> Timeline:
        """Everyone's check-ins, in time order."""
        return self.shared(timeline_of)


class Audience(Sharing):
    """A batch of requests, with the rated examples and likes of the people who make them."""

    def __init__(self, world: World, dataset: Dataset) -> None:
        super().__init__()
        self.world = world
        self.dataset = _unjudged(dataset, world.venues)
        self.requests: pd.DataFrame = dataset.requests

    @cached_property
    def query_ids(self) -> pd.Index:
        return pd.Index(self.requests["query_id"])

    @cached_property
    def people(self) -> pd.Index:
        """The distinct `user_id`s of the requests, in order."""
        return pd.Index(self.requests["user_id"]).dropna().unique().sort_values()

    @cached_property
    def person(self) -> Ints:
        """Each request's place among the `people`."""
        return np.asarray(self.people.get_indexer(self.requests["user_id"]))

    @cached_property
    def profiles(self) -> Profiles:
        """The examples that the `people` have rated."""
        return Profiles(self.dataset.ratings, self.people, self.world.venue_ids)

    @cached_property
    def like_titles(self) -> list[str]:
        """The people's likes, in the order of their titles."""
        return [title for title, _ in self._likes]

    @cached_property
    def like_owners(self) -> Ints:
        """Whose each of the `like_titles` is, as a place among the `people`."""
        return np.array([owner for _, owner in self._likes], np.intp)

    @cached_property
    def _likes(self) -> list[tuple[str, int]]:
        if (likes := self.dataset.likes) is None:
            return []
        owners = self.people.get_indexer(likes["user_id"]).tolist()
        pairs = zip(likes["title"].tolist(), owners, strict=True)
        return sorted({pair for pair in pairs if pair[1] >= 0})

    @cached_property
    def seconds(self) -> Floats:
        """Each request's time, in seconds since 1970, and infinite where there is none."""
        return seconds(self.requests["time"])

    @cached_property
    def known_until(self) -> Floats:
        """Everyone's check-ins count up to here: the request's time, or earlier by a protocol."""
        return np.minimum(self.seconds, self.moments("known_until"))

    @cached_property
    def places(self) -> Floats:
        """Each request's place, as a unit vector."""
        return unit_vectors(self.requests["lat"], self.requests["lon"])

    def moments(self, column: str) -> Floats:
        """A time column of the requests in seconds, and infinite where there is none."""
        if column not in self.requests:
            return np.full(len(self.requests), np.inf)
        return seconds(self.requests[column])

    @cached_property
    def hidden(self) -> tuple[Floats, Floats]:
        """From when until when a protocol hides the person's own check-ins from each request."""
        until = np.minimum(self.moments("hidden_until"), self.seconds)
        return np.minimum(self.moments("hidden_from"), until), until

    @cached_property
    def local_times(self) -> pd.Series:
        """Each request's time on the clock of its own place."""
        return self.dataset.local_times(self.requests)

    def __reduce__(self) -> tuple[Any, ...]:
        return Audience, (self.world, self.dataset)

    def part(self, rows: Ints | Bools, world: World) -> "Audience":
        """Some of the requests, in a world that may have a shorter past."""
        past, requests = world.dataset, self.requests.iloc[rows].reset_index(drop=True)
        timed = {name: getattr(past, name) for name in ("checkins", "attendance", "reviews")}
        return Audience(world, replace(self.dataset, requests=requests, **timed))

    def history(self, row: int) -> pd.DataFrame:
        """The `venue_id` and `time` of the person's check-ins before a request, oldest first.

        They are those that ltr's own features see: no more than the `history` setting, and none
        that the protocol hides.
        """
        rows, of_person = self.world.shared(_checkins_by_person)
        own = rows.iloc[of_person.get(self.requests["user_id"].iloc[row], [])]
        at, (start, stop) = seconds(own["time"]), self.hidden
        is_seen = (at < self.seconds[row]) & ((at < start[row]) | (at >= stop[row]))
        return own[is_seen][["venue_id", "time"]].tail(self.world.settings.history)

    def column(self, name: str) -> pd.Series:
        """A text column of the requests, empty where unknown."""
        return pd.Series(self.texts(name), self.requests.index, object)

    def texts(self, name: str) -> list[str]:
        """A text column of the requests as a list, with empty text where it is unknown."""
        if name not in self.requests:
            return [""] * len(self.requests)
        return list(self.requests[name].to_numpy(object, na_value=""))


def timeline_of(world: World) -> Timeline:
    """What `World.timeline` shares."""
    return Timeline(world.dataset.checkins, world.venue_ids)


def _checkins_by_person(world: World) -> tuple[pd.DataFrame, dict[str, Ints]]:
    none = pd.DataFrame(columns=["user_id", "venue_id", "time"])
    rows = (
        none
        if world.dataset.checkins is None
        else pd.concat([world.dataset.checkins, world.own_checkins])
    )
    return rows, rows.groupby("user_id").indices


def _unjudged(dataset: Dataset, venues: pd.DataFrame) -> Dataset:
    answers = {"qrels": None, "impressions": None, "own_checkins": None}
    return replace(dataset.with_tables(answers), venues=venues, official_runs={})
