"""Score runs with ir-measures, on input that is checked, ordered and cut to what matters.

ir-measures never sees real ids or scores. Queries and judged documents go by their numbers,
other documents by their ranks, and scores fall with the rank. So each of its providers sees one
order, trec_eval's, however it would break ties, and no id need become a Python string.
"""

import math
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import ir_measures
import numpy as np
import pyarrow as pa
import pytrec_eval_ext
from numpy.typing import NDArray

from ltr.core.arrays import Floats, Hashes, Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path
from ltr.core.ordering import ranks as renumbered
from ltr.core.tables.inputs import Frame
from ltr.trec.columns import columns_of, encoded, places_in, take, texts
from ltr.trec.evaluation.measures import (
    DEFAULT_MEASURES,
    Measure,
    MeasureNames,
    PlainMeasure,
    TrecOnly,
    parse_measures,
)
from ltr.trec.evaluation.weighted import SEEN, WeightedDcg
from ltr.trec.problems import quoted
from ltr.trec.qrels import load_qrels
from ltr.trec.runs import TableLike, load_run
from ltr.trec.scored import ScoredDocs

_Value = tuple[str, PlainMeasure, float]
"""A query's number as text, a measure, and its value."""

_QUERIES_AT_ONCE = 256
_SIEVE_BITS, _SPARE_BITS = 21, 5


class Evaluator:
    """Judgments and measures, prepared once to score any number of runs.

    `query_ids` are the judged queries, sorted. One that a run lacks scores 0. As with trec_eval's
    `-M` and `-J`, a ranking is cut at `max_docs`, and then may keep its judged documents only.
    """

    def __init__(
        self,
        qrels: TableLike,
        measures: MeasureNames = DEFAULT_MEASURES,
        *,
        threshold: float | None = None,
        max_docs: int | None = None,
        judged_only: bool = False,
    ) -> None:
        if max_docs is not None and max_docs < 1:
            raise InputError(f"the most documents for a query must be 1 or more, not {max_docs}")
        self._max_docs, self._judged_only = max_docs, judged_only
        self.measures = parse_measures(measures, threshold)
        judged = load_qrels(qrels)
        self.query_ids: list[str] = sorted(judged.query_ids.to_pylist(), key=natural)
        self._query_ids = texts(self.query_ids)
        self._docs, docs = encoded(judged.docs)
        self._sieve_bits = min(len(judged).bit_length() + _SPARE_BITS, _SIEVE_BITS)
        self._sieve = np.zeros(1 << self._sieve_bits, bool)
        self._sieve[self._slots(judged.doc_prints)] = True
        keys = self._keys_of(self.positions(judged)[judged.queries], docs)
        by_key = np.argsort(keys)
        self._keys, self.grades = keys[by_key], judged.values[by_key]
        queries = self._keys // len(self._docs)
        names = np.array(list(map(str, range(len(keys)))), object)
        self._weighted = [m for m in self.measures if isinstance(m.plain, WeightedDcg)]
        if self._weighted:
            gains = self.grades.clip(0) / _chances(qrels, len(keys), self._weighted[0])[by_key]
            self._weighted_gains = np.append(gains, 0)  # the last is that of an unjudged venue
        plain = [measure for measure in self.measures if measure not in self._weighted]
        self._groups = [
            _Group(members, labels, queries, names)
            for members, labels in _grouped(plain, self.grades, queries)
        ]

    def positions(self, run: ScoredDocs) -> Ints:
        """Where each of the run's queries is in `query_ids`; -1 if it is not judged."""
        return places_in(self._query_ids, run.query_ids)

    def score(self, run: TableLike, name: StrPath | None = None) -> dict[str, Floats]:
        """Each measure's value for each of `query_ids`. `name` is for error messages."""
        name = name or (run if is_path(run) else "the run table")
        pairs = load_run(run)
        positions = self.positions(pairs)
        if (positions < 0).all():
            raise InputError(
                f"shares no query with the qrels: its ids are like {_sample(pairs.query_ids)}, "
                f"and theirs like {_sample(self._query_ids)}; use the same ids in both",
                name,
            )
        rows, ranks = pairs.ranking(self.depth)
        queries = positions[pairs.queries[rows]]
        if (positions < 0).any():
            rows, ranks, queries = (column[queries >= 0] for column in (rows, ranks, queries))
        return self._scores(queries, ranks, self._judgments(queries, pairs, rows))

    def scorer(
        self, query_ids: Iterable[str], doc_ids: Iterable[str]
    ) -> Callable[[Ints, Ints], dict[str, Floats]]:
        """`score` for many runs, each given as places in these ids, in order of query and rank."""
        query_at, doc_at = (
            places_in(known, texts(list(ids)))
            for ids, known in ((query_ids, self._query_ids), (doc_ids, self._docs))
        )

        def score(queries: Ints, docs: Ints) -> dict[str, Floats]:
            ranks = renumbered(queries)
            kept = (query_at[queries] >= 0) & (ranks <= (self.depth or len(ranks)))
            queries, docs = query_at[queries[kept]], doc_at[docs[kept]]
            return self._scores(queries, ranks[kept], self._numbers(queries, docs))

        return score

    def _scores(self, queries: Ints, ranks: Ints, judgments: Ints) -> dict[str, Floats]:
        scores: dict[str, Floats] = {
            m.name: m.plain.values(
                queries, ranks, self._weighted_gains[judgments], len(self.query_ids)
            )
            for m in self._weighted
        }
        for group in self._groups:
            if self._judged_only and group.measures[0].plain.NAME != "Judged":
                kept = (judgments >= 0) & (self.grades[judgments] >= 0)
                scores |= group.score(queries[kept], renumbered(queries[kept]), judgments[kept])
            else:
                scores |= group.score(queries, ranks, judgments)
        return {measure.name: scores[measure.name] for measure in self.measures}

    @property
    def depth(self) -> int | None:
        """The rank past which no document matters, if there is one."""
        cutoffs = [measure.cutoff or 0 for measure in self.measures]
        if self._judged_only or not all(cutoffs):
            return self._max_docs
        return min(max(cutoffs), self._max_docs or max(cutoffs))

    def _slots(self, prints: Hashes) -> Ints:
        """Each fingerprint's place in the sieve, a table that rules out most unjudged documents."""
        return (prints >> np.uint64(64 - self._sieve_bits)).view(np.int64)

    def _keys_of(self, queries: Ints, docs: Ints) -> Ints:
        return queries.astype(np.int64) * len(self._docs) + docs

    def _judgments(self, queries: Ints, run: ScoredDocs, rows: Ints) -> Ints:
        """The number of each row's judgment; -1 if it has none."""
        likely = np.flatnonzero(self._sieve[self._slots(run.doc_prints[rows])])
        codes = places_in(self._docs, take(run.docs, rows[likely]))
        judgments = np.full(len(rows), -1, np.int32)
        judgments[likely] = self._numbers(queries[likely], codes)
        return judgments

    def _numbers(self, queries: Ints, docs: Ints) -> Ints:
        keys = self._keys_of(queries, docs)
        found = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where((self._keys[found] == keys) & (docs >= 0), found, -1)


