"""Look ids up among other ids. pandas would first make a Python object of each of the others."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Bools, Ints


def rows_of(ids: pd.Series | pd.Index, among: pd.Series | pd.Index) -> Ints:
    """The first row of each id among others, or -1."""
    return np.asarray(pc.index_in(as_text(ids), as_text(among)).fill_null(-1))


def is_in(ids: pd.Series | pd.Index, among: pd.Series | pd.Index) -> Bools:
    """Whether each id is among others."""
    return rows_of(ids, among) >= 0


def as_text(ids: pd.Series | pd.Index) -> pa.Array:
    """Ids of any pandas type, as Arrow's strings."""
    return pa.array(ids, from_pandas=True).cast(pa.large_string())
