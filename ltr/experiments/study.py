"""Study: a dataset and its settings, from which models are fitted and measured."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from ltr.candidates.lists import CandidateLists, paired_rows
from ltr.components.plugins import load_plugin, plugin_file
from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, among
from ltr.core.errors import InputError
from ltr.core.files import StrPath, check_not_input, is_among, is_path
from ltr.core.settings import Setting
from ltr.core.tables.results import ResultSheet
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.loading import files_of
from ltr.data.protocols.folds import Fold, tested_in
from ltr.data.protocols.protocol import Protocol
from ltr.data.protocols.registry import apply_protocol, choose_protocol
from ltr.data.protocols.settings import SplitSettings
from ltr.experiments.all_venues import tuned_recommender
from ltr.experiments.crossval import (
    INNER_FITS,
    CrossValidation,
    fit_folds,
    out_of_fold_features,
    out_of_fold_lists,
)
from ltr.experiments.measuring import ordered_measures, why_no_claim
from ltr.experiments.opening import as_changes, dataset_of, read_settings
from ltr.experiments.reranking import base_of, tuned_reranking
from ltr.experiments.settings import ExperimentSettings, Systems
from ltr.features.chunks import feature_table, map_features
from ltr.features.extraction import Extractor
from ltr.features.own_fitting import fit_own_features
from ltr.features.registry import group_features
from ltr.features.table import FeatureTable
from ltr.history.position_bias import PositionCurve
from ltr.model.all_venues import rules_only
from ltr.model.model import Model
from ltr.model.settling import embedding_version, settled_candidates, settled_features
from ltr.rankers.formulas import RandomRanker
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.lambdamart import check_monotone
from ltr.rankers.ranker import Ranker
from ltr.rankers.recommender import RecommenderRanker
from ltr.rankers.trainer import Trainer
from ltr.trec.evaluation.beyond import VenueMeasures

log = logging.getLogger(__name__)

MAX_PAIRS = 30_000_000
"""A study holds its features in memory. `rank` and `submit` stream them, and have no limit."""
_CHOICE_OF_QUESTIONS = {"validation", "test_file", "seed"}
"""The settings of a split that choose what is asked. They are no part of a model."""


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A dataset and its settings, from which models are fitted and measured.

    `ltr.open_study` makes one. Each step's result is made once, when it is first needed.
    """

    loaded: Dataset
    """The tables as they were read."""
    settings: ExperimentSettings
    file: Path | None = None
    """The experiment file, if there is one."""

    def __repr__(self) -> str:
        return f"<Study of {self.label}, seed {self.settings.seed}>"

    @property
    def name(self) -> str:
        return self.settings.name or self.loaded.name

    @property
    def label(self) -> str:
        """The name in a title."""
        return self.name + " (generated data)" * self.loaded.generated

    # Which requests

    @cached_property
    def protocol(self) -> Protocol:
        """The protocol that the settings name, or else the one that suits the dataset."""
        chosen = self.settings
        return choose_protocol(self.loaded, chosen.protocol, chosen.split, chosen.max_requests)

    @cached_property
    def dataset(self) -> Dataset:
        """With the protocol's requests and judgments, and only what a system may see."""
        return apply_protocol(self.loaded, self.protocol, self.settings.seed)

    def requests(self, judged: bool = False) -> Dataset:
        """The dataset with the requests that a single step answers.

        They are its own, unless it has none, a protocol is named, or the `judged` ones are asked
        for and can be had. Then they are the protocol's, as in an experiment.
        """
        loaded = self.loaded
        can_be_judged = (
            self.protocol.named or self.protocol.fixed_split or self.protocol.suits(loaded)
        )
        if self.protocol.ranks_own_requests(loaded) and not (judged and can_be_judged):
            return loaded
        if not can_be_judged:
            raise InputError(f"{self.name} has no requests; add a table of them")
        return self.dataset

    def folds(self, repeat: int = 0) -> list[Fold]:
        """Each repeat takes the next seed."""
        return self.protocol.folds(self.dataset, self.settings.folds, self.settings.seed + repeat)

    def describe_folds(self) -> str:
        """How the requests are split, in words."""
        return self.dataset.protocol.describe_folds(self.dataset, self.settings.folds)

    # Models

    @cached_property
    def _unfitted(self) -> tuple[Model, World]:
        data = self.dataset
        own = fit_own_features(data, self.protocol.learns_from(data), self.settings.features)
        return self.settled(replace(self._from_settings(), own=own), data)

    @property
    def curve(self) -> PositionCurve | None:
        """The chance of being seen at each position, if the judgments are those of a log."""
        return self.model.own.curve if self.protocol.has_positions else None

    @property
    def model(self) -> Model:
        """The generators and feature groups for the judged requests, before anything is fitted."""
        return self._unfitted[0]

    @property
    def world(self) -> World:
        """What that model's components see."""
        return self._unfitted[1]

    @cached_property
    def training_view(self) -> tuple[World, Dataset]:
        """The world and dataset of the training requests, where these must see less than others."""
        data = self.protocol.training_view(self.dataset)
        if data is self.dataset:
            return self.world, data
        return World(data, self.model.features, self.settings.data), data

    def _audience_of(self, folds: list[Fold]) -> Audience:
        """All judged requests, in the world of those that these folds score."""
        if self.protocol.learns_from(self.dataset)[tested_in(folds)].all():
            return Audience(*self.training_view)
        return Audience(self.world, self.dataset)

    @property
    def extractor(self) -> Extractor:
        return self.model.extractor(self.world)

    def trainer(self, repeat: int = 0) -> Trainer:
        """Each repeat takes the next seed."""
        own = self.settings
        return Trainer(own.rankers, own.seed + repeat, own.tune, own.features.collaborative)

    def lacking(self, system: str) -> list[str]:
        """The features or, for a recommender, the input that a system needs and this lacks."""
        trainer = self.trainer()
        system = base_of(trainer, system)
        if plugin := trainer.system(system).recommender:
            return [*filter(None, [load_plugin(plugin).lacks(self.world)])]
        return trainer.lacking(system, self.extractor.names)

    def train(self, system: str) -> Model:
        """Fit a system to all judgments but a protocol's test. A formula needs none."""
        trainer = self.trainer()
        kind = trainer.system(system)

        def training() -> Bools:
            return self.protocol.learns_from(self.dataset)

        if kind.reranker:
            base = self.train(base_of(trainer, system))
            features = partial(self._training, base.system)
            reranking = tuned_reranking(self, system, base.ranker, training, features)
            return replace(base, system=system, reranking=reranking)
        if kind.recommender:
            model, world = self.settled(self._from_settings(), self.requests())
            model = self.completed(model, world, system, tuned_recommender(self, system, training))
            model.check(world)
            return model
        if not trainer.is_ready(system):
            ranker = trainer.fit(system, self._training(system))
            return self.completed(self._with_components, self.world, system, ranker)
        model, world = self.model_for(self.requests())
        ranker = trainer.fixed(system, model.extractor(world).names)
        return self.completed(model, world, system, ranker)

    def completed(self, model: Model, world: World, system: str, ranker: Ranker) -> Model:
        """A model of this study with its ranker, and with all that it needs to be saved."""
        if isinstance(ranker, RecommenderRanker):
            model = replace(model, candidates=rules_only(model.candidates), learned={})
        extractor = model.extractor(world)
        features = model.features.but(
            groups=(),
            recompute=[f for group in extractor.makers for f in extractor.features_of(group)],
            embeddings=embedding_version(model.features, ranker.features),
        )
        own = replace(model.own.only(ranker.features), training=None)
        model = replace(model, system=system, ranker=ranker, features=features, own=own)
        protocol = world.dataset.protocol
        if not protocol.predicts_visits:
            return model
        method = protocol.split.model_dump(exclude=_CHOICE_OF_QUESTIONS, exclude_defaults=True)
        return replace(model, protocol=protocol.name, split=SplitSettings(**method))

    def model_for(self, data: Dataset, visitors: bool = False) -> tuple[Model, World]:
        """The generators and feature groups for any requests or for `visitors`, and their world."""
        model, world = self.settled(self._with_own_features(data, visitors), data, visitors)
        return self._taught(model) if model.learns(world) else model, world

    def _with_own_features(self, data: Dataset, visitors: bool = False) -> Model:
        """The settings' model, with the features of the user's own columns."""
        model = self._from_settings()
        if self.curve:
            return replace(model, own=self.model.own)
        if visitors:
            return model
        everything = np.ones(len(data.requests), bool)
        return replace(model, own=fit_own_features(data, everything, model.features))

    def _taught(self, model: Model) -> Model:
        """With what its components can learn from the judged requests."""
        return replace(model, learned=self._with_components.learned)

    def _from_settings(self) -> Model:
        own, seed = self.settings, self.settings.seed
        return Model(
            "random",
            RandomRanker(seed),
            own.features,
            seed,
            self.name,
            own.candidates,
            variety=own.variety,
        )

    def settled(self, model: Model, data: Dataset, visitors: bool = False) -> tuple[Model, World]:
        """A model with every `auto` settled for a dataset, and its world there."""
        seed, data_dir = self.settings.seed, self.settings.data
        features = settled_features(model.features, data.protocol, seed, data_dir)
        world = World(data, features, data_dir, visitors)
        if model.recommender:
            return replace(model, features=features, candidates=rules_only(model.candidates)), world
        candidates = settled_candidates(model.candidates, world, seed)
        return replace(model, features=features, candidates=candidates), world

    @cached_property
    def _with_components(self) -> Model:
        """With components that have learned from all that a saved model may."""
        data, protocol = self.dataset, self.protocol
        training, until = protocol.learns_from(data), protocol.learns_until(data)
        return self.model.fit_components(*self.training_view, training, until)

    @cached_property
    def fold_models(self) -> list[Model]:
        """For each fold, the model with components that have learned from its training requests."""
        return fit_folds(self.model, *self.training_view, self.folds())

    # The candidates and features of any requests

    def candidates(self, data: Dataset) -> CandidateLists:
        """Generators that learn do so from the judged requests, and answer those out of fold."""
        model, world = self.settled(self._from_settings(), data)
        learns = bool(model.finder(world).learners)
        if (learns or data.protocol.training_view(data) is not data) and self._are_judged(data):
            return self.lists
        return (self._taught(model) if learns else model).find_candidates(Audience(world, data))

    def features(self, data: Dataset) -> Iterator[pd.DataFrame]:
        """In chunks, and likewise out of fold."""
        model, world = self.settled(self._with_own_features(data), data)
        model.extractor(world).require_any()
        if model.learns(world) and self._are_judged(data):
            mention([*data.notes, *self.fold_models[0].extractor(self.world).notes()])
            return iter([self.table.to_frame()])
        model = self._taught(model) if model.learns(world) else model
        extractor = model.extractor(world)
        mention([*data.notes, *extractor.notes()])
        if data.protocol.training_view(data) is not data:
            return iter([self._features_of(self.lists).to_frame()])
        lists = model.find_candidates(Audience(world, data))
        return map_features(extractor, lists, FeatureTable.to_frame)

    def _are_judged(self, data: Dataset) -> bool:
        """Whether a dataset's requests are the very ones that the protocol judges."""
        return bool(data.requests.equals(self.dataset.requests))

    # Those of the judged requests

    @cached_property
    def lists(self) -> CandidateLists:
        """Each request's candidates, from generators that did not learn from it."""
        audience = Audience(self.world, self.dataset)
        if self.model.finder(self.world).learners:
            return out_of_fold_lists(self.fold_models, self.folds(), audience)
        lists = self.model.find_candidates(audience)
        if self.training_view[0] is self.world:
            return lists
        training = self.model.find_candidates(Audience(*self.training_view))
        is_trained = self.protocol.learns_from(self.dataset)
        return CandidateLists.chosen([lists, training], is_trained.astype(int))

    @cached_property
    def table(self) -> FeatureTable:
        """Their features, likewise. If a component learns, only tested requests have rows."""
        self._check_features()
        if not self.model.learns(self.world):
            return self._unlearned
        return self._cross_fitted(self.fold_models, self.folds())

    @cached_property
    def judged(self) -> LabelledFeatures:
        """`table`, with each row's grade."""
        VenueMeasures(self.dataset, self.measures)  # refuses, before any work, what it cannot give
        judged = self.labelled(self.table)
        if not (judged.relevance > 0).any():
            raise InputError(
                f"no candidate of {self.name} is judged relevant; give good suggestions a grade "
                "above 0, or widen the candidates"
            )
        return judged

    def validation(self, repeat: int = 0) -> CrossValidation:
        """The folds, each with what a ranker may learn from and what it is to score."""
        judged, folds = self.judged, self.folds(repeat)
        if not self.model.learns(self.world):
            return CrossValidation(judged, folds)

        def cross_fitted(parts: list[Fold]) -> LabelledFeatures:
            models = fit_folds(self.model, *self.training_view, parts)
            return self.labelled(self._cross_fitted(models, parts))

        requests, seed = self.dataset.requests, self.settings.seed
        inner = (self.protocol.inner_folds(requests, f.train, INNER_FITS, seed) for f in folds)
        trainings = [
            cross_fitted(parts).take(f.train) for parts, f in zip(inner, folds, strict=True)
        ]
        return CrossValidation(cross_fitted(folds) if repeat else judged, folds, trainings)

    def _training(self, system: str) -> LabelledFeatures:
        """What a saved model learns from. Most learners pass over lists that hold no answer."""
        requests = self.protocol.learns_from(self.dataset)
        is_searched = self.settings.rankers.search or self.settings.tune
        may_skip = self.trainer().system(system).needs_contrast and not is_searched
        if may_skip and not self.model.learns(self.world):
            self._check_features()
            if (answered := self._answered(requests)).any():
                return self.labelled(self._features_of(self.lists.only(answered))).take(requests)
        return self.validation().training(0) if self.protocol.fixed_split else self.judged

    def _answered(self, requests: Bools) -> Bools:
        """Those of the requests that have a relevant candidate."""
        qrels, found = self.dataset.qrels, np.zeros(len(requests), bool)
        assert qrels is not None
        if self.curve:  # that a list got no click is evidence too
            return requests
        for row, answers in paired_rows(self.dataset, qrels[qrels["relevance"] != 0]).items():
            found[row] = requests[row] and among(answers, self.lists.of(row)).any()
        return found

    @cached_property
    def _unlearned(self) -> FeatureTable:
        if not self.protocol.fixed_split:
            return self._features_of(self.lists)
        tested = tested_in(self.folds())  # the others teach nothing if their lists have no answer
        return self._features_of(self.lists.only(tested | self._answered(~tested)))

    def _cross_fitted(self, models: list[Model], folds: list[Fold]) -> FeatureTable:
        audience = self._audience_of(folds)
        if not self.model.finder(self.world).learners:
            return out_of_fold_features(models, folds, audience, self._unlearned)
        table = self._features_of(out_of_fold_lists(models, folds, audience))
        return out_of_fold_features(models, folds, audience, table)

    def _features_of(self, lists: CandidateLists) -> FeatureTable:
        """The features that learn nothing."""
        if lists.pairs > MAX_PAIRS:
            raise InputError(
                f"{lists.pairs:,} judged pairs are over the limit of {MAX_PAIRS:,}; "
                "take fewer requests or candidates"
            )
        names, world = (
            {*self.extractor.names} - self.extractor.learned_names,
            self.training_view[0],
        )
        training = None
        if world is not self.world:
            training = (
                self.model.extractor(world).only(names),
                self.protocol.learns_from(self.dataset),
            )
        return feature_table(self.extractor.only(names), lists, training)

    def _check_features(self) -> None:
        self.extractor.require_any()
        check_monotone(self.settings.rankers.lambdamart, self.extractor.names)

    def labelled(self, table: FeatureTable) -> LabelledFeatures:
        """A table of the judged requests, with each row's grade."""
        labelled = LabelledFeatures.of(table, self.dataset, self.measures[0], self.curve)
        return replace(labelled, relevance_level=self.settings.relevance_level)

    # For results

    @property
    def groups(self) -> dict[str, list[str]]:
        features = self.settings.features
        own = self.extractor.own
        names = (name for name in self.extractor.names if name not in own.meanings)
        groups = group_features(names, features.plugins, features.runs)
        return groups | {name: [*groups.get(name, ()), *each] for name, each in own.groups.items()}

    @property
    def measures(self) -> tuple[str, ...]:
        """The chosen ones, led by one of accuracy, which is what searches and tests go by."""
        return ordered_measures(self.settings.measures, self.dataset, self.curve)

    def recall(self) -> ResultSheet:
        """How many of the tested requests' relevant venues each generator finds, and all do."""
        data = self.dataset
        assert data.qrels is not None
        tested = is_in(data.qrels["query_id"], data.requests["query_id"][tested_in(self.folds())])
        tested &= data.qrels["relevance"] >= (self.settings.relevance_level or 0)
        return self.lists.recalls(data.qrels[tested])

    @property
    def refusal(self) -> str:
        """Why nothing can be claimed from this data, if that is so."""
        return why_no_claim(self.curve, self.settings.split.correct_position)

    def notes(self) -> list[str]:
        """What a reader of any result must know."""
        model = self._with_components
        notes = [*self.dataset.notes, *model.finder(self.world).notes()]
        notes += model.extractor(self.world).notes()
        notes += filter(None, [self.refusal.replace("`", "")])
        if self.loaded.features is not None and self.dataset.features is None:
            notes.append("The features table is not used, as its requests have no judgments.")
        return notes

    @property
    def inputs(self) -> list[Path | None]:
        """The files that the study reads: tables, runs, its settings and plugins."""
        published = Path(name) if (name := self.settings.split.test_file) else None
        code = map(plugin_file, self.settings.plugins)
        return [*files_of(self.loaded), *self.settings.run_files, self.file, published, *code]

    def is_input(self, path: StrPath) -> bool:
        return is_among(path, self.inputs)

    def protect(self, path: StrPath, model: Model | None = None) -> None:
        """Refuse, before any work, to write over a folder, an input or the model in use."""
        check_not_input(path, [*self.inputs, model and model.file])


