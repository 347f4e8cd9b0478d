from whytree.engine.explain._addends import Addends
from whytree.engine.model.arrays import Floats, Positions

def shapley_values(
    addends: Addends, values: Floats, columns: Positions, depth: int, points: Floats, weights: Floats
) -> Floats: ...
