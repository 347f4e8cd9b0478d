"""What the nodes of an edited tree answer, and how it scores where no rows were held out."""

from dataclasses import replace

import numpy as np

from whytree.engine.edit.draft import Draft
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.leaf_formulas import with_formulas
from whytree.engine.learn.monotone import made_monotone
from whytree.engine.measure.folds import k_fold
from whytree.engine.measure.metrics import Metrics, Scored, summarise
from whytree.engine.model.arrays import Flags, Floats, Ints
from whytree.engine.model.models import TreeModel
from whytree.engine.model.tally import held_back
from whytree.engine.model.tree import Tree, assemble
from whytree.engine.progress import no_progress
from whytree.engine.train import LearnerConfig
from whytree.problems import Notice, notice

_SMOOTHING = 5  # in rows, as in pruning by log loss
_N_FOLDS = 5
_POOLED = notice(
    "leaves_pooled",
    "To keep to 'monotone', leaves that were out of order now share one answer. Tests between "
    "those are gone.",
)


def finished(
    parent: TreeModel, config: LearnerConfig, context: FitContext, tree: Tree, ids: Ints
) -> tuple[TreeModel, list[Notice]]:
    """A node that has the same rows as in the parent keeps its answer, so an edit moves no other row's."""
    is_kept = ids < parent.tree.n_nodes
    is_kept[is_kept] = np.isclose(
        tree.stats[is_kept], parent.tree.stats[ids[is_kept]], rtol=1e-9, atol=0
    ).all(axis=1)
    is_kept &= tree.weight > 0
    tree.output[is_kept] = parent.tree.output[ids[is_kept]]
    unpooled = _answering(parent, context, tree, is_kept)
    tree = made_monotone(unpooled, parent.features, context.monotone)
    is_pooled = tree.n_nodes < unpooled.n_nodes or not np.allclose(tree.output, unpooled.output)
    return _as_model(parent, config, context, tree), [_POOLED] if is_pooled else []


def refitted_score(model: TreeModel, config: LearnerConfig, context: FitContext) -> Metrics | None:
    """Its tests stay, and its leaves are counted without each fold in turn. The tests have seen every row."""
    if (n_folds := min(_N_FOLDS, context.sample.n_groups)) < 2:
        return None
    scored = []
    for fold in k_fold(context.sample, n_folds, config.seed):
        own = context.on(fold.training())
        tree, _ = Draft(model.tree.nodes, model.tree.operands, own.sample).arranged()
        tree = tree.cut(tree.sum_over_children(tree.weight) <= 0)
        tree = _answering(model, own, tree, np.arange(tree.n_nodes) == 0)
        scored.append(Scored.by(_as_model(model, config, own, tree), fold.held_out()))
    return summarise(model, scored)


def _answering(parent: TreeModel, context: FitContext, tree: Tree, is_kept: Flags) -> Tree:
    """The other nodes answer by their own rows, drawn toward their parents if the learner's answers are."""
    own = assemble(
        parent.tree.nodes, parent.tree.operands, parent.tree.stats, regression=parent.is_regression
    )
    is_smoothed = not np.allclose(
        own.output[own.weight > 0], parent.tree.output[own.weight > 0], rtol=1e-9, atol=0
    )
    strength = _SMOOTHING * float(context.sample.weights.mean()) * is_smoothed
    output: Floats = tree.output.copy()
    for level in tree.levels[1:]:
        new = level[~is_kept[level]]
        weight = tree.weight[new]
        pull = np.divide(strength, weight + strength, out=np.ones(len(new)), where=weight > 0)
        output[new] = (1 - pull[:, None]) * output[new] + pull[:, None] * output[tree.parent[new]]
    if is_smoothed and not parent.is_regression:
        output = np.where(is_kept[:, None], output, held_back(tree, output, parent.decision_rule))
    return replace(tree, output=output)


def _as_model(parent: TreeModel, config: LearnerConfig, context: FitContext, tree: Tree) -> TreeModel:
    model, sample = TreeModel(**parent.common(), tree=tree, impurity=parent.impurity), context.sample
    if not parent.formulas:
        return model
    settings = {name: config.params[name] for name in ("max_terms", "smoothing")}
    return with_formulas(model, sample, sample.weights, **settings, progress=no_progress)
