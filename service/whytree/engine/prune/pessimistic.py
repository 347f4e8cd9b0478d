"""Pruning by a confidence bound on each leaf's training errors, as in C4.5."""

from dataclasses import replace

from whytree.engine.model.models import TreeModel
from whytree.engine.model.tree import assemble
from whytree.engine.prune._pessimistic import Pruner
from whytree.engine.prune.method import Evidence, Pruned


def prune(model: TreeModel, evidence: Evidence, *, confidence: float, subtree_raising: bool) -> Pruned:
    tree, steer = model.steered_tree, model.policy.steer(model.priors)
    nodes, counts = tree.nodes.copy(), tree.stats.copy()
    training = evidence.training if subtree_raising else None
    steered = training and replace(training, weights=training.weights * steer[training.labels])
    Pruner(nodes, tree.operands, counts, confidence, steered).run()
    tree = assemble(nodes, tree.operands, counts, regression=False)
    return Pruned(replace(model, tree=tree if model.policy.stakes is None else tree.rescaled(1 / steer)))
