"""`ltr features`, `ltr train`, `ltr rank` and `ltr submit`: the stages, one at a time."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ltr
from ltr.cli.common import DatasetName, ModelFile
from ltr.cli.options import EXTRACTING, SCORING, Given, with_options
from ltr.core.errors import InputError
from ltr.core.files import check_not_input
from ltr.core.outputs import replacing_one

log = logging.getLogger(__name__)

_FEATURES_OUT = "A .parquet, .csv, .tsv or .jsonl table, or .letor. Else features/<name>.parquet."
_AS_GIVEN = "For all of the dataset's own requests, not an experiment's judged or derived ones."
_TRAINED = "As linear or profile-only. Else ensemble, or lambdamart for a log spread over workers."
_TABLES = "A known name, a folder, an experiment's TOML file, or a table from `ltr features`."

DatasetOrTable = Annotated[str, Argument(metavar="DATASET", help=_TABLES)]


@contextmanager
def _saving(out: Path | None, usual: Path, inputs: Collection[object]) -> Iterator[Path]:
    """The file to write. Under the usual name may lie one that the user never meant to replace."""
    if out:
        yield out
    else:
        with replacing_one(usual, inputs) as draft:
            yield draft


@with_options(*SCORING)
def features(
    settings: Given,
    dataset: DatasetName,
    out: Annotated[Path | None, Option("--out", help=_FEATURES_OUT)] = None,
    as_given: Annotated[bool, Option("--as-given", help=_AS_GIVEN)] = False,
) -> None:
    """Write the features of each request's candidates."""
    study = ltr.open_study(dataset, **settings)
    usual = Path("features", f"{study.name}.parquet")
    with _saving(out, usual, study.inputs) as path:
        ltr.write_features(study, path, as_given=as_given)
    log.info("Saved %s", out or usual)


@with_options("folds")
def train(
    settings: Given,
    dataset: DatasetOrTable,
    system: Annotated[str | None, Option(help=_TRAINED)] = None,
    out: Annotated[Path | None, Option("--out", help="The model's file. Else model.json.")] = None,
) -> None:
    """Fit a system to all of a dataset's judgments, and save it."""
    from ltr.experiments.large_log.finding import LargeLog, find_large_log
    from ltr.experiments.large_log.training import train_on_workers

    study = find_large_log(dataset, **settings) or ltr.open_study(dataset, **settings)
    usual = Path("model.json")
    with _saving(out, usual, study.inputs) as path:
        check_not_input(path, study.inputs)
        if isinstance(study, LargeLog):
            model = train_on_workers(study, system)
        else:
            model = ltr.train(study, system)
        model.save(path)
    basis = "all venues" if model.recommender else f"{len(model.ranker.features)} features"
    log.info("Saved %s: %s, on %s", out or usual, model.system, basis)


@with_options(*SCORING, *EXTRACTING, "qrels")
def rank(
    settings: Given,
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from `ltr train`.")],
    dataset: DatasetOrTable,
    out: Annotated[Path | None, Option("--out", help="Else under runs/<name>/.")] = None,
) -> None:
    """Apply a saved model to a dataset's requests, and write a TREC run."""
    from ltr.experiments.steps import open_model_and_study

    trained, study = open_model_and_study(model, dataset, settings)
    usual = Path("runs", study.name, f"ranked-by-{model.stem}.run")
    with _saving(out, usual, [*study.inputs, model]) as path:
        ltr.write_ranking(trained, study, path)
    log.info("Saved %s", out or usual)


_SYSTEM = "By default profile-only. One that learns is trained on the dataset's judgments."
_YEAR = "The format, 2013 to 2016; by default that of the dataset's files."
_HOMEPAGES = "Read venues' home pages for the descriptions that the data lacks."


@with_options(*SCORING)
def submit(
    settings: Given,
    dataset: DatasetName,
    group_id: Annotated[str, Option("--group-id", help="Your group's id at the track.")],
    run_id: Annotated[str, Option("--run-id", help="This run's id.")],
    out: Annotated[Path, Option("--out", help="The submission's file.")],
    system: Annotated[str | None, Option(help=_SYSTEM)] = None,
    model: ModelFile = None,
    year: Annotated[str | None, Option("--year", "--format", help=_YEAR)] = None,
    homepages: Annotated[bool, Option("--homepages", help=_HOMEPAGES)] = False,
) -> None:
    """Write a validated submission: CSV for 2013 and 2014, JSON lines for 2015 and 2016."""
    if system and model:
        raise InputError("give --system or --model, not both")
    chosen = ltr.load_model(model) if model else system or "profile-only"
    ltr.submit(
        dataset,
        out,
        group_id=group_id,
        run_id=run_id,
        system=chosen,
        year=year,
        homepages=homepages,
        **settings,
    )
    log.info("Saved %s, which passes the track's checks", out)
