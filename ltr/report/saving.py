"""Run a study and write its files."""

from pathlib import Path
from typing import Any

from ltr.core.files import StrPath
from ltr.core.tables import write_table
from ltr.qrels.files import write_qrels
from ltr.runs.files import write_run
from ltr.studies.ablation import Ablation, ablate
from ltr.studies.experiment import Experiment, run_experiment
from ltr.studies.study import Source


def save_experiment(
    source: Source, out: StrPath = ".", *, baseline: Any, studies: Any, figures: str, **how: Any
) -> Experiment:
    """Run an experiment and write its runs."""
    result = run_experiment(source, how.pop("systems") or (), **how)
    name, table = result.study.name, result.study.table.to_frame()
    write_table(Path(out, "candidates", f"{name}.csv"), table[["query_id", "doc_id"]])
    write_table(Path(out, "features", f"{name}.parquet"), table)
    write_qrels(Path(out, "qrels", f"{name}.qrels"), result.tested.qrels)
    for system, run in result.runs.items():
        write_run(Path(out, "runs", name, f"{system}.run"), [run], system)
    return result
