"""A run that was made elsewhere, as features: its score and its rank for each pair."""

from typing import Any

import numpy as np
import pandas as pd

from ltr.components.outside_runs import read_outside
from ltr.components.world import Audience
from ltr.core.arrays import Floats
from ltr.features.group import Extract, FeatureGroup, Pairs


class RunFeatures(FeatureGroup):
    """A run's score and rank: 0 for a venue that it leaves out, and NaN for a request."""

    def __init__(self, name: str, run: Any) -> None:
        self.run = run
        meanings = {
            f"{name}_run_score": f"the score in the run {name}, from 0 to 1 within the request",
            f"{name}_run_rank": f"1 / the rank in the run {name}; 0 if it is not listed",
        }
        vars(self).update(name=f"{name}-run", features=tuple(meanings), meanings=meanings)

    def note(self) -> str:
        return (
            f"{self.name} is among the features. If its system learned from these judgments, the "
            "results are too high."
        )

    def prepare(self, audience: Audience) -> Extract:
        run = read_outside(self.name, self.run, audience.dataset)
        scores, width = run.groupby("request")["score"], len(self.world.venues)
        lowest, highest = scores.transform("min"), scores.transform("max")
        run["scaled"] = ((run["score"] - lowest) / (highest - lowest)).fillna(1)
        known = run[run["venue"] >= 0]
        keys = pd.Index(known["request"] * width + known["venue"])
        columns = np.c_[known["scaled"], 1 / known["rank"]]
        unlisted = np.full(len(audience.requests), np.nan)
        unlisted[run["request"]] = 0

        def extract(pairs: Pairs) -> dict[str, Floats]:
            rows = keys.get_indexer(pairs.request.astype(np.int64) * width + pairs.venue)
            values = np.where(rows < 0, unlisted[pairs.request], columns[rows].T)
            return dict(zip(self.features, values, strict=True))

        return extract
