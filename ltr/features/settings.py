"""What can be set about feature extraction."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from ltr.components.plugins import Plugin, Plugins, objects_as_plugins
from ltr.components.settings import OutsideRuns
from ltr.core.settings import Flag, Names, Settings
from ltr.history.forecast.settings import ForecastSettings
from ltr.preferences.dmoz.settings import InterestSettings


class CollaborativeSettings(Settings):
    """The models of who has been where. The defaults were chosen on validation data."""

    neighbours: int = Field(100, ge=1)
    """The similar people whose venues count."""
    ridge: float = Field(50.0, gt=0)
    """The linear autoencoder's penalty."""
    rarity: float = Field(0.5, ge=0, le=2)
    """In the autoencoder, a shared venue counts as 1 / its visitors to this power."""
    factors: int = Field(128, ge=1, le=1024)
    """The size of the matrix factorisation."""
    regularisation: float = Field(30.0, gt=0)
    """Its penalty."""
    confidence: float = Field(10.0, ge=1)
    """How much more a visit weighs in it than no visit."""


class FeatureSettings(Settings):
    """Which feature groups are extracted, and how."""

    groups: Annotated[Names, Flag(commas=True)] = ()
    """The groups to extract. None named means all that the data allows."""
    plugins: Plugins = ()
    """Your own FeatureGroup classes, each as "file.py:Class" or "module:Class"."""
    runs: Annotated[OutsideRuns, Flag("feature_run", metavar="[NAME=]FILE")] = Field({})
    """Run files that were made elsewhere, whose scores and ranks become features."""
    recompute: Names = ()
    """Features to make even if the features table has them. A model names those that it made."""
    venue_numbers: Annotated[bool, Flag()] = True
    """Use the venues' ratings and counts. Turn off if they were collected after the judgments."""
    embeddings: Annotated[str, Flag(metavar="MODEL", only=("suggest",))] = "auto"
    """A model on the Hugging Face hub, its folder, or none. auto is $LTR_EMBEDDINGS, or MiniLM."""
    retriever: Plugin | None = None
    """A PyTerrier retriever of the pages for DMOZ interests, as "file.py:name"."""
    history: Annotated[int, Flag()] = Field(2000, ge=1)
    """How many of a person's latest check-ins describe them. Language models are shown 49."""
    collaborative: CollaborativeSettings = Field(default_factory=CollaborativeSettings)
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    interests: InterestSettings = Field(default_factory=InterestSettings)

    @model_validator(mode="before")
    @classmethod
    def _own(cls, values: dict[str, Any]) -> dict[str, Any]:
        return objects_as_plugins(values, "groups")
