"""Candidates, features and rankers as PyTerrier transformers. None of them needs Java.

Frames here follow PyTerrier: `qid`, `docno`, `label`, and ranks from 0.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyterrier as pt

from ltr.candidates.lists import CandidateLists
from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.ordering import distinct_scores, ranks
from ltr.core.tables.schema import QRELS
from ltr.data.contracts import as_frame, read_part
from ltr.data.ids import is_in
from ltr.data.protocols.folds import tested_in
from ltr.experiments.applying import ready_model
from ltr.experiments.running import run_experiment
from ltr.experiments.settings import SystemLike, system_name
from ltr.experiments.study import Study, open_study
from ltr.features.extraction import Extraction
from ltr.features.table import FeatureTable
from ltr.model.model import Model
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ranked_rows

_OURS = {"qid": "query_id", "docno": "doc_id", "label": "relevance"}


def topics(study: Study, tested: bool = False) -> pd.DataFrame:
    """The study's requests, or only those that some fold tests. `query` is theirs, or the city."""
    requests = study.dataset.requests
    if tested:
        requests = requests[tested_in(study.folds())]
    query = requests["query"].fillna(requests["city"]).fillna("")
    return pd.DataFrame({"qid": requests["query_id"], "query": query})


def qrels(study: Study, tested: bool = False) -> pd.DataFrame:
    """The judgments of those `topics`."""
    frame: pd.DataFrame = study.dataset.qrels
    frame = frame[frame["query_id"].isin(topics(study, tested)["qid"])]
    frame = frame.rename(columns={ours: theirs for theirs, ours in _OURS.items()})
    return frame.astype({"label": int}) if (frame["label"] % 1 == 0).all() else frame


def _rows(ids: pd.Series, known: pd.Series, kind: str) -> Ints:
    rows = pd.Index(known).get_indexer(ids)
    if (rows < 0).any():
        raise InputError(f"the study has no {kind} '{ids[rows < 0].iloc[0]}'")
    return np.asarray(rows)


def _pairs(study: Study, frame: pd.DataFrame) -> tuple[pd.DataFrame, Ints, Ints]:
    """The frame in our order, with each row's request and venue."""
    request = _rows(frame["qid"], study.dataset.requests["query_id"], "request")
    venue = _rows(frame["docno"], study.dataset.venues["venue_id"], "venue")
    if (twice := frame.duplicated(["qid", "docno"])).any():
        qid, docno = frame.loc[twice, ["qid", "docno"]].iloc[0]
        raise InputError(f"the topic '{qid}' has the venue '{docno}' twice; drop one")
    order = np.lexsort((venue, request))
    return frame.iloc[order].reset_index(drop=True), request[order], venue[order]


def _with_candidates(asked: pd.DataFrame, lists: CandidateLists) -> pd.DataFrame:
    """A row for each candidate of each topic."""
    data = lists.dataset
    found = [lists.of(row) for row in _rows(asked["qid"], data.requests["query_id"], "request")]
    venues = np.concatenate([np.zeros(0, int), *found])
    rows = asked.iloc[np.repeat(np.arange(len(asked)), list(map(len, found)))]
    return rows.reset_index(drop=True).assign(docno=data.venues["venue_id"].array[venues])


def _extraction(study: Study) -> Callable[[Ints, Ints], FeatureTable]:
    """Features as in an experiment, where a training topic may see less than a tested one."""
    extract = study.extractor.prepare(Audience(study.world, study.dataset))
    world, data = study.training_view
    if world is study.world:
        return extract
    extractor = study.model.extractor(world).only(study.extractor.names)
    of_training, is_trained = (
        extractor.prepare(Audience(world, data)),
        study.protocol.learns_from(data),
    )

    def of_both(request: Ints, venue: Ints) -> FeatureTable:
        table = extract(request, venue)
        if (rows := is_trained[request]).any():
            table.values[rows] = of_training(request[rows], venue[rows]).values
        return table

    return of_both


class Candidates(pt.Transformer):  # type: ignore[misc]
    """Topics to their candidates, which are not ranked."""

    def __init__(self, study: Study) -> None:
        self.study = study

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.query_frame(inp)
        return _with_candidates(inp, self.study.lists)


class Features(pt.Transformer):  # type: ignore[misc]
    """Adds a column for each feature; if `packed`, also the array that `pt.ltr` learners take."""

    def __init__(self, study: Study, packed: bool = False) -> None:
        self.study, self.packed = study, packed
        self._extract: Callable[[Ints, Ints], FeatureTable] = self._out_of_fold
        if not study.model.learns(study.world):
            self._extract = _extraction(study)

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.result_frame(inp)
        frame, request, venue = _pairs(self.study, inp)
        table = self._extract(request, venue)
        named = pd.DataFrame(table.values, columns=table.names)
        frame = pd.concat([frame.drop(columns=[*named], errors="ignore"), named], axis=1)
        return frame.assign(features=list(table.values)) if self.packed else frame

    def _out_of_fold(self, request: Ints, venue: Ints) -> FeatureTable:
        """Learned features, each from a component that did not learn from its topic."""
        table, width = self.study.table, len(self.study.dataset.venues)
        rows = pd.Index(table.query * width + table.doc).get_indexer(request * width + venue)
        if (rows < 0).any():
            raise InputError("with components that learn, take Candidates of the tested topics")
        return table.take(rows)


