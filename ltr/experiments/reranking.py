"""Rerankers in a study: tuned on its validation requests, and applied to another system's lists."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats
from ltr.core.errors import InputError
from ltr.core.ranges import Choice
from ltr.experiments.all_venues import list_length, validating
from ltr.experiments.crossval import CrossValidation, Outcome
from ltr.model.reranking import Reranking
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import Ranker
from ltr.rankers.search import validation_folds
from ltr.rankers.trainer import Trainer

if TYPE_CHECKING:
    from ltr.experiments.study import Study

ScoredLists = list[tuple[LabelledFeatures, Floats]]


def base_of(trainer: Trainer, name: str) -> str:
    """The system whose lists a reranker reorders. Any other system is its own base."""
    if not (plugin := trainer.system(name).reranker):
        return name
    base = Reranking.of(plugin, {}, trainer.seed).base
    if trainer.system(base).reranker or "base" in trainer.space(name):
        raise InputError(f"the base of {name} must be one system, which is no reranker")
    return base


def tuned_reranking(
    study: "Study",
    name: str,
    first: Ranker,
    requests: Callable[[], Bools],
    training: Callable[[], LabelledFeatures],
) -> Reranking:
    """A reranker with its settings. `first` is the ranker of its base, which keeps its own."""
    trainer, seed = study.trainer(), study.settings.seed
    made, base = partial(Reranking.of, trainer.system(name).reranker), base_of(trainer, name)

    @cache
    def validation() -> tuple[Audience, ScoredLists]:
        audience = Audience(*study.training_view)
        if not trainer.system(base).recommender:
            return audience, _scored_out_of_fold(trainer, base, first, training())
        asked = validating(study, requests())
        held = asked.labelled(asked.table(first, list_length(study)))
        return audience, [(held, first.score(held.table))]

    def quality(choice: Choice) -> float:
        rerank, (audience, parts) = made(choice, seed), validation()
        values = [held.measurer(seed)(rerank(audience, held.table, s, seed)) for held, s in parts]
        return float(np.concatenate(values).mean())

    choice, trials = trainer.tune(name, quality)
    return replace(made(choice, seed), tuning=trials)


def _scored_out_of_fold(
    trainer: Trainer, system: str, fitted: Ranker, data: LabelledFeatures
) -> ScoredLists:
    """The validation requests within `data`, scored by a system with the settings of `fitted`."""
    trainer = replace(trainer, requests=int(data.active.sum()))
    choice = fitted.tuning.winner if fitted.tuning else trainer.tune(system, lambda _: 0.0)[0]
    scored = []
    for fold in validation_folds(data.protocol, data.requests, data.active, trainer.seed):
        held, ranker = data.take(fold.test), trainer.make(system, data.take(fold.train), choice)
        scored.append((held, ranker.score(held.table)))
    return scored


def reranker_outcome(
    study: "Study", name: str, base: Outcome, validation: CrossValidation
) -> Outcome:
    """The outcome of a reranker's base, with the top of each tested request's list reordered."""
    table, audience = (
        (base.own_lists or validation.tested).table,
        Audience(study.world, study.dataset),
    )
    scores, rerankings = np.empty(len(table), np.float32), []
    for number, (fold, first) in enumerate(zip(validation.folds, base.rankers, strict=True)):
        assert first
        training, rows = partial(validation.training, number), fold.test[table.query]
        rerankings.append(rerank := tuned_reranking(study, name, first, fold.train.copy, training))
        scores[rows] = rerank(audience, table.take(rows), base.scores[rows], study.settings.seed)
    return replace(base, scores=scores, rerankings=rerankings)
