"""Print docs/reference.md from the code: `make reference`."""

import inspect

import typer.main

import ltr
from ltr.cli import build_app
from ltr.experiments.experiment_file import starter
from ltr.features.registry import GROUPS
from ltr.rankers.trainer import Trainer

HEAD = """# Reference

Made from the code by `make reference`. Results go to standard output, as UTF-8, and notes and
progress to standard error. Bad input gives one message and exit status 2; in Python,
`ltr.InputError`.
"""


def cell(text):
    """Text that is safe in a Markdown table."""
    return " ".join((text or "").split()).replace("|", r"\|").replace("<", "&lt;")


def commands(group, prefix="ltr"):
    """Each command with a table of its own options."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def command_lines():
    """The commands, with the options that many share listed once."""
    found = dict(commands(typer.main.get_command(build_app())))

    def row(option):
        names = option.opts + option.secondary_opts
        label = ", ".join(names) if names[0].startswith("-") else names[0].upper()
        return f"| `{label}` | {cell(option.help)} |"

    rows = [row(option) for command in found.values() for option in command.params]
    shared = [r for r in dict.fromkeys(rows) if rows.count(r) > 2 and r.startswith("| `-")]
    yield from ("## Commands\n", "| Shared option | Meaning |\n|---|---|", *shared)
    for name, command in found.items():
        own = [row(option) for option in command.params if row(option) not in shared]
        common = [f"`{option.opts[0]}`" for option in command.params if row(option) in shared]
        yield f"\n### {name}\n\n{cell(command.help)}"
        if own:
            yield from ("\n| Argument or option | Meaning |\n|---|---|", *own)
        if common:
            yield f"\nAlso {', '.join(common)}."


def api_lines():
    """Each public name with the first line of its docstring."""
    yield "\n## Python\n\n`help(ltr.NAME)` gives the rest. A `source` is a known name, a folder, an"
    yield "experiment file, a Dataset or a Study; further keywords are settings.\n"
    yield "| Name | Does |\n|---|---|"
    for name in ltr.__all__:
        thing, arguments = getattr(ltr, name), ""
        if inspect.isfunction(thing):
            every = inspect.signature(thing).parameters.values()
            needed = [p.name for p in every if p.default is p.empty and p.kind != p.VAR_KEYWORD]
            arguments = f"({', '.join(needed + ['…'] * (len(needed) < len(every)))})"
        yield f"| `{name}{arguments}` | {cell(inspect.getdoc(thing).splitlines()[0])} |"


def feature_lines():
    """Each feature in the words that reports use."""
    yield "\n## Features\n\n| Group | Feature | Meaning |\n|---|---|---|"
    for group in GROUPS:
        for at, (name, meaning) in enumerate(group.meanings.items()):
            yield f"| {'' if at else f'`{group.name}`'} | `{name}` | {cell(meaning)} |"


def tuning_lines():
    """What `--tune` tries for each system."""
    yield "\n## Tuning\n\n| System | Setting | Values tried |\n|---|---|---|"
    trainer = Trainer(trials=1)
    for system in (name for name in trainer.systems() if name != "ensemble"):
        for at, (name, values) in enumerate(trainer.space(system).items()):
            if isinstance(values, ltr.Range):
                tried = f"{values.low:g} to {values.high:g}{', on a log scale' * values.log}"
            else:
                tried = ", ".join(map(str, values))
            yield f"| {'' if at else f'`{system}`'} | `{name}` | {tried} |"


if __name__ == "__main__":
    settings = f"\n## Settings\n\n```toml\n{starter()}```"
    print(
        HEAD, *command_lines(), *api_lines(), *feature_lines(), *tuning_lines(), settings, sep="\n"
    )
