"""A Study: a dataset and its settings, with each stage's result made once, when first needed."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ltr.candidates.generation import CandidateLists, candidate_lists
from ltr.core.errors import InputError
from ltr.core.files import StrPath, format_of
from ltr.core.tables import TABLE_FORMATS
from ltr.datasets.dataset import Dataset
from ltr.datasets.judgments import with_judgments
from ltr.datasets.loading import load_dataset, make_dataset
from ltr.features.extraction import Extractor, group_features
from ltr.features.table import FeatureTable
from ltr.features.world import World
from ltr.rankers.judged import Fold, Judged
from ltr.rankers.lambdamart import check_monotone
from ltr.rankers.systems import Trainer
from ltr.studies.experiment_file import read_experiment
from ltr.studies.settings import ExperimentSettings

MAX_PAIRS = 30_000_000
"""A study holds its features in memory. `rank` and `submit` stream them, and have no limit."""


@dataclass(frozen=True, eq=False)
class Study:
    """`given` is the dataset as it was loaded; `dataset` has the requests that are judged."""

    given: Dataset
    settings: ExperimentSettings

    @property
    def name(self) -> str:
        return self.settings.name or self.given.name

    @property
    def label(self) -> str:
        """The name in a title."""
        return self.name + " (generated data)" * self.given.generated

    @property
    def asked(self) -> Dataset:
        """With its own requests, judged or not. Only if it has none are they derived."""
        return self.dataset if self.given.requests.empty else self.given

    @cached_property
    def dataset(self) -> Dataset:
        data = with_judgments(self.given, self.settings.seed, self.settings.max_requests)
        return _judged_part(data)

    @cached_property
    def lists(self) -> CandidateLists:
        return candidate_lists(self.dataset, self.settings.candidates)

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor(World(self.dataset, self.settings.features, self.settings.data))

    @cached_property
    def table(self) -> FeatureTable:
        if self.lists.pairs > MAX_PAIRS:
            raise InputError(
                f"{self.lists.pairs:,} judged pairs are over the limit of {MAX_PAIRS:,}; "
                "take fewer requests or candidates"
            )
        table = FeatureTable.joined(self.extractor.map(self.dataset, self.lists, lambda t: t))
        if not table.names:
            lacks = "; ".join(sorted(set(self.extractor.skipped.values())))
            raise InputError(f"no feature can be extracted from {self.name}; it lacks {lacks}")
        check_monotone(self.settings.rankers.lambdamart, table.names)
        return table

    @cached_property
    def judged(self) -> Judged:
        return Judged.of(self.table, self.dataset, self.measures[0])

    @property
    def groups(self) -> dict[str, list[str]]:
        return group_features(self.table.names, self.settings.features.plugins)

    @property
    def measures(self) -> tuple[str, ...]:
        """The chosen ones, or else those of the track, the paper or LETOR."""
        if self.settings.measures:
            return self.settings.measures
        if self.dataset.time_ordered or "knowledge" in self.dataset.requests:
            return ("nDCG@10", "P@10", "RR")
        if self.dataset.features is not None and self.dataset.ratings is None:
            return ("nDCG@10", "P@5", "RR")
        return ("nDCG@5", "P@5", "RR") if self.given.track == "2016" else ("P@5", "nDCG@5", "RR")

    def trainer(self, repeat: int = 0) -> Trainer:
        """Each repeat takes the next seed."""
        return Trainer(self.settings.rankers, self.settings.seed + repeat)

    def folds(self, repeat: int = 0) -> list[Fold]:
        if self._has_official_folds():
            return self.judged.official_folds()
        return self.judged.folds(self.settings.folds, self.settings.seed + repeat)

    def protocol(self) -> str:
        """How the requests are split, in words."""
        count = len(self.folds())
        if self._has_official_folds():
            return f"the {count} official folds"
        return f"{count} folds {'forward in time' if self.dataset.time_ordered else 'by person'}"

    def notes(self) -> list[str]:
        """What a reader of any result must know."""
        notes = list(self.dataset.notes)
        notes += filter(None, (group.note() for group in self.extractor.groups.values()))
        if skipped := self.extractor.skipped:
            lacks = "; ".join(f"{name} (no {lack})" for name, lack in skipped.items())
            notes.append(f"Feature groups skipped: {lacks}.")
        if not self.settings.features.venue_numbers:
            notes.append("The venues' ratings and counts are not used.")
        return notes

    def is_input(self, path: StrPath) -> bool:
        return Path(path).resolve() in {file.resolve() for file in self.given.files}

    def protect(self, path: StrPath) -> None:
        """Refuse to write over one of the dataset's own files."""
        if self.is_input(path):
            raise InputError(f"is an input of {self.name}; write to another file", path)

    def _has_official_folds(self) -> bool:
        requests = self.dataset.requests
        return "fold" in requests and bool(requests["fold"].notna().all())


Source = StrPath | Dataset | Study
"""A known name, a folder, an experiment file, a features table, a Dataset or a Study."""


def open_study(source: Source, *, data_dir: StrPath | None = None, **changes: Any) -> Study:
    """Load a source. Each keyword replaces the setting of that name; a dict, part of a table."""
    changes = {k: str(v) if isinstance(v, Path) else v for k, v in changes.items() if v is not None}
    if data_dir is not None:
        changes["data"] = str(data_dir)
    if isinstance(source, Study | Dataset):
        if loading := {"qrels", "timezone"} & set(changes):
            raise InputError(f"give {loading.pop()} where the dataset is loaded")
        if isinstance(source, Dataset):
            return Study(source, ExperimentSettings().merged(changes).resolved())
        return (
            Study(source.given, source.settings.merged(changes).resolved()) if changes else source
        )
    if format_of(source) == "toml":
        settings = read_experiment(source)
    else:
        settings = ExperimentSettings(dataset=str(source))
    settings = settings.merged(changes).resolved()
    return Study(_load(settings), settings)


def _load(settings: ExperimentSettings) -> Dataset:
    path = Path(settings.dataset)
    if format_of(path) in TABLE_FORMATS and path.is_file():
        return make_dataset(path.name.split(".")[0], features=path, qrels=settings.qrels)
    return load_dataset(
        settings.dataset, settings.data, timezone=settings.timezone, qrels=settings.qrels
    )


def _judged_part(data: Dataset) -> Dataset:
    """Only the requests that have judgments, and the judgments that have requests."""
    assert data.qrels is not None
    asked, judged = data.requests["query_id"], pd.Series(data.qrels["query_id"].unique())
    shared = asked[asked.isin(judged)]
    if shared.empty:
        raise InputError(
            f"the judgments (queries {', '.join(judged[:3])}, …) and the requests "
            f"({', '.join(asked[:3]) or 'none'}, …) have no query id in common"
        )
    counts = {
        "requests without judgments": len(asked),
        "judged queries without a request": len(judged),
    }
    notes = [
        f"Left out: {n - len(shared):,} {what}." for what, n in counts.items() if n > len(shared)
    ]
    if not notes:
        return data
    tables = {name: getattr(data, name) for name in ("requests", "qrels", "candidates", "features")}
    kept = {
        name: table[table["query_id"].isin(shared)].reset_index(drop=True)
        for name, table in tables.items()
        if table is not None
    }
    return replace(data, notes=(*data.notes, *notes), **kept)
