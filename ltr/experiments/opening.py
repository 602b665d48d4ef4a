"""From what a user names, and the keywords beside it, to a study's settings and dataset."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ltr.core.errors import InputError
from ltr.core.files import StrPath, format_of
from ltr.core.tables.files import TABLE_FORMATS
from ltr.data.dataset import Dataset
from ltr.data.declarations import combined
from ltr.data.layouts.search_log import is_log
from ltr.data.loading import load_dataset, make_dataset
from ltr.experiments.experiment_file import read_experiment
from ltr.experiments.settings import ExperimentSettings


def as_changes(keywords: Mapping[str, object]) -> dict[str, Any]:
    """A function's keywords as an experiment file would have them. None changes nothing."""
    return {
        "data" if key == "data_dir" else key: str(value) if isinstance(value, Path) else value
        for key, value in keywords.items()
        if value is not None
    }


def read_settings(
    source: StrPath, changes: dict[str, Any]
) -> tuple[ExperimentSettings, Path | None]:
    """The settings behind a name or a path, and any experiment file. No data is read."""
    if not isinstance(changes.get("qrels", ""), str):
        raise InputError("qrels must be a file here; ltr.load_dataset takes a frame")
    file = Path(source) if format_of(source) == "toml" else None
    written = read_experiment(file) if file else ExperimentSettings(dataset=str(source))
    if "declare" in changes:
        changes = changes | {"declare": combined(written.declare, changes["declare"])}
    return written.merged(changes).resolved(), file


def dataset_of(settings: ExperimentSettings) -> Dataset:
    """The dataset that the settings name. A single table is one of features, unless it is a log."""
    path = Path(settings.dataset)
    is_table = format_of(path) in (*TABLE_FORMATS, "xlsx") and path.is_file()
    if is_table and "impressions" not in settings.declare and (settings.qrels or not is_log(path)):
        return make_dataset(
            path.name.split(".")[0], features=path, qrels=settings.qrels, declare=settings.declare
        )
    return load_dataset(
        settings.dataset,
        settings.data,
        timezone=settings.timezone,
        qrels=settings.qrels,
        declare=settings.declare,
    )
