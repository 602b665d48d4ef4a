"""What can be set about feature extraction."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ltr.core.settings import Settings
from ltr.forecast.settings import ForecastSettings
from ltr.interests.settings import InterestSettings


def as_names(names: Any) -> Any:
    """One name stands for a list of it, and not for its letters."""
    return (names,) if isinstance(names, str) else names


Names = Annotated[tuple[str, ...], BeforeValidator(as_names)]


class FeatureSettings(Settings):
    """Which feature groups are extracted, and how."""

    groups: Names = ()
    """The groups to extract. None named means all that the data allows."""
    plugins: Names = ()
    """Your own FeatureGroup classes, each as "module:Class"."""
    venue_numbers: bool = True
    """Use the venues' ratings and counts. Turn off if they were collected after the judgments."""
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    interests: InterestSettings = Field(default_factory=InterestSettings)
