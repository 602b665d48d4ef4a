"""Model: the whole pipeline, from a request to its finished list."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ltr.candidates.generation import CandidateFinder
from ltr.candidates.lists import CandidateLists
from ltr.candidates.on_workers import lists_from_workers
from ltr.candidates.settings import CandidateSettings
from ltr.components.state import State
from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Floats
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.ordering import DEPTH
from ltr.core.parallel import on_cluster
from ltr.data.dataset import Dataset
from ltr.data.protocols.settings import SplitSettings
from ltr.features.chunks import map_features
from ltr.features.extraction import Extractor
from ltr.features.own import NO_OWN_FEATURES, OwnFeatures
from ltr.features.settings import FeatureSettings
from ltr.features.table import FeatureTable
from ltr.history.fitted import Scorer
from ltr.history.recommender import Recommender
from ltr.model.all_venues import best_tables, with_generator, with_score
from ltr.model.finishing import LIST_LENGTH, Lists, is_personal, varied
from ltr.model.reranking import Reranking
from ltr.rankers.ranker import Ranker, as_run
from ltr.rankers.recommender import RecommenderRanker
from ltr.rankers.search import Trials

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Model:
    """A fitted pipeline: candidate generators, feature groups and a ranker, with their settings.

    `ltr.train` makes one, and `ltr.load_model` opens one. Experiments, `ltr.rank`, submissions,
    suggestions, the server and PyTerrier all apply it by the methods here, so what was measured is
    what is served. It holds no venues: its methods take the `World` that it is to work in.

    Examples
    --------
    >>> model = ltr.train("demo", "linear")  # doctest: +SKIP
    >>> model.candidates.generators  # doctest: +SKIP
    ('categories', 'meaning')
    >>> model.save("model.json")  # doctest: +SKIP
    """

    system: str
    """The name of its system, such as `lambdamart`."""
    ranker: Ranker
    features: FeatureSettings = field(default_factory=FeatureSettings)
    seed: int = 0
    trained_on: str = ""
    """The name of the dataset that it was fitted to."""
    candidates: CandidateSettings = field(default_factory=CandidateSettings)
    """It names no generator if all its training requests brought their own candidates."""
    learned: Mapping[str, Mapping[str, State]] = field(default_factory=dict)
    """What its own components have learned, under `candidates` and `features`, by their names."""
    protocol: str = "auto"
    """The protocol by which it learned from visits, whose rules hold wherever it is applied."""
    split: SplitSettings = field(default_factory=SplitSettings)
    variety: bool | None = None
    """Whether its lists are varied. None leaves that to the job."""
    reranking: Reranking | None = field(default=None, kw_only=True)
    """A user's reranker of the top of each list, if its system is one."""
    file: Path | None = field(default=None, compare=False)
    """Where it was loaded from."""
    own: OwnFeatures = NO_OWN_FEATURES
    """What was learned of the user's own columns and, from a log, the rates of clicks."""
    candidate_runs: tuple[str, ...] = ()
    """In a loaded model, the names of the runs that gave its candidates. A file holds no run."""

    def __repr__(self) -> str:
        return f"<Model {self.system} of {self.trained_on}: {len(self.ranker.features)} features>"

    def save(self, path: StrPath) -> None:
        """Write the model as JSON, which `ltr.load_model` opens without running any code."""
        from ltr.model.files import write_model

        write_model(path, self)

    @property
    def recommender(self) -> Recommender | None:
        """The recommender that scores all venues, in place of generators and features, if any."""
        return self.ranker.recommender if isinstance(self.ranker, RecommenderRanker) else None

    def finder(self, world: World) -> CandidateFinder:
        """Its generators. Models with the same settings share their work on the venues."""
        settings = self.candidates
        if self.recommender:
            settings = world.shared(with_generator, settings, self.ranker)
        finder = world.shared(CandidateFinder, settings)
        return finder.knowing(self.learned.get("candidates", {}))

    def extractor(self, world: World) -> Extractor:
        """All the feature groups that its settings and the data allow, likewise."""
        settings = self.features
        if self.recommender:
            settings = world.shared(with_score, settings, self.ranker, self.candidates.seed or 0)
        extractor = world.shared(Extractor, settings, self.own)
        return extractor.knowing(self.learned.get("features", {}))

    def check(self, world: World) -> None:
        """Refuse a world that lacks an input or a component that the model needs."""
        if recommender := self.recommender:
            if lack := recommender.lacks(world):
                raise InputError(f"{self.system} needs {lack}, which {world.dataset.name} lacks")
            return
        self.extractor(world).require(self.ranker.features)
        if absent := set(self.learned.get("candidates", ())) - set(self.finder(world).makers):
            raise InputError(f"the model needs the generator {min(absent)}; name it as a plugin")

    @property
    def tuning(self) -> Trials | None:
        """The trials by which its system's settings were chosen, if it has just been tuned."""
        return (self.reranking or self.ranker).tuning

    def learns(self, world: World) -> bool:
        """Whether a generator or a feature group learns from judgments."""
        return bool(self.finder(world).learners or self.extractor(world).learners)

    def fit_components(self, world: World, data: Dataset, training: Bools, until: float) -> Self:
        """With components fitted to some requests' judgments, and the check-ins before a moment."""
        if not self.learns(world):
            return self
        audience = Audience(world, data).part(training, world.before(until))
        assert data.qrels is not None
        qrels = data.qrels.assign(
            request=pd.Index(audience.requests["query_id"]).get_indexer(data.qrels["query_id"]),
            venue=world.venue_ids.get_indexer(data.qrels["doc_id"]),
        )
        qrels = qrels[(qrels["request"] >= 0) & (qrels["venue"] >= 0)].reset_index(drop=True)
        learned = {
            "candidates": self.finder(world).learn(audience, qrels),
            "features": self.extractor(world).learn(audience, qrels),
        }
        return replace(self, learned=learned)

    def find_candidates(self, audience: Audience, wanted: Bools | None = None) -> CandidateLists:
        """The first step: each request's candidates, or at least those of the `wanted` ones."""
        finder = self.finder(audience.world)
        if on_cluster() and finder.makers and len(audience.requests) > 1:
            return lists_from_workers(finder, audience, wanted)
        return finder.lists(audience)

    def finish(
        self, audience: Audience, table: FeatureTable, scores: Floats, count: int = LIST_LENGTH
    ) -> Lists:
        """The last step: from the ranker's scores to each request's list."""
        if self.reranking:
            scores = self.reranking(audience, table, scores, self.seed)
        if self.variety:
            return varied(audience, table, scores, self.seed, is_personal(self.ranker), count)
        return Lists(scores, ~np.isnan(scores), {})

    def rank(
        self, audience: Audience, depth: int, allowed: Bools | None = None
    ) -> Iterator[pd.DataFrame]:
        """All the steps, as a run in chunks. `allowed` marks the venues that may be suggested."""
        extractor = self.extractor(audience.world).only(self.ranker.features)

        def ranked(table: FeatureTable) -> tuple[pd.DataFrame, Bools]:
            scores = self.ranker.score(table)
            if allowed is not None:
                scores[~allowed[table.doc]] = np.nan
            run = as_run(table, self.finish(audience, table, scores).scores, self.seed, depth)
            return run, np.asarray(np.isnan(table.values).all(axis=0))

        if self.recommender:
            is_final = not (self.variety or self.reranking) and allowed is None
            length = depth if is_final else max(depth, DEPTH)
            tables = best_tables(Scorer(self.recommender), audience, self.candidates, length)
            chunks: Iterator[tuple[pd.DataFrame, Bools]] = map(ranked, tables)
        else:
            chunks = map_features(extractor, self.find_candidates(audience), ranked)
        unknown, listed = np.ones(len(extractor.names), bool), 0
        for run, blank in chunks:
            unknown &= blank
            listed += len(run)
            yield run
        if not listed:
            raise InputError(f"{self.system} finds no candidate that it may suggest")
        if missed := self.ranker.used().intersection(compress(extractor.names, unknown)):
            log.warning(
                "The model relies on %s, which %s has for no candidate; it ranks without.",
                ", ".join(sorted(missed)),
                audience.dataset.name,
            )
