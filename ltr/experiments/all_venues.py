"""Recommenders in a study: tuned on its validation requests, and scored on its tested ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.memory import release_memory
from ltr.core.ordering import DEPTH
from ltr.core.parallel import on_cluster, parallel_map, progress
from ltr.core.ranges import Choice
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.protocols.folds import tested_in
from ltr.experiments.crossval import Outcome
from ltr.features.table import FeatureTable
from ltr.history.fitted import MANY_VENUES, Scorer
from ltr.history.histories import Histories
from ltr.model.all_venues import best_table, rules_only
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import Ranker
from ltr.rankers.recommender import SCORE, RecommenderRanker
from ltr.rankers.search import validation_folds
from ltr.trec.evaluation.beyond import family_of
from ltr.trec.evaluation.measures import parse_measures

if TYPE_CHECKING:
    from ltr.experiments.study import Study

_RUN_LINES = 1_500_000
"""A recommender's run is cut to about this many lines, in steps of 100 for each request."""


class Recommending:
    """Some of a study's requests, for which any recommender can list its best venues."""

    def __init__(self, study: "Study", world: World, data: Dataset, requests: Bools) -> None:
        self._study, self._requests, self._rows = study, requests, np.flatnonzero(requests)
        asked = data.requests[requests].reset_index(drop=True)
        self._audience = Audience(world, replace(data, requests=asked))
        self._rules = rules_only(study.model.candidates)
        self.is_large = len(world.venues) >= MANY_VENUES
        self._query = np.zeros(0, np.int32)

    def table(
        self, ranker: Ranker, length: int, among: Bools | None = None, *, is_trial: bool = False
    ) -> FeatureTable:
        """The lists of these requests, or of those `among` them, with the scores as a feature."""
        assert isinstance(ranker, RecommenderRanker)
        assert ranker.recommender
        rows = np.arange(len(self._rows))
        rows = rows if among is None else rows[among[self._rows]]
        is_passing = is_trial or ranker.tuning or self.is_large
        scorer = Scorer(ranker.recommender, keeps_fits=not is_passing)
        table = best_table(
            scorer, self._audience, self._rules, rows, lambda row: length + self._spare[row]
        )
        ids = pd.Index(self._study.dataset.requests["query_id"])
        query, earlier = self._rows.astype(np.int32)[table.query], self._query
        # Most recommenders' lists are equally long, and one copy serves them all.
        self._query = query = earlier if np.array_equal(query, earlier) else query
        return replace(table, query_ids=ids, query=query)

    def labelled(self, table: FeatureTable) -> LabelledFeatures:
        lists = self._study.labelled(table).take(self._requests)
        grades = lists.relevance.astype(np.int8)  # nine recommenders may list 70 million rows
        is_exact = self.is_large and (grades == lists.relevance).all()
        return replace(lists, relevance=cast(Floats, grades)) if is_exact else lists

    @cached_property
    def _spare(self) -> Ints:
        """More for each list, so that it is still whole once a view removes the visited venues."""
        if not self._study.protocol.predicts_next_venue:
            return np.zeros(len(self._rows), int)
        return np.asarray(np.diff(Histories(self._audience, whole=True).counts.indptr))


def validating(study: "Study", training: Bools) -> Recommending:
    """The validation requests within some training requests, in the world that those may see."""
    data = study.dataset
    assert data.qrels is not None
    judged = training & is_in(data.requests["query_id"], data.qrels["query_id"])
    folds = validation_folds(study.protocol, data.requests, judged, study.settings.seed)
    return Recommending(study, *study.training_view, tested_in(folds))


def tuned_recommender(study: "Study", name: str, training: Callable[[], Bools]) -> Ranker:
    """A recommender's ranker. The training requests are asked for only if there is tuning to do."""
    trainer, seed = study.trainer(), study.settings.seed
    validation = cache(lambda: validating(study, training()))

    def quality(choice: Choice) -> float:
        length = parse_measures(study.measures[0])[0].cutoff or list_length(study)
        table = validation().table(trainer.fixed(name, (), choice), length, is_trial=True)
        held = validation().labelled(table)
        return float(held.measurer(seed)(held.table.column(SCORE)).mean())

    choice, trials = trainer.tune(name, quality)
    ranker = trainer.fixed(name, (), choice)
    ranker.tuning = trials
    return ranker


def recommender_outcomes(
    study: "Study", names: Sequence[str], with_candidates: bool
) -> dict[str, Outcome]:
    """Each recommender's lists for the tested requests.

    Among very many venues they share the cores, with each other and with the search for the
    study's candidates, if those will be needed. That is mostly Python, and they are mostly not.
    """
    tested = Recommending(study, study.world, study.dataset, tested_in(study.folds()))
    if not tested.is_large or on_cluster():
        return {name: _outcome(study, name, tested) for name in progress(names, "Recommenders")}

    def work(name: str | None) -> Outcome | int:
        release_memory()
        return _outcome(study, name, tested) if name else study.lists.pairs

    # Last first: those are the slow ones, which should not be left to the end.
    tasks: list[str | None] = [*[None] * with_candidates, *reversed(names)]
    found = dict(zip(tasks, parallel_map(work, tasks, "Recommenders"), strict=True))
    release_memory()
    return {name: cast(Outcome, found[name]) for name in names}


def _outcome(study: "Study", name: str, tested: Recommending) -> Outcome:
    """A recommender's lists for the tested requests, with the settings that each fold chose."""
    folds = study.folds()
    rankers = [tuned_recommender(study, name, fold.train.copy) for fold in folds]
    length = DEPTH if study.settings.variety else list_length(study)
    if rankers[0].tuning:
        parts = [tested.table(r, length, f.test) for r, f in zip(rankers, folds, strict=True)]
        lists = tested.labelled(FeatureTable.joined(parts))
    else:
        lists = tested.labelled(tested.table(rankers[0], length))
    return Outcome(lists.table.column(SCORE), rankers, lists)


def list_length(study: "Study") -> int:
    """How many venues a recommender lists for a request: `depth`, or fewer for many requests."""
    settings = study.settings
    if "depth" in settings.given():
        return settings.depth
    measures = parse_measures([name for name in study.measures if not family_of(name)])
    affordable = _RUN_LINES // int(tested_in(study.folds()).sum()) // 100 * 100
    return min(settings.depth, max(100, affordable, *(each.cutoff or 0 for each in measures)))
