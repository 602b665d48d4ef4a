"""What the open Parquet collections share: a scan that skips the row groups out of reach."""

import math
import operator
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.errors import InputError
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.data.sources.base import Area, FileSource, Found, Search, areas_of, inside, venue_frame

_MARGIN = 1e-3  # degrees; Overture's boxes are rounded


class ParquetSource(FileSource):
    """A Parquet file, or a folder with such files at any depth."""

    required: ClassVar[frozenset[str]]
    """The columns by which its files are known."""
    optional: ClassVar[frozenset[str]]
    position: ClassVar[tuple[tuple[str, ...], tuple[str, ...]]]
    """The fields, perhaps nested, that hold latitude and longitude."""

    @abstractmethod
    def convert(self, places: pa.Table) -> dict[str, pa.Array]:
        """The venues table's columns, and `closed`."""

    @classmethod
    def recognises(cls, path: Path) -> bool:
        from pyarrow import parquet

        with suppress(pa.ArrowException, OSError):
            return any(cls.required <= set(parquet.read_schema(f).names) for f in _files(path))
        return False

    def search(self, searches: Sequence[Search]) -> Found:
        from pyarrow import dataset

        areas, kept, count, known = areas_of(searches), [], 0, False
        for file in _files(self.path):
            try:
                places = dataset.dataset(file, format="parquet")
                names = set(places.schema.names)
                if not self.required <= names:  # a release has other tables too
                    continue
                known = True
                box = self._box(areas) if self.position[0][0] in names else None
                columns = sorted(names & (self.required | self.optional))
                for batch in places.to_batches(columns=columns, filter=box, batch_readahead=2):
                    if len(batch):
                        kept.append(self._venues(pa.Table.from_batches([batch]), areas))
                        self.check_size(count := count + len(kept[-1]))
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"cannot be read as {self.name} places: {error}", file) from None
        if not known:
            columns = sorted(self.required)
            raise InputError(f"has no Parquet with the columns {', '.join(columns)}", self.path)
        table = pa.concat_tables(kept, promote_options="permissive") if kept else pa.table({})
        return Found(venue_frame(table.to_pandas()))

    def _venues(self, places: pa.Table, areas: list[Area]) -> pa.Table:
        table = pa.table(self.convert(places))
        wanted = inside(areas, table["lat"], table["lon"], table["city"].to_pandas())
        wanted &= np.asarray(pc.is_valid(table["name"])) & np.asarray(
            pc.is_valid(table["venue_id"])
        )
        wanted &= ~np.asarray(table["closed"].fill_null(False))
        return table.drop_columns("closed").filter(wanted)

    def _box(self, areas: list[Area]) -> pc.Expression | None:
        """A test on latitude and longitude that every place in the areas passes."""
        lat, lon = (pc.field(*path) for path in self.position)
        boxes = []
        for point, radius_km, _ in areas:
            if not point:
                return None
            north = math.degrees(radius_km / EARTH_RADIUS_KM) + _MARGIN
            box = (lat >= point[0] - north) & (lat <= point[0] + north)
            east = north / math.cos(math.radians(min(abs(point[0]) + north, 90)))
            if abs(point[1]) + east < 180:  # else it spans a pole or the date line
                box &= (lon >= point[1] - east) & (lon <= point[1] + east)
            boxes.append(box)
        return reduce(operator.or_, boxes) if 0 < len(boxes) <= 256 else None


def field(places: pa.Table, *path: str | int, kind: pa.DataType | None = None) -> pa.ChunkedArray:
    """A `nested` field as text, or as another type."""
    return nested(places, *path).cast(kind or pa.string())


def nested(places: pa.Table, *path: str | int) -> pa.ChunkedArray:
    """A field, in whose path 0 is a list's first item; nulls if this release lacks it."""
    values = places[path[0]] if path[0] in places.column_names else pa.nulls(len(places))
    for step in path[1:]:
        if pa.types.is_null(values.type):
            break
        if not values.type.num_fields or pa.types.is_struct(values.type) == (step == 0):
            raise pa.ArrowTypeError(
                f"its column {path[0]} holds {values.type} and not the published nested fields; "
                "export it again without casting that column"
            )
        if step == 0:
            filled = pc.if_else(pc.greater(pc.list_value_length(values), 0), values, None)
            values = pc.list_element(filled, 0)
        elif values.type.get_field_index(step) >= 0:
            values = pc.struct_field(values, step)
        else:
            values = pa.nulls(len(places))
    return values


def joined(places: pa.Table, *path: str, by: str = "|") -> pa.ChunkedArray:
    """A list of strings as one; null if it is empty."""
    text = pc.binary_join(field(places, *path, kind=pa.list_(pa.string())), by)
    return pc.if_else(pc.equal(text, ""), None, text)


def _files(path: Path) -> list[Path]:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [f for f in files if f.name.lower().endswith("parquet") and f.is_file()]
