import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats, Ints

class Reacher:
    steps_left: int
    def __init__(
        self,
        admits: NDArray[np.uint8],
        starts: Ints,
        distances: Floats,
        gains: Floats,
        goal: float,
        ceiling: float,
        most_steps: int,
    ) -> None: ...
    def nearest(self, most_changes: int, barred: NDArray[np.uint8]) -> list[int] | None: ...
