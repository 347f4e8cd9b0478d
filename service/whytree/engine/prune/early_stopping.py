"""Early stopping: of the trees that breadth-first growth passes through, the one that validates best.

Nodes are stored breadth first, so those trees are the grown one with its last tests undone, one by one.
"""

import numpy as np

from whytree.engine.model.models import TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.prune.sequence import Sequence, last_within


def stop_early(model: TreeModel, validation: Sample) -> TreeModel:
    sequence = Sequence(model, np.flatnonzero(~model.tree.is_leaf)[::-1].copy())
    losses = sequence.losses(validation)
    return sequence.at(last_within(losses, losses.min()))
