"""The engine's number types."""

import numpy as np
from numpy.typing import NDArray

# Every value, threshold and weight: a narrower float would move thresholds away from the ones shown.
Floats = NDArray[np.float64]
# Rows, nodes and categories all stay far below 2**31, and half the width is half the cache.
Ints = NDArray[np.int32]
# What NumPy's own sorting and searching return.
Positions = NDArray[np.intp]
Flags = NDArray[np.bool_]
