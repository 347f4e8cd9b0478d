"""Which of a model's categories matter. The others go wherever a missing value does."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whytree.engine.model.conditions import Condition, branch_condition, named_categories
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.model_tree import ModelTree
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rule_list import RuleModel
from whytree.engine.model.tree import Test


class Categories(NamedTuple):
    """Codes by feature: those that an answer may turn on, and those that a rule or a path names."""

    needed: dict[int, set[int]]
    shown: dict[int, set[int]]


def categories_of(model: Model) -> Categories:
    needed, shown = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for condition in _conditions(model):
        if (chosen := condition.categories) is not None:
            column = model.features[condition.feature]
            others = set(range(len(column.categories))) - chosen
            needed[condition.feature] |= others if condition.or_missing else chosen
            shown[condition.feature] |= named_categories(condition, column)
    for leaf in model.tree.leaves.tolist() if isinstance(model, ModelTree) else ():
        assert isinstance(model, ModelTree)
        for term in model.formulas[leaf].terms:
            for codes in (needed, shown):
                codes[term.input.feature].update(term.input.categories or ())
    return Categories(needed, shown)


def _conditions(model: Model) -> Iterator[Condition]:
    """Those of a tree that are on categories, and each only once, since a forest repeats them."""
    if isinstance(model, RuleModel):
        yield from (condition for premise in model.premises for condition in premise)
        return
    assert isinstance(model, TreeModel | EnsembleModel)
    has_categories, seen = np.array([bool(each.categories) for each in model.features]), set()
    for tree in model.trees if isinstance(model, EnsembleModel) else [model.tree]:
        tests = tree.nodes["test"]
        is_wanted = has_categories[tree.nodes["feature"]] & (tests != Test.LEAF) & (tests != Test.OBLIQUE)
        for node in np.flatnonzero(is_wanted).tolist():
            key = (
                *tree.nodes[["feature", "test", "missing_branch"]][node].item(),
                tree.operands_of(node).tobytes(),
            )
            if key not in seen:
                seen.add(key)
                yield from (branch_condition(tree, model.features, child) for child in tree.children(node))