class _Scorer(pt.Transformer):  # type: ignore[misc]
    """Ranks rows that have feature columns, in the order and with the scores of our run files."""

    def __init__(self, study: Study, model: Model, world: World) -> None:
        self.study, self.model, self._audience = study, model, Audience(world, study.dataset)

    def _scores(self, table: FeatureTable) -> Floats:
        raise NotImplementedError

    def _table(self, inp: pd.DataFrame) -> tuple[pd.DataFrame, FeatureTable]:
        frame, request, venue = _pairs(self.study, inp)
        data = self.study.dataset
        names = tuple(name for name in self.study.extractor.names if name in frame)
        ids = pd.Index(data.requests["query_id"]), pd.Index(data.venues["venue_id"])
        values = frame[list(names)].to_numpy(np.float32)
        categories = self.study.extractor.own.categories
        return frame, FeatureTable(*ids, request, venue, names, values, categories=categories)

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.result_frame(inp)
        if inp.empty:
            return inp.assign(score=0.0, rank=0)
        frame, table = self._table(inp)
        scores = self.model.finish(self._audience, table, self._scores(table)).scores
        rows = ranked_rows(table, scores, self.model.seed, self.study.settings.depth)
        queries = table.query[rows]
        columns = {"score": distinct_scores(queries, scores[rows]), "rank": ranks(queries) - 1}
        return frame.iloc[rows].reset_index(drop=True).assign(**columns).astype({"score": float})


class Ranker(_Scorer, pt.Estimator):  # type: ignore[misc]
    """A system, a ranker of your own, or a Model. A system that learns must be `fit` first.

    A Model is a whole pipeline: it makes its own features and, given topics, its own candidates.
    """

    def __init__(self, study: Study, system: SystemLike | Model = "ensemble") -> None:
        self._extract: Extraction | None = None
        if not isinstance(system, Model):
            study_of_it, name = open_study(study, systems=system), system_name(system)
            kind = study_of_it.trainer().system(name)
            if kind.recommender or kind.reranker:  # neither is fitted to the features of a frame
                system = study_of_it.train(name)
        if isinstance(system, Model):
            model, world = ready_model(study, system, study.dataset)
            super().__init__(study, model, world)
            self._trainer, self._is_fitted = study.trainer(), True
            self._extract = (
                model.extractor(world).only(model.ranker.features).prepare(self._audience)
            )
            return
        name, self._trainer = system_name(system), open_study(study, systems=system).trainer()
        super().__init__(study, replace(study.model, system=name), study.world)
        self._is_fitted = not self._trainer.system(name).learn
        if self._is_fitted:
            self.model = replace(
                self.model, ranker=self._trainer.fixed(name, study.extractor.names)
            )

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        if self._extract and "docno" not in inp:
            pt.validate.query_frame(inp)
            inp = _with_candidates(inp, self.model.find_candidates(self._audience))
        return super().transform(inp)

    def _table(self, inp: pd.DataFrame) -> tuple[pd.DataFrame, FeatureTable]:
        if self._extract is None:
            return super()._table(inp)
        frame, request, venue = _pairs(self.study, inp)
        return frame, self._extract(request, venue)

    def fit(self, results: pd.DataFrame, labels: pd.DataFrame, *validation: pd.DataFrame) -> None:
        """Learn from the judgments of these results' topics alone. Validation data is not used."""
        seen = labels[labels["qid"].isin(results["qid"])].rename(columns=_OURS)
        if seen.empty:
            raise InputError("none of the training topics has a judgment")
        seen = as_frame("qrels", read_part(QRELS, seen[[*_OURS.values()]])[0])
        study, curve = self.study, self.study.curve
        if curve and (log := study.dataset.qrels) is not None:  # labels lack the positions
            seen = log[is_in(log["query_id"], seen["query_id"])]
        dataset = replace(study.dataset, qrels=seen)
        data = LabelledFeatures.of(self._table(results)[1], dataset, study.measures[0], curve)
        ranker = self._trainer.fit(self.model.system, data.take(data.active))
        self.model, self._is_fitted = replace(self.model, ranker=ranker), True

    def _scores(self, table: FeatureTable) -> Floats:
        if not self._is_fitted:
            raise InputError(f"{self.model.system} learns: call fit first, or use OutOfFold")
        return self.model.ranker.score(table)


class OutOfFold(_Scorer):
    """Ranks each topic with the model of the fold that held it out, as `ltr experiment` does."""

    def __init__(self, study: Study, system: SystemLike = "ensemble") -> None:
        experiment = run_experiment(study, [system])
        super().__init__(study, experiment.model(system_name(system)), study.world)
        if self.model.recommender or self.model.reranking:
            raise InputError(f"{self.model.system} is a whole pipeline; use Ranker for it")
        self._folds = experiment.validation.folds
        self._rankers = experiment.outcomes[system_name(system)].rankers

    def _scores(self, table: FeatureTable) -> Floats:
        if not tested_in(self._folds)[table.query].all():
            raise InputError(
                "the earliest topics are only trained on, and would count as 0; take "
                "topics(study, tested=True) and qrels(study, tested=True)"
            )
        scores = np.full(len(table), np.nan)
        for fold, ranker in zip(self._folds, self._rankers, strict=True):
            if ranker and (rows := fold.test[table.query]).any():
                scores[rows] = ranker.score(table.take(rows))
        return scores
