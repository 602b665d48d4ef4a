"""What tuning tried and chose for each system, as tables."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ltr.core.ranges import Choice
from ltr.core.tables.results import ResultSheet
from ltr.experiments.wording.phrases import counted, listing
from ltr.rankers.search import Trials
from ltr.trec.evaluation.results import mean_name


@dataclass(frozen=True)
class Tuning:
    """The trials of an experiment's systems. Print it for the winners."""

    folds: Mapping[str, Sequence[Trials]]
    """For each system that was tuned, the trials within each fold's training requests."""
    measure: str
    untuned: Sequence[str] = ()
    """The systems that had nothing to try, although all were to be tuned."""

    @property
    def winners(self) -> dict[str, Choice]:
        """Each system's best settings, in the last fold. An empty choice is the defaults."""
        return {system: folds[-1].winner for system, folds in self.folds.items()}

    def finding(self) -> str:
        """Which systems were tuned, and for which of them that changed the settings."""
        if not self.folds:
            return "No system names values to try, so none was tuned."
        changed = [s for s, folds in self.folds.items() if any(each.winner for each in folds)]
        outcome = f"Other settings than the defaults won for {listing(changed, 3)}."
        return (
            f"{counted(len(self.folds), 'system')} {'was' if len(self.folds) == 1 else 'were'} "
            f"tuned on validation requests. {outcome if changed else 'The defaults won.'}"
        )

    def sheet(self) -> ResultSheet:
        """A row for each system and fold."""
        rows = [
            which
            | {
                "trials": len(trials.choices),
                "defaults": None if trials.choices[0] else _known(trials.values[0]),
                "best": _known(max(trials.values)),
                "winner": in_words(trials.winner),
            }
            for which, trials in self._each()
        ]
        notes = [
            f"The figures are {mean_name(self.measure)} on validation requests, which are cut from "
            "the training requests and are the same for all systems.",
            *[f"Not tuned, as they name no values to try: {', '.join(self.untuned)}."]
            * bool(self.untuned),
        ]
        return ResultSheet(f"Tuning: {mean_name(self.measure)} on validation", rows, notes)

    def trials(self) -> ResultSheet:
        """A row for each trial."""
        rows = [
            which | {"trial": number, self.measure: _known(value), "settings": in_words(choice)}
            for which, trials in self._each()
            for number, (choice, value) in enumerate(
                zip(trials.choices, trials.values, strict=True), 1
            )
        ]
        return ResultSheet("Every trial", rows)

    def _each(self) -> list[tuple[dict[str, object], Trials]]:
        return [
            ({"system": system} | ({"fold": number} if len(folds) > 1 else {}), trials)
            for system, folds in self.folds.items()
            for number, trials in enumerate(folds)
        ]

    def __str__(self) -> str:
        return str(self.sheet())


def in_words(choice: Choice) -> str:
    """A choice of settings, as it is printed.

    >>> in_words({"factors": 64, "layers": [8, 4]}), in_words({})
    ('factors=64, layers=[8, 4]', 'the defaults')
    """
    values = (f"{name}={json.dumps(value, default=repr)}" for name, value in choice.items())
    return ", ".join(values) or "the defaults"


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
