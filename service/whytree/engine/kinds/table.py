"""The table of kinds. No code above it asks for a model's class."""

from typing import Any

import numpy as np

from whytree.engine.kinds import card, ensemble, rule_list, tree
from whytree.engine.kinds.kind import Kind, Views
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rules import RuleBook
from whytree.engine.model.scorecard import Scorecard

KINDS: dict[str, Kind[Any]] = {
    "tree": tree.KIND,
    "rules": rule_list.KIND,
    "ensemble": ensemble.KIND,
    "scorecard": card.KIND,
}


def kind_of(model: Model) -> Kind[Any]:
    return KINDS[model.kind]


def views_of(model: Model) -> Views:
    return kind_of(model).views(model)


def single_tree(model: Model) -> TreeModel:
    """For a model that is known to offer that view."""
    view = views_of(model).tree
    assert view is not None
    return view


def scorecard(model: Model) -> Scorecard:
    """For a model that is known to offer that view."""
    view = views_of(model).card
    assert view is not None
    return view


def rule_book(model: Model) -> RuleBook:
    """For a model that is known to offer that view."""
    view = views_of(model).rules
    assert view is not None
    return view


def importances(model: Model) -> dict[str, float]:
    """Each feature's share of the credit that its kind of model gives out; the largest first."""
    credit = kind_of(model).credit(model)
    shares = credit / (credit.sum() or 1)
    ranked = np.argsort(-shares, kind="stable")
    return {model.features[feature].name: float(shares[feature]) for feature in ranked}
