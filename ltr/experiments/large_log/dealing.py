"""Share out a log's rows among the workers, in parts that are each a small log by themselves.

Rows go by a hash of their person, or of their list where that is unknown. So a part has whole
lists and people's whole pasts, and is a fair sample of the log, however its files were cut.
"""

import logging
import operator
import pickle
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Ints
from ltr.core.ordering import hash_ids
from ltr.core.parallel import parallel_map, progress, start_on_workers
from ltr.core.tables.cells import parse_cells
from ltr.core.tables.conform import conform
from ltr.core.tables.files import read_table
from ltr.core.tables.ids import loose_spelling
from ltr.core.tables.origin import Origin
from ltr.core.tables.parts import Piece, Rows, as_written
from ltr.core.tables.schema import Schema
from ltr.data.declarations import declarations
from ltr.data.impressions import BESIDE_LOG
from ltr.data.loading import make_dataset
from ltr.experiments.large_log.finding import LargeLog

log = logging.getLogger(__name__)

_PEOPLE_IN_PART = 20
"""A part is a fair sample only if no person has more than one in so many of its rows."""


def packed(value: object) -> bytes:
    """A value in few bytes, which Dask can count, and move to disk when a worker is full."""
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        stream.write(pickle.dumps(value, 5))
    return bytes(sink.getvalue())


def unpacked(value: bytes) -> Any:
    """The reverse of `packed`."""
    return pickle.loads(pa.CompressedInputStream(pa.BufferReader(value), "zstd").read())


def deal(large: LargeLog) -> list[Future[bytes]]:
    """The parts, each a `packed` Dataset on some worker."""
    client, schema = large.cluster.client, large.schema
    if schema.lacking(names := large.parts.columns(schema)):  # which `conform` explains
        conform(pa.table([pa.nulls(0)] * len(names), names), schema, Origin(large.parts.paths[0]))
    pieces = _sent(large)
    rows, people = 0, Counter[str]()
    for count, theirs in parallel_map(partial(_counted, schema), pieces):
        rows += count
        people.update(theirs)
    most = large.part_rows // _PEOPLE_IN_PART
    if crowds := sorted(person for person, count in people.items() if count > most):
        log.info(
            "Ids of people that have over %s rows, and so count as unknown: %s, such as '%s'.",
            *(f"{most:,}", f"{len(crowds):,}", crowds[0]),
        )
    count = max(-(-rows // large.part_rows), 1)
    dealt = start_on_workers(partial(_dealt, schema, count, crowds), pieces)
    shares = (client.map(operator.getitem, dealt, [at] * len(dealt)) for at in range(count))
    read = partial(_as_dataset, large.parts.paths, _other_arguments(large))
    return start_on_workers(read, shares)


def _sent(large: LargeLog) -> list[Future[bytes]]:
    """The cells of each piece. The files are read here, so the workers need not see them."""
    cluster, sent = large.cluster, []
    read, ahead = cluster.submitter(partial(_read, large.schema)), 2 * cluster.threads()
    pieces = large.parts.pieces(large.schema, large.part_rows * large.columns)
    for piece, address in zip(progress(pieces, "Sending the log"), cycle(large.workers)):
        sent.append(
            read(cluster.client.scatter([piece], [address], hash=False)[0], workers=[address])
        )
        if len(sent) > ahead and (error := sent[-ahead].exception()):
            raise error
    return sent


def _other_arguments(large: LargeLog) -> dict[str, Any]:
    """Those of `make_dataset` but the log. The venues' file is read here, as was declared."""
    declare, venues = dict(large.settings.declare), None
    if large.venues:
        schema = replace(BESIDE_LOG["venues"], declared=declarations(declare)["venues"])
        venues, said = read_table(large.venues, schema), declare.get("venues", {})
        declare["venues"] = {k: said[k] for k in ("keep", "categorical", "exact_ids") if k in said}
    timezone = large.settings.timezone
    return {"name": large.name, "timezone": timezone, "declare": declare, "venues": venues}


def _read(schema: Schema, piece: Piece) -> bytes:
    return packed(piece.read(schema).combine_chunks())


def _ids(table: pa.Table, schema: Schema, name: str) -> tuple[int | None, pa.DictionaryArray]:
    """A column's place, and its ids. Two spellings of one are made alike, so that they meet."""
    at = next((at for at, c in schema.match(table.column_names).items() if c.name == name), None)
    cells = pa.chunked_array([pa.nulls(len(table))]) if at is None else table[at]
    ids = as_written(cells).combine_chunks().dictionary_encode()
    return at, loose_spelling(parse_cells(ids.dictionary, "id")).dictionary_encode().take(
        ids.indices
    )


def _counted(schema: Schema, piece: bytes) -> tuple[int, dict[str, int]]:
    """A piece's rows, and those of each of its people."""
    table = unpacked(piece)
    people = _ids(table, schema, "user_id")[1]
    counts = np.bincount(people.indices.drop_null(), minlength=len(people.dictionary))
    return len(table), dict(zip(people.dictionary.to_pylist(), counts.tolist(), strict=True))


def _dealt(schema: Schema, count: int, crowds: Sequence[str], piece: bytes) -> list[bytes]:
    """A piece's rows for each part. `crowds` are ids such as `guest`, which become blanks."""

    def lots(ids: pa.DictionaryArray) -> Ints:
        found = (hash_ids(ids.dictionary.to_pylist(), -1) % count).astype(int)
        return np.asarray(np.append(found, 0)[ids.indices.fill_null(-1).to_numpy()])

    table = unpacked(piece)
    (at, people), (_, lists) = (_ids(table, schema, name) for name in ("user_id", "query_id"))
    is_crowd = pc.is_in(people.cast(pa.string()), pa.array(crowds, pa.string()))
    if at is not None and crowds:
        blanked = table[at].take(pc.if_else(is_crowd, None, np.arange(len(table))))
        table = table.set_column(at, table.column_names[at], blanked)
    part = np.where(np.asarray(pc.or_(is_crowd, people.is_null())), lots(lists), lots(people))
    order = np.argsort(part, kind="stable")
    shares = np.split(order, np.searchsorted(part[order], np.arange(1, count)))
    return [packed(_compact(table.take(rows))) for rows in shares]


def _compact(table: pa.Table) -> pa.Table:
    """Without the values that its dictionaries keep for other rows."""

    def compact(column: pa.Array) -> pa.Array:
        if not pa.types.is_dictionary(column.type):
            return column
        used = column.indices.dictionary_encode()
        return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))

    return pa.table([compact(c.combine_chunks()) for c in table.columns], table.column_names)


def _as_dataset(paths: Sequence[Path], others: dict[str, Any], shares: Sequence[bytes]) -> bytes:
    return packed(make_dataset(**others, impressions=Rows([*map(unpacked, shares)], paths)))
