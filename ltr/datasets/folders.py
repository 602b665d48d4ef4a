"""A dataset as a folder: of tables, of the track's own files, or of LETOR files."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ltr.core.errors import InputError
from ltr.core.files import StrPath, write_text
from ltr.core.jsonfiles import read_json
from ltr.core.schema import VENUES
from ltr.core.tables import TABLE_FORMATS, as_table, write_table
from ltr.datasets.appropriateness import read_appropriateness
from ltr.datasets.assembly import make_dataset
from ltr.datasets.catalogue import data_file
from ltr.datasets.contracts import TABLES
from ltr.datasets.dataset import Dataset
from ltr.datasets.letor import is_letor, read_parts
from ltr.datasets.listing import Listing
from ltr.datasets.trec_batch import holds_batch, read_batch
from ltr.datasets.trec_profiles import PROFILE_FILES, read_profiles
from ltr.qrels.files import write_qrels

log = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_FACTS = {"timezone": str, "track": str, "time_ordered": bool, "generated": bool, "notes": list}
_EXTENSION = rf"\.({'|'.join(TABLE_FORMATS)}|json|ndjson|txt)"
_NAMES = {
    "checkins": "check[-_ ]?ins?",
    "qrels": r"qrels?(-batch)?|judge?ments|realEval2015|(?!desc-doc|geo-).*\.qrels",
}
_LETOR_FILES = r"(?!readme).*\.(txt|letor|svm|svmlight|libsvm|dat|train|test)"
_LATER_CRAWL = "The venues' ratings and counts were crawled in 2016, a year after the track."
_SCORES = "contextual_features.csv"


def read_folder(
    folder: Path,
    data_dir: StrPath | None = None,
    *,
    timezone: str | None = None,
    qrels: Any = None,
    spare: Path | None = None,
) -> Dataset:
    """Read a folder. Its own tables add to any track files; `spare` may describe their venues."""
    listing, borrowed = Listing(folder), Listing(spare) if spare else None
    facts = _read_facts(listing)
    is_batch = holds_batch(listing)
    own = _own_tables(listing, {"requests": not is_batch, "qrels": qrels is None})
    tables: dict[str, Any] = {}
    if is_batch:
        facts["track"], tables = read_batch(listing, borrowed)
        if any(path.name == "attractions.dat" for path in listing.used):
            facts.setdefault("notes", [_LATER_CRAWL])
        if scores := data_file("context-appropriateness", _SCORES, data_dir):
            tables["appropriateness"] = read_appropriateness(scores)
            listing.used.append(scores)
    elif listing.peek(PROFILE_FILES) and "ratings" not in own:
        facts["track"], tables = read_profiles(listing)
    elif own:
        _mention_unread(listing)
    if "venues" in tables and "venues" in own:
        own["venues"] = _overlay(own["venues"], tables["venues"])
    tables |= own
    if not set(tables) - {"qrels"}:
        return _read_letor_folder(listing, own.get("qrels", qrels))
    tables["qrels"] = tables.get("qrels") if qrels is None else qrels
    timezone, notes = timezone or facts.get("timezone"), list(map(str, facts.get("notes", ())))
    dataset = make_dataset(folder.resolve().name, timezone=timezone, notes=notes, **tables)
    files = [*listing.used, *(borrowed.used if borrowed else ()), *dataset.files]
    return replace(
        dataset,
        **{key: facts[key] for key in ("track", "time_ordered", "generated") if key in facts},
        files=tuple(dict.fromkeys(files)),
        official_runs={path.stem: path for path in listing.peek(".*", within="official-runs")},
    )


def _own_tables(listing: Listing, wanted: dict[str, bool]) -> dict[str, Any]:
    tables = {}
    for table in (name for name in TABLES if wanted.get(name, True)):
        name = f"({_NAMES.get(table, table + '?')})"
        # A workbook is found only so that it is refused, and not passed over in silence.
        path = listing.one(name + _EXTENSION) or listing.one(name + r"(\.xlsx?|\.ods)?")
        if path:
            tables[table] = path
    return tables


def _mention_unread(listing: Listing) -> None:
    """A misnamed table would otherwise just be missing from the results."""
    for path in listing.peek(rf".*\.({'|'.join(TABLE_FORMATS)})"):
        if path not in listing.used:
            log.warning("%s is not read; tables are named %s.", path, ", ".join(TABLES))


def _read_letor_folder(listing: Listing, qrels: Any) -> Dataset:
    """LETOR's five parts or five folds keep their folds. Other files are pooled."""
    # Fold 1 tests on S5, fold 2 on S1, and so on.
    parts = [path for n in (5, 1, 2, 3, 4) for path in listing.peek(rf"S{n}\.txt")]
    folds = [path for n in range(1, 6) for path in listing.peek(r"test\.txt", f"Fold{n}")]
    official = next((paths for paths in (parts, folds) if len(paths) == 5), None)
    paths = official or list(filter(is_letor, listing.peek(_LETOR_FILES)))
    if not paths:
        raise InputError(
            "holds no dataset; expected tables such as venues.csv and ratings.csv, the track's "
            "own files, or LETOR files",
            listing.folder,
        )
    features, part = read_parts(paths)
    labels = features[["query_id", "doc_id"]].assign(relevance=features.pop("relevance"))
    requests = labels[["query_id"]].assign(user_id=labels["query_id"])
    requests = (requests.assign(fold=part) if official else requests).drop_duplicates()
    for row in requests.index[requests["query_id"].duplicated()][:1]:
        message = f"query {requests['query_id'][row]} is in the test sets of two folds; keep one"
        raise InputError(message, paths[part[row]])
    pooled = [f"The queries of {', '.join(path.name for path in paths)} are pooled."]
    dataset = make_dataset(
        listing.folder.resolve().name,
        notes=pooled if len(paths) > 1 and not official else [],
        venues=None
        if qrels is None
        else pd.DataFrame({"venue_id": labels["doc_id"], "name": None}),
        requests=requests,
        qrels=labels if qrels is None else qrels,
    )
    # The features are checked and sorted already, and too large to copy.
    return replace(dataset, features=features, files=(*paths, *dataset.files))


