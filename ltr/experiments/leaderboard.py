"""Systems against a baseline: who leads, by how much, and whether that is more than chance."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ltr.core.tables.results import ResultSheet
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.evaluation.significance import (
    DECIMALS,
    SIGNIFICANT,
    PairedTest,
    compare,
    paired_test,
)


def best_of(scored: Evaluation, systems: list[str]) -> str:
    """The system with the highest mean on the first measure. The next measure settles a tie."""
    return scored.only(systems).best_first()[0]


@dataclass(frozen=True)
class Leaderboard:
    """Some systems' scores, each compared with the baseline's on the first measure."""

    scored: Evaluation
    baseline: str
    official: Collection[str] = ()
    """Runs that came with the data. They are tested too, but the finding is not about them."""
    refusal: str = ""
    """Why these scores cannot tell which system is better. With one, nothing is tested."""

    @property
    def measure(self) -> str:
        return self.scored.measures[0]

    @property
    def rivals(self) -> list[str]:
        return [s for s in self.scored.systems if s != self.baseline and not self.refusal]

    @property
    def best(self) -> str:
        """The system with the highest mean, which may be the baseline."""
        return self.scored.best_first()[0]

    @cached_property
    def leader(self) -> str:
        """The best system apart from the baseline, if there is one."""
        ours = [system for system in self.rivals if system not in self.official]
        return best_of(self.scored, ours or self.rivals or [self.baseline])

    @cached_property
    def tests(self) -> ResultSheet:
        return compare(self.scored, self.baseline, [self.measure])

    @property
    def test(self) -> Mapping[str, Any]:
        """The paired test of the leader against the baseline."""
        return next(row for row in self.tests.rows if row["system"] == self.leader)

    @property
    def verdict(self) -> str:
        """The leader's standing, by the corrected test, in words that lead to the baseline."""
        if not self.test["corrected p"] < SIGNIFICANT:
            return "not significantly different from"
        ahead = best_of(self.scored, [self.leader, self.baseline]) == self.leader
        return "significantly above" if ahead else "significantly below"

    def paired(self, part: Evaluation, measure: str) -> PairedTest:
        """The leader against the baseline on some of the requests, uncorrected."""
        ours, theirs = (part.paired_values(s, measure) for s in (self.leader, self.baseline))
        return paired_test(ours, theirs, clusters=part.clusters)

    def gains(self) -> ResultSheet:
        """The leader less the baseline on each request, from the largest gain."""
        ours, theirs = (self.scored.values(s, self.measure) for s in (self.leader, self.baseline))
        gains = np.round(ours - theirs, DECIMALS)
        rows = [
            {"query_id": self.scored.query_ids[row], self.leader: ours[row]}
            | {self.baseline: theirs[row], "Δ": gains[row]}
            for row in np.argsort(-gains, kind="stable")
            if not np.isnan(gains[row])
        ]
        return ResultSheet(f"{self.measure} by request", rows, formats={"Δ": "+.4f"})
