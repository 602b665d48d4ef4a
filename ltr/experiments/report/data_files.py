"""The files that an experiment writes beside its report: candidates, features, qrels and runs.

Where those would take over a gigabyte, the runs are cut short and the two tables left out. Each
request's measures are written in their place, so that every figure can still be checked.
"""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ltr.core.tables.files import write_chunks, write_table
from ltr.experiments.report.destination import Destination, Writer
from ltr.experiments.study import Study
from ltr.features.table import FeatureTable
from ltr.rankers.labelled import LabelledFeatures
from ltr.trec.columns import columns_of
from ltr.trec.evaluation.beyond import parse_beyond
from ltr.trec.evaluation.measures import parse_measures
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.lines import trec_lines
from ltr.trec.qrels import write_qrels
from ltr.trec.runs import write_run

_ROWS_AT_ONCE = 1 << 19
_MOST_BYTES = 10**9
_BYTES_A_LINE, _BYTES_A_CANDIDATE, _BYTES_A_VALUE = 45, 20, 1.5
_DEPTH_STEP = 10


def short_depth(study: Study, scored: Collection[FeatureTable]) -> int | None:
    """How many venues the run files list for a request, if all files in full would be too large.

    `scored` has the rows that each system has scored. The depth reaches every measure's cut-off.
    """
    settings = study.settings
    lines = sum(int(table.sizes().clip(max=settings.depth).sum()) for table in scored)
    tables = (len(t) * (_BYTES_A_CANDIDATE + _BYTES_A_VALUE * len(t.names)) for t in scored)
    if settings.all_files or lines * _BYTES_A_LINE + max(tables, default=0) <= _MOST_BYTES:
        return None
    lists = sum(len(table.sizes()) for table in scored)
    affordable = _MOST_BYTES * 2 // 3 // _BYTES_A_LINE // lists // _DEPTH_STEP * _DEPTH_STEP
    measures = (parse_beyond(name) or parse_measures(name)[0] for name in study.measures)
    cutoffs = (measure.cutoff or 0 for measure in measures)
    return min(settings.depth, max(_DEPTH_STEP, affordable, *cutoffs))


def measures_file(scored: Evaluation, folder: Path) -> dict[Path, Writer]:
    """A table with a row for each system and request, and a column for each measure."""
    parts = (
        pd.DataFrame({"system": system, "query_id": scored.query_ids, **values})
        for system, values in scored.scores.items()
    )
    return {folder / "measures.parquet": lambda path: write_chunks(path, parts)}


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
