"""`ltr serve`: the pages for suggesting and judging, and the JSON API."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ltr.cli.common import ModelFile, ReaderName, listed, print_sheets
from ltr.cli.options import LOADING, Given, with_options
from ltr.core.errors import InputError
from ltr.web.settings import ServerSettings

_SOURCE = "A dataset, a folder of tables, or a venue source such as an OpenStreetMap extract."
_SYSTEM = "A system to serve and to judge; by default the study's, or blend and the paper's four."
_EXPORT = "Write the judgments as a dataset for `ltr experiment`, and do not serve."
_UNFINISHED = "With --export, also keep the judged part of pools that are not finished."


@with_options(only=LOADING, also=ServerSettings)
def serve(
    settings: Given,
    source: Annotated[str, Argument(metavar="SOURCE", help=_SOURCE)],
    system: Annotated[list[str] | None, Option(help=_SYSTEM)] = None,
    model: ModelFile = None,
    reader: ReaderName = None,
    export: Annotated[Path | None, Option(metavar="DIR", help=_EXPORT)] = None,
    unfinished: Annotated[bool, Option("--unfinished", help=_UNFINISHED)] = False,
) -> None:
    """Serve a JSON API that ranks with a model, and pages that suggest venues and judge them."""
    if export is not None:
        from ltr.web.userstudy.export import export_judgments

        others = ServerSettings.model_fields.keys() - {"store"}
        kept = {name: value for name, value in settings.items() if name not in others}
        exported = export_judgments(source, export, unfinished=unfinished, **kept)
        print_sheets(*exported.sheets())
        return
    if unfinished:
        raise InputError("--unfinished goes with --export DIR")
    from ltr.web.server import serve as run

    run(source, listed(system) or (), model=model, reader=reader, **settings)
