"""Evaluate runs against judgments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.files import is_path
from ltr.trec.evaluation.beyond import VenueMeasures, VenueTables, family_of
from ltr.trec.evaluation.evaluator import Evaluator
from ltr.trec.evaluation.measures import DEFAULT_MEASURES, MeasureNames, parse_measures, split_names
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.evaluation.weighted import WeightedDcg
from ltr.trec.problems import some
from ltr.trec.qrels import load_qrels
from ltr.trec.runs import Runs, TableLike, load_run, name_runs
from ltr.trec.scored import ScoredDocs
from ltr.trec.spellings import check_spelt_alike
from ltr.trec.track_qrels import is_track_judgments

__all__ = ["DEFAULT_MEASURES", "Evaluation", "Evaluator", "evaluate"]

JUDGED_DEPTH = 10


@dataclass(frozen=True)
class Rules:
    """Which documents and queries count. The defaults are those of `trec_eval -c`."""

    max_docs: int | None = None
    """Only this many of each query's documents count, as with `-M`."""
    judged_only: bool = False
    """Unjudged documents are taken out of the rankings, as with `-J`."""
    skip_missing: bool = False
    """A judged query that a run lacks is left out of the run's mean, and does not count as 0."""

    def notes(self) -> Iterable[str]:
        if self.max_docs:
            yield f"Only each query's first {self.max_docs:,} documents count."
        if self.judged_only:
            yield "Unjudged documents are taken out of the rankings."


def evaluate(
    qrels: TableLike,
    runs: Runs,
    measures: MeasureNames | None = None,
    *,
    threshold: float | None = None,
    people: Mapping[str, str] | None = None,
    dataset: VenueTables | None = None,
    rules: Rules = Rules(),
) -> Evaluation:
    """Score runs as trec_eval does. `ltr.evaluate` adds tests and groups, and reads datasets.

    `threshold` is the lowest relevant grade. `people` maps query ids to people, so that intervals
    and tests go by person. The measures beyond accuracy need the `dataset`.
    """
    named = name_runs(runs)
    if is_track_judgments(qrels):
        from ltr.trec.evaluation.track import evaluate_track

        if threshold is not None or rules.max_docs or rules.judged_only:
            raise InputError("the 2013 and 2014 measures have fixed rules; give no -l, -M or -J")
        return evaluate_track(qrels, named, measures, rules.skip_missing)
    wanted = split_names(measures or DEFAULT_MEASURES)
    beyond = [name for name in wanted if dataset and family_of(name)]
    venues = VenueMeasures(dataset, beyond) if dataset and beyond else None
    accuracy = [name for name in wanted if name not in beyond]
    asked = parse_measures(accuracy, threshold) if accuracy or not beyond else []
    names = [measure.name for measure in asked]
    depth = min(max([0, *(m.cutoff or 0 for m in asked)]) or JUDGED_DEPTH, JUDGED_DEPTH)
    share = f"Judged@{depth}"
    judgments = load_qrels(qrels)
    evaluator = Evaluator(
        qrels if any(isinstance(m.plain, WeightedDcg) for m in asked) else judgments,
        [*accuracy, share],
        threshold=threshold,
        max_docs=rules.max_docs,
        judged_only=rules.judged_only,
    )
    queries = evaluator.query_ids
    scores, judged, tops = {}, {}, {}
    notes = [*_threshold_notes(evaluator, threshold), *rules.notes()]
    for system, source in named.items():
        run = load_run(source, name=system)
        where = source if is_path(source) else system
        values = evaluator.score(run, where)
        check_spelt_alike(run, judgments, where)
        positions = evaluator.positions(run)
        answered = np.isin(np.arange(len(queries)), positions)
        gaps = [*_gaps(run, positions, values[share])]
        if missing := [queries[row] for row in np.flatnonzero(~answered)]:
            fate = "are left out" if rules.skip_missing else "count as 0"
            gaps.insert(0, f"judged queries that the run lacks {fate}: {some(missing)}.")
        if rules.skip_missing:
            values = {name: np.where(answered, column, np.nan) for name, column in values.items()}
        scores[system], judged[system] = {name: values[name] for name in names}, values[share]
        if venues:
            tops[system] = venues.top(run, positions, len(queries), rules.max_docs)
            scores[system] |= venues.score(tops[system], queries)
            if (tops[system].rows < 0).all():
                cause = f"its documents, like '{run.docs[0]}', are not the dataset's venues"
                raise InputError(f"{cause}; use the same ids in both", system)
        notes += [f"{system}: {gap}" for gap in gaps]
    notes += venues.notes() if venues else []
    if people is not None:
        people = {str(query): str(person) for query, person in people.items()}
        notes += _people_notes(queries, people)
    counts = frozenset(measure.name for measure in asked if measure.is_count)
    return Evaluation(queries, scores, judged, depth, people, counts, tuple(notes), tops=tops)


def _threshold_notes(evaluator: Evaluator, threshold: float | None) -> list[str]:
    highest = evaluator.grades.max()
    if highest < (threshold or 1):
        return [f"Nothing is relevant: the highest grade is {highest:g}, below {threshold or 1:g}."]
    if threshold is not None:
        return [f"Relevant: grade {threshold:g} or more; nDCG uses all."]
    if 1 <= (lowest := evaluator.grades.min()) < highest:
        return [f"Every grade, from {lowest:g} to {highest:g}, is relevant; -l sets a higher bar."]
    return []


def _gaps(run: ScoredDocs, positions: Ints, judged: Floats) -> Iterable[str]:
    if unjudged := [str(run.query_ids[i]) for i in np.flatnonzero(positions < 0).tolist()]:
        yield f"queries without judgments are left out: {some(unjudged)}."
    if not judged.any():
        yield f"none of its top documents is judged; do ids like '{run.docs[0]}' match the qrels'?"


def _people_notes(query_ids: Sequence[str], people: Mapping[str, str]) -> list[str]:
    unknown = [query for query in query_ids if query not in people]
    if len(unknown) == len(query_ids):
        raise InputError(
            f"the requests hold none of the judged queries: they have {some(list(people))}, "
            f"and the qrels {some(unknown)}; use the same ids in both"
        )
    note = f"Queries that the requests lack count as a person each: {some(unknown)}."
    return [note] if unknown else []
