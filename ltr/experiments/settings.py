"""An experiment's settings, as its TOML file holds them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict

from pydantic import Field, field_validator, model_validator

from ltr.candidates.settings import CandidateSettings
from ltr.components.outside_runs import OutsideRuns
from ltr.components.plugins import as_list
from ltr.core.files import StrPath
from ltr.core.settings import Names, Settings
from ltr.data.declarations import Declare, combined
from ltr.data.protocols import Protocol, SplitSettings
from ltr.features.settings import FeatureSettings
from ltr.preferences.dmoz.settings import PAPER
from ltr.rankers.ranker import DEPTH
from ltr.rankers.settings import RankerSettings


class ExperimentSettings(Settings):
    """Everything that decides an experiment's results."""

    format: Literal[1] = 1
    """The version of this file's format."""
    dataset: str = ""
    """A known dataset's name, or a folder of your own tables. Paths start from this file."""
    data: str | None = None
    """The folder that holds the known datasets. Unset, $LTR_DATA or else the download cache."""
    qrels: str | None = None
    """A judgments file, in place of the dataset's own."""
    name: str | None = None
    """Names the output files. Unset, the dataset's name."""
    timezone: str | None = None
    """The venues' time zone, as "America/New_York". Unset, it follows their coordinates."""
    declare: dict[str, Any] = Field(default_factory=dict)
    """What a table's file leaves open, as {ratings = {scale = "1-5"}}. See docs/data.md."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the folds, the learners, held-out judgments, the candidates and ties."""
    systems: Names = ()
    """The systems to run. None named means all that the data allows."""
    runs: OutsideRuns = Field(default_factory=dict)
    """Run files that were made elsewhere, to score and test beside the systems."""
    baseline: str | None = None
    """The system or run file to test against. Unset, the best official run or the papers' own."""
    measures: Names = ()
    """ir-measures' names; tests and searches use the first. None named means the data's usual."""
    relevance_level: float | None = Field(None, gt=0)
    """The lowest grade that counts as relevant, as trec_eval's -l. Unset, 1. nDCG uses all."""
    folds: int = Field(5, ge=2, le=100)
    """Cross-validation folds: by person, or by time for check-ins. At 5, a dataset's own."""
    depth: int = Field(DEPTH, ge=1)
    """The most venues that a run lists for a request."""
    protocol: Protocol = "auto"
    """How check-ins become requests: next-move, last-checkin, trajectories or new-venues."""
    max_requests: int = Field(4000, ge=1)
    """The size of the sample of requests, where they are the next moves of check-ins."""
    breakdowns: Names = ()
    """Columns of the requests by which to split the results. None named means all that suit."""
    preset: Literal["default", "paper"] = "default"
    """"paper" takes the venue-centric paper's parts: language model, decision tree and ARIMA."""
    variety: bool | None = None
    """Each like gets a share, and a chain one place. Unset: in suggestions and open submissions."""
    split: SplitSettings = Field(default_factory=SplitSettings)
    candidates: CandidateSettings = Field(default_factory=CandidateSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    rankers: RankerSettings = Field(default_factory=RankerSettings)

    @model_validator(mode="before")
    @classmethod
    def _own_systems(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Let `systems` hold rankers themselves, or be a dict of them by name."""
        given = values.get("systems", ())
        named = given if isinstance(given, Mapping) else {system_name(s): s for s in as_list(given)}
        if len(named) < len({id(s) if not isinstance(s, str) else s for s in as_list(given)}):
            raise ValueError("two systems have one name; give a dict, as {'small': …, 'large': …}")
        own = {name: s for name, s in named.items() if not isinstance(s, str) or s != name}
        if not own:
            return values | {"systems": [*named]} if isinstance(given, Mapping) else values
        rankers = RankerSettings.model_validate(values.get("rankers", {}))
        return values | {"systems": [*named], "rankers": rankers.but(plugins=rankers.plugins | own)}

    @field_validator("declare", mode="before")
    @classmethod
    def _declared(cls, given: Declare) -> dict[str, Any]:
        return combined(given)

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str | None) -> str | None:
        name = name and unicodedata.normalize("NFC", name)
        if name is not None and not re.fullmatch(r"\w[\w .-]*", name):
            raise ValueError("use only letters, digits, spaces, dots and dashes")
        return name

    @field_validator("dataset", "data", "qrels")
    @classmethod
    def _unescaped(cls, path: str | None) -> str | None:
        if path and re.search(r"[\x00-\x1f]", path):
            raise ValueError("a backslash was read as an escape; write / or use 'single quotes'")
        return path

    @property
    def seeded_candidates(self) -> CandidateSettings:
        """`candidates`, with the experiment's seed unless they have their own."""
        own = self.candidates
        return own.but(seed=self.seed) if own.seed is None else own

    @property
    def seeded_features(self) -> FeatureSettings:
        """`features`, with the experiment's seed for the DMOZ classifier unless it has its own."""
        own = self.features.interests
        return self.features.but(
            interests=own.but(seed=None if "seed" in own.model_fields_set else self.seed)
        )

    @property
    def plugins(self) -> list[Any]:
        """All of the user's own components."""
        return [*self.candidates.plugins, *self.features.plugins, *self.rankers.plugins.values()]

    @property
    def run_files(self) -> list[Path]:
        """The outside runs that are files, whatever they are used for."""
        runs = (*self.runs.values(), *self.features.runs.values(), *self.candidates.runs.values())
        files = (Path(run) for run in (*runs, self.baseline) if isinstance(run, str))
        return [file for file in files if file.is_file()]

    def resolved(self) -> Self:
        """With the preset passed down to the parts."""
        features = self.features
        if self.preset == "paper":
            features = features.but(
                forecast=features.forecast.but(model="arima", training_days=21),
                interests=features.interests.but(**PAPER),
            )
        return self.but(features=features)


def system_name(system: Any) -> str:
    """A system's name. A ranker's is its `name`, or else that of its class or function."""
    names = (system, getattr(system, "name", None), getattr(system, "__name__", None))
    return next((name for name in names if isinstance(name, str)), type(system).__name__)


class SettingChanges(TypedDict, total=False):
    """`ExperimentSettings` as keywords. None changes nothing, and a dict only its own keys."""

    data_dir: StrPath | None
    qrels: StrPath | None
    name: str | None
    timezone: str | None
    declare: Declare
    seed: int | None
    runs: Any
    baseline: StrPath | None
    measures: Sequence[str] | None
    relevance_level: float | None
    folds: int | None
    depth: int | None
    max_requests: int | None
    breakdowns: Sequence[str] | None
    preset: str | None
    variety: bool | None
    protocol: str | None
    split: SplitSettings | Mapping[str, Any] | None
    candidates: CandidateSettings | Mapping[str, Any] | None
    features: FeatureSettings | Mapping[str, Any] | None
    rankers: RankerSettings | Mapping[str, Any] | None
