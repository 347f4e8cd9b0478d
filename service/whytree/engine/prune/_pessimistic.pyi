from whytree.engine.model.arrays import Floats
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Nodes

class Pruner:
    def __init__(
        self, nodes: Nodes, operands: Floats, counts: Floats, confidence: float, training: Sample | None
    ) -> None: ...
    def run(self) -> None: ...
