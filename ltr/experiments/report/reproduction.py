"""The closing section: how to get the data, and the command that gives these results again."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ltr.components.settings import IN_MEMORY
from ltr.core.tables.results import ResultSheet
from ltr.data.catalogue import catalogue
from ltr.experiments.experiment_file import anchored
from ltr.experiments.report.document import Block, Code, Section, Table
from ltr.experiments.report.manifest import Record
from ltr.experiments.settings import ExperimentSettings
from ltr.experiments.study import Study
from ltr.experiments.winners import Tuning
from ltr.trec.runs import run_name

Changes = dict[tuple[str, ...], Any]
"""The settings that differ from their defaults, by their keys."""

_IN_PYTHON = (
    "This was made in Python, from tables, runs or components that no command can name. To make it "
    "again, run the same code: `manifest.json` has the settings and the tables' hashes."
)


def of_studies(
    command: str, studies: Sequence[Study], records: Sequence[Record], record: Record
) -> Section:
    """A command line, after an experiment file for each study if some setting has no option."""
    if not all(map(_has_command, studies)):
        return _section([*_getting(studies, record), _IN_PYTHON], record)
    explains = "explain" in record.options and not record.options.get("system")
    changes = [_changes(each.settings, command == "experiment" or explains) for each in records]
    files, line = _recipe(command, studies, changes, record.options)
    return _section([*_getting(studies, record), *files, line], record)


def explain_command(study: Study, record: Record, system: str) -> str | None:
    """The command that explains a system's score, but for the request's id."""
    if not _has_command(study):
        return None
    options = {"system": system}
    return _recipe("weights", [study], [_changes(record.settings, False)], options)[1].text


def tuned_file(study: Study, tuning: Tuning | None) -> str | None:
    """An experiment file in which each system is held to its winner, if a file can name them."""
    if not (tuning and tuning.folds and _has_command(study)):
        return None
    fixed = {
        system: {name: [value] for name, value in winner.items()}
        for system, winner in tuning.winners.items()
    }
    rankers = study.settings.rankers
    settings = study.settings.but(tune=0, rankers=rankers.but(search=rankers.search | fixed))
    written = anchored(settings, Path("here.toml")).model_dump(mode="json")
    lines = ["# The winners of tuning. Give this file to `ltr train`, in place of the dataset."]
    if any(len(folds) > 1 for folds in tuning.folds.values()):
        lines.append("# They are the last fold's, so do not score them on the other folds.")
    lines += _assignments({("dataset",): written["dataset"]} | _changes(written, True))
    return "\n".join(lines) + "\n"


def of_fusion(runs: Sequence[Path], record: Record) -> Section:
    """`runs` is empty if some were no files."""
    possible = runs and "qrels" in record.options and not record.settings
    return _section([_command("fuse", runs, record.options) if possible else _IN_PYTHON], record)


def _has_command(study: Study) -> bool:
    settings = study.settings
    named = all(isinstance(plugin, str) for plugin in settings.plugins)
    return bool(settings.dataset) and named and IN_MEMORY not in settings.model_dump_json()


def _changes(settings: Mapping[str, Any], whole: bool) -> Changes:
    """`whole` keeps the settings that only an experiment reads."""
    plain = ExperimentSettings(preset=settings["preset"]).resolved()
    defaults = _flat(plain.model_dump(mode="json")) | {("preset",): "default"}
    of_experiments = _options("experiment").keys() - _options("weights").keys()
    return {
        key: value
        for key, value in _flat(settings).items()
        if value != defaults.get(key)
        and key != ("dataset",)
        and (whole or key not in of_experiments)
    }


def _options(command: str) -> dict[tuple[str, ...], str]:
    """The names of a command's options, by the keys of their settings."""
    return {each.keys: name for name, each in ExperimentSettings.options(command).items()}


