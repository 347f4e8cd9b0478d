"""Pruning by a confidence bound on each leaf's training errors, as in C4.5."""

from dataclasses import replace

from whytree.engine.model.models import TreeModel
from whytree.engine.model.tree import assemble
from whytree.engine.prune._pessimistic import Pruner
from whytree.engine.prune.method import Evidence, Pruned


def prune(model: TreeModel, evidence: Evidence, *, confidence: float, subtree_raising: bool) -> Pruned:
    tree = model.tree
    nodes, counts = tree.nodes.copy(), tree.stats.copy()
    Pruner(nodes, tree.operands, counts, confidence, evidence.training if subtree_raising else None).run()
    return Pruned(replace(model, tree=assemble(nodes, tree.operands, counts, regression=False)))
