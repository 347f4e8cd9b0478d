"""Boosting's parameters, and the defaults that follow from the table.

A small table overfits easily and trains quickly, so it gets a low rate, small trees, and draws
of rows and features. A large one gets the reverse.
"""

from dataclasses import dataclass, replace
from math import isqrt

from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.growth import MOST_COUNTS, MOST_NODES
from whytree.engine.measure.folds import can_choose_size
from whytree.engine.model.sample import Sample
from whytree.engine.parameters import Parameter, Params, refusal
from whytree.problems import Invalid

PARAMETERS = (
    Parameter(
        "n_trees",
        "integer",
        None,
        "Rounds, each of one tree, or one per class beyond two classes. With early stopping, the most.",
        low=1,
        high=10_000,
    ),
    Parameter(
        "learning_rate", "number", None, "The share of its step that a tree takes.", high=1, above_low=True
    ),
    Parameter("max_leaves", "integer", None, "The most leaves in a tree.", low=1, high=4096),
    Parameter("max_depth", "integer", None, "The most tests on a path."),
    Parameter("min_leaf", "number", None, "The fewest training rows in a leaf, by weight.", above_low=True),
    Parameter("l2", "number", None, "Added to a leaf's hessian, which draws light leaves towards 0."),
    Parameter("subsample", "number", None, "The share of rows drawn for each tree.", high=1, above_low=True),
    Parameter(
        "max_features",
        "number",
        None,
        "The features tried at each node: a count, or below 1 a share.",
        above_low=True,
    ),
    Parameter(
        "early_stopping",
        "boolean",
        None,
        "Keep the rounds that do best on held-out rows. If null, on unless 'n_trees' is given.",
    ),
)

_FEWEST_TO_HOLD_OUT = 50
_LARGE = 50_000
_MOST_TREES = 100_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    n_trees: int
    learning_rate: float
    max_leaves: int
    max_depth: int | None = None
    min_leaf: float
    l2: float
    subsample: float
    max_features: int
    early_stopping: bool


def with_defaults(context: FitContext) -> Settings:
    given = {name: value for name, value in context.params.items() if value is not None}
    n_rows, n_features = int((context.weights > 0).sum()), len(context.sample.features)
    row_weight = float(context.weights.sum()) / n_rows
    is_large, is_tiny = n_rows >= _LARGE, n_rows < _FEWEST_TO_HOLD_OUT
    has_folds = not is_tiny and context.sample.n_groups > 1
    can_stop = has_folds or can_choose_size(context.validation, context.sample)
    stops = given.get("early_stopping", can_stop and "n_trees" not in given)
    defaults: Params = {
        "n_trees": 1000 if stops else 100,
        "learning_rate": 0.05 if stops and not is_large else 0.1,
        "max_leaves": min(max(isqrt(n_rows) // 3, 4), 31),
        "min_leaf": min(max(isqrt(n_rows) // 6, 1), 20) * row_weight,
        "l2": row_weight,
        "subsample": 1 if is_large or is_tiny else 0.8,
        "early_stopping": stops,
    }
    tried = given.get("max_features", n_features if is_large or is_tiny else 1 / 3)
    given["max_features"] = context.n_features_for(tried)
    settings = Settings(**defaults | given)
    most_rounds = _most_rounds(context.sample, settings)
    if given.get("n_trees", 1) > most_rounds:
        detail = (
            f"The model could pass the limit of {_MOST_TREES:,} trees or {MOST_NODES:,} nodes. Set 'n_trees' "
            f"to at most {most_rounds:,}, or lower 'max_leaves'."
        )
        raise refusal("n_trees", detail)
    return replace(settings, n_trees=min(settings.n_trees, most_rounds))


def _most_rounds(sample: Sample, settings: Settings) -> int:
    width = sample.n_classes if sample.n_classes > 2 else 1
    if sample.n_rows * width > MOST_COUNTS:
        detail = (
            f"Boosting keeps a score for each row and class, and at most {MOST_COUNTS:,}. Use fewer rows or "
            "classes, or choose 'random_forest'."
        )
        raise Invalid("tree_too_large", detail, field="target")
    most_nodes = 2 * min(settings.max_leaves, sample.n_rows) - 1
    return min(MOST_NODES // most_nodes, _MOST_TREES) // width
