"""Fusion of runs by fixed formulas, and runs as features for a learned fusion.

CombSUM and CombMNZ are Fox and Shaw's, the Borda count is Aslam and Montague's, and reciprocal
rank fusion is Cormack, Clarke and Büttcher's. Ranks are those that trec_eval would give.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.core.ordering import distinct_scores, hash_ids, hash_pairs, order, ranks
from ltr.trec.columns import encoded, take, to_arrow, to_numpy
from ltr.trec.runs import TableLike, load_run, name_runs

RECIPROCAL_RANK_K = 60


@dataclass(frozen=True)
class _Ranking:
    """One run's rows in order, with the number of each among the pairs of all the runs."""

    name: str
    pairs: Ints
    raw_scores: Floats
    ranks: Ints

    @property
    def scores(self) -> Floats:
        if np.isinf(self.raw_scores).any():
            raise InputError("has an infinite score; fuse it by rank instead", self.name)
        return self.raw_scores

    def per_query(self, reduce: np.ufunc, values: Floats | Ints) -> Floats:
        """For each row, the reduction of its query's values."""
        starts = np.flatnonzero(self.ranks == 1)
        return np.repeat(reduce.reduceat(values, starts), np.diff(starts, append=len(values)))

    @property
    def sizes(self) -> Floats:
        return self.per_query(np.maximum, self.ranks)

    @property
    def above_lowest(self) -> Floats:
        return self.scores - self.per_query(np.minimum, self.scores)


def _ratio(top: Floats, bottom: Floats, otherwise: Floats | float) -> Floats:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def _z_score(run: _Ranking) -> Floats:
    centred = run.above_lowest - run.per_query(np.add, run.above_lowest) / run.sizes
    return _ratio(centred, np.sqrt(run.per_query(np.add, centred**2) / run.sizes), 0)


NORMALISATIONS: dict[str, Callable[[_Ranking], Floats]] = {
    "min-max": lambda r: _ratio(r.above_lowest, r.per_query(np.maximum, r.above_lowest), 1),
    "z-score": _z_score,
    "sum": lambda r: _ratio(r.above_lowest, r.per_query(np.add, r.above_lowest), 1 / r.sizes),
    "max": lambda r: _ratio(r.scores, r.per_query(np.maximum, np.abs(r.scores)), 0),
    "rank": lambda r: 1 - (r.ranks - 1) / r.sizes,
    "reciprocal-rank": lambda r: 1 / (RECIPROCAL_RANK_K + r.ranks),
    "none": lambda r: r.scores,
}
"""Each puts one run's scores for one query on a common scale."""


class _Union:
    """Every pair that any of the runs holds, sorted by id."""

    def __init__(self, runs: Mapping[str, TableLike]) -> None:
        loaded = {name: load_run(source, name=name) for name, source in name_runs(runs).items()}
        self.query_ids, queries = _sorted_codes([run.query_ids for run in loaded.values()])
        self.doc_ids, docs = _sorted_codes([run.docs for run in loaded.values()])
        _check_overlap(list(loaded), queries)
        keys = [
            query[run.queries] * len(self.doc_ids) + doc
            for run, query, doc in zip(loaded.values(), queries, docs, strict=True)
        ]
        distinct, numbers = np.unique(np.concatenate(keys), return_inverse=True)
        self.queries, self.docs = np.divmod(distinct, len(self.doc_ids))
        pairs = np.split(numbers, np.cumsum([len(run) for run in loaded.values()]))
        self.rankings = []
        for (name, run), pair in zip(loaded.items(), pairs, strict=False):
            rows, rank = run.ranking()
            self.rankings.append(_Ranking(name, pair[rows], run.values[rows], rank))

    def total(self, points: Callable[[_Ranking], Floats | float]) -> Floats:
        """Each pair's points, summed over the runs that hold it."""
        sums = np.zeros(len(self.docs))
        for run in sorted(self.rankings, key=lambda run: run.name):  # rounding depends on order
            sums[run.pairs] += points(run)
        return sums

    def table(self, rows: Ints, columns: Mapping[str, Floats | Ints]) -> pa.Table:
        ids = take(self.query_ids, self.queries[rows]), take(self.doc_ids, self.docs[rows])
        arrays = [*(column.cast(pa.string()) for column in ids), *map(to_arrow, columns.values())]
        return pa.Table.from_arrays(arrays, ["query_id", "doc_id", *columns])


