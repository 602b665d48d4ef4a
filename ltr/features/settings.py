"""What can be set about feature extraction."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from ltr.components.plugins import Plugin, Plugins, objects_as_plugins
from ltr.components.settings import OutsideRuns, WorldSettings
from ltr.core.settings import Flag, Names
from ltr.history.forecast.settings import ForecastSettings
from ltr.preferences.dmoz.settings import InterestSettings


class FeatureSettings(WorldSettings):
    """Which feature groups are extracted, and how."""

    groups: Annotated[Names, Flag(commas=True)] = ()
    """The groups to extract. None named means all that the data allows."""
    plugins: Plugins = ()
    """Your own feature groups or recommenders, each as "file.py:Class" or "module:Class"."""
    runs: Annotated[OutsideRuns, Flag("feature_run", metavar="[NAME=]FILE")] = Field({})
    """Run files that were made elsewhere, whose scores and ranks become features."""
    recompute: Names = ()
    """Features to make even if the features table has them. A model names those that it made."""
    retriever: Plugin | None = None
    """A PyTerrier retriever of the pages for DMOZ interests, as "file.py:name"."""
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    interests: InterestSettings = Field(default_factory=InterestSettings)

    @model_validator(mode="before")
    @classmethod
    def _own(cls, values: dict[str, Any]) -> dict[str, Any]:
        return objects_as_plugins(values, "groups")
