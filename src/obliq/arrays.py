"""The kinds of array that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indexes = NDArray[np.int64]
# A single number, for the overloads that return a float for a number and an array for an array.
Number = float | np.integer[Any] | np.floating[Any]
