"""The interface that candidate generators and feature groups have in common, ours and users'."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import pandas as pd

from ltr.components.world import Audience, World


class Component(ABC):
    """A candidate generator or a feature group.

    Work is done once at each level: on the venues in `__init__`, on the people in `prepare`, and on
    single requests in the function that `prepare` returns. A class is made with the world. An
    object is copied and given it as `self.world`. `self.settings` is its own table of settings.
    """

    name: ClassVar[str]
    world: World

    def __init__(self, world: World | None = None) -> None:
        if world is not None:
            self.world = world

    @staticmethod
    def lacks(world: World) -> str | None:
        """The input that this needs and the dataset does not have, if any."""
        return None

    def fit(self, audience: Audience, qrels: pd.DataFrame) -> None:  # noqa: B027
        """Learn from the judgments of training requests. The attributes that this sets are kept.

        `qrels` has `query_id`, `doc_id` and `relevance`, and as rows, `request` and `venue`.
        """

    @abstractmethod
    def prepare(self, audience: Audience) -> Any:
        """The function that answers for these requests. Several threads may call it."""

    def note(self) -> str | None:
        """What a reader of the results must know."""
        return None
