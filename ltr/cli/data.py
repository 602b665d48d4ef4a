"""`ltr data`: list and download the known data."""

from typing import Annotated

import typer

from ltr.cli.common import Data, Json, print_json, print_sheets

data = typer.Typer(help="List and download the known data.", no_args_is_help=True)


@data.command("list")
def list_(data_dir: Data = None, as_json: Json = False) -> None:
    """Show the known data, and what is on this machine."""
    from ltr.data.catalogue import list_data

    sheet = list_data(data_dir)
    if as_json:
        print_json(sheet.rows)
    else:
        print_sheets(sheet)


@data.command()
def fetch(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="See `ltr data list`.")],
    data_dir: Data = None,
) -> None:
    """Show the terms, download into --data, $LTR_DATA or the cache, and print the folders."""
    from ltr.data.fetch import fetch_data

    for name in names:
        for folder in fetch_data(name, data_dir):
            print(folder)
