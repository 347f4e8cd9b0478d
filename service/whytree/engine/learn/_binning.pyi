from whytree.engine.learn.binning import Bins
from whytree.engine.model.arrays import Floats

def find_bins(cells: Floats, edges: Floats, bins: Bins) -> None: ...