DatasetLike = StrPath | Dataset | Study
"""A known name, a folder, an experiment file, a features table, a Dataset or a Study."""


def open_study(
    source: DatasetLike, *, systems: Systems | None = None, **settings: Setting
) -> Study:
    """Load a dataset with its settings, so that several calls can share the work on it.

    Parameters
    ----------
    source
        A known dataset's name, a folder of tables, an experiment's TOML file, a table of features,
        a Dataset, or a Study whose settings are to be changed.
    systems
        Systems by name, or rankers of your own: one, a list, or a dict by name.
    **settings
        Any setting of an experiment file, as docs/reference.md lists them: `seed`, `protocol`,
        `measures`, `data_dir` and so on. A dict changes part of a table, as in
        `features={"groups": ["distance"]}`. None changes nothing.

    Returns
    -------
    Study
        Every function that takes a `source` takes one.

    Examples
    --------
    >>> study = ltr.open_study("demo", features={"groups": ["distance"]})  # doctest: +SKIP
    >>> print(study.recall(), study.table.to_frame())  # doctest: +SKIP
    """
    changes = as_changes(settings | {"systems": systems})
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
    chosen, file = read_settings(source, changes)
    return Study(dataset_of(chosen), chosen, file)


def mention(notes: Iterable[str]) -> None:
    """Log what a reader of the results must know."""
    for note in notes:
        log.info("%s", note)
