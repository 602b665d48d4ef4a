"""The single stages as functions of a source: candidates, features, training and ranking."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ltr.candidates.settings import CandidateSettings
from ltr.components.world import Audience
from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.core.files import StrPath, format_of
from ltr.core.settings import Setting
from ltr.core.tables.files import write_chunks
from ltr.data.dataset import Dataset
from ltr.data.layouts.letor import write_letor
from ltr.experiments.settings import system_name
from ltr.experiments.study import DatasetLike, Study, open_study
from ltr.features.table import FeatureTable
from ltr.model.model import Model, load_model
from ltr.model.pipeline import Pipeline
from ltr.model.variety import is_personal, varied_scores
from ltr.rankers.ranker import as_run
from ltr.trec.runs import write_run

log = logging.getLogger(__name__)


def _featured(study: Study, as_given: bool) -> Dataset:
    """An experiment's requests, or the dataset's own if so asked or if none can be judged."""
    given = study.given
    unjudged = all(t is None for t in (given.qrels, given.ratings, given.checkins, given.visits))
    return study.asked if as_given or unjudged else study.dataset


def _feature_chunks(study: Study, data: Dataset) -> Iterator[pd.DataFrame]:
    pipeline = study.pipeline_for(data)
    pipeline.extractor.require_any()
    if pipeline.learns and data.requests.equals(study.dataset.requests):
        pipeline, chunks = study.pipeline, iter([study.table.to_frame()])
    else:
        if pipeline.learns:
            pipeline = pipeline.knowing(study.learned)
        chunks = pipeline.map(pipeline.lists(data), FeatureTable.to_frame)
    _mention(*data.notes, *pipeline.extractor.notes())
    return chunks


def generate_candidates(
    dataset: Dataset, settings: CandidateSettings | None = None, **changes: Any
) -> pd.DataFrame:
    """The candidates table: `query_id, doc_id`. Further keywords change the settings."""
    study = open_study(dataset, candidates=(settings or CandidateSettings()).but(**changes))
    return study.lists_of(dataset).frame()


def _mention(*notes: str) -> None:
    for note in notes:
        log.info("%s", note)


def extract_features(
    source: DatasetLike, *, as_given: bool = False, **settings: Setting
) -> pd.DataFrame:
    """`query_id`, `doc_id` and a column for each feature.

    The requests are an experiment's, for which judgments exist or are derived. With `as_given`
    they are all of the dataset's own.
    """
    study = open_study(source, **settings)
    return pd.concat(_feature_chunks(study, _featured(study, as_given)), ignore_index=True)


def write_features(
    source: DatasetLike,
    path: StrPath,
    *,
    as_given: bool = False,
    **settings: Setting,
) -> None:
    """`extract_features`, streamed into a table or, named `.letor`, a file with the judgments."""
    study = open_study(source, **settings)
    study.protect(path)
    data = _featured(study, as_given)
    chunks = _feature_chunks(study, data)
    if format_of(path) in ("letor", "svm", "txt"):
        write_letor(path, chunks, data.qrels)
    else:
        write_chunks(path, chunks)


def train(source: DatasetLike, system: Any = "ensemble", **settings: Setting) -> Model:
    """Fit a system, or a ranker of your own, to all of the judgments."""
    if isinstance(system, list | tuple | dict):
        raise InputError(f"expected one system's name, not a {type(system).__name__}")
    study = open_study(source, systems=None if isinstance(system, str) else system, **settings)
    model = study.train(system_name(system))
    if study.trainer().system(model.system).learn:
        _mention(*study.notes())
    return model


@dataclass(frozen=True, eq=False)
class Ranking:
    """A model at work on a dataset's own requests, a chunk at a time."""

    study: Study
    model: Model

    @property
    def dataset(self) -> Dataset:
        return self.study.asked

    @cached_property
    def pipeline(self) -> Pipeline:
        return self.study.pipeline_for(self.dataset, self.model).only(self.model.ranker.features)

    def chunks(self, depth: int, allowed: Bools | None = None) -> Iterator[pd.DataFrame]:
        """The run, in pieces. `allowed` marks the venues that may be suggested."""
        ranker, seed, pipeline = self.study.ranker_of(self.model), self.model.seed, self.pipeline
        names = pipeline.extractor.names
        if self.dataset is not self.study.given:
            _mention(*self.dataset.notes)  # its requests are derived

        audience = Audience(pipeline.world, self.dataset) if self.study.settings.variety else None

        def ranked(table: FeatureTable) -> tuple[pd.DataFrame, Bools]:
            scores = ranker.score(table)
            if allowed is not None:
                scores[~allowed[table.doc]] = np.nan
            if audience:
                scores = varied_scores(audience, table, scores, seed, is_personal(ranker))
            blank = np.asarray(np.isnan(table.values).all(axis=0))
            return as_run(table, scores, seed, depth), blank

        unknown, listed = np.ones(len(names), bool), 0
        for run, blank in pipeline.map(pipeline.lists(self.dataset), ranked):
            unknown &= blank
            listed += len(run)
            yield run
        if not listed:
            raise InputError(f"{self.model.system} finds no candidate that it may suggest")
        if missed := ranker.used().intersection(compress(names, unknown)):
            log.warning(
                "The model relies on %s, which %s has for no candidate; it ranks without.",
                ", ".join(sorted(missed)),
                self.study.name,
            )


def rank(model: Model | StrPath, source: DatasetLike, **settings: Setting) -> pd.DataFrame:
    """A run for the dataset's own requests: `query_id, doc_id, rank, score`."""
    model, study = load_model(model), open_study(source, **settings)
    run = pd.concat(Ranking(study, model).chunks(study.settings.depth), ignore_index=True)
    return run.astype({"query_id": str, "doc_id": str})


def write_ranking(
    model: Model | StrPath, source: DatasetLike, path: StrPath, **settings: Setting
) -> None:
    """`rank`, streamed into a TREC run file, so that any number of pairs fits in memory."""
    model, study = load_model(model), open_study(source, **settings)
    study.protect(path, model)
    write_run(path, Ranking(study, model).chunks(study.settings.depth), model.system)
