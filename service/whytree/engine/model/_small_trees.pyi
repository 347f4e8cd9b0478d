from collections.abc import Sequence

from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.tree import Tree

MOST_NODES: int

class SmallTrees:
    def __init__(
        self, trees: Sequence[Tree], effects: Sequence[Floats], first_columns: Sequence[int]
    ) -> None: ...
    def add_effects(self, values: Floats, scores: Floats, start: int, stop: int) -> None: ...
    def leaves(self, values: Floats) -> Ints: ...
