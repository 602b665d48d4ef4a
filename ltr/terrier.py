"""Candidates, features and rankers as PyTerrier transformers. None of them needs Java.

Frames here follow PyTerrier: `qid`, `docno`, `label`, and ranks from 0.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt

from ltr.components.world import Audience
from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.ordering import distinct_scores, ranks
from ltr.core.tables.schema import QRELS
from ltr.data.contracts import as_frame, read_part
from ltr.data.protocols.folds import tested_in
from ltr.experiments.experiment import run_experiment
from ltr.experiments.settings import system_name
from ltr.experiments.study import Study, open_study
from ltr.features.table import FeatureTable
from ltr.model.model import Model
from ltr.rankers import ranker as rankers
from ltr.rankers.labelled import LabelledFeatures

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


class Candidates(pt.Transformer):  # type: ignore[misc]
    """Topics to their candidates, which are not ranked."""

    def __init__(self, study: Study) -> None:
        self.study = study

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.query_frame(inp)
        data = self.study.dataset
        asked = _rows(inp["qid"], data.requests["query_id"], "request")
        lists = [self.study.lists.of(row) for row in asked]
        venues = np.concatenate([np.zeros(0, int), *lists])
        found = inp.iloc[np.repeat(np.arange(len(inp)), list(map(len, lists)))]
        return found.reset_index(drop=True).assign(docno=data.venues["venue_id"].array[venues])


class Features(pt.Transformer):  # type: ignore[misc]
    """Adds a column for each feature; if `packed`, also the array that `pt.ltr` learners take."""

    def __init__(self, study: Study, packed: bool = False) -> None:
        self.study, self.packed = study, packed
        pipeline = study.pipeline
        if not pipeline.learns:
            self._extract = pipeline.extractor.prepare(Audience(pipeline.world, study.dataset))

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.result_frame(inp)
        frame, request, venue = _pairs(self.study, inp)
        table = (self._out_of_fold if self.study.pipeline.learns else self._extract)(request, venue)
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

    study: Study
    seed: int

    def _scores(self, table: FeatureTable) -> Floats:
        raise NotImplementedError

    def _table(self, inp: pd.DataFrame) -> tuple[pd.DataFrame, FeatureTable]:
        frame, request, venue = _pairs(self.study, inp)
        data = self.study.dataset
        names = tuple(name for name in self.study.extractor.names if name in frame)
        ids = pd.Index(data.requests["query_id"]), pd.Index(data.venues["venue_id"])
        values = frame[list(names)].to_numpy(np.float32)
        return frame, FeatureTable(*ids, request, venue, names, values)

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.result_frame(inp)
        if inp.empty:
            return inp.assign(score=0.0, rank=0)
        frame, table = self._table(inp)
        scores = self._scores(table)
        rows = rankers.ranked_rows(table, scores, self.seed, self.study.settings.depth)
        queries = table.query[rows]
        columns = {"score": distinct_scores(queries, scores[rows]), "rank": ranks(queries) - 1}
        return frame.iloc[rows].reset_index(drop=True).assign(**columns).astype({"score": float})


def _check_alike(model: Model, study: Study) -> None:
    """Features made in another way than in training would silently give other scores."""
    free = {"groups", "recompute", "plugins", "retriever", "runs"}
    embeddings = study.embedding_model(model.ranker.features) or model.features.embeddings
    ours = study.pinned_features.but(embeddings=embeddings)
    if model.features.model_dump(exclude=free) != ours.model_dump(exclude=free):
        raise InputError(
            "the model was trained with other feature settings; open the study with them, as "
            "ltr.open_study(source, features=model.features)"
        )


class Ranker(_Scorer, pt.Estimator):  # type: ignore[misc]
    """A system, a ranker of your own, or a saved model. One that learns must be `fit` first."""

    def __init__(self, study: Study, system: Any = "ensemble") -> None:
        self.study, self.seed = study, study.settings.seed
        self.ranker: rankers.Ranker | None = None
        self._trainer = study.trainer()
        if isinstance(system, Model):
            _check_alike(system, study)
            self.system, self.ranker, self.seed = (
                system.system,
                study.ranker_of(system),
                system.seed,
            )
        else:
            self.system = system_name(system)
            self._trainer = open_study(study, systems=system).trainer()
            if not self._trainer.system(self.system).learn:
                self.ranker = self._trainer.fixed(self.system, study.extractor.names)

    def fit(self, results: pd.DataFrame, labels: pd.DataFrame, *validation: Any) -> None:
        """Learn from the judgments of these results' topics alone. Validation data is not used."""
        seen = labels[labels["qid"].isin(results["qid"])].rename(columns=_OURS)
        if seen.empty:
            raise InputError("none of the training topics has a judgment")
        seen = as_frame("qrels", read_part(QRELS, seen[[*_OURS.values()]])[0])
        dataset = replace(self.study.dataset, qrels=seen)
        data = LabelledFeatures.of(self._table(results)[1], dataset, self.study.measures[0])
        self.ranker = self._trainer.fit(self.system, data.take(data.active))

    def _scores(self, table: FeatureTable) -> Floats:
        if self.ranker is None:
            raise InputError(f"{self.system} learns: call fit first, or use OutOfFold")
        return self.ranker.score(table)


class OutOfFold(_Scorer):
    """Ranks each topic with the model of the fold that held it out, as `ltr experiment` does."""

    def __init__(self, study: Study, system: Any = "ensemble") -> None:
        experiment = run_experiment(study, [system])
        self.study, self.seed = study, study.settings.seed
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
