"""Reduced-error pruning: a subtree stays only if it beats a leaf on the validation set."""

import numpy as np

from whytree.engine.model.models import TreeModel
from whytree.engine.prune._links import link_strengths
from whytree.engine.prune._loss_tracker import LossTracker
from whytree.engine.prune.method import Pruned, PruningData, subtree
from whytree.engine.prune.sequence import Sequence, last_within


def prune(model: TreeModel, data: PruningData, *, tolerance: float) -> Pruned:
    validation = data.validation
    assert validation is not None
    tracker = LossTracker(model, validation)
    cut = tracker.collapse_where_no_worse()
    if tolerance == 0:
        return subtree(model, cut, tuned=True)

    # The tolerance is one budget for the whole tree, spent first where a leaf saved costs least.
    remaining = model.tree.nodes.copy()
    remaining["n_children"][cut] = 0
    strengths = link_strengths(remaining, tracker.whole_row_losses())
    order = Sequence.by_strength(model, strengths).order
    sequence = Sequence(model, order[~cut[order]])
    losses = tracker.collapse(sequence.order) / model.decision_rule.weights(validation).sum()
    limit = (np.sqrt(losses[0]) + tolerance) ** 2 if model.is_regression else losses[0] + tolerance
    return subtree(model, cut | sequence.flags_at(last_within(losses, limit)), tuned=True)
