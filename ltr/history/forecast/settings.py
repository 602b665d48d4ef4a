"""What can be set about attendance forecasts."""

from typing import Literal

from pydantic import Field, field_validator

from ltr.core.errors import did_you_mean
from ltr.core.settings import Settings

PAPER_MODELS = ("mean", "naive", "seasonal-naive", "neural", "arima", "smoothing")
MODELS = (*PAPER_MODELS, "weekday-mean", "pooled")

MAX_TRAINING_DAYS = 730


class ForecastSettings(Settings):
    """How attendance is forecast. `model="arima"` alone gives the paper's choice."""

    model: str = "pooled"
    """pooled, mean, naive, seasonal-naive, weekday-mean, arima, smoothing or neural."""
    training_days: int | None = Field(default=None, ge=1, le=MAX_TRAINING_DAYS)
    """How many days a model learns from. Unset, 182 for pooled and 21 for the others."""
    look_ahead_hours: float = Field(default=1.0, ge=0, le=168)
    """Popularity is forecast for this long after the request: the paper's ε."""
    absent_hours: Literal["auto", "missing", "zero"] = "auto"
    """What an hour without a row means in an attendance table. auto tells from the table."""
    seed: int | None = Field(default=None, ge=0)
    """Seeds the neural model. Unset, the experiment's seed."""

    @field_validator("model")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in MODELS:
            raise ValueError(f"unknown model '{name}'; {did_you_mean(name, MODELS)}")
        return name

    @property
    def days(self) -> int:
        """The length of the training period."""
        return self.training_days or (182 if self.model == "pooled" else 21)
