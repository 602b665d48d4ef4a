"""Command-line options for settings. They are read off the settings classes, by their `Flag`s."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

from typer import Option

from ltr.cli.common import Jobs, Names, Scheduler, listed
from ltr.core.parallel import workers
from ltr.core.settings import FlaggedSetting, Setting, Settings
from ltr.experiments.settings import ExperimentSettings

Command = Callable[..., None]
Given = dict[str, Setting]
"""The settings that a command line changes, as keywords for the public functions."""

LOADING = ("data", "timezone", "declare", "seed")
SCORING = ("measure", "relevance_level", "folds")
EXTRACTING = ("groups", "venue_numbers", "preset", "history")
_WORKERS = {"jobs": Jobs, "scheduler": Scheduler}


def with_options(
    *without: str, only: Collection[str] = (), also: type[Settings] = Settings
) -> Callable[[Command], Command]:
    """Give a command an option for each setting: for all but those named, or for `only` some.

    `also` is a class of the command's own settings, all of whose options it gets.
    Its first parameter then gets the settings that were given, and it runs on the workers that
    `--jobs` and `--scheduler` ask for.
    """

    def decorate(command: Command) -> Command:
        flagged = ExperimentSettings.options(command.__name__)
        own_settings = also.options(command.__name__)
        offered = {name: _option(setting) for name, setting in own_settings.items()} | {
            name: annotation
            for name, annotation in ({n: _option(s) for n, s in flagged.items()} | _WORKERS).items()
            if (name in only if only else name not in without)
        }
        flagged |= own_settings

        @wraps(command)
        def run(**values: Any) -> None:
            options = {name: values.pop(name) for name in offered}
            settings: Given = {}
            for name, setting in flagged.items():
                if (value := options.get(name)) not in (None, []):
                    *tables, key = setting.keys
                    table = settings.setdefault(tables[0], {}) if tables else settings
                    table[key] = listed(value) if setting.flag.commas else value
            with workers(options.get("jobs"), options.get("scheduler")):
                command(settings, **values)

        _, *own = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in offered.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return run

    return decorate


def _option(setting: FlaggedSetting) -> object:
    """The annotation from which Typer makes a setting's option."""
    annotation, flag = setting.field.annotation, setting.flag
    name, help_text = setting.name.replace("_", "-"), setting.field.description or ""
    help_text = " ".join(help_text.split())
    kind: Any = next(
        (k for k in (bool, int, float) if k in (annotation, *get_args(annotation))), str
    )
    if isinstance(setting.field.default, int | float) and kind is not bool:
        help_text += f" By default {setting.field.default}."
    names = [f"--{name}/--no-{name}" if kind is bool else f"--{name}", *filter(None, [flag.short])]
    kind = Names if get_origin(annotation) in (tuple, dict) else kind | None
    return Annotated[kind, Option(*names, help=help_text, metavar=flag.metavar, show_default=False)]
