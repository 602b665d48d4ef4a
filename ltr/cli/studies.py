"""`ltr experiment`, `ltr ablate`, `ltr weights`, `ltr curve`, `ltr fuse` and `ltr init`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ltr
from ltr.cli.common import DATASET_HELP, DatasetName, Json, Names, listed, print_json
from ltr.cli.options import SCORING, Given, with_options
from ltr.core.errors import InputError

if TYPE_CHECKING:
    from ltr.experiments.result import Result

log = logging.getLogger(__name__)

Out = Annotated[Path, Option("--out", help="The folder in which runs/ and the rest are written.")]
Figures = Annotated[str, Option(metavar="svg|pdf|png", help="The format of the exported figures.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Print all the tables and notes.")]

_SEEDS = "How many seeds, or a list as 3,4,7. Gives one table of means with their spread."
_STUDIES = "Add an ablation, the weights and a learning curve; by default, if the data is small."
_DATASETS = f"{DATASET_HELP} Several give one table."


@with_options()
def experiment(
    settings: Given,
    datasets: Annotated[list[str], Argument(metavar="DATASET...", help=_DATASETS)],
    out: Out = Path(),
    seeds: Annotated[str | None, Option(metavar="N|LIST", help=_SEEDS)] = None,
    studies: Annotated[bool | None, Option("--studies/--no-studies", help=_STUDIES)] = None,
    figures: Figures = "svg",
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Cross-validate every system on a dataset, and write the runs and a report."""
    if len(datasets) == 1 and seeds is None:
        result = ltr.save_experiment(datasets[0], out, studies=studies, figures=figures, **settings)
        _show(result, verbose, json and result.evaluation.means())
    elif "breakdowns" in settings or studies:
        raise InputError("--by and --studies are for one dataset and one seed")
    else:
        summary = ltr.save_experiments(
            datasets, out, seeds=_seeds(seeds or "1"), figures=figures, **settings
        )
        _show(summary, verbose, json and summary.means())


def _seeds(text: str) -> int | list[int]:
    try:
        return [int(seed) for seed in text.rstrip(",").split(",")] if "," in text else int(text)
    except ValueError:
        raise InputError(
            f"--seeds takes a count, as 5, or a list, as 3,4,7; not '{text}'"
        ) from None


def _show(result: "Result", verbose: bool, as_json: Any) -> None:
    """Print the result, in brief or whole; or its values, unless those are False."""
    if as_json is False:
        print(result if verbose else result.brief(), end="")
    else:
        print_json(as_json)


_MODE = "without, alone or forward; repeat it for several. By default without and alone."
_LEARNERS = "The learners to retrain; linear,lambdamart by default."


@with_options()
def ablate(
    settings: Given,
    dataset: DatasetName,
    out: Out = Path(),
    mode: Annotated[Names, Option(help=_MODE)] = None,
    by: Annotated[str, Option(metavar="group|feature", help="What is taken away.")] = "group",
    systems: Annotated[Names, Option("--systems", "-s", help=_LEARNERS)] = None,
    repeats: Annotated[int, Option(help="Each has its own folds and seed.")] = 3,
    steps: Annotated[int, Option(help="How far forward selection goes.")] = 4,
    test: Annotated[str, Option(help="t, wilcoxon, randomisation or bootstrap.")] = "t",
    correction: Annotated[str, Option(help="holm, bonferroni, fdr or none.")] = "holm",
    figures: Figures = "svg",
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Measure what each feature group is worth, by retraining without it or on it alone."""
    result = ltr.save_ablation(
        dataset,
        out,
        figures=figures,
        learners=listed(systems),
        modes=listed(mode),
        by=by,
        repeats=repeats,
        steps=steps,
        test=test,
        correction=correction,
        **settings,
    )
    values = {"measure": result.measure, "all_features": result.full}
    _show(result, verbose, json and values | {"changes": result.frame.to_dict("records")})


_EXPLAIN = "Break down the score of this request's top suggestion by feature."
_VENUE = "With --explain, this candidate instead, by its id or its name."
_EXPLAINED = "With --explain, this system; by default the best, as in the experiment's report."


@with_options()
def weights(
    settings: Given,
    dataset: DatasetName,
    out: Out = Path(),
    explain: Annotated[str | None, Option(metavar="QUERY_ID", help=_EXPLAIN)] = None,
    venue: Annotated[str | None, Option(metavar="ID|NAME", help=_VENUE)] = None,
    system: Annotated[str | None, Option(help=_EXPLAINED)] = None,
    shuffles: Annotated[int, Option(help="How often each feature is shuffled.")] = 3,
    figures: Figures = "svg",
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Compare the weights that a linear model and LambdaMART give to the same features."""
    if explain is None and venue is None and system is None:
        result = ltr.save_weights(dataset, out, shuffles=shuffles, figures=figures, **settings)
        _show(result, verbose, json and result.frame.to_dict("index"))
    elif explain is None:
        raise InputError("a venue's score depends on the request; name one with --explain")
    else:
        sheet = ltr.save_explanation(
            dataset, explain, venue, out, system=system, figures=figures, **settings
        )
        _show(sheet, verbose, json and list(sheet.rows))


@with_options()
def curve(
    settings: Given,
    dataset: DatasetName,
    out: Out = Path(),
    systems: Annotated[Names, Option("--systems", "-s", help=_LEARNERS)] = None,
    figures: Figures = "svg",
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Draw a learning curve: train on fewer judged requests, to see what more would be worth."""
    result = ltr.save_learning_curve(
        dataset, out, learners=listed(systems), figures=figures, **settings
    )
    _show(result, verbose, json and result.frame.to_dict("records"))


_METHOD = (
    "combsum, combmnz, rrf or borda; with --qrels also weighted-sum, linear or lambdamart. "
    "By default rrf, or with --qrels all of them."
)
_FUSED = "A run file for one method, or a folder. By default runs/fusion/."
_REQUESTS = "A dataset or a file that tells who made each request, for folds and tests by person."


@with_options(only=(*SCORING, "qrels", "data", "seed", "jobs", "scheduler"))
def fuse(
    settings: Given,
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run files, or their folder.")],
    method: Annotated[Names, Option(help=_METHOD)] = None,
    normalisation: Annotated[str, Option(help="How each run's scores are scaled.")] = "min-max",
    requests: Annotated[str | None, Option(help=_REQUESTS)] = None,
    out: Annotated[Path, Option("--out", help=_FUSED, show_default=False)] = Path("runs", "fusion"),
    figures: Figures = "svg",
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Fuse run files by fixed formulas or, given --qrels, with learned weights."""
    result = ltr.save_fusion(
        runs,
        out,
        listed(method) or (),
        normalisation=normalisation,
        requests=requests,
        data_dir=settings.pop("data", None),
        figures=figures,
        **settings,
    )
    if "qrels" in settings or json:
        _show(result, verbose, json and result.means())


_DATASET = "A known name or a folder; by default the file's own folder."


def init(
    path: Annotated[Path, Argument(help="A .toml file, or its folder.")] = Path("experiment.toml"),
    dataset: Annotated[str, Option(help=_DATASET)] = ".",
) -> None:
    """Write an experiment file in which every setting is described."""
    written = ltr.init_experiment(path, dataset)
    log.info("Saved %s. Edit it, then give it to `ltr experiment`.", written)
