"""Cross-validation: each request is answered by a model that never saw its person's judgments.

That holds for generators and feature groups that learn, too. A test fold's values come from ones
fitted to the training folds. The training folds' own values come from parts of them, fitted in turn
as scikit-learn's target encoder is: else the ranker would trust what was merely remembered.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ltr.candidates.lists import CandidateLists
from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, as_slice
from ltr.core.parallel import parallel_map
from ltr.data.dataset import Dataset
from ltr.data.protocols.folds import Fold, tested_in
from ltr.data.timeline import seconds
from ltr.features.chunks import CHUNK_PAIRS
from ltr.features.table import FeatureTable
from ltr.model.model import Model
from ltr.model.reranking import Reranking
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.search import Trials

Learn = Callable[[LabelledFeatures], Ranker]

INNER_FITS = 5
"""The parts into which the training folds are split, where components learn."""


def fit_folds(model: Model, world: World, data: Dataset, folds: Sequence[Fold]) -> list[Model]:
    """For each fold, the model with its components fitted to what came before the test."""
    moments = seconds(data.requests["time"])
    return [model.fit_components(world, data, f.train, moments[f.test].min()) for f in folds]


def out_of_fold_lists(
    models: Sequence[Model], folds: Sequence[Fold], audience: Audience
) -> CandidateLists:
    """Each tested request's candidates, from the model of its fold."""
    which = np.select([fold.test for fold in folds], list(range(len(folds))), -1)
    lists = [model.find_candidates(audience, which == at) for at, model in enumerate(models)]
    return CandidateLists.chosen(lists, which)


def out_of_fold_features(
    models: Sequence[Model], folds: Sequence[Fold], audience: Audience, unlearned: FeatureTable
) -> FeatureTable:
    """The tested rows of a table, with the learned features from the model of each one's fold."""
    chunks = []
    for model, fold in zip(models, folds, strict=True):
        extractor, chunk = (
            model.extractor(audience.world),
            unlearned.take(fold.test[unlearned.query]),
        )
        own = extractor.only(extractor.learned_names).prepare(audience)(chunk.query, chunk.doc)
        values = np.hstack([chunk.values, own.values])
        chunks.append(replace(chunk, names=chunk.names + own.names, values=values))
    return FeatureTable.joined(chunks).select(extractor.names)


@dataclass(frozen=True, eq=False)
class Outcome:
    """One system's rankers, a fold each, and their scores for the rows of the tested requests."""

    scores: Floats
    """In 32 bits, as they are compared."""
    rankers: Sequence[Ranker | None]
    """None where the model would be constant. That fold's scores are all 0."""
    own_lists: LabelledFeatures | None = None
    """The rows that the scores are for, if the system did not rank the study's candidates."""
    rerankings: Sequence[Reranking] = ()
    """For a reranker, each fold's. The rankers are then those of the system that it reorders."""

    @property
    def tunings(self) -> list[Trials | None]:
        """Each fold's trials."""
        return [each.tuning if each else None for each in self.rerankings or self.rankers]


class CrossValidation:
    """Folds of judged data. `tested` is the part that they score.

    Where features or candidates are learned, each fold has `trainings` of its own.
    """

    def __init__(
        self,
        data: LabelledFeatures,
        folds: Sequence[Fold],
        trainings: Sequence[LabelledFeatures] = (),
    ) -> None:
        self.data, self.folds, self._trainings = data, folds, trainings
        if len(folds) == 1 and not trainings:  # then all learners share its work
            self._trainings = [data.take(folds[0].train)]
        tested = tested_in(folds)
        self.tested = data if tested.all() else data.take(tested)
        self.rows = [np.flatnonzero(fold.test[self.tested.table.query]) for fold in folds]
        """Each fold's rows of `tested`."""

    def training(self, fold: int) -> LabelledFeatures:
        return self._trainings[fold] if self._trainings else self.data.take(self.folds[fold].train)

    def held_out(self, fold: int) -> FeatureTable:
        table = self.tested.table
        return table.take(as_slice(self.folds[fold].test[table.query]))

    def run(self, learners: Sequence[Learn], label: str = "Folds") -> Iterator[Outcome]:
        """An outcome for each learner. All their folds share the workers."""
        return self.run_by_fold([[learn] * len(self.folds) for learn in learners], label)

    def run_by_fold(self, learners: Sequence[Sequence[Learn]], label: str) -> Iterator[Outcome]:
        """`run` for learners that differ from fold to fold."""

        latest: dict[int, tuple[LabelledFeatures, FeatureTable]] = {}

        def parts_of(fold: int) -> tuple[LabelledFeatures, FeatureTable]:
            latest.pop(fold - 1, None)
            return latest.get(fold) or latest.setdefault(
                fold, (self.training(fold), self.held_out(fold))
            )

        def cell(at: tuple[int, int]) -> tuple[Ranker | None, Floats | float]:
            fold, learner = at
            training, held_out = parts_of(fold)
            try:
                ranker = learners[learner][fold](training)
            except ConstantModelError:
                return None, 0.0
            parts = [ranker.score(held_out.take(rows)) for rows in held_out.blocks(CHUNK_PAIRS)]
            return ranker, np.concatenate(parts) if parts else 0.0

        # Fold by fold, so that all learners share the work on a fold's rows.
        cells = list(product(range(len(self.folds)), range(len(learners))))
        rankers: list[list[Ranker | None]] = [[] for _ in learners]
        scores = np.empty((len(learners), len(self.tested.table)), np.float32)
        results = parallel_map(cell, cells, label)
        for (fold, learner), (ranker, part) in zip(cells, results, strict=True):
            rankers[learner].append(ranker)
            with np.errstate(over="ignore"):
                scores[learner, self.rows[fold]] = part
        return map(Outcome, scores, rankers)
