"""The table of algorithms, from which the checks of `params`, `GET /algorithms` and the docs all follow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from whytree.engine.learn import adaboost, forest
from whytree.engine.learn.auto import fit as auto
from whytree.engine.learn.boosting import fit as boosting
from whytree.engine.learn.boosting.settings import PARAMETERS as BOOSTING_PARAMETERS
from whytree.engine.learn.compact import fit as compact
from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.growth import MISSING_POLICIES
from whytree.engine.learn.scorecard import fit as scorecard
from whytree.engine.parameters import Parameter, Params, fill, refusal
from whytree.engine.prune.methods import METHODS, TASKS, methods_for, parameter_names
from whytree.problems import Invalid, listing

_CRITERIA = {"classification": ("gain", "gain_ratio", "gini"), "regression": ("variance",)}
_NUMERIC = {"classification": ("binary", "range", "intervals"), "regression": ("binary", "range")}

_GROWTH = (
    Parameter("criterion", "choice", "gain", "What a test is chosen by."),
    Parameter(
        "categorical",
        "choice",
        "multiway",
        "One branch per category, or two branches with a subset of the categories each.",
        ("multiway", "subset"),
    ),
    Parameter(
        "numeric",
        "choice",
        "binary",
        "A number or a date is cut once, or may also be tested for a range, or may be cut into "
        "many intervals.",
    ),
    Parameter(
        "missing", "choice", "learned", "Where a row goes when the tested value is missing.", MISSING_POLICIES
    ),
    Parameter("max_depth", "integer", None, "The most tests on a path."),
    Parameter(
        "max_leaves", "integer", None, "The most leaves; the tests that gain most are made first.", low=1
    ),
    Parameter("min_leaf", "number", 1, "The fewest training rows in a branch, by weight.", low=1),
    Parameter(
        "min_split", "number", 2, "The fewest training rows in a node that is split, by weight.", low=2
    ),
    Parameter(
        "min_gain", "number", 0, "The least drop in a node's impurity that a test must bring.", high=1e300
    ),
    Parameter(
        "significance",
        "number",
        None,
        "Growth stops at a test whose chi-square p-value is above this.",
        high=1,
        above_low=True,
    ),
    Parameter(
        "early_stopping",
        "boolean",
        False,
        "Grow breadth first, and keep the tree at its best validation score.",
    ),
    Parameter("pruning", "choice", "none", "How the grown tree is pruned."),
)

# The trees of an ensemble give every row one path, and are not pruned.
_MEMBER = (
    *(each for each in _GROWTH if each.name in ("criterion", "categorical")),
    replace(next(each for each in _GROWTH if each.name == "missing"), choices=MISSING_POLICIES[1:]),
    *(each for each in _GROWTH if each.name.startswith(("max_", "min_"))),
    Parameter("n_trees", "integer", 100, "The number of trees.", low=1, high=10_000),
)
_MEMBER_DEFAULTS = {"criterion": "gini", "categorical": "subset"}
_VOTING = Parameter(
    "voting",
    "choice",
    "hard",
    "Whether trees vote for a class, or average their probabilities.",
    ("hard", "soft"),
)
_MAX_FEATURES = Parameter(
    "max_features",
    "number",
    None,
    "The features tried at each node: a count, or below 1 a share. If null, √p, or p/3 in regression.",
    above_low=True,
)
_LEARNING_RATE = Parameter("learning_rate", "number", 1, "Scales each tree's weight.", high=2, above_low=True)
# One formula answers each row, and it is fitted to the very rows that it would answer.
_MODEL_TREE = (
    *(
        replace(each, choices=("learned", "most_common")) if each.name == "missing" else each
        for each in _GROWTH
    ),
    Parameter("max_terms", "integer", 6, "The most terms in a leaf's formula.", high=100),
    Parameter("smoothing", "number", 15, "The most rows that a parent's formula counts as in its child's."),
)
_TERMS_PER_TEST = Parameter(
    "terms_per_test", "integer", 4, "The most features in an oblique test.", low=2, high=8
)
_FOR_CLASSES_ONLY = ("significance", "voting", "even_odds", "points_to_double_odds")


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    """`defaults` differ from those of `parameters`; `fixed` values are in force and cannot be changed."""

    name: str
    summary: str
    tasks: tuple[str, ...] = TASKS
    parameters: tuple[Parameter, ...] = _GROWTH
    defaults: Params = field(default_factory=dict)
    regression_defaults: Params = field(default_factory=lambda: {"criterion": "variance"})
    fixed: Params = field(default_factory=dict)
    quinlan: bool = False
    fit: Callable[[FitContext], Fitted] | None = None  # without one, a single tree is grown and pruned
    takes_monotone: bool = False
    needs_two_classes: bool = False

    def parameters_for(self, task: str) -> list[Parameter]:
        choices = {
            "criterion": _CRITERIA[task],
            "numeric": _NUMERIC[task],
            "pruning": ("none", *methods_for(task)),
        }
        defaults = self.defaults | (self.regression_defaults if task == "regression" else {})
        return [
            replace(
                each,
                default=defaults.get(each.name, each.default),
                choices=choices.get(each.name, each.choices),
            )
            for each in self.parameters
            if each.name not in self.fixed
            and (task == "classification" or each.name not in _FOR_CLASSES_ONLY)
        ]

    def resolve(
        self, task: str, given: Mapping[str, Any], inherited: Mapping[str, Any] | None = None
    ) -> Params:
        """Every value in force. `inherited` ones give way to `given`, and lapse where they do not apply."""
        self._check_task(task)
        parameters = self.parameters_for(task)
        chosen = dict(inherited or {})
        if given.get("pruning", chosen.get("pruning")) != chosen.get("pruning"):
            lapsed = parameter_names(given["pruning"]) | parameter_names(chosen.get("pruning"))
            chosen = {name: value for name, value in chosen.items() if name not in lapsed}
        chosen |= given
        self._check_fit(task, chosen)
        pruning = next((each for each in parameters if each.name == "pruning"), None)
        method = pruning.checked(chosen.get("pruning", pruning.default)) if pruning else "none"
        parameters += METHODS[method].parameters if method in METHODS else ()
        names = {each.name for each in parameters}
        for name in given.keys() - names if pruning else ():
            if owners := [each for each in methods_for(task) if name in parameter_names(each)]:
                raise refusal(
                    name, f"'{name}' goes with pruning {listing(owners)}, and pruning is '{method}'."
                )
        for name in given.keys() - names - self.fixed.keys():
            if owners := [each.name for each in ALGORITHMS.values() if each.takes(task, name)]:
                detail = (
                    f"'{name}' is no parameter of '{self.name}'. Set 'algorithm' to one of {listing(owners)}."
                )
                raise Invalid("unknown_parameter", detail, field=f"params.{name}")
        chosen = {
            name: value
            for name, value in chosen.items()
            if name in names or (name in given and name not in self.fixed)
        }
        return fill(parameters, chosen, owner=f"'{self.name}'") | self.fixed

    def takes(self, task: str, name: str) -> bool:
        """Whether it has the parameter, or can be pruned by a method that does."""
        names = {each.name for each in self.parameters_for(task)} if task in self.tasks else set()
        return name in names.union(*(map(parameter_names, methods_for(task)) if "pruning" in names else ()))

    def takes_classes(self, n_classes: int) -> bool:
        """`n_classes` is 0 in regression."""
        return not self.needs_two_classes or n_classes in (0, 2)

    def check_classes(self, n_classes: int) -> None:
        if not self.takes_classes(n_classes):
            detail = (
                f"'{self.name}' takes two classes or a number, and the target has {n_classes:,} "
                f"class{'es' * (n_classes > 1)}. Choose '{DEFAULT_ALGORITHM}' for a small tree, or "
                "'gradient_boosting' for the most accuracy."
            )
            raise Invalid("unsupported_task", detail, field="algorithm")

    def _check_task(self, task: str) -> None:
        if task not in self.tasks:
            others = [each.name for each in ALGORITHMS.values() if task in each.tasks]
            raise Invalid(
                "unsupported_task",
                f"'{self.name}' does {self.tasks[0]} only, and this target calls for {task}. Choose from "
                f"{listing(others, most=20)}, or set 'task' to '{self.tasks[0]}'.",
                field="algorithm",
            )

    def _check_fit(self, task: str, chosen: Params) -> None:
        """Names the reason where a value exists, but not for this task or algorithm."""
        for name, value in self.fixed.items():
            if chosen.get(name, value) != value:
                raise refusal(name, f"'{self.name}' always has '{name}' {value}. Choose another algorithm.")
        other = TASKS[1 - TASKS.index(task)]
        if chosen.get("numeric") == "intervals" and task == "regression":
            raise refusal(
                "numeric",
                "'intervals' cuts by the entropy of classes. For regression, choose 'binary' or 'range'.",
            )
        for name, ours, theirs in (
            ("criterion", _CRITERIA[task], _CRITERIA[other]),
            ("pruning", ["none", *methods_for(task)], methods_for(other)),
        ):
            if (value := chosen.get(name)) in theirs and value not in ours:
                raise refusal(
                    name, f"The {name} '{value}' is for {other}. For {task}, choose {listing(ours)}."
                )


ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm(
            name="auto",
            summary="One small tree with sound probabilities, sized and scored by cross-validation.",
            parameters=auto.PARAMETERS,
            fit=auto.fit,
            takes_monotone=True,
        ),
        Algorithm(
            name="scorecard",
            summary="A page of short rules, whose whole-number points add up to a score.",
            parameters=scorecard.PARAMETERS,
            fit=scorecard.fit,
            takes_monotone=True,
            needs_two_classes=True,
        ),
        Algorithm(
            name="id3",
            summary="Information gain, one branch per category, no pruning.",
            tasks=("classification",),
            defaults={"missing": "most_common"},
        ),
        Algorithm(
            name="c45",
            summary="Gain ratio, fractional missing values, and pessimistic pruning with subtree raising.",
            tasks=("classification",),
            defaults={
                "criterion": "gain_ratio",
                "missing": "fractional",
                "min_leaf": 2,
                "pruning": "pessimistic",
            },
            quinlan=True,
        ),
        Algorithm(
            name="cart",
            summary="Binary tests and category subsets by Gini or variance, with cost-complexity pruning.",
            defaults={"criterion": "gini", "categorical": "subset", "pruning": "cost_complexity"},
            takes_monotone=True,
        ),
        Algorithm(name="stump", summary="The single best test.", fixed={"max_depth": 1}),
        Algorithm(
            name="oblique",
            summary="As cart, but a test may also be on a weighted sum of a few numeric features.",
            parameters=(*_GROWTH, _TERMS_PER_TEST),
            defaults={"criterion": "gini", "categorical": "subset", "pruning": "cost_complexity"},
        ),
        Algorithm(
            name="model_tree",
            summary="A regression tree with a short linear formula in each leaf, as in M5.",
            tasks=("regression",),
            parameters=_MODEL_TREE,
            defaults={"categorical": "subset", "max_leaves": 64, "min_leaf": 8, "pruning": "cost_complexity"},
        ),
        Algorithm(
            name="compact",
            summary="A binary tree that is searched, not grown greedily, for the most accuracy per leaf.",
            parameters=compact.PARAMETERS,
            regression_defaults=compact.REGRESSION_DEFAULTS,
            fit=compact.fit,
        ),
        Algorithm(
            name="bagging",
            summary="Full trees on bootstrap samples, which vote or are averaged.",
            parameters=(*_MEMBER, _VOTING),
            defaults=_MEMBER_DEFAULTS,
            fit=forest.fit_bagging,
        ),
        Algorithm(
            name="random_forest",
            summary="Bagging with a random subset of the features at each node.",
            parameters=(*_MEMBER, _MAX_FEATURES, _VOTING),
            defaults=_MEMBER_DEFAULTS,
            fit=forest.fit_random_forest,
            takes_monotone=True,
        ),
        Algorithm(
            name="adaboost",
            summary="Small trees in turn, each on rows reweighted towards the mistakes so far.",
            parameters=(*_MEMBER, _LEARNING_RATE),
            defaults=_MEMBER_DEFAULTS,
            fit=adaboost.fit,
        ),
        Algorithm(
            name="gradient_boosting",
            summary="Small trees in turn, each a step down the log loss or squared error of those before.",
            parameters=BOOSTING_PARAMETERS,
            fit=boosting.fit,
            takes_monotone=True,
        ),
    )
}

DEFAULT_ALGORITHM = "auto"
