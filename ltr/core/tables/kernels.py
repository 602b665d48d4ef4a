"""Arrow's compute functions by name, for the modules that `ltr evaluate` loads.

`pyarrow.compute` writes a wrapper and a docstring for each of 300 functions when it is imported,
which takes as long as reading and scoring a TREC run. An array's `cast`, `take` and `filter`
import it too. These are the same functions and options, from the extension that it wraps.
"""

from typing import Any

import pyarrow as pa
from pyarrow import _compute

_OPTIONS = {
    "ascii_rtrim": _compute.TrimOptions,
    "binary_join_element_wise": _compute.JoinOptions,
    "cast": _compute.CastOptions,
    "ends_with": _compute.MatchSubstringOptions,
    "index_in": _compute.SetLookupOptions,
    "is_in": _compute.SetLookupOptions,
    "match_substring_regex": _compute.MatchSubstringOptions,
    "replace_substring": _compute.ReplaceSubstringOptions,
    "replace_substring_regex": _compute.ReplaceSubstringOptions,
    "sort_indices": _compute.SortOptions,
    "starts_with": _compute.MatchSubstringOptions,
    "utf8_slice_codeunits": _compute.SliceOptions,
}


def compute(name: str, *columns: Any, **options: Any) -> Any:
    """As `pyarrow.compute.<name>(*columns, **options)`.

    >>> compute("index_in", pa.array(["b", "c"]), value_set=pa.array(["a", "b"])).to_pylist()
    [1, None]
    """
    return _compute.call_function(name, columns, _OPTIONS[name](**options) if options else None)


def cast(column: pa.Array | pa.ChunkedArray, to: pa.DataType) -> Any:
    """As `column.cast(to)`, which refuses a value that it would change."""
    return compute("cast", column, target_type=to)