def _chances(qrels: TableLike, count: int, measure: Measure) -> Floats:
    """Each judgment's chance of having been seen, which only a log's judgments have."""
    if not (isinstance(qrels, Frame) and SEEN in qrels.columns and len(qrels) == count):
        raise InputError(f"{measure.name} is for experiments on a log, which know what was seen")
    return np.asarray(columns_of(qrels, [SEEN], "the qrels table")[0], float)


def natural(query_id: str) -> tuple[bool, int, str]:
    """A sort key that puts 9 before 10."""
    return (not query_id.isdigit(), len(query_id) * query_id.isdigit(), query_id)


def _sample(ids: pa.Array) -> str:
    return ", ".join(map(quoted, ids[:3].to_pylist()))


def _grouped(
    measures: Sequence[Measure], grades: Floats, queries: Ints
) -> Iterable[tuple[list[Measure], Ints]]:
    """The measures that can share a call.

    In one call, ir-measures may give a measure another's gains or `judged_only`, by hash order.
    """
    groups: dict[object, tuple[list[Measure], Ints]] = {}
    for measure in measures:
        labels = measure.labels(grades, queries)
        alone = measure.ignores_the_run or isinstance(measure.plain, TrecOnly)
        shares = not alone and ir_measures.pytrec_eval.supports(measure.plain)
        kind = bool(measure.plain.params.get("judged_only")) if shares else measure.name
        groups.setdefault((kind, labels.tobytes()), ([], labels))[0].append(measure)
    return groups.values()


class _TrecEvaluator:
    """trec_eval itself, for one measure, in the shape of an evaluator of ir-measures."""

    def __init__(self, measure: Measure, qrels: dict[str, dict[str, int]]) -> None:
        self._plain, self._qrels = measure.plain, qrels
        # Only graded labels still need the threshold: the others are 0 and 1 already.
        graded = any(label > 1 for judged in qrels.values() for label in judged.values())
        self._level = math.ceil(measure.threshold or 1) if graded else 1

    def iter_calc(self, run: dict[str, dict[str, float]]) -> Iterator[_Value]:
        # trec_eval keeps parameters in global variables, so an evaluator cannot be kept for later.
        name = ".".join(filter(None, [self._plain.NAME, self._plain.parameters]))
        evaluator = pytrec_eval_ext.RelevanceEvaluator(self._qrels, {name}, self._level)
        for query, values in evaluator.evaluate(run).items():
            yield query, self._plain, *values.values()


