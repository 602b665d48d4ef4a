"""The `ltr` command. It holds no logic: each command calls one public function and prints."""

import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

import typer

from ltr import __version__
from ltr.core.errors import LtrError

# Each command is the function, or the Typer group, of the same name in its module.
_MODULES = {
    "experiment": "studies",
    "evaluate": "evaluate",
    "ablate": "studies",
    "weights": "studies",
    "curve": "studies",
    "fuse": "studies",
    "candidates": "candidates",
    "split": "split",
    "features": "stages",
    "train": "stages",
    "rank": "stages",
    "submit": "stages",
    "validate": "validate",
    "forecast": "forecast",
    "interests": "interests",
    "suggest": "suggest",
    "serve": "serve",
    "data": "data",
    "init": "studies",
}


def build_app(names: Sequence[str] = tuple(_MODULES)) -> typer.Typer:
    """The application with the named commands."""
    app = typer.Typer(
        help="Learning to rank for contextual venue suggestion, with TREC-style evaluation.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback(invoke_without_command=True)
    def root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
        if version:
            print(f"ltr {__version__}")
            raise typer.Exit

    for name in names:
        command = getattr(importlib.import_module(f"ltr.cli.{_MODULES[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _commands_for(args: Sequence[str]) -> Sequence[str]:
    """Each command takes time to load, and only the help and a misspelt name need them all."""
    if args and args[0] in _MODULES:
        return args[:1]
    return () if list(args) == ["--version"] else tuple(_MODULES)


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. Notes go to standard error; bad input is one message and status 2."""
    args = list(sys.argv[1:] if argv is None else argv)
    # The parallel map uses the cores. BLAS threads would only compete with it, and cost start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logger, handler = logging.getLogger("ltr"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        build_app(_commands_for(args))(args, prog_name="ltr")
    except (LtrError, OSError) as error:
        print(f"ltr: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(handler)


def run() -> None:
    """`main` as a whole process, in which imports and exit need few garbage collections."""
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As in files. The locale's encoding, which Windows gives a pipe, may lack Δ or a name.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        main()
    finally:
        gc.freeze()
