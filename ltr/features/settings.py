"""What can be set about feature extraction."""

from pydantic import Field

from ltr.core.settings import Settings
from ltr.forecast.settings import ForecastSettings
from ltr.interests.settings import InterestSettings


class FeatureSettings(Settings):
    """Which feature groups are extracted, and how."""

    groups: tuple[str, ...] = ()
    """The groups to extract. None named means all that the data allows."""
    plugins: tuple[str, ...] = ()
    """Your own FeatureGroup classes, each as "module:Class"."""
    venue_numbers: bool = True
    """Use the venues' ratings and counts. Turn off if they were collected after the judgments."""
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    interests: InterestSettings = Field(default_factory=InterestSettings)
