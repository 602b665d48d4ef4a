"""`ltr fuse`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ltr.cli.common import Data, Jobs, Json, Measures, Scheduler, listed, print_json, print_sheets
from ltr.cli.experiment import Figures, Folds, Names
from ltr.core.parallel import workers

_METHOD = (
    "combsum, combmnz, rrf or borda; with --qrels also weighted-sum, linear or lambdamart. "
    "By default rrf, or with --qrels all of them."
)
_OUT = "A run file for one method, or a folder. By default runs/fusion/."
_REQUESTS = "A dataset or a file that tells who made each request, for folds and tests by person."


def fuse(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run files, or their folder.")],
    method: Annotated[Names, Option(help=_METHOD)] = None,
    normalisation: Annotated[str, Option(help="How each run's scores are scaled.")] = "min-max",
    qrels: Annotated[Path | None, Option(help="Judgments, to score and to learn from.")] = None,
    requests: Annotated[str | None, Option(help=_REQUESTS)] = None,
    out: Annotated[Path, Option("--out", help=_OUT, show_default=False)] = Path("runs", "fusion"),
    measures: Measures = None,
    folds: Folds = None,
    figures: Figures = "svg",
    data: Data = None,
    seed: Annotated[int, Option(min=0, help="Seeds the folds, the learners and ties.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Fuse run files by fixed formulas or, given judgments, with learned weights."""
    from ltr.report.fusion import save_fusion

    with workers(jobs, scheduler):
        result = save_fusion(
            runs,
            out,
            listed(method) or (),
            normalisation=normalisation,
            qrels=qrels,
            requests=requests,
            data_dir=data,
            figures=figures,
            seed=seed,
            measures=measures,
            folds=folds,
        )
    if json:
        print_json(result.means())
    else:
        print_sheets(*result.sheets())
