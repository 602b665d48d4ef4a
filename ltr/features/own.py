"""The features that come from the user's own data: their columns, and the rates of their log.

Which there are is settled once, from the training requests, and is saved with the model.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.cache import fingerprint
from ltr.core.errors import InputError
from ltr.core.tables.conform import AS_GIVEN
from ltr.core.tables.schema import plain_name
from ltr.data.dataset import Dataset
from ltr.data.ids import PairRows
from ltr.data.protocols.logged import moments_of
from ltr.features.columns import OwnColumn, Table, wall_seconds
from ltr.features.group import Extract, Pairs
from ltr.history import click_rates
from ltr.history.click_rates import ClickRates
from ltr.history.position_bias import PositionCurve

_TABLES: tuple[Table, ...] = ("candidates", "requests", "venues")
"""A column's value comes from the first of these that has one."""


class SavedOwnFeatures(BaseModel):
    """`OwnFeatures`, as a model's file holds them."""

    model_config = ConfigDict(extra="forbid")

    columns: tuple[OwnColumn, ...] = ()
    rates: ClickRates | None = None
    timezone: str | None = None
    headers: dict[str, str] = {}
    learned_from: tuple[int, str] | None = None


@dataclass(frozen=True, eq=False)
class OwnFeatures:
    """The own columns that are features and, from a log, the rates of venues and people."""

    columns: tuple[OwnColumn, ...] = ()
    rates: ClickRates | None = None
    timezone: str | None = None
    """The zone on whose clocks times are read."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """The log's names for `query_id`, `venue_id`, `user_id` and `time`."""
    learned_from: tuple[int, str] | None = None
    """How many of a log's first requests the rates hold, and a digest of their ids and times."""
    # The rest serves only the study that fitted these, and is not saved.
    curve: PositionCurve = field(default_factory=PositionCurve.unknown)
    notes: tuple[str, ...] = ()
    training: "TrainingRates | None" = None

    @cached_property
    def groups(self) -> dict[str, dict[str, str]]:
        """The features of each group, with their meanings. Each column is a group."""
        groups = {column.name: column.meanings for column in self.columns}
        for name in self.rates.names if self.rates else ():
            group = f"{name.partition('_')[0]}-rates"
            groups.setdefault(group, {})[name] = click_rates.MEANINGS[name]
        return groups

    @cached_property
    def meanings(self) -> dict[str, str]:
        return {name: text for group in self.groups.values() for name, text in group.items()}

    @cached_property
    def categories(self) -> dict[str, tuple[str, ...]]:
        """For `FeatureTable.categories`."""
        return {column.name: column.labels for column in self.columns if column.kind == "category"}

    @property
    def categorical_columns(self) -> list[int]:
        """Which of the `column_features` hold codes of categories."""
        names = (name for column in self.columns for name in column.meanings)
        return [at for at, name in enumerate(names) if name in self.categories]

    def only(self, features: Collection[str]) -> "OwnFeatures":
        """With just the groups that give these features."""
        wanted = set(features)
        columns = tuple(column for column in self.columns if wanted & {*column.meanings})
        return replace(self, columns=columns, rates=self.rates and self.rates.only(wanted))

    def saved(self) -> SavedOwnFeatures:
        return SavedOwnFeatures(
            **{name: vars(self)[name] for name in SavedOwnFeatures.model_fields}
        )

    def features(
        self, values: Mapping[str, Floats], asked_at: Floats, sizes: Ints
    ) -> dict[str, Floats]:
        """The columns' features for whole lists of these sizes.

        `values` has, under each column's `name`, what its `read` gives for each candidate.
        `asked_at` is each candidate's request's time, as a date is read, or NaN.
        """
        found: dict[str, Floats] = {}
        for column in self.columns:
            made = column.features(values[column.name], asked_at, sizes)
            found.update(zip(column.meanings, made, strict=True))
        return found

    def tables_of(self, column: OwnColumn) -> list[Table]:
        """Where a column may stand: wherever no other has its name. The first value counts."""
        others = {(c.table, c.column) for c in self.columns if c is not column}
        return [table for table in _TABLES if (table, column.column) not in others]

    def cells(self, column: OwnColumn, data: Dataset) -> dict[Table, pd.Series]:
        """A column wherever a dataset has it, the table whose values count first."""
        found = {}
        for table in self.tables_of(column):
            frame: pd.DataFrame | None = getattr(data, table)
            for header in () if frame is None else sorted(frame, key=column.column.__ne__):
                is_it = plain_name(str(header).removesuffix(AS_GIVEN)) == plain_name(column.column)
                if frame is not None and is_it and frame[header].notna().any():
                    found[table] = frame[header]
                    break
        return found

    def require(self, data: Dataset) -> None:
        """Refuse a dataset that lacks one of the columns altogether."""
        frames = (frame for table in _TABLES if (frame := getattr(data, table)) is not None)
        present = {plain_name(str(c).removesuffix(AS_GIVEN)) for frame in frames for c in frame}
        if lacking := [c for c in self.columns if plain_name(c.column) not in present]:
            names = ", ".join(f"{c.column} (of the {c.table})" for c in lacking)
            raise InputError(
                f"the model needs columns that {data.name} lacks: {names}; add them, with empty "
                "cells where they are unknown, or train it again without them"
            )

    def new_requests(self, data: Dataset) -> Bools:
        """The requests whose outcomes the rates do not hold: in any other log, all."""
        new = np.ones(len(data.requests), bool)
        if self.learned_from:
            first = np.argsort(moments_of(data.requests), kind="stable")[: self.learned_from[0]]
            new[first] = digest_of(data.requests.iloc[np.sort(first)]) != self.learned_from[1]
        return new

    def column_features(self, data: Dataset) -> Callable[[Ints, Ints], dict[str, Floats]]:
        """`features`, as a function of the rows of a dataset's requests and venues."""
        sources = {
            column.name: {
                table: column.read(cells, self.timezone)
                for table, cells in self.cells(column, data).items()
            }
            for column in self.columns
        }
        asked_at = wall_seconds(data.requests["time"], self.timezone)
        of_pairs = any("candidates" in tables for tables in sources.values())
        candidates = pair_rows(data.candidates, data) if of_pairs else None

        def features(request: Ints, venue: Ints) -> dict[str, Floats]:
            rows = {"requests": request, "venues": venue}
            rows |= {"candidates": candidates.of(request, venue)} if candidates else {}
            values = {name: _first_known(each, rows) for name, each in sources.items()}
            sizes = np.diff(np.flatnonzero(np.diff(request, prepend=-1, append=-1)))
            return self.features(values, asked_at[request], sizes)

        return features

    def prepare(self, audience: Audience) -> Extract:
        """A function from whole lists of the audience's requests to all of these features."""
        data, rates, training = audience.dataset, self.rates, self.training
        of_columns = self.column_features(data)
        if rates is None or not rates.names:
            return lambda pairs: of_columns(pairs.request, pairs.venue)
        people = rates.people.rows(audience.people.tolist())
        venues = rates.venues.rows(data.venues["venue_id"].tolist())
        trained = pair_rows(training.pairs, data) if training else None

        def extract(pairs: Pairs) -> dict[str, Floats]:
            found = rates.features(people[pairs.person], venues[pairs.venue])
            if training and trained:
                row = trained.of(pairs.request, pairs.venue)
                found = {n: np.where(row < 0, found[n], training.rates[n][row]) for n in found}
            return of_columns(pairs.request, pairs.venue) | found

        return extract


NO_OWN_FEATURES = OwnFeatures()


@dataclass(frozen=True, eq=False)
class TrainingRates:
    """The `query_id` and `doc_id` of a log's training part, and the rates that each pair had."""

    pairs: pd.DataFrame
    rates: Mapping[str, Floats]


def pair_rows(pairs: pd.DataFrame, data: Dataset) -> PairRows:
    """Finds the rows of a dataset's requests and venues in a table of pairs."""
    return PairRows(pairs, data.requests["query_id"], data.venues["venue_id"])


def _first_known(sources: Mapping[Table, Floats], rows: Mapping[str, Ints]) -> Floats:
    values = np.full(len(rows["venues"]), np.nan, np.float32)
    for table, column in sources.items():
        values = np.where(np.isnan(values) & (rows[table] >= 0), column[rows[table]], values)
    return values


def digest_of(requests: pd.DataFrame) -> str:
    """A short hash of the ids and times of some requests."""
    moments = wall_seconds(requests["time"], None)
    return fingerprint(requests["query_id"].tolist(), np.nan_to_num(moments))[:16]
