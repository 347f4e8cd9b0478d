"""Pruning that keeps the ranking: the weakest links by entropy go, as far as held-out log loss allows.

A test between a risk of 2% and one of 20% changes no predicted class, so counting mistakes would remove it.
"""

from dataclasses import replace

from whytree.engine.measure.metrics import Scored, summarise
from whytree.engine.model.models import TreeModel
from whytree.engine.model.tally import held_back, smoothed
from whytree.engine.prune.cost_complexity import choose_alpha, cut_at
from whytree.engine.prune.method import Pruned, PruningData

# In rows. Unsmoothed, a leaf with no event has probability 0, and one held-out event makes its loss huge.
_SMOOTHING = 5


def prune(model: TreeModel, data: PruningData, *, cv_folds: int) -> Pruned:
    strength = _SMOOTHING * (float(data.training.weights.mean()) if data.training else 1)

    def prepared(grown: TreeModel) -> TreeModel:
        tree = grown.tree
        if not tree.output.all():
            tree = replace(tree, output=held_back(tree, smoothed(tree, strength), grown.decision_rule))
        return replace(grown, tree=tree, impurity="entropy")

    start = prepared(model)
    regrowing = replace(data, regrow=lambda weights: prepared(data.regrow(weights)))
    choice = choose_alpha(start, regrowing, n_folds=cv_folds, log_loss=True)
    pruned = cut_at(start, choice)
    assert pruned.cut is not None
    folds = [Scored.by(*pair) for pair in choice.folds]
    return replace(
        pruned,
        model=replace(start, impurity=model.impurity).cut(pruned.cut),
        by_log_loss=start,
        cross_validation=summarise(model, folds) if folds else None,
    )
