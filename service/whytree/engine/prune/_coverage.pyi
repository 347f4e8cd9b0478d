from numpy import uint64
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats

class Judge:
    def __init__(self, weights: Floats, confidence: float | None) -> None: ...
    def generalise(self, conditions: NDArray[uint64], right: NDArray[uint64]) -> tuple[list[int], float]: ...
