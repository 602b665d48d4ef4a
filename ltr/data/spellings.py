"""Find one id spelt in two ways, such as `U01` and `u01`, or `007` and `7`."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import permutations

import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.tables.ids import loose_spelling
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import TABLES, Declaration

Place = tuple[str, str]
"""A table and one of its columns."""

# The columns that hold each kind of id, and the table, if any, that lists them all.
_KINDS = (
    (("user_id", "friend_id"), None),
    (("venue_id", "doc_id"), ("venues", "venue_id")),
    (("query_id",), ("requests", "query_id")),
)
_SPELLINGS = 10  # of one id: any more add no evidence


def check_spellings(tables: Mapping[str, pa.Table], origins: Mapping[str, Origin]) -> None:
    """Refuse an id that another table has only in another spelling."""
    for columns, listing in _KINDS:
        places = [
            (name, column.name)
            for name, table in tables.items()
            for column in TABLES[name].columns
            if column.name in columns and column.name in table.column_names and len(table)
        ]
        if len({name for name, _ in places}) < 2:
            continue
        ids = {(name, column): _distinct(tables[name][column]) for name, column in places}
        if found := _misspelt(ids, listing if listing in ids else None):
            (name, column), written, other, twin = found
            remedy = Declaration(name).remedy("exact_ids=true")
            raise origins[name].error(
                pc.index(tables[name][column], written).as_py(),
                f"{column} '{written}' is not in the {other[0]}, but '{twin}' is; spell the ids "
                f"alike (a spreadsheet drops leading zeros), unless they really differ{remedy}",
            )


def _distinct(ids: pa.ChunkedArray) -> pa.Array:
    return pc.unique(ids).drop_null().cast(pa.string())


def _misspelt(
    ids: Mapping[Place, pa.Array], listing: Place | None
) -> tuple[Place, str, Place, str] | None:
    """Ids in the `listing` are right as they stand."""
    everyone = pc.unique(pa.chunked_array(ids.values(), pa.string()))
    if listing and len(everyone) == len(ids[listing]):
        return None
    keys = loose_spelling(everyone)
    counts = pc.value_counts(keys)
    shared = pc.is_in(keys, counts.field("values").filter(pc.greater(counts.field("counts"), 1)))
    keys, everyone = keys.filter(shared), everyone.filter(shared)
    alike = defaultdict(list)
    for key, name in zip(keys.to_pylist(), everyone.to_pylist(), strict=True):
        alike[key].append(name)
    held = {at: set(own.filter(pc.is_in(own, everyone)).to_pylist()) for at, own in ids.items()}
    right = held[listing] if listing else set()
    for names in alike.values():
        for name, twin in permutations(names[:_SPELLINGS], 2):
            place = next(at for at in held if name in held[at])
            lacking = (at for at in held if twin in held[at] and name not in held[at])
            if name not in right and (
                other := next((at for at in lacking if at[0] != place[0]), None)
            ):
                return place, name, other, twin
    return None
