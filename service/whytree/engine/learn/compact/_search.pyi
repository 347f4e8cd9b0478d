import numpy as np
from numpy.typing import NDArray

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.learn.compact.finishing import Snapshot
from whytree.engine.model.arrays import Ints

CASE: np.dtype[np.void]

class Search:
    n_leaves: int
    first_loss: float
    def __init__(
        self,
        table: BinnedTable,
        cases: NDArray[np.void],
        *,
        n_rows: int,
        n_classes: int,
        log_loss: bool,
        directions: Ints,
        min_leaf: float,
        effort: int,
        max_depth: int,
        max_leaves: int,
    ) -> None: ...
    def improve_at(self, price: float) -> None: ...
    def loss_on(self, first: int, stop: int) -> float: ...
    def snapshot(self) -> Snapshot: ...
