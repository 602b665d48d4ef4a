"""`ltr split`: a protocol's parts as files."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import ltr
from ltr.cli.common import DatasetName
from ltr.cli.options import LOADING, Given, with_options
from ltr.data.protocols.settings import SplitSettings

log = logging.getLogger(__name__)


@with_options(only=(*LOADING, "protocol", "history", *SplitSettings.model_fields))
def split(
    settings: Given,
    dataset: DatasetName,
    out: Annotated[Path, Option("--out", metavar="DIR", help="A new folder.")],
    format: Annotated[str, Option(help="Of the tables: csv, tsv, jsonl or parquet.")] = "csv",
) -> None:
    """Write a protocol's training, validation and test parts, as tables and for RecBole."""
    sizes = ltr.write_split(dataset, out, format, **settings)
    log.info("Saved %s: %s", out, ", ".join(f"{n:,} rows in {part}" for part, n in sizes.items()))
