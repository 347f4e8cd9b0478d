import numpy as np
from numpy.typing import NDArray

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.points.fitting import Fit

class Scanner:
    def __init__(
        self,
        table: BinnedTable,
        fit: Fit,
        support: Floats,
        refunds: Floats,
        *,
        ridge: float,
        least_support: float,
        category_price: float,
        gap_price: float,
    ) -> None: ...
    def histograms(self, rows: Ints) -> Floats: ...
    def screen(self, sums: Floats) -> tuple[Floats, NDArray[np.uint64]]: ...
    def scan(
        self,
        rows: Ints,
        feature: int,
        owner: int,
        sign: int,
        direction: int,
        stem_price: float,
        cut_price: float,
    ) -> list[tuple[float, int, int]]: ...
