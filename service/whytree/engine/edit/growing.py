"""Growing the leaves under a node, and keeping the tests above them."""

import heapq
from dataclasses import replace

import numpy as np

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.edit.draft import Draft
from whytree.engine.edit.splits import growth_of
from whytree.engine.kinds.table import single_tree
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.measure.impurity import impurity_removed
from whytree.engine.model.tree import Tree
from whytree.engine.parameters import Params
from whytree.engine.prune.methods import METHODS, child_params
from whytree.engine.train import LearnerConfig, learnt

_FEWEST_ROWS = 10  # for a learner that chooses its size on folds


def grow(
    draft: Draft, node: int, config: LearnerConfig, context: FitContext, impurity: str, max_leaves: int | None
) -> int:
    """Returns how many leaves that adds.

    With `max_leaves` under the node, the tests that gain most are made until it has as many. Without, the
    version's learner sizes what it grows on each leaf, and the whole tree keeps to the version's limit.
    """
    leaves = {leaf: at for leaf, at in draft.below(node) if not draft.children(leaf)}
    if max_leaves is not None:
        room = max_leaves - len(leaves)
    elif (most := config.params.get("max_leaves")) is not None:
        room = most - sum(not draft.children(each) for each, _ in draft.below(0))
    else:
        room = draft.sample.n_rows * max(len(column.categories) + 1 for column in draft.sample.features)
    grown = {}
    for leaf, at in leaves.items() if room > 0 else ():
        limit, depth = config.params.get("max_depth"), len(draft.path(leaf) or ()) - 1
        if len(at.rows) and np.ptp(draft.sample.targets[at.rows]) > 0 and (limit is None or limit > depth):
            own, max_depth = context.on(at.of(draft.sample)), limit and limit - depth
            if max_leaves is None and len(at.rows) >= _FEWEST_ROWS:
                grown[leaf] = _by_learner(config, own, max_depth)
            elif max_leaves is not None or config.params.get("pruning") == "none":
                growth = growth_of(own, impurity, max_depth=max_depth, max_leaves=room + 1)
                grown[leaf] = own.grow(growth, at.weights, seed=config.seed, is_only=True)
    kept = _best_first(grown, impurity, room)
    for leaf, tree in kept.items():
        draft.graft(leaf, tree.nodes, tree.operands)
    return sum(tree.n_leaves - 1 for tree in kept.values())


def _by_learner(config: LearnerConfig, context: FitContext, max_depth: int | None) -> Tree:
    """It never looks at the validation set, which is to judge the edit."""
    params: Params = config.params | {"max_depth": max_depth}
    if ALGORITHMS[config.algorithm].fit is None:
        params["early_stopping"], method = False, METHODS.get(params["pruning"])
        if config.params["early_stopping"] or (method and method.needs_validation):
            task = "regression" if context.sample.is_regression else "classification"
            params = child_params(params, "cost_complexity", {}, task=task)
    return single_tree(learnt(replace(config, params=params), replace(context, params=params)).model).tree


def _best_first(trees: dict[int, Tree], impurity: str, room: int) -> dict[int, Tree]:
    """The trees with only those of their tests that gain most, and add at most `room` leaves in all."""
    gains = {key: impurity_removed(tree, impurity) for key, tree in trees.items()}
    is_cut = {key: np.ones(tree.n_nodes, dtype=bool) for key, tree in trees.items()}
    waiting = sorted((-gains[key][0], key, 0) for key in trees)
    while waiting:
        _, key, node = heapq.heappop(waiting)
        if 0 < len(children := trees[key].children(node)) <= room + 1:
            is_cut[key][node], room = False, room - len(children) + 1
            for child in children:
                heapq.heappush(waiting, (-gains[key][child], key, child))
    return {key: tree.cut(is_cut[key]) for key, tree in trees.items() if not is_cut[key][0]}