class _Group:
    """Measures on the same labels, with an evaluator for each batch of queries, to bound memory."""

    def __init__(
        self, measures: list[Measure], labels: Ints, queries: Ints, names: NDArray[np.object_]
    ) -> None:
        self.measures, self._labels, self._names = measures, labels, names
        self._count = int(queries[-1]) + 1
        edges = np.searchsorted(queries, np.arange(self._count + 1)).tolist()
        self._is_lone, self._first_label = np.diff(edges) == 1, labels[edges[:-1]]
        docs, grades = names.tolist(), labels.tolist()
        batches: dict[int, dict[str, dict[str, int]]] = defaultdict(dict)
        for query, (start, stop) in enumerate(pairwise(edges)):
            judged = dict(zip(docs[start:stop], grades[start:stop], strict=True))
            if max(grades[start:stop]) < 0:
                judged["none"] = 0  # trec_eval fails on a query that has only negative grades
            batches[query // _QUERIES_AT_ONCE][str(query)] = judged
        # One object for each measure, so that results go by identity: a measure's hash is slow.
        self._plain = {measure.plain: measure.plain for measure in measures}
        plain = list(self._plain.values())
        self._evaluators = [
            _TrecEvaluator(measures[0], qrels)
            if isinstance(plain[0], TrecOnly)
            else ir_measures.evaluator(plain, qrels)
            for qrels in batches.values()
        ]

    def score(self, queries: Ints, ranks: Ints, judgments: Ints) -> dict[str, Floats]:
        """The rows are in order of rank within each query."""
        if self.measures[0].ignores_the_run:
            queries = np.arange(self._count)
            ranks, judgments = np.ones_like(queries), np.full(self._count, -1)
        starts = np.flatnonzero(ranks == 1)
        depths = self._depths(ranks, judgments, starts)
        longest = int(depths.max(initial=0))
        fillers = np.array([f"~{rank:08}" for rank in range(longest)], object)
        scores = np.arange(longest, 0, -1.0).tolist()
        values = {id(plain): np.zeros(self._count) for plain in self._plain.values()}
        batches = defaultdict(list)
        asked = queries[starts]
        distinct, twin = self._alike(asked, depths, ranks * (judgments >= 0), starts)
        for query, start, depth in np.c_[asked, starts, depths][distinct].tolist():
            batches[query // _QUERIES_AT_ONCE].append((query, judgments[start : start + depth]))
        for batch, members in batches.items():
            run = {}
            for query, found in members:
                docs = np.where(found < 0, fillers[: len(found)], self._names[found])
                run[str(query)] = dict(zip(docs.tolist(), scores, strict=False))
            for query_id, measure, value in self._compute(batch, run):
                values[id(measure)][int(query_id)] = value
        for column in values.values():
            column[asked] = column[asked[twin]]
        return {measure.name: values[id(self._plain[measure.plain])] for measure in self.measures}

    def _alike(self, asked: Ints, depths: Ints, judged: Ints, starts: Ints) -> tuple[Ints, Ints]:
        """The queries that must be scored, and for each query the one whose values it has.

        Queries with one judgment are alike if its label, its rank and their depths are. So 50,000
        next venues come down to a few hundred. `judged` has the ranks of the judged rows.
        """
        lone, twin = np.flatnonzero(self._is_lone[asked]), np.arange(len(asked))
        if len(lone):
            labels = np.unique(self._first_label[asked[lone]], return_inverse=True)[1]
            parts = labels, np.maximum.reduceat(judged, starts)[lone], depths[lone]
            keys = np.ravel_multi_index(parts, [part.max() + 1 for part in parts])
            _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
            twin[lone] = lone[first[inverse]]
        return np.flatnonzero(twin == np.arange(len(asked))), twin

    def _depths(self, ranks: Ints, judgments: Ints, starts: Ints) -> Ints:
        """For each query, the rank past which no document can change these measures."""
        sizes = np.diff(starts, append=len(ranks))
        depths = np.full(len(starts), max(measure.cutoff or 1 for measure in self.measures))
        if deep := [measure for measure in self.measures if not measure.cutoff]:
            if not all(measure.ends_at_last_relevant for measure in deep):
                return sizes
            relevant = np.append(self._labels > 0, False)[judgments]
            depths = np.maximum(depths, np.maximum.reduceat(ranks * relevant, starts))
        return np.asarray(np.minimum(sizes, depths))

    def _compute(self, batch: int, run: dict[str, dict[str, float]]) -> list[_Value]:
        try:
            return list(self._evaluators[batch].iter_calc(run))
        except (ArithmeticError, subprocess.CalledProcessError) as error:
            names = ", ".join(measure.name for measure in self.measures)
            cause = "grades above 4" if hasattr(error, "returncode") else "this run"
            raise InputError(f"ir-measures cannot compute {names} on {cause}") from None
