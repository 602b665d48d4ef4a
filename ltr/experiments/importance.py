"""How much a system's fold models rely on each feature, measured on requests they never saw."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.errors import choose
from ltr.core.ordering import hash_ids
from ltr.core.parallel import parallel_map, progress
from ltr.experiments.experiment import Experiment
from ltr.features.table import FeatureTable

SHUFFLE_ROWS, SHAP_ROWS = 60_000, 10_000
"""Beyond these, a seeded sample of the requests stands for all."""
_BINS = 12


class HeldOut:
    """Measures how one system's fold models use each feature, on a sample of tested requests."""

    def __init__(self, experiment: Experiment, system: str) -> None:
        self._experiment, self._seed = experiment, experiment.study.settings.seed
        outcome = choose(experiment.outcomes, system, "system")
        self._models = [
            (fold.test, ranker)
            for fold, ranker in zip(experiment.validation.folds, outcome.rankers, strict=True)
            if ranker
        ]

    def _sample(self, rows: int) -> Bools:
        """A seeded choice of requests that have about so many candidates in all."""
        table = self._experiment.tested.table
        order = np.argsort(hash_ids(table.query_ids, self._seed))
        sizes = np.bincount(table.query, minlength=len(order))[order]
        return np.isin(np.arange(len(order)), order[np.cumsum(sizes) - sizes < rows])

    def _by_fold(self, table: FeatureTable, method: str) -> Floats:
        """`score` or `contributions` of each row, from the model of the row's own fold."""
        parts = [(np.flatnonzero(test[table.query]), ranker) for test, ranker in self._models]
        parts = [(rows, ranker) for rows, ranker in parts if len(rows)]
        values = parallel_map(lambda part: getattr(part[1], method)(table.take(part[0])), parts)
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        return np.asarray(np.concatenate(list(values))[order])

    def drops(self, shuffles: int) -> Floats:
        """Permutation importance: the fall in the measure when a feature is shuffled."""
        data = self._experiment.tested.take(self._sample(SHUFFLE_ROWS))
        table, seed = data.table, self._seed
        shufflers = [_shuffler(table, seed + 1 + k) for k in range(shuffles)]
        intact, measured = self._by_fold(table, "score"), data.measurer(seed)
        rescore, before = self._rescorer(table, intact), measured(intact)

        def drop(scores: Floats) -> float:
            return 0.0 if (scores == intact).all() else float(np.mean(before - measured(scores)))

        def mean_drop(at: int) -> float:
            orders = [shuffle(table.values[:, at]) for shuffle in shufflers]
            return float(np.mean([drop(scores) for scores in rescore(orders, at)]))

        return np.array([mean_drop(at) for at in progress(range(len(table.names)), "Shuffling")])

    def _rescorer(
        self, table: FeatureTable, intact: Floats
    ) -> Callable[[Sequence[Ints], int], list[Floats]]:
        """A function that gives the scores with one column in each of several orders."""
        folds = [(np.flatnonzero(test[table.query]), r, r.used()) for test, r in self._models]
        parts = [table.take(rows).copy() for rows, _, _ in folds]

        def rescore(orders: Sequence[Ints], at: int) -> list[Floats]:
            scores, column = [intact.copy() for _ in orders], table.values[:, at]
            for (rows, ranker, used), part in zip(folds, parts, strict=True):
                if len(rows) and table.names[at] in used:
                    term = ranker.term_with(table.names[at])
                    before = term(part)
                    for order, shuffled in zip(orders, scores, strict=True):
                        part.values[:, at] = column[order[rows]]
                        shuffled[rows] += term(part) - before
                    part.values[:, at] = column[rows]
            return scores

        return rescore

    @cached_property
    def _explained(self) -> tuple[FeatureTable, Floats, Floats]:
        """A sample of rows, their features' contributions, and those less their request's mean."""
        table = self._experiment.tested.table
        table = table.take(self._sample(SHAP_ROWS)[table.query])
        parts = self._by_fold(table, "contributions")
        return table, parts, parts - table.request_means(parts)

    def shares(self) -> Floats:
        """Each feature's share of the absolute contributions that change an order."""
        sizes = np.abs(self._explained[2]).mean(axis=0)
        return np.asarray(sizes / (sizes.sum() or 1))

    def directions(self) -> Floats:
        """The correlation of each feature with its contribution, within requests."""
        table, _, centred = self._explained
        values = np.nan_to_num(table.values - table.request_means(table.values))
        with np.errstate(divide="ignore", invalid="ignore"):
            norms = np.linalg.norm(values, axis=0) * np.linalg.norm(centred, axis=0)
            return np.where(norms > 1e-9, np.sum(values * centred, axis=0) / norms, np.nan)

    def effect(self, feature: str) -> pd.Series:
        """The mean contribution in each bin of a feature, in standard deviations of the score."""
        table, parts, centred = self._explained
        values = pd.Series(table.column(feature), dtype=float)
        part = pd.Series(parts[:, table.names.index(feature)] / (centred.sum(axis=1).std() or 1))
        bins = values if values.nunique() <= _BINS else np.ceil(values.rank(pct=True) * _BINS)
        effect = (part - part.mean()).groupby(bins).mean()
        return effect.set_axis(values.groupby(bins).mean())


def _shuffler(table: FeatureTable, seed: int) -> Callable[[Floats], Ints]:
    """A function from a feature's values to the row from which each row takes its shuffled value.

    A feature is shuffled among a request's candidates. Where they all have one value, as they do
    for the weather, that would change nothing, so such requests exchange their values instead.
    """
    sizes = table.sizes()
    starts = np.cumsum(sizes) - sizes
    within = np.lexsort((table.hashes(seed), table.query))
    lots = hash_ids(table.query_ids[table.query[starts]], seed)

    def shuffle(column: Floats) -> Ints:
        first = np.repeat(column[starts], sizes)
        same = (column == first) | (np.isnan(column) & np.isnan(first))
        is_level = np.logical_and.reduceat(same, starts) & (sizes > 1)
        donors = starts.copy()
        donors[is_level] = starts[is_level][np.argsort(lots[is_level])]
        return np.where(np.repeat(is_level, sizes), np.repeat(donors, sizes), within)

    return shuffle
