"""The arguments and options that several commands share, and how results are printed."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ltr.core.tables.results import ResultSheet

DATASET_HELP = "A known name (see `ltr data list`), a folder, or an experiment's TOML file."
_SEED_HELP = "Seeds every random choice."

Names = list[str] | None
DatasetName = Annotated[str, typer.Argument(metavar="DATASET", help=DATASET_HELP)]
Data = Annotated[
    Path | None,
    typer.Option("--data", help="The folder that holds the known datasets; else $LTR_DATA."),
]
Seed = Annotated[int | None, typer.Option("--seed", min=0, help=_SEED_HELP)]
Timezone = Annotated[
    str | None, typer.Option("--timezone", help="The venues' time zone, as America/New_York.")
]
Declare = Annotated[
    Names,
    typer.Option(
        "--declare",
        metavar="TABLE.KEY=VALUE",
        help="Say how to read a table, as ratings.scale=1-5, checkins.time_format=day-first or "
        "venues.columns.name=Title.",
    ),
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", help="Cores to use; all by default.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", help="A Dask scheduler's address, to use its workers.")
]
ReaderName = Annotated[
    str | None,
    typer.Option(metavar="FILE.py:NAME", help="Your own function to read requests with."),
]
ModelFile = Annotated[Path | None, typer.Option("--model", help="A model from `ltr train`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def listed(values: Names) -> Names:
    """The names in an option that may be repeated, or hold several with commas between them."""
    names = [name.strip() for value in values or () for name in value.split(",")]
    return list(filter(None, names)) or None


def print_sheets(*sheets: ResultSheet) -> None:
    """Print tables with a blank line between them."""
    print("\n".join(sheet.to_text() for sheet in sheets), end="")


def print_json(value: Any) -> None:
    """Print strict JSON, in which a missing number is null."""
    text = json.dumps(value, default=lambda v: v.item() if hasattr(v, "item") else str(v))
    print(json.dumps(json.loads(text, parse_constant=lambda _: None), indent=2, ensure_ascii=False))
