from whytree.engine.learn.binning import BinnedTable
from whytree.engine.learn.boosting.settings import Settings
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.tree import Nodes
from whytree.engine.threads import ThreadPool

class Grower:
    def __init__(
        self,
        table: BinnedTable,
        settings: Settings,
        weights: Floats,
        support: Floats,
        monotone: Ints,
        longest_step: float,
        seed: int,
        pool: ThreadPool,
    ) -> None: ...
    @property
    def n_shards(self) -> int: ...
    def grow(self, gradients: Floats, hessians: Floats, scores: Floats) -> None: ...
    def arrays(self) -> tuple[Nodes, Floats, Floats, Floats]: ...
