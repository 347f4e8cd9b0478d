"""One test on the rows at a node: the best on a feature, or one that a person chose."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whytree.engine.edit.draft import Draft
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.growth import Growth
from whytree.engine.measure.impurity import impurity_removed
from whytree.engine.model.models import TreeModel
from whytree.engine.model.rules import Document, TreeRules, show_weight
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import NODE, Test, Tree, link

_CRITERIA = {"entropy": "gain", "gini": "gini", "variance": "variance"}


class Chosen(NamedTuple):
    """A test with two branches."""

    test: Test
    threshold: float = 0.0
    operands: tuple[float, ...] = ()


def growth_of(context: FitContext, impurity: str, **settled: object) -> Growth:
    """The version's own settings, but for those that stop growth early. A searched tree has only limits."""
    own = {"criterion": _CRITERIA[impurity], "categorical": "subset", "missing": "learned"}
    unstopped = {"significance": None, "min_gain": 0, "min_split": 2}
    return replace(context, params=own | context.params).growth(**unstopped | settled)


def best_stump(context: FitContext, impurity: str, feature: int) -> Tree | None:
    """For the rows of the `context`. None where no test on the feature leaves enough rows on two sides."""
    alone = np.array([feature])
    own = replace(context, sample=context.sample.with_features(alone), monotone=context.monotone[alone])
    growth = growth_of(
        own, impurity, criterion=_CRITERIA[impurity], max_depth=1, max_leaves=None, terms_per_test=1
    )
    stump = own.grow(growth, own.sample.weights, seed=context.seed, is_only=True)
    stump.nodes["feature"][0] = feature
    return stump if stump.n_nodes > 1 else None


def chosen_stump(
    sample: Sample, impurity: str, feature: int, chosen: Chosen, missing_branch: int | None
) -> Tree:
    """Unless told, gaps go where they leave the branches purer, or else with the most rows."""

    def counted(branch: int) -> Tree:
        nodes = np.zeros(3, NODE)
        nodes[0] = (chosen.threshold, chosen.test, feature, 0, 2, branch, 0, len(chosen.operands), 0)
        link(nodes)
        return Draft(nodes, np.array(chosen.operands, dtype=np.float64), sample).arranged()[0]

    if missing_branch is not None:
        return counted(missing_branch)
    stumps = [counted(0), counted(1)]
    merits = [
        (round(gain_of(each, impurity), 12), each.weight[1 + branch]) for branch, each in enumerate(stumps)
    ]
    return stumps[merits.index(max(merits))]


def gain_of(stump: Tree, impurity: str) -> float:
    return float(impurity_removed(stump, impurity)[0] / stump.weight[0])


def best_splits(model: TreeModel, context: FitContext, node: int) -> list[Document]:
    """The best test on each feature that has one, the highest gain first."""
    at = Draft(model.tree.nodes, model.tree.operands, context.sample).reaching(node)
    if not at.weights.any():
        return []
    own = context.on(at.of(context.sample))
    stumps = (best_stump(own, model.impurity, feature) for feature in range(len(model.features)))
    splits = [
        _described(TreeModel(**model.common(), tree=each, impurity=model.impurity)) for each in stumps if each
    ]
    return sorted(splits, key=lambda split: -split["gain"])


def _described(model: TreeModel) -> Document:
    """With the fields of the edit that makes it, where one field can say it."""
    stump, book = model.tree, TreeRules(model)
    column, test, operands = (
        model.features[stump.nodes["feature"][0]],
        stump.nodes["test"][0],
        stump.operands_of(0),
    )
    split: Document = {"feature": column.name, "gain": gain_of(stump, model.impurity)}
    if test == Test.THRESHOLD:
        split["threshold"] = column.show(stump.nodes["threshold"][0])
    elif test in (Test.RANGE, Test.SUBSET):
        split["between" if test == Test.RANGE else "categories"] = list(map(column.show, operands.tolist()))
    branches = []
    for child in stump.children(0):
        branch = {"condition": book.describe(book.branch(child)), **book.outcome(child)}
        if not model.is_regression:
            branch["counts"] = dict(
                zip(model.class_keys, map(show_weight, stump.stats[child].tolist()), strict=True)
            )
        branches.append(branch)
    return split | {"branches": branches}
