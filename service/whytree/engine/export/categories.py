"""Which of a model's categories matter. The others go wherever a missing value does."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whytree.engine.kinds.table import views_of
from whytree.engine.model.codes import all_but, as_bits, of_bits
from whytree.engine.model.conditions import Condition, branch_condition, named_categories
from whytree.engine.model.models import Model
from whytree.engine.model.tree import Test


class Categories(NamedTuple):
    """Codes by feature: those that an answer may turn on, and those that a rule or a path names."""

    needed: list[set[int]]
    shown: list[set[int]]


def categories_of(model: Model) -> Categories:
    needed, shown = defaultdict[int, int](int), defaultdict[int, int](int)  # a bit for each category
    for condition in _conditions(model):
        if (chosen := condition.categories) is not None:
            column = model.features[condition.feature]
            told_apart = all_but(chosen, len(column.categories)) if condition.or_missing else chosen
            needed[condition.feature] |= as_bits(told_apart)
            shown[condition.feature] |= as_bits(named_categories(condition, column))
    for leaf in model.trees[0].leaves.tolist() if model.formulas else ():
        for term in model.formulas[leaf].terms:
            for bits in (needed, shown):
                bits[term.input.feature] |= as_bits(term.input.categories or ())
    places = range(len(model.features))
    return Categories(*([set(of_bits(bits[place])) for place in places] for bits in (needed, shown)))


def _conditions(model: Model) -> Iterator[Condition]:
    """Those of a tree that are on categories, and each only once, since a forest repeats them."""
    if not model.trees and (book := views_of(model).rules):
        yield from (condition for rule in book.deciders() for condition in book.steps(rule))
    has_categories, seen = np.array([bool(each.categories) for each in model.features]), set()
    for tree in model.trees:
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
