"""Study: the one place where candidates, features and a ranker are put together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ltr.candidates.lists import CandidateLists
from ltr.components.plugins import plugin_file
from ltr.components.world import World
from ltr.core.errors import InputError
from ltr.core.files import StrPath, check_not_input, format_of, is_among, is_path
from ltr.core.settings import Setting
from ltr.core.tables.files import TABLE_FORMATS
from ltr.core.tables.results import ResultSheet
from ltr.data.dataset import Dataset
from ltr.data.declarations import combined
from ltr.data.ids import is_in
from ltr.data.loading import files_of, load_dataset, make_dataset
from ltr.data.protocols.folds import Fold, tested_in
from ltr.data.protocols.protocol import Protocol
from ltr.data.protocols.registry import apply_protocol, choose_protocol
from ltr.experiments.crossval import CrossValidation
from ltr.experiments.experiment_file import read_experiment
from ltr.experiments.fold_tables import FoldTables
from ltr.experiments.settings import ExperimentSettings
from ltr.features.extraction import Extractor
from ltr.features.interests import interest_settings
from ltr.features.registry import group_features
from ltr.features.settings import FeatureSettings
from ltr.features.table import FeatureTable
from ltr.model.model import Model
from ltr.model.pipeline import Learned, Pipeline
from ltr.preferences.dmoz.corpus import find_corpus
from ltr.rankers.estimator import EstimatorRanker
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.lambdamart import check_monotone
from ltr.rankers.ranker import Ranker
from ltr.rankers.systems import Trainer
from ltr.text.embeddings import find_embedder, why_no_embedder
from ltr.trec.evaluation.beyond import VenueMeasures, family_of


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A dataset and its settings. Each stage's result is made once, when first needed.

    `given` is the dataset as it was loaded; `dataset` has the requests that are judged.
    """

    given: Dataset
    settings: ExperimentSettings
    file: Path | None = None
    """The experiment file, if there is one."""

    def __repr__(self) -> str:
        return f"<Study of {self.label}, seed {self.settings.seed}>"

    @property
    def name(self) -> str:
        return self.settings.name or self.given.name

    @property
    def label(self) -> str:
        """The name in a title."""
        return self.name + " (generated data)" * self.given.generated

    @property
    def asked(self) -> Dataset:
        """With its own requests, judged or not. Only if it has none are they derived."""
        given = self.given
        if self.protocol.ranks_own_requests(given):
            return given
        if given.ratings is None and given.checkins is None and given.visits is None:
            raise InputError(f"{self.name} has no requests; add a table of them")
        return self.protocol.to_rank(self.dataset)

    @cached_property
    def protocol(self) -> Protocol:
        """The protocol that the settings name, or else the one that suits the dataset."""
        chosen = self.settings
        return choose_protocol(self.given, chosen.protocol, chosen.split, chosen.max_requests)

    @cached_property
    def dataset(self) -> Dataset:
        return apply_protocol(self.given, self.protocol, self.settings.seed)

    def pipeline_for(self, data: Dataset, model: Model | None = None) -> Pipeline:
        """Candidates and features on this data: all that it allows, or as a model needs them."""
        if model is None:
            return Pipeline(World(data, self.settings))
        features, rules = self.settings.features, self.settings.candidates
        settings = self.settings.but(
            features=model.features.but(
                groups=(),
                plugins=features.plugins or None,
                runs=features.runs or None,
                retriever=features.retriever,
            ),
            candidates=rules.but(
                generators=rules.generators or model.candidates.generators,
                plugins=rules.plugins or model.candidates.plugins,
            ),
        )
        pipeline = Pipeline(World(data, settings)).knowing(model.learned)
        pipeline.extractor.require(model.ranker.features)
        if absent := set(model.learned.get("candidates", ())) - set(pipeline.finder.makers):
            raise InputError(f"the model needs the generator {min(absent)}; name it as a plugin")
        return pipeline

    def ranker_of(self, model: Model) -> Ranker:
        """A model's ranker. Opening a model runs no code, so a user's own must be named again."""
        ranker = model.ranker
        if not isinstance(ranker, EstimatorRanker) or ranker.estimator is not None:
            return ranker
        if model.system not in self.settings.rankers.plugins:
            raise InputError(f"the model needs the ranker {model.system}; name it as a plugin")
        return ranker.attached(self.settings.rankers.plugins[model.system], model.seed)

    def train(self, system: str) -> Model:
        """Fit a system to all judgments but a protocol's test. A formula needs none."""
        trainer, settings = self.trainer(), self.settings
        if trainer.system(system).learn:
            pipeline, ranker = self.pipeline, trainer.fit(system, self._training_of(system))
        else:
            pipeline = self.pipeline_for(self.asked)
            ranker = trainer.fixed(system, pipeline.extractor.names)
        learned = self.learned if pipeline.learns else {}
        rules = type(settings.candidates)(
            generators=settings.candidates.generators, plugins=settings.candidates.plugins
        )
        made = [f for g in pipeline.extractor.makers for f in pipeline.extractor.features_of(g)]
        features = self.pinned_features.but(
            recompute=made, embeddings=self.embedding_model(ranker.features)
        )
        return Model(system, ranker, features, settings.seed, self.name, rules, learned)

    @cached_property
    def pinned_features(self) -> FeatureSettings:
        """How features are made, naming the corpus: a model must go on using that."""
        interests = interest_settings(self.settings, self.given)
        if interests.corpus == "auto":
            fetched = find_corpus("auto", self.settings.data).name == "dmoz-pages"
            interests = interests.but(corpus="dmoz-pages" if fetched else "bundled")
        return self.settings.features.but(interests=interests)

    def embedding_model(self, features: Iterable[str]) -> str | None:
        """The model and version behind these features: `none` if none was had, None if unused."""
        settings = self.settings.features
        groups = group_features(features, settings.plugins).keys()
        dense = "interests" in groups and self.pinned_features.interests.retrieval == "dense"
        if not (dense or groups & {"meaning", "embeddings", "query"}):
            return None
        return (
            "none"
            if why_no_embedder(settings.embeddings)
            else str(find_embedder(settings.embeddings))
        )

    @cached_property
    def pipeline(self) -> Pipeline:
        """For the judged requests, before any component has learned."""
        return self.pipeline_for(self.dataset)

    @property
    def extractor(self) -> Extractor:
        return self.pipeline.extractor

    @cached_property
    def lists(self) -> CandidateLists:
        return self._tables.lists

    def lists_of(self, data: Dataset) -> CandidateLists:
        """The candidates of any requests. Generators that learn do so from the judged ones."""
        pipeline = self.pipeline_for(data)
        if not pipeline.finder.learners:
            return pipeline.lists(data)
        if data.requests.equals(self.dataset.requests):
            return self.lists
        return pipeline.knowing(self.learned).lists(data)

    @cached_property
    def table(self) -> FeatureTable:
        self._check_features()
        return self._tables.out_of_fold()

    def _check_features(self) -> None:
        self.extractor.require_any()
        check_monotone(self.settings.rankers.lambdamart, self.extractor.names)

    @cached_property
    def judged(self) -> LabelledFeatures:
        VenueMeasures(self.dataset, self.measures)  # refuses, before any work, what it cannot give
        judged = self._labelled(self.table)
        if not (judged.relevance > 0).any():
            raise InputError(
                f"no candidate of {self.name} is judged relevant; give good suggestions a grade "
                "above 0, or widen the candidates"
            )
        return judged

    @property
    def training(self) -> LabelledFeatures:
        """What a saved model learns from."""
        return self.validation().training(0) if self.protocol.fixed_split else self.judged

    def _training_of(self, system: str) -> LabelledFeatures:
        """`training`, without the features of requests that this system would pass over."""
        if self.trainer().system(system).needs_contrast and not self.settings.rankers.search:
            self._check_features()
            requests = self.protocol.learns_from(self.dataset)
            if table := self._tables.answered(requests):
                return self._labelled(table).take(requests)
        return self.training

    @cached_property
    def learned(self) -> Learned:
        """What the generators and feature groups of a saved model have learned."""
        data, protocol = self.dataset, self.protocol
        return self.pipeline.learn(data, protocol.learns_from(data), protocol.learns_until(data))

    def validation(self, repeat: int = 0) -> CrossValidation:
        """The folds, each with what a ranker may learn from and what it is to score."""
        judged, folds = self.judged, self.folds(repeat)
        if not self.pipeline.learns:
            return CrossValidation(judged, folds)
        tables = [self._tables.out_of_fold(repeat), *self._tables.trainings(repeat)]
        held_out, *rest = map(self._labelled, tables)
        trainings = [data.take(fold.train) for data, fold in zip(rest, folds, strict=True)]
        return CrossValidation(held_out, folds, trainings)

    def _labelled(self, table: FeatureTable) -> LabelledFeatures:
        labelled = LabelledFeatures.of(table, self.dataset, self.measures[0])
        return replace(labelled, relevance_level=self.settings.relevance_level)

    @cached_property
    def _tables(self) -> FoldTables:
        return FoldTables(self.pipeline, self.dataset, self.folds)

    @property
    def groups(self) -> dict[str, list[str]]:
        features = self.settings.features
        return group_features(self.extractor.names, features.plugins, features.runs)

    @property
    def measures(self) -> tuple[str, ...]:
        """The chosen ones, led by one of accuracy, which is what searches and tests go by."""
        chosen = self.settings.measures
        beyond = [name for name in chosen if family_of(name)]
        accuracy = [name for name in chosen if name not in beyond]
        return (*(accuracy or self.protocol.usual_measures(self.dataset)), *beyond)

    def trainer(self, repeat: int = 0) -> Trainer:
        """Each repeat takes the next seed."""
        return Trainer(self.settings.rankers, self.settings.seed + repeat)

    def folds(self, repeat: int = 0) -> list[Fold]:
        return self.protocol.folds(self.dataset, self.settings.folds, self.settings.seed + repeat)

    def describe_folds(self) -> str:
        """How the requests are split, in words."""
        return self.dataset.protocol.describe_folds(self.dataset, self.settings.folds)

    def recall(self) -> ResultSheet:
        """How many of the tested requests' relevant venues each generator finds, and all do."""
        data = self.dataset
        assert data.qrels is not None
        tested = is_in(data.qrels["query_id"], data.requests["query_id"][tested_in(self.folds())])
        tested &= data.qrels["relevance"] >= (self.settings.relevance_level or 0)
        return self.lists.recalls(data.qrels[tested])

    def notes(self) -> list[str]:
        """What a reader of any result must know."""
        notes = [*self.dataset.notes, *self.pipeline.finder.notes(), *self.extractor.notes()]
        if self.given.features is not None and self.dataset.features is None:
            notes.append("The features table is not used, as its requests have no judgments.")
        return notes

    @property
    def inputs(self) -> list[Path | None]:
        """The files that the study reads: tables, runs, its settings and plugins."""
        published = Path(name) if (name := self.settings.split.test_file) else None
        code = map(plugin_file, self.settings.plugins)
        return [*files_of(self.given), *self.settings.run_files, self.file, published, *code]

    def is_input(self, path: StrPath) -> bool:
        return is_among(path, self.inputs)

    def protect(self, path: StrPath, model: Model | None = None) -> None:
        """Refuse, before any work, to write over a folder, an input or the model in use."""
        check_not_input(path, [*self.inputs, model and model.file])


