"""Out-of-fold scores: each request is scored by a ranker that never saw its person's judgments."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ltr.core.arrays import Floats, as_slice
from ltr.core.parallel import parallel_map
from ltr.data.protocols.folds import Fold, tested_in
from ltr.features.table import FeatureTable
from ltr.model.pipeline import CHUNK_PAIRS
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError, Ranker

Learn = Callable[[LabelledFeatures], Ranker]


@dataclass(frozen=True, eq=False)
class Outcome:
    """One learner's rankers, a fold each, and their scores for the rows of the tested requests."""

    scores: Floats
    """In 32 bits, as they are compared."""
    rankers: Sequence[Ranker | None]
    """None where the model would be constant. That fold's scores are all 0."""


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
