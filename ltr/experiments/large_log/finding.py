"""Tell, without loading it, whether a dataset is a log that only the whole cluster can hold."""

from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from ltr.components.plugins import plugin_file
from ltr.core.cluster import Cluster, Worker, own_memory
from ltr.core.errors import InputError
from ltr.core.files import format_of, is_path
from ltr.core.parallel import current_cluster
from ltr.core.settings import Setting
from ltr.core.tables.files import TABLE_FORMATS
from ltr.core.tables.parts import Parts
from ltr.core.tables.schema import IMPRESSIONS, Schema
from ltr.data.catalogue import catalogue
from ltr.data.declarations import combined, declarations, read_declarations
from ltr.data.layouts.listing import Listing
from ltr.data.layouts.search_log import is_log, read_search_log
from ltr.experiments.opening import as_changes, read_settings
from ltr.experiments.settings import ExperimentSettings
from ltr.experiments.study import MAX_PAIRS

_BYTES_PER_CELL = 20
"""At the peak of training on one machine, as docs/logs.md measures it."""
_IDLE_BYTES = 330 << 20
"""What a worker takes with its libraries loaded, and no data."""
_PART_ROWS = (20_000, 2_000_000)
_PARTS_IN_MEMORY = 8
"""The work on a part may take one in so many of the bytes that a worker has for each thread."""


@dataclass(frozen=True)
class LargeLog:
    """A log's files, the settings to train with, and the cluster that is to hold it."""

    name: str
    parts: Parts
    venues: Path | None
    settings: ExperimentSettings
    file: Path | None
    """The experiment file, if there is one."""
    cluster: Cluster
    workers: dict[str, Worker]
    columns: int

    @property
    def schema(self) -> Schema:
        return _schema(self.settings)

    @property
    def inputs(self) -> list[Path | None]:
        """The files that training reads."""
        code = map(plugin_file, self.settings.plugins)
        return [*self.parts.paths, self.venues, self.file, *self.settings.run_files, *code]

    @property
    def memory(self) -> int:
        """That of the smallest worker."""
        return min(worker.memory for worker in self.workers.values())

    @property
    def memory_for_trees(self) -> float:
        """What each worker can spare for its training rows."""
        return max(0.7 * (self.memory - _IDLE_BYTES), self.memory / _PARTS_IN_MEMORY)

    @property
    def part_rows(self) -> int:
        """How many rows one task may work on."""
        room = min(worker.memory // worker.threads for worker in self.workers.values())
        rows = room // _PARTS_IN_MEMORY // (_BYTES_PER_CELL * self.columns)
        return min(max(rows, _PART_ROWS[0]), _PART_ROWS[1])

    def fits(self) -> bool:
        """Whether half of this machine's memory, and half of each worker's, would do for it."""
        room = min(self.memory, own_memory()) // 2
        most = min(room // (_BYTES_PER_CELL * self.columns), MAX_PAIRS)
        pieces = self.parts.pieces(self.schema, self.part_rows * self.columns)
        return all(rows <= most for rows in accumulate(piece.rows for piece in pieces))


def find_large_log(source: object, **given: Setting) -> LargeLog | None:
    """The log that `source` names, if there is a cluster and the log is too large to load."""
    if not ((cluster := current_cluster()) and is_path(source)):
        return None
    settings, file = read_settings(source, as_changes(given))
    path, beside = Path(settings.dataset).expanduser(), dict[str, Path]()
    if settings.dataset in catalogue() or settings.qrels:
        return None
    if path.is_dir():
        listing = Listing(path)
        here = (written := listing.one(r"declare\.toml")) and read_declarations(written)
        settings = settings.but(declare=combined(here or None, settings.declare))
        listing.declared = declarations(settings.declare)
        found = read_search_log(listing)
        beside = {**listing.tables}
        named = beside.pop("impressions", None)
        name, log = listing.name, found.tables["impressions"] if found else named
    elif path.is_file() and (is_log(path) or "impressions" in settings.declare):
        name, log = path.name.partition(".")[0], path
    else:
        return None
    if isinstance(log, Path) and format_of(log) in TABLE_FORMATS:
        log = Parts([log])
    if not isinstance(log, Parts):
        return None
    venues, columns = beside.pop("venues", None), max(len(log.columns(_schema(settings))), 1)
    large = LargeLog(
        settings.name or name, log, venues, settings, file, cluster, cluster.workers(), columns
    )
    if large.fits():
        return None
    for other in beside.values():
        raise InputError(
            "a log that is too large for one machine may have only a table of venues beside it; "
            "join this table's columns to the log's rows, or move it away",
            other,
        )
    return large


def _schema(settings: ExperimentSettings) -> Schema:
    return replace(IMPRESSIONS, declared=declarations(settings.declare)["impressions"])