DatasetLike = StrPath | Dataset | Study
"""A known name, a folder, an experiment file, a features table, a Dataset or a Study."""


def open_study(source: DatasetLike, *, systems: Any = None, **settings: Setting) -> Study:
    """Load a source. Each keyword replaces the setting of that name; a dict, part of a table."""
    given = {"data" if key == "data_dir" else key: value for key, value in settings.items()}
    changes: dict[str, Any] = {
        key: str(value) if isinstance(value, Path) else value
        for key, value in (given | {"systems": systems}).items()
        if value is not None
    }
    if isinstance(source, Study | Dataset):
        if loading := {"qrels", "timezone", "declare"} & set(changes):
            raise InputError(f"give {loading.pop()} where the dataset is loaded")
        study = source if isinstance(source, Study) else Study(source, ExperimentSettings())
        if not changes:
            return study
        return replace(study, settings=study.settings.merged(changes).resolved())
    if not is_path(source):
        raise InputError(
            f"expected a dataset's name, a path or a Dataset, not a {type(source).__name__}; "
            "ltr.make_dataset takes frames"
        )
    if not isinstance(changes.get("qrels", ""), str):
        raise InputError("qrels must be a file here; ltr.load_dataset takes a frame")
    file = Path(source) if format_of(source) == "toml" else None
    written = read_experiment(file) if file else ExperimentSettings(dataset=str(source))
    if "declare" in changes:
        changes["declare"] = combined(written.declare, changes["declare"])
    merged = written.merged(changes).resolved()
    return Study(_load(merged), merged, file)


def _load(settings: ExperimentSettings) -> Dataset:
    path = Path(settings.dataset)
    if format_of(path) in (*TABLE_FORMATS, "xlsx") and path.is_file():
        return make_dataset(
            path.name.split(".")[0], features=path, qrels=settings.qrels, declare=settings.declare
        )
    return load_dataset(
        settings.dataset,
        settings.data,
        timezone=settings.timezone,
        qrels=settings.qrels,
        declare=settings.declare,
    )
