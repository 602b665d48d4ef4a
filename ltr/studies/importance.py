"""How much a system's fold models rely on each feature, measured on requests they never saw."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats
from ltr.core.errors import InputError, choose
from ltr.core.ordering import hash_ids
from ltr.core.parallel import parallel_map
from ltr.core.sheet import Sheet
from ltr.features.table import FeatureTable
from ltr.rankers.ranker import ranked_rows
from ltr.studies.experiment import Experiment

SHUFFLE_ROWS, SHAP_ROWS = 60_000, 10_000
"""Beyond these, a seeded sample of the requests stands for all."""
_BINS = 12


class HeldOut:
    """One learned system of an experiment, on a sample of the tested requests."""

    def __init__(self, experiment: Experiment, system: str) -> None:
        self._experiment, self._seed = experiment, experiment.study.settings.seed
        outcome = choose(experiment.outcomes, system, "system")
        self._models = [
            (fold.test, ranker)
            for fold, ranker in zip(experiment.validation.folds, outcome.rankers, strict=True)
            if ranker
        ]

    def _sample(self, rows: int) -> np.ndarray:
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
        orders = [np.lexsort((table.hashes(seed + 1 + k), table.query)) for k in range(shuffles)]

        def shuffled(column: int) -> list[Floats]:
            values, scores = table.values.copy(), []
            for order in orders:
                values[:, column] = table.values[order, column]
                scores.append(self._by_fold(replace(table, values=values), "score"))
            return scores

        measured = data.measurer(seed)
        intact = measured(self._by_fold(table, "score"))
        results = parallel_map(shuffled, range(len(table.names)), "Shuffling")
        return np.array([np.mean([intact - measured(s) for s in scores]) for scores in results])

    @cached_property
    def _explained(self) -> tuple[FeatureTable, Floats, Floats]:
        """A sample, its contributions, and those less their request's mean."""
        table = self._experiment.tested.table
        table = table.take(self._sample(SHAP_ROWS)[table.query])
        parts = self._by_fold(table, "contributions")
        return table, parts, parts - table.request_means(parts)

    def shares(self) -> Floats:
        """Each feature's share of the absolute contributions that change an order."""
        sizes = np.abs(self._explained[2]).mean(axis=0)
        return np.asarray(sizes / sizes.sum())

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
        part = pd.Series(parts[:, table.names.index(feature)] / centred.sum(axis=1).std())
        bins = values if values.nunique() <= _BINS else np.ceil(values.rank(pct=True) * _BINS)
        effect = (part - part.mean()).groupby(bins).mean()
        return effect.set_axis(values.groupby(bins).mean())


def explain(experiment: Experiment, query_id: str, doc_id: str | None = None) -> Sheet:
    """One suggestion's out-of-fold score, by feature and system; by default the last system's top.

    A contribution is how far the feature lifts the score above the mean of the request's
    candidates.
    """
    tested = experiment.tested.table
    query = tested.query_ids.get_indexer([query_id])[0]
    table = tested.take(tested.query == query)
    if not len(table):
        known = tested.query_ids[tested.query[0]]
        raise InputError(f"'{query_id}' is not a tested request; their ids are like '{known}'")
    fold = next(k for k, fold in enumerate(experiment.validation.folds) if fold.test[query])
    rankers = {name: r for name, o in experiment.outcomes.items() if (r := o.rankers[fold])}
    scores = {name: ranker.score(table) for name, ranker in rankers.items()}
    docs, seed = table.doc_ids[table.doc], experiment.study.settings.seed
    orders = {name: ranked_rows(table, s, seed, len(table)).tolist() for name, s in scores.items()}
    row = [*orders.values()][-1][0] if doc_id is None else docs.get_indexer([doc_id])[0]
    if row < 0:
        raise InputError(f"'{doc_id}' is not among the candidates of the request '{query_id}'")
    frame = pd.DataFrame({"value": table.values[row].astype(float)}, table.names)
    for name, ranker in rankers.items():
        parts = ranker.contributions(table)
        frame[name] = pd.Series(parts[row] - parts.mean(axis=0), ranker.features, float)
    frame = frame.iloc[np.argsort(-frame.iloc[:, -1].abs().fillna(0), kind="stable")]
    frame.loc["(total)"] = frame.drop(columns="value").sum()
    title = experiment.study.dataset.venues["name"].iloc[table.doc[row]]
    title = f"{title} ({docs[row]})" if isinstance(title, str) else docs[row]
    places = ", ".join(f"{name} {o.index(row) + 1}" for name, o in orders.items() if row in o)
    notes = [
        "Each feature's part of the score, above the mean of the request's candidates.",
        f"Rank among {len(table)}: {places}.",
    ]
    rows = frame.reset_index(names="feature").to_dict("records")
    return Sheet(f"Request {query_id}: {title}", rows, notes, dict.fromkeys(rankers, "+.4f"))
