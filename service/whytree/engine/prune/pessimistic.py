"""Pruning by a confidence bound on each leaf's training errors, as in C4.5."""

from dataclasses import replace

from whytree.engine.model.models import TreeModel
from whytree.engine.model.tree import assemble
from whytree.engine.prune._pessimistic import Pruner
from whytree.engine.prune.method import Pruned, PruningData


def prune(model: TreeModel, data: PruningData, *, confidence: float, subtree_raising: bool) -> Pruned:
    tree, class_factors = model.reweighted_tree, model.decision_rule.class_factors(model.priors)
    nodes, counts = tree.nodes.copy(), tree.stats.copy()
    training = data.training if subtree_raising else None
    reweighted = training and replace(training, weights=training.weights * class_factors[training.labels])
    Pruner(nodes, tree.operands, counts, confidence, reweighted).run()
    tree = assemble(nodes, tree.operands, counts, regression=False)
    if model.decision_rule.weighted_costs is not None:
        tree = tree.rescaled(1 / class_factors)
    return Pruned(replace(model, tree=tree))