def _sorted_codes(columns: list[pa.Array]) -> tuple[pa.Array, list[Ints]]:
    """The distinct ids of all the columns, sorted, and each column's places among them."""
    distinct, codes = encoded(pa.chunked_array(columns))
    ascending = to_numpy(pc.sort_indices(distinct))
    places = np.argsort(ascending)[codes]
    return take(distinct, ascending), np.split(places, np.cumsum([len(c) for c in columns])[:-1])


def _check_overlap(names: list[str], queries: list[Ints]) -> None:
    holders = np.bincount(np.concatenate(queries))
    for name, own in zip(names, queries, strict=True):
        if len(names) > 1 and holders[own].max() == 1:
            raise InputError("shares no query with the other runs; use the same ids in all", name)


def _borda(union: _Union, normalise: Callable[[_Ranking], Floats]) -> Floats:
    """Among n documents rank r earns n − r + 1; those that a run lacks share what is left."""
    documents = np.bincount(union.queries)
    sums = np.zeros(len(union.docs))
    for run in union.rankings:
        held = np.bincount(union.queries[run.pairs], minlength=len(documents))
        points = ((documents - held + 1) / 2)[union.queries]
        points[run.pairs] = documents[union.queries[run.pairs]] - run.ranks + 1
        sums += points
    return sums


FUSIONS: dict[str, Callable[[_Union, Callable[[_Ranking], Floats]], Floats]] = {
    "combsum": lambda union, normalise: union.total(normalise),
    "combmnz": lambda union, normalise: union.total(normalise) * union.total(lambda _: 1),
    "rrf": lambda union, _: union.total(NORMALISATIONS["reciprocal-rank"]),
    "borda": _borda,
}
"""`rrf` and `borda` use ranks alone, and so no normalisation."""


def fuse_runs(
    runs: Mapping[str, TableLike],
    method: str = "rrf",
    normalisation: str = "min-max",
    seed: int = 0,
) -> pa.Table:
    """One run, `query_id, doc_id, rank, score`, ready to write. A seeded hash breaks its ties."""
    fuse = choose(FUSIONS, method.lower(), "fusion")
    normalise = choose(NORMALISATIONS, normalisation.lower(), "normalisation")
    union = _Union(runs)
    scores = fuse(union, normalise)

    def tie_break(rows: Ints) -> Ints:
        docs, places = np.unique(union.docs[rows], return_inverse=True)
        doc_hashes = hash_ids(take(union.doc_ids, docs).to_pylist(), seed)[places]
        return hash_pairs(
            hash_ids(union.query_ids.to_pylist(), seed)[union.queries[rows]], doc_hashes
        )

    rows = order(union.queries, scores, tie_break)
    queries = union.queries[rows]
    return union.table(
        rows, {"rank": ranks(queries), "score": distinct_scores(queries, scores[rows])}
    )


def run_features(runs: Mapping[str, TableLike], normalisation: str = "min-max") -> pa.Table:
    """`query_id, doc_id`, sorted, and each run's normalised score: NaN where it lacks the pair."""
    normalise = choose(NORMALISATIONS, normalisation.lower(), "normalisation")
    union = _Union(runs)
    columns = {run.name: np.full(len(union.docs), np.nan) for run in union.rankings}
    if taken := columns.keys() & {"query_id", "doc_id"}:
        raise InputError(f"a run cannot be named {min(taken)}; rename its file")
    for run in union.rankings:
        columns[run.name][run.pairs] = normalise(run)
    return union.table(np.arange(len(union.docs)), columns)