def _recipe(
    command: str,
    studies: Sequence[Study],
    changes: Sequence[Changes],
    options: dict[str, Any],
) -> tuple[list[Block], Code]:
    """The experiment files that are needed, and the command."""
    datasets, first = [study.settings.dataset for study in studies], changes[0]
    offered = _options(command)
    if first.keys() <= offered.keys() and all(each == first for each in changes):
        return [], _command(command, datasets, {offered[k]: v for k, v in first.items()} | options)
    names = [f"{study.name}.toml" for study in studies] if len(studies) > 1 else ["experiment.toml"]
    files: list[Block] = []
    for name, dataset, own in zip(names, datasets, changes, strict=True):
        lines = _assignments({("dataset",): dataset} | own)
        files += [f"With this as `{name}`:", Code("\n".join(lines))]
    return files, _command(command, names, options)


def _getting(studies: Sequence[Study], record: Record) -> Iterator[str]:
    """A paragraph on where each dataset is to be had."""
    known, fetched = catalogue(), set[str]()
    for study in studies:
        name = study.settings.dataset or study.loaded.name
        if not (study.settings.dataset or study.loaded.files):
            continue
        if not (entry := known.get(name)):
            yield f"The data is not one that ltr can fetch: `{name}` must have the inputs below."
        elif entry.by_hand:
            file, source = entry.by_hand["file"], entry.by_hand["source"]
            yield f"Get `{file}` from {source}. `ltr data fetch {name}` says where to put it."
        elif entry.downloads:
            fetched |= {name, *entry.companions}
            yield f"Get the data with `ltr data fetch {name}`. {entry.terms}"
        else:
            yield f"ltr generates the data `{name}` by itself."
    corpora = (Path(each["path"]) for each in record.inputs if each["role"] == "corpus")
    if "dmoz-pages" not in fetched and any("dmoz-pages" in path.parts for path in corpora):
        yield "The interests come from a corpus that `ltr data fetch dmoz-pages` gets."


def _command(command: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> Code:
    """A command that is safe to paste into a shell."""
    words = ["ltr", command, *map(str, arguments)]
    for name, value in options.items():
        words += _option(name.replace("_", "-"), value)
    return Code(shlex.join(words))


def _section(how: Sequence[Block], record: Record) -> Section:
    """`how`, and then the versions and the inputs in a manifest's record."""
    versions = ", ".join(f"{name} {number}" for name, number in record.versions.items())
    rows = [
        {"input": Path(entry["path"]).name, "role": entry["role"], "SHA-256": entry["sha256"][:16]}
        for entry in record.inputs
    ]
    notes = ["`manifest.json`, beside this report, has the full hashes and every setting."]
    return Section(
        "Reproduce",
        [
            *how,
            "The same inputs and versions give the same bytes, on any number of cores. Beside this "
            "file, `tables/` has each table as Markdown, CSV and LaTeX, and `figures/` the plots.",
            f"Versions: {versions}.",
            Table(None, ResultSheet(f"Inputs ({len(rows)})", rows, notes), folded=True),
        ],
    )


def _option(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield f"--{name}" if value else f"--no-{name}"
    elif isinstance(value, dict):  # runs by name
        files = [file if run_name(file) == key else f"{key}={file}" for key, file in value.items()]
        yield from _option(name, files)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from (f"--{name}", str(each))
    elif value is not None:
        yield from (f"--{name}", str(value))


def _flat(table: Mapping[str, Any], prefix: tuple[str, ...] = ()) -> Changes:
    """Nested settings by their keys. A table of runs is one setting."""
    flat: Changes = {}
    for key, value in table.items():
        nested = isinstance(value, dict) and value and key != "runs"
        flat |= _flat(value, (*prefix, key)) if nested else {(*prefix, key): value}
    return flat


def _assignments(changes: Changes) -> Iterator[str]:
    """Lines of TOML."""
    for keys, value in changes.items():
        if isinstance(value, dict) and value:
            yield from _assignments({(*keys, name): run for name, run in value.items()})
        else:
            words = (k if re.fullmatch(r"[A-Za-z0-9_-]+", k) else _toml(k) for k in keys)
            yield f"{'.'.join(words)} = {_toml(value)}"


def _toml(value: Any) -> str:
    """A value on one line. Texts and numbers are written as in JSON."""
    if isinstance(value, dict):
        return f"{{{', '.join(_assignments({(key,): each for key, each in value.items()}))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
