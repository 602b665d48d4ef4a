"""What an experiment on a log says of position bias, and of the gain over the logged order."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ltr.core.arrays import Floats
from ltr.core.files import StrPath
from ltr.core.tables.results import ResultSheet
from ltr.data.ids import is_in
from ltr.experiments.outside import LOGGED
from ltr.history.position_bias import LEAST_SEEN
from ltr.rankers.labelled import LabelledFeatures
from ltr.trec.evaluation.evaluator import Evaluator
from ltr.trec.evaluation.intervals import CONFIDENCE, mean_interval
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.evaluation.weighted import SEEN

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

_Z = float(ndtri((1 + CONFIDENCE) / 2))
_SOURCES = {
    "shuffled": "the shuffled lists",
    "both": "the shuffled lists, and from the sorted ones as far as they agree",
    "sorted": "venues that changed places, as no lists (or too few) are marked as shuffled",
}


@dataclass(frozen=True, eq=False)
class PositionBias:
    """A log's position curve, and each system's estimated gain over the logged order.

    An experiment on a log has one, as `experiment.position_bias`.
    """

    tested: LabelledFeatures
    scored: Evaluation
    """On the lists that the old ranker sorted. Its first measure is weighted, if any can be."""
    runs: Mapping[str, pd.DataFrame]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """`position`, `seen` with its interval from `low` to `high`, and the raw `click_rate`.

        Both are shares of their value at the first position. The clicks are the test part's.
        """
        curve, shown = self.tested.curve, self.tested.position
        assert shown is not None
        position = np.unique(shown)
        rates = (
            np.bincount(shown, self.tested.relevance > 0)[position] / np.bincount(shown)[position]
        )
        seen, margin = curve.seen(position), np.exp(_Z * curve.errors(position))
        chances = {"seen": seen, "low": seen / margin, "high": seen * margin}
        known = chances if curve.is_known else dict.fromkeys(chances, np.nan)
        return pd.DataFrame({"position": position, **known, "click_rate": rates / (rates[0] or 1)})

    def curve_sheet(self) -> ResultSheet:
        rows = [
            {"position": int(at), "seen": seen, "seen 95%": (low, high), "raw clicks": rate}
            for at, seen, low, high, rate in self.frame.to_numpy().tolist()
        ]
        formats = dict.fromkeys(("seen", "seen 95%", "raw clicks"), ".3f")
        return ResultSheet("The chance of being seen, where the first is 1", rows, formats=formats)

    @cached_property
    def gains(self) -> ResultSheet:
        """For each system, by what share its weighted measure is above the logged order's."""
        scored, measure = self.scored, self.scored.measures[0]
        base, rows = scored.values(LOGGED, measure), []
        can_tell = self.tested.curve.is_known and np.count_nonzero(base) > 1
        for system in (name for name in scored.best_first() if name != LOGGED and can_tell):
            values = scored.values(system, measure)
            ratio = values.sum() / base.sum()
            _, margin = mean_interval((values - ratio * base) / base.mean(), scored.clusters)
            others = self._totals[system] / self._totals[LOGGED]
            margin = np.hypot(margin, _Z * np.linalg.norm(others - ratio))
            gain = {"gain": ratio - 1, "gain 95%": (ratio - 1 - margin, ratio - 1 + margin)}
            rows.append({"system": system, measure: values.mean()} | gain)
        note = (
            f"On the {len(base):,} tested lists that were not shuffled, where {LOGGED} has "
            f"{base.mean():.4f}. The intervals cover the sample of people and the curve's error."
        )
        formats = dict.fromkeys(("gain", "gain 95%"), "+.1%")
        return ResultSheet("Estimated gain over the logged order", rows, [note], formats)

    @cached_property
    def _totals(self) -> dict[str, Floats]:
        """Each system's sum of the measure under each of the other plausible curves."""
        qrels, measure = self.tested.qrels, self.scored.measures[0]
        qrels = qrels[qrels["relevance"] > 0]
        qrels = qrels[is_in(qrels["query_id"], pd.Index(self.scored.query_ids))]
        evaluators = [
            Evaluator(qrels.assign(**{SEEN: curve.seen(qrels["position"].to_numpy())}), [measure])
            for curve in self.tested.curve.plausible()
        ]
        runs = ((name, self.runs[name]) for name in self.scored.systems)
        return {n: np.array([e.score(run)[measure].sum() for e in evaluators]) for n, run in runs}

    def finding(self) -> str:
        """The best system against the logged order."""
        if not (rows := self.gains.rows):
            return ""
        best, measure = rows[0], self.scored.measures[0]
        (low, high), gain = best["gain 95%"], best["gain"]
        # It is the best of several, so the verdict takes Bonferroni's wider interval.
        margin = (high - gain) * ndtri(1 - (1 - CONFIDENCE) / 2 / len(rows)) / _Z
        change = f"an estimated {abs(gain):.1%} {'less' if gain < 0 else 'more'}"
        verdict = "is significant" if abs(gain) > margin else "may be chance"
        if abs(gain) <= margin and low * high > 0:
            verdict += f", given that {len(rows)} systems were tested"
        return (
            f"`{best['system']}` would earn {change} from clicks than the logged order, with "
            f"position allowed for. That difference {verdict} ({measure} {gain:+.1%}, 95% interval "
            f"{low:+.1%} to {high:+.1%}). Only a live test can confirm it."
        )

    def warnings(self) -> list[str]:
        """What the owner of the log could do for a surer estimate."""
        curve = self.tested.curve
        doubt = (
            "If the old ranker knew something of a pair that no column holds, position bias is "
            "overrated and the gains are too high. Shuffled lists would settle it."
        )
        return [doubt] if curve.is_known and curve.source == "sorted" else []

    def notes(self) -> list[str]:
        """How position was allowed for, and what that rests on."""
        if not self.tested.curve.is_known:
            return []
        curve, frame = self.tested.curve, self.frame
        marks = frame[frame["position"].isin([2, 5, 10, 20])]
        values = ", ".join(f"{m.seen:.0%} at position {m.position}" for m in marks.itertuples())
        notes = [
            f"Beside the top venue, one lower down has this chance of being seen: {values}. "
            "That comes from "
            f"{_SOURCES[curve.source]}, in the training part.",
            f"{self.scored.measures[0]} weights each click by 1 / that chance. The other measures "
            f"are of raw clicks, and favour {LOGGED}, the order that was shown.",
        ]
        notes.append(
            "Only the gain's interval covers the curve's own error. The paired tests and the other "
            "intervals take the curve as exact, and include any shuffled lists."
        )
        notes += self.warnings()
        if (frame["seen"] <= LEAST_SEEN).any():
            notes.append(f"No click weighs more than {1 / LEAST_SEEN:g}, which favours {LOGGED}.")
        return notes

    def plot(self, path: StrPath | None = None) -> "Figure":
        """The curve with its interval, beside the raw click rate. `path` saves it too."""
        from ltr.experiments.position_plot import position_figure

        return position_figure(self.frame).save(path)
