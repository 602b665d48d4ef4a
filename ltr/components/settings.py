"""The settings that generators and feature groups share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer

from ltr.components.plugins import as_list
from ltr.core.files import is_path
from ltr.core.settings import Flag, Settings

IN_MEMORY = "(made in Python)"
MOST_ACTIVE = 8000
"""Where requests have times the models are fitted again and again, so only to this many people."""


def _by_name(given: Any) -> dict[str, Any]:
    """A file is named by its stem unless written `NAME=FILE`, and a folder stands for its files."""
    if not isinstance(given, Mapping):
        from ltr.trec.runs import name_runs  # which `ltr --help` must not wait for

        files = [each for each in as_list(given) if not _is_named(each)]
        named = [each.split("=", 1) for each in as_list(given) if _is_named(each)]
        given = {**(name_runs(files) if files else {}), **dict(named)}
    return {name: str(run) if is_path(run) else run for name, run in given.items()}


def _is_named(run: Any) -> bool:
    return isinstance(run, str) and "=" in run[1:] and not Path(run).exists()


def _label(run: Any) -> str:
    return run if isinstance(run, str) else IN_MEMORY


OutsideRuns = Annotated[
    dict[str, Annotated[Any, PlainSerializer(_label)]], BeforeValidator(_by_name)
]
"""Files, or in Python also frames, by name."""


class CollaborativeSettings(Settings):
    """The models of who has been where. The defaults were chosen on validation data."""

    people: int | None = Field(None, ge=1)
    """They learn from this many, the most active. Unset: 8,000, or everyone for new venues."""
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
    vectors: int = Field(256, ge=1, le=4096)
    """The singular vectors that make the smooth part of the graph filter."""
    smoothing: float = Field(0.3, ge=0)
    """That part's weight, beside one step through the people who share a venue."""
    damping: float = Field(0.3, ge=0, le=1)
    """In the filter, a person's venue counts as 1 / its visitors to this power."""
    reach: int = Field(300, ge=1)
    """The most people whom the filter's step passes through."""


class WorldSettings(Settings):
    """What generators and feature groups alike see of a dataset. They are under `[features]`."""

    venue_numbers: Annotated[bool, Flag()] = True
    """Use the venues' ratings and counts. Turn off if they were collected after the judgments."""
    embeddings: Annotated[str, Flag(metavar="MODEL", only=("suggest",))] = "auto"
    """A model on the Hugging Face hub, its folder, or none. auto is $LTR_EMBEDDINGS, or MiniLM."""
    history: Annotated[int, Flag()] = Field(2000, ge=1)
    """How many of a person's latest check-ins describe them. Language models are shown 49."""
    collaborative: CollaborativeSettings = Field(default_factory=CollaborativeSettings)
