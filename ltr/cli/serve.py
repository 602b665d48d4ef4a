"""`ltr serve`: the pages for suggesting and judging, and the JSON API."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ltr.cli.common import ModelFile, listed, print_sheets
from ltr.cli.options import LOADING, Given, with_options
from ltr.core.errors import InputError

_SOURCE = "A dataset, a folder of tables, or a venue source such as an OpenStreetMap extract."
_SYSTEM = "A system to serve and to judge; by default the study's, or blend and the paper's four."
_STORE = "The SQLite file of judgments; NAME-judgments.sqlite by default."
_EXPORT = "Write the judgments as a dataset for `ltr experiment`, and do not serve."
_UNFINISHED = "With --export, also keep the judged part of pools that are not finished."
_HOST = "127.0.0.1 by default. Any address off loopback needs a token in $LTR_TOKEN."
_DEPTH = "How many of each system's best venues go into a pool; 10 by default."
_JOBS = "Cores for suggestions; all by default, up to 8."
_STREETS = "An OpenStreetMap extract whose streets to draw; by default the source, if it is one."
_TILES = "Street tiles, as https://HOST/{z}/{x}/{y}.png. That host sees where people look."


@with_options(only=LOADING)
def serve(
    settings: Given,
    source: Annotated[str, Argument(metavar="SOURCE", help=_SOURCE)],
    system: Annotated[list[str] | None, Option(help=_SYSTEM)] = None,
    model: ModelFile = None,
    store: Annotated[Path | None, Option(help=_STORE)] = None,
    export: Annotated[Path | None, Option(metavar="DIR", help=_EXPORT)] = None,
    unfinished: Annotated[bool, Option("--unfinished", help=_UNFINISHED)] = False,
    depth: Annotated[int | None, Option(help=_DEPTH)] = None,
    host: Annotated[str | None, Option(help=_HOST)] = None,
    port: Annotated[int | None, Option(help="8000 by default; 0 for any free one.")] = None,
    streets: Annotated[Path | None, Option(metavar="FILE", help=_STREETS)] = None,
    tiles: Annotated[str | None, Option(metavar="URL", help=_TILES)] = None,
    tiles_credit: Annotated[str | None, Option(help="The credit that the tiles ask for.")] = None,
    jobs: Annotated[int | None, Option("--jobs", "-j", help=_JOBS)] = None,
) -> None:
    """Serve a page that suggests venues, a page for judging them, and a JSON API."""
    if export is not None:
        from ltr.web.userstudy.export import export_judgments

        exported = export_judgments(source, export, store=store, unfinished=unfinished, **settings)
        print_sheets(*exported.sheets())
        return
    if unfinished:
        raise InputError("--unfinished goes with --export DIR")
    from ltr.web.server import serve as run

    run(
        source,
        listed(system) or (),
        model=model,
        store=store,
        pool_depth=depth,
        host=host,
        port=port,
        jobs=jobs,
        streets=streets,
        tiles=tiles,
        tiles_credit=tiles_credit,
        **settings,
    )
