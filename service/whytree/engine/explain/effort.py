"""What a model's answers cost, as `whytree.workload` counts work. An explanation's parts add theirs."""

import numpy as np
import orjson

from whytree.engine.explain.routes import Route
from whytree.engine.kinds.table import rule_book, views_of
from whytree.engine.model.arrays import Floats
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.engine.model.rules import RuleBook, TreeRules
from whytree.engine.model.tree import Tree
from whytree.workload import NS, US

_N_TREES_SAMPLED, _N_RULES_SAMPLED = 2, 8


class Effort:
    """Seconds for one row. Each is the usual figure, from the model's size and from a few of its rules.

    of_walk        reaching the output
    of_outcome     writing the prediction and the probabilities
    of_path        writing a path and its rule
    of_rule        writing only the rule's text, into a table
    of_new_route   reading a path and a rule off the model, which later rows at that leaf are spared
    """

    def __init__(self, model: Model, policy: Policy | None = None) -> None:
        views, self.n_rules = views_of(model), model.size()["rules"]
        self.of_walk = sum(_depth(tree) * 20 * NS + tree.output.shape[1] * 2 * NS for tree in model.trees)
        self.of_walk += 0 if model.trees else model.size()["nodes"] * 10 * NS
        self.of_walk += sum(len(rule.conditions) * 30 * NS for rule in policy.rules) if policy else 0
        self.of_outcome = 4 * US + sum(0.7 * US + len(key) * 10 * NS for key in model.class_keys)
        models = (
            map(views.ensemble.member, _spread(len(model.trees), _N_TREES_SAMPLED))
            if views.ensemble
            else [model]
        )
        routes = [Route.read(book, rule) for book in map(rule_book, models) for rule in _usual_rules(book)]
        n_routes = max(len(routes), 1)
        n_steps = sum(len(route.steps) for route in routes) / n_routes
        n_bytes = len(orjson.dumps([[route.rule, [step[0] for step in route.steps]] for route in routes]))
        self.of_path = n_steps * 0.3 * US + n_bytes / n_routes * 12 * NS
        if views.card:  # about half of its rules hold, and are listed
            self.of_path *= 1 + self.n_rules / 2
        self.of_rule = 3 * US + sum(len(route.rule["text"]) for route in routes) / n_routes * 20 * NS
        self.of_new_route = 80 * US + n_steps * 10 * US + self.of_outcome
        self._splitting = views.tree.tree if views.tree and views.tree.tree.splits_rows else None

    def leaves_reached(self, values: Floats, most: float) -> Floats | None:
        """By each row, or None if no row is split. Past `most` in all, later rows get the mean so far."""
        if self._splitting is None or not np.isnan(values).any():
            return None
        counted = self._splitting.router.count_reached(values, most)
        return np.append(counted, np.full(values.shape[1] - len(counted), counted.mean()))


def _spread(n_items: int, n_taken: int) -> list[int]:
    return sorted({(2 * each + 1) * n_items // (2 * n_taken) for each in range(n_taken)} if n_items else ())


def _usual_rules(book: RuleBook) -> list[int]:
    """Of a tree, the leaves of some evenly spaced training rows."""
    if not isinstance(book, TreeRules):
        return _spread(len(book.deciders()), _N_RULES_SAMPLED)
    passed = np.cumsum(book.tree.weight[book.tree.leaves])
    marks = (np.arange(_N_RULES_SAMPLED) + 0.5) / _N_RULES_SAMPLED * passed[-1]
    return list(book.tree.leaves[np.searchsorted(passed, marks)].tolist())


def _depth(tree: Tree) -> float:
    """The tests that a training row passed, on average."""
    return float(tree.weight[~tree.is_leaf].sum() / (tree.weight[0] or 1))
