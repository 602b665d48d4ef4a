"""Candidates, features and rankers as PyTerrier transformers. None of them needs Java.

Frames here follow PyTerrier: `qid`, `docno`, `label`, and ranks from 0.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.ordering import distinct_scores, ranks
from ltr.features.table import FeatureTable
from ltr.rankers import ranker as rankers
from ltr.rankers.judged import Judged
from ltr.rankers.model import Model
from ltr.studies.experiment import run_experiment
from ltr.studies.study import Study

_OURS = {"qid": "query_id", "docno": "doc_id", "label": "relevance"}


def topics(study: Study) -> pd.DataFrame:
    """The study's requests. `query` is the city, or empty."""
    requests = study.dataset.requests
    return pd.DataFrame({"qid": requests["query_id"], "query": requests["city"].fillna("")})


def qrels(study: Study) -> pd.DataFrame:
    """The study's judgments."""
    frame: pd.DataFrame = study.dataset.qrels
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
        self._extract = study.extractor.prepare(study.dataset)

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.result_frame(inp)
        frame, request, venue = _pairs(self.study, inp)
        table = self._extract(request, venue)
        named = pd.DataFrame(table.values, columns=table.names)
        frame = pd.concat([frame.drop(columns=[*named], errors="ignore"), named], axis=1)
        return frame.assign(features=list(table.values)) if self.packed else frame


class _Scorer(pt.Transformer):  # type: ignore[misc]
    """Ranks rows that have feature columns, in the order and with the scores of our run files."""

    study: Study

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
        scores, settings = self._scores(table), self.study.settings
        rows = rankers.ranked_rows(table, scores, settings.seed, settings.depth)
        queries = table.query[rows]
        columns = {"score": distinct_scores(queries, scores[rows]), "rank": ranks(queries) - 1}
        return frame.iloc[rows].reset_index(drop=True).assign(**columns).astype({"score": float})


class Ranker(_Scorer, pt.Estimator):  # type: ignore[misc]
    """A system by name, or a saved model. A system that learns must be `fit` first."""

    def __init__(self, study: Study, system: str | Model = "ensemble") -> None:
        self.study, self.ranker = study, system.ranker if isinstance(system, Model) else None
        self.system = system.system if isinstance(system, Model) else system
        if self.ranker is None and not study.trainer().system(self.system).learn:
            self.ranker = study.trainer().fixed(self.system, study.extractor.names)

    def fit(self, results: pd.DataFrame, labels: pd.DataFrame, *validation: Any) -> None:
        """Learn from the judgments of these results' topics alone. Validation data is not used."""
        seen = labels[labels["qid"].isin(results["qid"])].rename(columns=_OURS)
        dataset = replace(self.study.dataset, qrels=seen)
        data = Judged.of(self._table(results)[1], dataset, self.study.measures[0])
        self.ranker = self.study.trainer().fit(self.system, data.take(data.active))

    def _scores(self, table: FeatureTable) -> Floats:
        if self.ranker is None:
            raise InputError(f"{self.system} learns: call fit first, or use OutOfFold")
        return self.ranker.score(table)


class OutOfFold(_Scorer):
    """Ranks each topic with the model of the fold that held it out, as `ltr experiment` does."""

    def __init__(self, study: Study, system: str = "ensemble") -> None:
        experiment = run_experiment(study, [system])
        self.study, self._folds = study, experiment.validation.folds
        self._rankers = experiment.outcomes[system].rankers

    def _scores(self, table: FeatureTable) -> Floats:
        scores = np.full(len(table), np.nan)
        for fold, ranker in zip(self._folds, self._rankers, strict=True):
            if ranker and (rows := fold.test[table.query]).any():
                scores[rows] = ranker.score(table.take(rows))
        return scores
