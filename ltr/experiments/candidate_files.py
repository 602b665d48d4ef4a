"""The candidates stage as a function of a source: each request's list, written to a file."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from ltr.candidates.sourced_dataset import with_source_venues
from ltr.core.files import StrPath, check_new_folder, check_not_input, keep_copy, sha256
from ltr.core.settings import Setting
from ltr.core.tables.files import table_format
from ltr.data.folders import write_dataset
from ltr.data.sources.base import FileSource
from ltr.data.sources.registry import SourceNames, open_sources
from ltr.experiments.study import DatasetLike, open_study

log = logging.getLogger(__name__)

_MOST_CSV_PAIRS = 2_000_000


def write_candidates(
    source: DatasetLike,
    path: StrPath | None = None,
    *,
    judged: bool = False,
    venues: SourceNames | None = None,
    examples_city: str | None = None,
    save: StrPath | None = None,
    **settings: Setting,
) -> dict[str, Any]:
    """Write each request's candidates, by default in `candidates/`; give their sizes and recall.

    The requests are the dataset's own or, if `judged`, an experiment's. `venues` names sources to
    take the collection from, and `save` a new folder for the dataset that has it.
    """
    study = open_study(source, **settings)
    sources = open_sources(venues) if venues else []
    # Refuse now what would be refused after a service's calls have been paid for.
    if path:
        table_format(path)
        check_not_input(path, [kind.path for kind in sources if isinstance(kind, FileSource)])
        study.protect(path)
    if save:
        check_new_folder(Path(save))
    data, rules = study.given, study.settings.seeded_candidates
    facts: dict[str, Any] = {}
    if sources:
        sourced = with_source_venues(data, sources, rules, examples_city=examples_city)
        data, facts = sourced.dataset, {"matched": sourced.matched, "unmatched": sourced.unmatched}
    elif judged or not study.protocol.ranks_own_requests(data):
        data = study.dataset
    for note in data.notes:
        log.info("%s", note)
    lists = study.lists_of(data)
    suffix = "csv" if lists.pairs <= _MOST_CSV_PAIRS else "parquet"
    unasked = path is None
    path = Path(path or f"candidates/{study.name}.{suffix}")
    study.protect(path)
    copy = keep_copy(path, path.parent / "replaced") if unasked and path.is_file() else None
    lists.save(path)
    if copy and sha256(copy) == sha256(path):
        copy.unlink()
        with suppress(OSError):
            copy.parent.rmdir()
    elif copy:
        log.warning("%s was another list, so a copy is kept as %s", path, copy)
    if save:
        facts["folder"] = write_dataset(data, save)
    recalls = () if data.qrels is None else lists.recalls(data.qrels).rows
    facts |= {"generators": recalls} if len(recalls) > 2 else {}
    return (
        lists.summary()
        | {"recall": recalls[-1]["recall"] if recalls else None, "file": path}
        | facts
    )
