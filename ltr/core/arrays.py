"""Names for the NumPy array types that signatures use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Hashes = NDArray[np.uint64]
Ints = NDArray[np.integer[Any]]
