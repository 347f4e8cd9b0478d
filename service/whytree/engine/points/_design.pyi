import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats

class Design:
    def __init__(self, holds: NDArray[np.uint8]) -> None: ...
    def expand(
        self, points: Floats, targets: Floats, weights: Floats, is_squared: bool
    ) -> tuple[float, Floats, Floats, Floats, Floats]: ...

def inverted(matrix: Floats) -> Floats: ...
