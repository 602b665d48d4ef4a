"""An experiment's settings, as its TOML file holds them."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, Self, Union

from pydantic import Field, field_validator, model_validator

from ltr.candidates.settings import CandidateSettings
from ltr.components.plugins import as_list
from ltr.components.settings import OutsideRuns
from ltr.core.ordering import DEPTH
from ltr.core.settings import Flag, Names, Settings
from ltr.data.declarations import Declare, combined
from ltr.data.protocols.settings import USUAL_FOLDS, ProtocolName, SplitSettings
from ltr.features.settings import FeatureSettings
from ltr.preferences.dmoz.settings import PAPER
from ltr.rankers.settings import RankerSettings

if TYPE_CHECKING:
    from ltr.history.recommender import Recommender
    from ltr.rankers.reranker import Reranker


class Estimator(Protocol):
    """A ranker of the user's own, such as a scikit-learn regressor or an `LGBMRanker`."""

    @property
    def fit(self) -> Callable[..., object]: ...

    @property
    def predict(self) -> Callable[..., object]: ...


OwnSystem = Union[Estimator, "Recommender", "Reranker"]
SystemLike = str | OwnSystem | Callable[[], OwnSystem]
"""A system's name, a system of the user's own, or a class or function that makes one."""
Systems = SystemLike | Sequence[SystemLike] | Mapping[str, SystemLike]
"""One system, several, or several by name."""


class ExperimentSettings(Settings):
    """Everything that decides an experiment's results."""

    format: Literal[1] = 1
    """The version of this file's format."""
    dataset: str = ""
    """A known dataset's name, or a folder of your own tables. Paths start from this file."""
    data: Annotated[str | None, Flag(metavar="DIR")] = None
    """The folder that holds the known datasets. Unset, $LTR_DATA or else the download cache."""
    qrels: Annotated[str | None, Flag(metavar="FILE")] = None
    """A judgments file, in place of the dataset's own."""
    name: str | None = None
    """Names the output files. Unset, the dataset's name."""
    timezone: Annotated[str | None, Flag()] = None
    """The venues' time zone, as "America/New_York". Unset, it follows their coordinates."""
    declare: Annotated[dict[str, Any], Flag(metavar="TABLE.KEY=VALUE")] = Field({})
    """How to read a table, as "ratings.scale=1-5" or "checkins.time_format=day-first"."""
    seed: Annotated[int, Flag()] = Field(0, ge=0, lt=2**31)
    """Seeds the folds, the learners, held-out judgments, the candidates and ties."""
    systems: Annotated[Names, Flag(short="-s", commas=True, only=("experiment",))] = ()
    """The systems to run, as pitt and linear. None named means all that the data allows."""
    tune: Annotated[int, Flag(metavar="N", only=("experiment", "train"))] = Field(0, ge=0, le=1000)
    """Tune each system on validation requests, with this many trials."""
    runs: Annotated[OutsideRuns, Flag("run", None, "[NAME=]FILE", only=("experiment",))] = Field({})
    """Run files that were made elsewhere, or their folder, to score and test beside the systems."""
    baseline: Annotated[str | None, Flag(metavar="SYSTEM|FILE", only=("experiment",))] = None
    """The system or run file to test against. Unset, the best official run or the papers' own."""
    measures: Annotated[Names, Flag("measure", "-m")] = ()
    """As P@5 or nDCG@10; tests and searches use the first. None named means the data's usual."""
    relevance_level: Annotated[float | None, Flag(short="-l")] = Field(None, gt=0)
    """The lowest grade that counts as relevant, as trec_eval's -l. Unset, 1. nDCG uses all."""
    folds: Annotated[int, Flag()] = Field(USUAL_FOLDS, ge=2, le=100)
    """Cross-validation folds: by person, or by time for check-ins. At 5, a dataset's own."""
    depth: Annotated[int, Flag(only=("rank",))] = Field(DEPTH, ge=1)
    """The most venues that a run lists for a request."""
    protocol: Annotated[ProtocolName, Flag()] = "auto"
    """How visits are asked for: next-move, last-checkin, trajectories, new-venues, out-of-town."""
    max_requests: Annotated[int, Flag()] = Field(4000, ge=1)
    """The size of the sample of requests, where they are the next moves of check-ins."""
    breakdowns: Annotated[Names, Flag("by", None, "COLUMN", True, only=("experiment",))] = ()
    """Columns of the requests by which to split the results. None named means all that suit."""
    all_files: Annotated[bool, Flag(only=("experiment",))] = False
    """Write the whole runs, the candidates and the features, even if they take over 1 GB."""
    preset: Annotated[Literal["default", "paper"], Flag()] = "default"
    """`paper` takes the venue-centric paper's slow parts: language model, decision tree, ARIMA."""
    variety: Annotated[bool | None, Flag(only=("submit",))] = None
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


def system_name(system: SystemLike) -> str:
    """A system's name. A ranker's is its `name`, or else that of its class or function."""
    names = (system, getattr(system, "name", None), getattr(system, "__name__", None))
    return next((name for name in names if isinstance(name, str)), type(system).__name__)
