import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats, Ints

PADDING: bytes

def read_usual(
    block: bytes, mark: int, slots: Ints, have_points: NDArray[np.uint8], numbers: Floats, row: int
) -> tuple[int, int, NDArray[np.int64], bytes]: ...
