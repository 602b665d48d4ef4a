"""manifest.json: the inputs, settings and versions behind a folder's files, and their hashes."""

import json
import platform
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ltr import __version__
from ltr.components.plugins import plugin_file
from ltr.core.cache import fingerprint
from ltr.core.errors import InputError
from ltr.core.files import sha256, write_text
from ltr.data.catalogue import catalogue
from ltr.data.loading import files_of
from ltr.experiments.study import Study
from ltr.model.settling import embedding_version
from ltr.preferences.dmoz.corpus import find_corpus

FORMAT = 2
"""Format 1 has no `origin`."""
_LIBRARIES = ("ir-measures", "lightgbm", "matplotlib", "numpy", "pandas", "scikit-learn", "scipy")


def _versions() -> dict[str, str]:
    own = {"ltr": __version__, "python": platform.python_version()}
    return own | {library: version(library) for library in _LIBRARIES}


@dataclass(frozen=True)
class Record:
    """All that decides some results. It holds no clock time, environment or address."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    inputs: Sequence[Mapping[str, str]] = ()
    versions: Mapping[str, str] = field(default_factory=_versions)
    origin: str | None = None
    """Which dataset these are the results of; see `origin_of`."""


def record_of(study: Study, options: dict[str, Any]) -> Record:
    """A study's settings, the hashes of its inputs, and the `options` of the command itself."""
    inputs = hashed("dataset", files_of(study.loaded))
    if not (study.loaded.files and study.settings.dataset):  # generated, or made in Python
        inputs += [
            {"role": "table", "path": name, "sha256": _digest(table)}
            for name, table in vars(study.loaded).items()
            if isinstance(table, pd.DataFrame)
        ]
    settings = study.settings
    if "interestingness" in study.extractor.names:
        corpus = find_corpus(settings.features.interests.corpus, settings.data)
        inputs += hashed("corpus", [corpus.path])
    inputs += hashed("plugin", filter(None, map(plugin_file, settings.plugins)))
    model = embedding_version(study.model.features, study.extractor.names)
    versions = _versions() | ({"embeddings": model} if model else {})
    inputs += hashed("run", settings.run_files)
    inputs += hashed("test file", [Path(settings.split.test_file or "")])
    written = settings.model_dump(mode="json")
    return Record(study.name, written, options, inputs, versions, origin_of(settings.dataset))


def origin_of(dataset: str) -> str:
    """A known dataset's name, or else a hash of where it lies."""
    if not dataset or dataset in catalogue():
        return dataset or "Python"
    return fingerprint(str(Path(dataset).expanduser().resolve()))[:16]


def is_free_for(folder: Path, study: Study) -> bool:
    """Whether a folder has no other dataset's results. A moved dataset is known by its hashes."""
    for path in (*folder.glob("manifest.json"), *folder.glob("*/manifest.json")):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # not ours
            manifest = json.loads(path.read_bytes())
            origin = manifest.get("origin") or origin_of(manifest["settings"]["dataset"])
            if origin != origin_of(study.settings.dataset):
                theirs = {e["sha256"] for e in manifest["inputs"] if e["role"] == "dataset"}
                ours = {e["sha256"] for e in hashed("dataset", files_of(study.loaded))}
                if not ours or ours != theirs:
                    return False
    return True


def hashed(role: str, paths: Iterable[Path]) -> list[dict[str, str]]:
    """A manifest's entry for each file. A pipe, which has been read already, has none."""
    files = sorted({path for path in paths if path.is_file()})
    return [{"role": role, "path": str(path), "sha256": sha256(path)} for path in files]


def write_manifest(path: Path, command: str, record: Record, outputs: Mapping[str, str]) -> None:
    """Write a record with `outputs`: each file's SHA-256, by its path in the output folder."""
    manifest = {"format": FORMAT, "command": f"ltr {command}", **vars(record), "outputs": outputs}
    write_text(path, json.dumps(manifest, indent=2, default=str) + "\n")


def earlier_outputs(path: Path, command: str) -> dict[str, str]:
    """The `outputs` of this command's manifest. Any other file of that name is refused."""
    try:
        manifest = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}  # a damaged manifest lists nothing, so nothing is removed
    match manifest:
        case {"format": int(found), "command": str(maker), "outputs": dict(outputs)}:
            if found > FORMAT:
                raise InputError("was written by a later ltr; upgrade, or change --out", path)
            if maker != f"ltr {command}":
                raise InputError(f"belongs to the results of `{maker}`; change --out", path)
            return {name: digest for name, digest in outputs.items() if _is_inside(Path(name))}
    raise InputError("is not one of ltr's, and would be replaced; change --out", path)


def _is_inside(path: Path) -> bool:
    return not path.anchor and ".." not in path.parts


def _digest(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return fingerprint(list(map(str, table.columns)), rows)
