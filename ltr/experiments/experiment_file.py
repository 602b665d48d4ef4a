"""Read an experiment's TOML file, and write a commented one to start from."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from ltr.core.errors import InputError, did_you_mean
from ltr.core.files import StrPath, read_text, write_text
from ltr.core.settings import SettingError, Settings
from ltr.data.catalogue import catalogue
from ltr.experiments.settings import ExperimentSettings

MAX_BYTES = 1 << 20


def read_experiment(path: StrPath) -> ExperimentSettings:
    """The settings in a file, with its relative paths taken from its own folder."""
    text = read_text(path, MAX_BYTES)
    try:
        settings = ExperimentSettings(**tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        hint = "text needs straight quotes, and a Windows path needs / or 'single quotes'"
        raise InputError(f"not valid TOML: {error}; {hint}", path) from None
    except RecursionError:
        raise InputError("is nested too deeply", path) from None
    except SettingError as error:
        raise InputError(error.cause, path, _line_of(error.key, text)) from None
    if not settings.dataset:
        raise InputError('names no dataset; add a line such as dataset = "demo"', path)
    return anchored(settings, Path(path))


def _line_of(key: str, text: str) -> int | None:
    """The line that sets the longest start of a dotted key."""
    lines: dict[str, int] = {}
    table = ""
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*\[([\w.\- ]+)\]", line):
            table = header[1].strip() + "."
            for end in range(1, table.count(".") + 1):
                lines.setdefault(".".join(table.split(".")[:end]) + ".", number)
        elif assigned := re.match(r"\s*\"?([\w.\-]+)\"?\s*=", line):
            lines.setdefault(f"{table}{assigned[1]}.", number)
    starts = [name for name in lines if f"{key}.".startswith(name)]
    return lines[max(starts, key=len)] if starts else None


def anchored(settings: ExperimentSettings, file: Path) -> ExperimentSettings:
    """The settings with absolute paths, taken from the folder of a file."""
    folder = file.parent

    def place(path: str | None) -> str | None:
        return path and str(folder.absolute() / Path(path).expanduser())

    def named(name: str, known: Any) -> str | None:
        return name if name in known else place(name)

    def plugin(reference: Any) -> str:
        if not isinstance(reference, str):
            raise InputError(f'a plugin is written as "file.py:Name", not {reference!r}', file)
        source, _, name = reference.rpartition(":")
        code = source if source.endswith(".py") else source.replace(".", "/") + ".py"
        return f"{place(code)}:{name}" if code == source or (folder / code).exists() else reference

    def placed(runs: Mapping[str, Any]) -> dict[str, str | None]:
        return {name: place(str(run)) for name, run in runs.items()}

    baseline = settings.baseline
    features, rankers = settings.features, settings.rankers
    corpus = named(features.interests.corpus, ("auto", "bundled", "dmoz-pages"))
    return settings.but(
        dataset=named(settings.dataset, catalogue()),
        data=place(settings.data),
        qrels=place(settings.qrels),
        split=settings.split.but(test_file=place(settings.split.test_file)),
        runs=placed(settings.runs),
        baseline=place(baseline) if baseline and (folder / baseline).is_file() else None,
        candidates=settings.candidates.but(
            plugins=list(map(plugin, settings.candidates.plugins)),
            runs=placed(settings.candidates.runs),
        ),
        features=features.but(
            plugins=list(map(plugin, features.plugins)),
            runs=placed(features.runs),
            interests=features.interests.but(corpus=corpus),
            embeddings=place(features.embeddings)
            if (folder / features.embeddings).is_dir()
            else None,
            retriever=features.retriever and plugin(features.retriever),
        ),
        rankers=rankers.but(plugins={name: plugin(r) for name, r in rankers.plugins.items()}),
    )


def starter(dataset: str = ".") -> str:
    """An experiment file with every setting described, and commented out at its default."""
    given = {"format": 1, "dataset": dataset}
    head = "# An ltr experiment: give this file to `ltr experiment`, `ltr ablate` or `ltr weights`."
    return "\n".join([head, *_describe(ExperimentSettings, "", given)]) + "\n"


def init_experiment(path: StrPath = "experiment.toml", dataset: str = ".") -> Path:
    """Write an experiment file that lists every setting, each with a comment and its default.

    Parameters
    ----------
    path
        A new `.toml` file, or a folder in which to write `experiment.toml`.
    dataset
        A known name, or a folder as seen from the working one.

    Returns
    -------
    Path
        The file, which every function that takes a `source` takes.

    Examples
    --------
    >>> ltr.init_experiment("mine.toml", "demo")  # doctest: +SKIP
    PosixPath('mine.toml')
    """
    path, dataset = Path(path), str(dataset)
    if dataset not in catalogue() and not Path(dataset).expanduser().exists():
        hint = did_you_mean(dataset, (name for name, e in catalogue().items() if e.is_dataset))
        raise InputError(f"'{dataset}' is neither a folder nor a known dataset; {hint}")
    if path.suffix.lower() != ".toml":
        if path.suffix and not path.is_dir():
            raise InputError("name a .toml file, or a folder", path)
        path = path / "experiment.toml"
    if path.exists():
        raise InputError("exists already; name another file", path)
    if dataset != "." and dataset not in catalogue() and path.parent != Path():
        dataset = str(Path(dataset).expanduser().absolute())
    write_text(path, starter(dataset))
    return path


def _describe(kind: type[Settings], table: str, given: Mapping[str, Any]) -> Iterator[str]:
    parts = {}
    for name, field in kind.model_fields.items():
        options = (field.annotation, *get_args(field.annotation))
        part = next((o for o in options if isinstance(o, type) and issubclass(o, Settings)), None)
        if part:
            parts[name] = part, field
            continue
        value = given.get(name, field.get_default(call_default_factory=True))
        written = "" if value is None else " " + json.dumps(value, ensure_ascii=False)
        yield f"\n## {' '.join((field.description or '').split())}"
        yield f"{'' if name in given else '# '}{name} ={written}"
    for name, (part, field) in parts.items():
        # Merely naming an optional table would switch it on.
        off = "# " if field.default is None else ""
        yield f"\n{off}[{table}{name}]"
        yield from _describe(part, f"{table}{name}.", {})
