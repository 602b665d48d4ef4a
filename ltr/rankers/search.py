"""Tuning: try some choices of a system's settings on validation requests, and keep the best.

The validation requests are cut from the training requests, and are the same for every system.
"""

import itertools
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.core.ordering import hash_ids
from ltr.core.parallel import progress
from ltr.core.ranges import Choice, Range, Space
from ltr.data.protocols.folds import Fold
from ltr.data.protocols.protocol import Protocol

if TYPE_CHECKING:
    import optuna

INNER_FOLDS = 3
VALIDATION_REQUESTS = 3000
"""Of more requests, a trial scores this many, and so needs fewer of the inner folds."""
MAX_TRIALS = 1000
_STUDY = "ltr's tuning"


@dataclass(frozen=True)
class Trials:
    """The choices that were tried for one system, in order, and how each did on validation."""

    choices: Sequence[Choice]
    """An empty one stands for the defaults."""
    values: Sequence[float]
    """The mean of the first measure; minus infinity for a choice that learned nothing."""

    @property
    def winner(self) -> Choice:
        """The best choice, and of equals the first."""
        return self.choices[int(np.argmax(self.values))]


def validation_folds(
    protocol: Protocol, requests: pd.DataFrame, training: Bools, seed: int
) -> list[Fold]:
    """Folds within the training requests: the latest, and the others while more are needed."""
    try:
        inner = protocol.inner_folds(requests, training, INNER_FOLDS, seed)
    except InputError:
        raise InputError(
            "a search or a forward selection splits each training fold again, and one is too "
            "small for that; add judgments, or do without"
        ) from None
    folds, room = list[Fold](), VALIDATION_REQUESTS
    for fold in reversed(inner):
        rows = np.flatnonzero(fold.test)
        if len(rows) > room:
            lots = hash_ids(requests["query_id"].iloc[rows].tolist(), seed)
            rows = rows[np.argsort(lots)[:room]]
        folds.insert(0, Fold(fold.train, np.isin(np.arange(len(requests)), rows)))
        room -= len(rows)
        if room < VALIDATION_REQUESTS / 3:  # too few to be worth another fit
            break
    return folds


def combinations(space: Space) -> float:
    """How many choices a space holds. With a range, they are countless."""
    return math.prod(math.inf if isinstance(v, Range) else len(v) for v in space.values())


def search(
    system: str,
    space: Space,
    quality: Callable[[Choice], float],
    trials: int,
    seed: int,
    first: Sequence[Choice] = (),
) -> Trials:
    """Make so many trials: those given `first`, and then the ones that Optuna's TPE proposes.

    If the trials suffice for all combinations, or `trials` is 0, each combination is tried once.
    """
    size, label = combinations(space), f"Tuning {system}"
    if not trials and size > MAX_TRIALS:
        many = "a range" if math.isinf(size) else f"{size:,} combinations"
        raise InputError(f"the search for {system} has {many}; say how many to try, with --tune N")
    choices = [*first]
    if not trials or len(choices) + size <= trials:
        lists = [values for values in space.values() if not isinstance(values, Range)]
        choices += [dict(zip(space, each, strict=True)) for each in itertools.product(*lists)]
        return Trials(choices, [*map(quality, progress(choices, label))])
    values, study = [*map(quality, choices)], _optuna_study(trials, seed)
    for _ in progress(range(len(choices), trials), label):
        trial = study.ask()
        choices.append(_proposed(trial, space))
        values.append(quality(choices[-1]))
        study.tell(trial, values[-1])
    return Trials(choices, values)


def _optuna_study(trials: int, seed: int) -> "optuna.Study":
    import optuna

    logging.getLogger("optuna.storages._in_memory").addFilter(_is_not_ours)
    # Optuna begins with ten random trials, which would leave a small budget none to learn in.
    sampler = optuna.samplers.TPESampler(n_startup_trials=min(10, max(3, trials // 3)), seed=seed)
    return optuna.create_study(sampler=sampler, study_name=_STUDY, direction="maximize")


def _is_not_ours(record: logging.LogRecord) -> bool:
    return _STUDY not in record.getMessage()


def _proposed(trial: "optuna.Trial", space: Space) -> Choice:
    """A trial's values. Three digits are kept, so that a printed winner is the very winner."""
    choice = {}
    for name, values in space.items():
        if not isinstance(values, Range):  # by position, as Optuna takes no lists or tables
            choice[name] = values[trial.suggest_categorical(name, [*range(len(values))])]
        elif isinstance(values.low, int) and isinstance(values.high, int):
            choice[name] = trial.suggest_int(name, values.low, values.high, log=values.log)
        else:
            value = trial.suggest_float(name, values.low, values.high, log=values.log)
            choice[name] = min(max(float(f"{value:.3g}"), values.low), values.high)
    return choice
