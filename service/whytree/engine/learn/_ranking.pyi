import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats

def rank_cells(cells: Floats, is_categorical: bool, entries: NDArray[np.uint64]) -> None: ...
