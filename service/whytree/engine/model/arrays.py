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


def largest(figures: Floats, most: int) -> Positions:
    """Their places, the largest first. Of equal ones, the earlier comes first."""
    least = np.partition(figures, -most)[-most] if len(figures) > most else -np.inf
    places = np.flatnonzero(figures >= least)
    return places[np.argsort(-figures[places], kind="stable")[:most]]
