"""The top of a run that was made elsewhere, as the candidates to rank again."""

from typing import Any

import numpy as np

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.candidates.lists import rows_by_key
from ltr.components.outside_runs import read_outside
from ltr.components.world import Audience


class RunGenerator(CandidateGenerator):
    """The top venues of a run that was made elsewhere, as far as the dataset has them."""

    follows_rules = True

    def __init__(self, name: str, run: Any) -> None:
        self.run = run
        vars(self).update(name=f"{name}-run")

    def prepare(self, audience: Audience) -> Generate:
        run = read_outside(self.name, self.run, audience.dataset)
        top = run[run["rank"] <= self.settings.run_depth]
        lists = rows_by_key(top["request"].to_numpy(), top["venue"].to_numpy())
        return lambda row: lists.get(row, np.zeros(0, int))
