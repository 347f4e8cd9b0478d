from whytree.engine.model.arrays import Floats, Ints

def differentiate(
    is_regression: bool,
    targets: Floats,
    scores: Floats,
    gradients: Floats,
    hessians: Floats,
    start: int,
    stop: int,
) -> None: ...
def total_loss(
    is_regression: bool, targets: Floats, scores: Floats, rows: Ints, weights: Floats
) -> float: ...
