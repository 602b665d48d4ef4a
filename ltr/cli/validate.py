"""`ltr validate`: list every problem of a run or a submission."""

from pathlib import Path
from typing import Annotated

import typer

from ltr.cli.common import Data, Json, print_json
from ltr.core.errors import InputError

_REQUESTS = "The requests to answer: a known dataset, a folder, or a file of requests."


def validate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A submission or a TREC run.")],
    dataset: Annotated[str | None, typer.Argument(metavar="[DATASET]", help=_REQUESTS)] = None,
    requests: Annotated[
        str | None, typer.Option("--requests", "--dataset", help="DATASET, as an option.")
    ] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Check a submission or a run, and list every problem with its line."""
    from ltr.suggest import validation

    verdict = validation.validate(file, requests or dataset, data_dir=data)
    if as_json:
        print_json(verdict.to_dict())
    else:
        print(verdict, end="")
    if not verdict.valid:
        count = verdict.problem_count
        raise InputError(f"not a valid {verdict.kind}: {count:,} problem{'s' * (count > 1)}", file)
