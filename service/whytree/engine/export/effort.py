"""The work of each export, as `whytree.workload` counts it. SQL and PMML spell out every category set."""

import numpy as np

from whytree.engine.kinds.footprint import n_bytes, seconds_to_list
from whytree.engine.kinds.table import rule_book, views_of
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.models import Model
from whytree.engine.model.tree import Test, Tree
from whytree.workload import NS, US

_OF_IMPORTING_ONNX = 1.0


def of_json(model: Model) -> float:
    """For a caller who may only predict, it takes finding the categories to withhold."""
    return n_bytes(model) * 15 * NS + _of_reading(model)


def of_onnx(model: Model) -> float:
    of_trees = (
        tree.n_nodes * 6 * US + tree.output.size * 0.1 * US + len(tree.operands) * 0.2 * US
        for tree in model.trees
    )
    return _OF_IMPORTING_ONNX + sum(of_trees) + _of_reading(model)


def of_sql(model: Model) -> float:
    """A rule lists a feature's categories at most once, however many tests of its path are on it."""
    n_listed = _n_in_rules(model)
    for tree in model.trees:
        n_rules_below = tree.sum_over_leaves(np.ones(tree.n_nodes))[1:]
        by_feature = np.bincount(
            tree.nodes["feature"][tree.parent[1:]],
            _n_listed(model, tree) * n_rules_below,
            len(model.features),
        )
        n_listed += np.minimum(by_feature, tree.n_leaves * _n_categories(model)).sum()
    ensemble = views_of(model).ensemble
    members = map(ensemble.member, range(len(model.trees))) if ensemble else [model]
    of_rules = sum(seconds_to_list(each, has_shares=False) for each in members)
    n_values = sum(each.size for each in ensemble.effects) / 2 if ensemble else 0
    return float(of_rules + n_listed * 0.3 * US + n_values * 8 * US + _of_reading(model))


def of_pmml(model: Model) -> float:
    """A condition goes through all its feature's spellings, and writes those of its own categories."""
    n_categories = _n_categories(model)
    n_listed = _n_in_rules(model) + sum(_n_listed(model, tree).sum() for tree in model.trees)
    n_passed = sum(n_categories[tree.nodes["feature"][tree.parent[1:]]].sum() for tree in model.trees)
    of_shares = model.size()["rules"] * len(model.class_keys) * 8 * US  # each is an element of its own
    of_categories = n_listed * 35 * US + n_passed * 0.9 * US
    return float(seconds_to_list(model) + of_shares + of_categories + _of_reading(model))


def _of_reading(model: Model) -> float:
    """Finding the categories that matter, and their spellings."""
    n_categories = _n_categories(model)
    tested = [n_categories[tree.nodes["feature"][~tree.is_leaf]] for tree in model.trees]
    of_tests = sum(np.count_nonzero(each) * 20 * US + each.sum() * 15 * NS for each in tested)
    return float(of_tests + n_categories[list(model.used_features())].sum() * 220 * US)


def _n_listed(model: Model, tree: Tree) -> Floats:
    """For each node but the root, the categories that its condition lists: those that part from a gap."""
    tests = tree.nodes[tree.parent[1:]]
    n_categories = _n_categories(model)[tests["feature"]]
    takes_gaps = tests["missing_branch"] == np.arange(1, tree.n_nodes) - tests["first_child"]
    of_subset = np.where(
        tests["missing_branch"] == 1, tests["n_operands"], n_categories - tests["n_operands"]
    )
    of_multiway = np.where(takes_gaps, n_categories, 1)
    kinds = [tests["test"] == Test.SUBSET, tests["test"] == Test.MULTIWAY]
    return np.select(kinds, [of_subset, of_multiway], n_categories).astype(np.float64)


def _n_in_rules(model: Model) -> float:
    """At most, in the conditions of a model that has no tree."""
    if model.trees:
        return 0
    book = rule_book(model)
    on_categories = (each for rule in book.deciders() for each in book.steps(rule) if each.categories)
    return sum(len(model.features[each.feature].categories) for each in on_categories)


def _n_categories(model: Model) -> Positions:
    return np.array([len(column.categories) for column in model.features], dtype=np.intp)
