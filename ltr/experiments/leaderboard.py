"""Systems against a baseline: who leads, by how much, and whether that is more than chance."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ltr.core.tables.results import ResultSheet
from ltr.experiments.result import with_mrr
from ltr.trec.evaluation.results import Evaluation, mean_name
from ltr.trec.evaluation.significance import (
    DECIMALS,
    SIGNIFICANT,
    PairedTest,
    compare,
    paired_test,
    paper_sheet,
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
        """The leader's standing, which is "level with" unless the corrected test tells."""
        if not self.test["corrected p"] < SIGNIFICANT:
            return "level with"
        ahead = best_of(self.scored, [self.leader, self.baseline]) == self.leader
        return "ahead of" if ahead else "behind"

    def paired(self, part: Evaluation, measure: str) -> PairedTest:
        """The leader against the baseline on some of the requests, uncorrected."""
        ours, theirs = (part.paired_values(s, measure) for s in (self.leader, self.baseline))
        return paired_test(ours, theirs, clusters=part.clusters)

    def paper_table(self, title: str) -> ResultSheet:
        """A table with the best in bold, marks of significance, and a note on the test."""
        baseline = self.baseline if self.rivals else None
        return with_mrr(paper_sheet(self.scored, baseline, title=title))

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

    def finding(self) -> str:
        """The result in a sentence."""
        if self.refusal:
            return self.refusal
        ours, theirs = (self.scored.mean(s, self.measure) for s in (self.leader, self.baseline))
        name = mean_name(self.measure)
        opening, against = f"`{self.leader}` has {name} {ours:.4f}", f"`{self.baseline}`"
        if not self.rivals:
            return f"{opening}."
        if self.best == self.baseline:
            best = f"The baseline {against} is best, with {name} {theirs:.4f}."
            is_next = self.scored.best_first()[1] == self.leader
            place = "Next" if is_next else "The best system run here"
            opening, against = f"{best} {place} is `{self.leader}` at {ours:.4f}", "it"
        else:
            against += f" at {theirs:.4f}"
        if np.isnan(p := self.test["corrected p"]):
            return f"{opening}, beside {against}. There are too few people for a test."
        low, high = self.test["Δ 95%"]
        return (
            f"{opening}, {self.verdict} {against}: a difference of {self.test['Δ']:+.3f} "
            f"(95% interval {low:+.3f} to {high:+.3f}, corrected p = {p:.2g})."
        )

    def power(self) -> str:
        """The smallest difference that this data could detect, in a sentence; or nothing."""
        if not self.rivals or np.isnan(smallest := self.test["detectable"]):
            return ""
        return (
            f"The smallest difference that this data could detect between `{self.leader}` and "
            f"`{self.baseline}` is {smallest:.3f} in {mean_name(self.measure)} (4 times in 5, by "
            "an uncorrected test)."
        )