def _overlay(own: Path, track: Any) -> pd.DataFrame:
    """The track's venues and the user's, whose word holds where both have one."""
    first, second = (as_table(t, VENUES).to_pandas().set_index("venue_id") for t in (own, track))
    return first.combine_first(second).reset_index()


def _read_facts(listing: Listing) -> dict[str, Any]:
    """What `write_dataset` knows beyond the tables."""
    if not (path := listing.one(r"dataset\.json")):
        return {}
    facts = read_json(path)
    if not isinstance(facts, dict) or facts.get("format_version") != _FORMAT_VERSION:
        message = f"expected format_version {_FORMAT_VERSION}; update ltr, or remove the file"
        raise InputError(message, path)
    facts = {key: facts[key] for key in _FACTS if facts.get(key) is not None}
    for key, value in facts.items():
        if not isinstance(value, _FACTS[key]):
            raise InputError(f"{key} must be a {_FACTS[key].__name__}, not {value!r}", path)
    return facts


def write_dataset(dataset: Dataset, folder: StrPath, format: str = "csv") -> Path:
    """Save a dataset as a new folder of tables, which `load_dataset` reads back."""
    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("exists already; name a new or empty folder", folder)
    target = folder.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Half of the tables would pass for a dataset, so the folder appears only when it is whole.
    with TemporaryDirectory(".part", f".{target.name}.", target.parent) as scratch:
        draft = Path(scratch) / target.name
        for table in TABLES:
            if (frame := getattr(dataset, table)) is None or not len(frame):
                continue
            if table == "qrels":
                write_qrels(draft / "qrels.txt", frame)
            else:
                write_table(draft / f"{table}.{format}", frame)
        facts = {"format_version": _FORMAT_VERSION} | {key: getattr(dataset, key) for key in _FACTS}
        write_text(draft / "dataset.json", json.dumps(facts, indent=2) + "\n")
        if target.exists():  # it may be a shell's working folder, so it stays
            for path in draft.iterdir():
                path.replace(target / path.name)
        else:
            draft.replace(target)
    return folder
