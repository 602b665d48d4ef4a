"""The interface of a recommender: a model that is fitted to visits, and scores all venues.

A recommender is handed only what its requests may see, so it cannot read an answer or the future.
"""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ltr.components.world import Audience, Sharing, World
from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.ranges import Space
from ltr.data.protocols.protocol import BOOKKEEPING
from ltr.data.timeline import seconds
from ltr.history.histories import Histories, Past, lacks_visits
from ltr.history.transitions import Transitions


class Visits(Sharing):
    """Who had been where before a moment. A recommender is fitted to this.

    Attributes
    ----------
    visited, counts
        Sparse arrays of people × venues: 1 where the person had been, and how often.
    people
        The id of each row.
    venues
        The table of venues, with a row for each column.
    visitors
        How many people had been to each venue.
    """

    def __init__(self, world: World, until: float) -> None:
        super().__init__()
        line, counted = world.timeline, world.dataset.visits
        earlier = slice(int(np.searchsorted(line.seconds, until)))
        person, seen = pd.factorize(line.person[earlier])
        users, venue = line.people[seen], line.venue[earlier]
        if counted is not None:
            person = np.r_[person, len(users) + np.arange(len(counted))]
            users = users.append(pd.Index(counted["user_id"]))
            venue = np.r_[venue, world.venue_ids.get_indexer(counted["venue_id"])]
        numbers, self.people = pd.factorize(users, sort=True)
        person, venue = numbers[person].astype(np.int32), venue.astype(np.int32)
        visits = np.r_[np.ones(earlier.stop), [] if counted is None else counted["count"]]
        shape = len(self.people), len(world.venues)
        self.counts = sparse.csr_array((visits.astype(np.float32), (person, venue)), shape)
        self.visited: sparse.csr_array = self.counts.sign()
        self.visitors: Floats = np.asarray(self.visited.sum(axis=0), float)
        self.venues: pd.DataFrame = world.venues
        self._checkins, self._until = world.dataset.checkins, until

    def _apart(self) -> Self:
        """The same visits, sharing no work with these."""
        same = copy.copy(self)
        Sharing.__init__(same)
        return same

    @cached_property
    def checkins(self) -> pd.DataFrame:
        """The check-ins, oldest first, with the row of each `person` and `venue` beside the ids."""
        rows = self._checkins
        if rows is None:
            rows = pd.DataFrame(columns=["user_id", "venue_id", "time"])
        rows = rows[seconds(rows["time"]) < self._until].reset_index(drop=True)
        return rows.assign(
            person=self.people.get_indexer(rows["user_id"]),
            venue=pd.Index(self.venues["venue_id"]).get_indexer(rows["venue_id"]),
        )


def timed(past: Past) -> Bools:
    """The entries of a history that are check-ins, and not visit counts."""
    return np.asarray(~np.isnan(past.hour) | past.is_present)


class Batch:
    """Some requests, each with its person's history. A recommender scores the venues for these."""

    def __init__(self, audience: Audience, rows: Ints, visits: Visits) -> None:
        self._audience, self._rows, self._visits = audience, rows, visits
        self._histories = audience.shared(Histories)

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Requests × venues: the person's visits before the request, which may follow the fit."""
        return self._histories.counts[self._rows]

    @cached_property
    def visited(self) -> sparse.csr_array:
        """`counts`, with 1 for any number of visits."""
        return self.counts.sign()

    @cached_property
    def user_ids(self) -> pd.Index:
        """The id of each request's person."""
        return pd.Index(self._audience.requests["user_id"].iloc[self._rows])

    @cached_property
    def person(self) -> Ints:
        """Each request's row in the visits of the fit, or -1 for a person who is new."""
        return np.asarray(self._visits.people.get_indexer(self.user_ids))

    @cached_property
    def sequences(self) -> list[Ints]:
        """The venues of each request's earlier check-ins, oldest first. Without times, none."""
        past = self._histories.of(self._rows)
        starts = np.searchsorted(past.request[timed(past)], np.arange(1, len(self)))
        return np.split(past.venue[timed(past)], starts)

    @cached_property
    def next_venues(self) -> sparse.csr_array:
        """Requests × venues: how often anyone had gone there next from where the person is."""
        world, rows = self._audience.world, self._rows
        steps = world.shared(Transitions)
        points = world.timeline.count_before(self._audience.known_until[rows])
        starts, stops = steps.spans(self._histories.present[rows], points)
        venue = np.concatenate([*map(steps.arrivals, starts.tolist(), stops.tolist())])
        request = np.repeat(np.arange(len(rows)), stops - starts)
        ones = np.ones(len(venue), np.float32)
        return sparse.csr_array((ones, (request, venue)), (len(rows), len(world.venues)))

    @cached_property
    def requests(self) -> pd.DataFrame:
        """Their rows of the requests, with such context as the `time`, `lat` and `lon`."""
        rows = self._audience.requests.iloc[self._rows].reset_index(drop=True)
        return rows.drop(columns=[*BOOKKEEPING], errors="ignore")


class Recommender(ABC):
    """A model that is fitted to people's visits, and scores all venues for a request.

    Give a subclass a `name`, a `fit` and a `score`. Its attributes are its settings, and `space`
    says which values `--tune` may try. It is then a system; under `candidates` it is a generator,
    and under `features` a feature. ltr's own baselines are such classes.

    Examples
    --------
    >>> class Covisits(Recommender):
    ...     name = "covisits"
    ...
    ...     def fit(self, visits):
    ...         self.together = visits.visited.T @ visits.visited
    ...
    ...     def score(self, batch):
    ...         return batch.visited @ self.together
    >>> print(ltr.run_experiment("demo", ["als", Covisits]))  # doctest: +SKIP
    """

    name: ClassVar[str]
    space: ClassVar[Space] = {}
    needs_visits: ClassVar[bool] = True
    """If so, it is not fitted to a period before anyone's first visit, and all venues tie there."""

    @staticmethod
    def lacks(world: World) -> str | None:
        """The input that this needs and the dataset does not have, if any."""
        return lacks_visits(world)

    @abstractmethod
    def fit(self, visits: Visits) -> None:
        """Learn from everyone's visits. Where requests have times, a copy is fitted per period."""

    @abstractmethod
    def score(self, batch: Batch) -> ArrayLike | sparse.sparray:
        """Requests × venues, dense or sparse, with the better higher; or one row for them all.

        ltr leaves out the venues that a request may not be offered, and those that score NaN.
        Several threads may call this.
        """
