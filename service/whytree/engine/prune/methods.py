"""The table of pruning methods."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from whytree.engine.kinds.table import views_of
from whytree.engine.model.models import Model
from whytree.engine.parameters import Parameter, Params, fill
from whytree.engine.prune import (
    card,
    chi_square,
    cost_complexity,
    log_loss,
    mdl,
    pessimistic,
    reduced_error,
    rule,
)
from whytree.engine.prune.method import Prune, Pruned, PruningData
from whytree.problems import Invalid, listing, suggestion

TASKS = ("classification", "regression")


@dataclass(frozen=True)
class Method:
    """`prune` takes a tree, and `prune_card` a scorecard."""

    name: str
    summary: str
    prune: Prune
    parameters: tuple[Parameter, ...]
    tasks: tuple[str, ...] = ("classification",)
    needs_validation: bool = False
    keeps_monotone: bool = True
    needs_training: Callable[[Params, bool], bool] = lambda *_: (
        False
    )  # given whether there is a validation set
    prune_card: Prune | None = None

    def pruner_for(self, model: Model) -> Prune | None:
        views = views_of(model)
        return self.prune if views.tree else self.prune_card if views.card else None

    def apply(self, model: Model, data: PruningData, params: Params) -> Pruned:
        prune = self.pruner_for(model)
        assert prune is not None
        return prune(model, data, **{each.name: params[each.name] for each in self.parameters})


_CONFIDENCE = Parameter(
    "confidence",
    "number",
    0.25,
    "The confidence level of the bound on the error rate; lower prunes harder.",
    low=1e-9,
    high=0.5,
)
_SUBTREE_RAISING = Parameter(
    "subtree_raising", "boolean", True, "Whether a node may be replaced by its heaviest child's subtree."
)

_TOLERANCE = Parameter(
    "tolerance",
    "number",
    0,
    "How much of the best validation score may be given up for a smaller model.",
    high=1e100,
)
_ALPHA = Parameter(
    "alpha",
    "number",
    None,
    "The price of a leaf, in mean impurity. If null, the validation set chooses, or else cross-validation.",
    high=1e300,
)
_ONE_SE = Parameter(
    "one_se", "boolean", False, "Choose the smallest tree within one standard error of the best."
)
_CV_FOLDS = Parameter("cv_folds", "integer", 5, "The folds that choose alpha.", low=2, high=100)
_SIGNIFICANCE = Parameter(
    "significance", "number", 0.05, "The highest p-value that a test may have.", high=1, above_low=True
)


def _regrows(params: Params, has_validation: bool) -> bool:
    return not has_validation and params.get("alpha") is None


METHODS = {
    method.name: method
    for method in (
        Method(
            "log_loss",
            "Cuts the weakest links as far as held-out log loss allows, and so keeps the ranking.",
            log_loss.prune,
            (_CV_FOLDS,),
            needs_training=_regrows,
        ),
        Method(
            "reduced_error",
            "Drops each subtree, or a card's rule, where the validation set does as well without it.",
            reduced_error.prune,
            (_TOLERANCE,),
            TASKS,
            needs_validation=True,
            prune_card=card.prune,
        ),
        Method(
            "rule",
            "Turns the tree into an ordered list of the shorter rules that are worth their length.",
            rule.prune,
            (_CONFIDENCE,),
            needs_training=lambda *_: True,
            keeps_monotone=False,
        ),
        Method(
            "cost_complexity",
            "CART's: cuts the weakest links, up to a price per leaf, given or chosen on held-out rows.",
            cost_complexity.prune,
            (_ALPHA, _ONE_SE, _CV_FOLDS),
            TASKS,
            needs_training=_regrows,
        ),
        Method(
            "pessimistic",
            "C4.5's: keeps a test only where a confidence bound on the training errors favours it.",
            pessimistic.prune,
            (_CONFIDENCE, _SUBTREE_RAISING),
            keeps_monotone=False,
        ),
        Method(
            "chi_square",
            "Removes the tests whose branches do not differ significantly in their classes.",
            chi_square.prune,
            (_SIGNIFICANCE,),
        ),
        Method("mdl", "Keeps the subtree that takes the fewest bits, with its exceptions.", mdl.prune, ()),
    )
}


def default_method(model: Model) -> str:
    """A tree's weakest links are cut, by the loss that suits the task, with or without a validation set."""
    if views_of(model).card:
        return "reduced_error"
    return "cost_complexity" if model.is_regression else "log_loss"


def methods_for(task: str) -> list[str]:
    return [method.name for method in METHODS.values() if task in method.tasks]


def parameter_names(method: object) -> set[str]:
    return {each.name for known in METHODS.values() if known.name == method for each in known.parameters}


def child_params(parent: Params, method: str, given: Mapping[str, Any], *, task: str) -> Params:
    """The values in force for a version pruned from one with the `parent` values, if the method fits it."""
    if method not in METHODS:
        detail = f"There is no pruning method '{method}'. {suggestion(method, METHODS)}"
        raise Invalid("unknown_method", detail, field="method")
    if task not in METHODS[method].tasks:
        detail = f"'{method}' does not prune {task} trees. Choose from {listing(methods_for(task), most=20)}."
        raise Invalid("unsupported_method", detail, field="method")
    for name in given.keys() - parameter_names(method):
        if owners := [each for each in methods_for(task) if name in parameter_names(each)]:
            detail = f"'{name}' is no parameter of '{method}'. Set 'method' to {listing(owners)}."
            raise Invalid("unknown_parameter", detail, field=f"params.{name}")
    lapsed = parameter_names(parent.get("pruning"))
    grown = {name: value for name, value in parent.items() if name not in lapsed}
    return grown | {"pruning": method} | fill(list(METHODS[method].parameters), given, owner=f"'{method}'")
