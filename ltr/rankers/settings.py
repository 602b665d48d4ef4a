"""What can be set about the learned rankers."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue

from ltr.components.plugins import Plugin
from ltr.core.ranges import Range, Space, checked_values
from ltr.core.settings import Names, Settings


class LinearSettings(Settings):
    """Ridge regression on standardised features."""

    strength: float = Field(150.0, ge=0)
    """The ridge penalty, as a number of requests' worth of evidence that a weight is 0."""


class LambdaMartSettings(Settings):
    """LightGBM's LambdaMART. What is unset follows the number of training requests."""

    trees: int | None = Field(None, ge=1, le=100_000)
    """The number of trees. Unset, they are added while they help on held-out training requests."""
    leaves: int | None = Field(None, ge=2, le=4096)
    """Leaves in each tree."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """Each tree's share in the score."""
    monotone: dict[str, Literal[-1, 1]] = Field(default_factory=dict)
    """Features with which the score may only rise (1) or fall (-1)."""
    lightgbm: dict[str, JsonValue] = Field(default_factory=dict)
    """Further LightGBM parameters, by their main names."""


class NetworkSettings(Settings):
    """A small neural network with a listwise loss."""

    layers: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field((64, 32), max_length=8)
    """The widths of the hidden layers."""
    networks: int | None = Field(None, ge=1, le=16)
    """How many are trained and averaged. Unset: one without each held-out third, or else two."""
    epochs: int = Field(10, ge=1, le=10_000)
    """Passes over the training requests."""
    learning_rate: float = Field(0.005, gt=0, le=1)
    """Adam's largest step."""
    decay: float = Field(0.3, ge=0)
    """Weight decay."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """The share of the inputs that are hidden from each training request."""


SPACES: dict[str, Space] = {
    "linear": {"strength": Range(0.1, 10_000.0, log=True)},
    "lambdamart": {
        "leaves": Range(4, 64, log=True),
        "learning_rate": Range(0.03, 0.3, log=True),
    },
    "network": {
        "layers": [[32], [64, 32], [128, 64]],
        "epochs": Range(4, 20, log=True),
        "learning_rate": Range(0.001, 0.02, log=True),
        "decay": Range(0.03, 3.0, log=True),
        "dropout": Range(0.0, 0.4),
    },
}
"""What `--tune` tries for each learner."""


class RankerSettings(Settings):
    """The learners, your own rankers, and a search over their settings."""

    linear: LinearSettings = Field(default_factory=LinearSettings)
    lambdamart: LambdaMartSettings = Field(default_factory=LambdaMartSettings)
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    plugins: dict[str, Plugin] = Field(default_factory=dict)
    """Your own systems: name = "file.py:Name", of a Recommender, a Reranker or an estimator."""
    judged_only: Names = ()
    """Systems that learn from judged pairs alone. The others take the rest as not relevant."""
    search: dict[str, dict[str, Annotated[Any, BeforeValidator(checked_values)]]] = Field(
        default_factory=dict
    )
    """What to try on validation, as als = { factors = [32, 64] }, or { low = 8, high = 99 }."""
