from whytree.engine.model.arrays import Floats
from whytree.engine.model.tree import Nodes

def link_strengths(nodes: Nodes, costs: Floats) -> Floats: ...
