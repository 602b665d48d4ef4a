"""The files that an experiment writes beside its report: candidates, features, qrels and runs."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ltr.core.tables.files import write_chunks, write_table
from ltr.experiments.report.destination import Destination, Writer
from ltr.experiments.study import Study
from ltr.rankers.labelled import LabelledFeatures
from ltr.trec.columns import columns_of
from ltr.trec.lines import trec_lines
from ltr.trec.qrels import write_qrels
from ltr.trec.runs import write_run

_ROWS_AT_ONCE = 1 << 19


def check_data_files(study: Study, place: Destination) -> None:
    """Refuse, before any training, paths that cannot be written and ids that no run can hold."""
    names = study.settings.systems or study.trainer().systems()
    place.check([*_paths(study, place).values(), *(place.home / f"{name}.run" for name in names)])
    (queries,) = columns_of(study.dataset.requests, ["query_id"], study.name)
    (venues,) = columns_of(study.dataset.venues, ["venue_id"], study.name)
    trec_lines([queries, "Q0", queries], study.name)
    trec_lines([pa.repeat("query", len(venues)), "Q0", venues], study.name)


def table_files(
    study: Study, tested: LabelledFeatures, place: Destination, has_candidates: bool
) -> dict[Path, Writer]:
    """The tested requests' judgments and any candidates and features, by where they go."""
    table = tested.table
    chunks = (table.take(rows).to_frame() for rows in table.blocks(_ROWS_AT_ONCE))
    writers: dict[str, Writer] = {
        "candidates": lambda path: write_table(path, pd.DataFrame(table.ids())),
        "features": lambda path: write_chunks(path, chunks),
        "qrels": lambda path: write_qrels(path, tested.qrels),
    }
    paths = _paths(study, place).items()
    return {path: writers[step] for step, path in paths if has_candidates or step == "qrels"}


def run_files(runs: Mapping[str, pd.DataFrame], folder: Path) -> dict[Path, Writer]:
    """A file for each run. A run is read only when it is written, as it may be made just then."""

    def write(tag: str, path: Path) -> None:
        write_run(path, [runs[tag]], tag)

    return {folder / f"{tag}.run": partial(write, tag) for tag in runs}


def _paths(study: Study, place: Destination) -> dict[str, Path]:
    """Where each step's table goes, unless that very file is what the study reads."""
    kinds = {"candidates": "csv", "features": "parquet", "qrels": "qrels"}
    paths = {step: place.root / step / f"{place.home.name}.{kind}" for step, kind in kinds.items()}
    return {step: path for step, path in paths.items() if not study.is_input(path)}
