"""XGBoost's JSON and UBJSON models. Tests follow `GetNextNode` in its predict_fn.h."""

import json
import re
from itertools import pairwise
from typing import Any

import numpy as np

from whytree.engine.importers.foreign import (
    ForeignFeature,
    ForeignModel,
    ForeignTree,
    feature_names,
    floats,
    last_rounding_to,
    need,
    quoted,
    unsupported,
    whole_numbers,
)
from whytree.engine.importers.ubjson import parse_ubjson
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import Label
from whytree.problems import listing

UBJSON_START = re.compile(rb"\{[iUIlL#]")

_LOGISTIC = ("binary:logistic", "reg:logistic")
_SOFTMAX = ("multi:softprob", "multi:softmax")
_FOR_NUMBERS = tuple(
    f"reg:{loss}error" for loss in ("squared", "absolute", "pseudohuber", "quantile", "squaredlog")
)
_OBJECTIVES = (*_LOGISTIC, *_SOFTMAX, *_FOR_NUMBERS)
_OFFERED = f"The objectives that import are {listing(_OBJECTIVES, most=20)}."
_LEAST_BASE_RATE = 1e-6

Document = dict[str, Any]


def read_xgboost(content: bytes) -> ForeignModel:
    # Not orjson: older releases write NaN where a node has no threshold.
    learner = (parse_ubjson if UBJSON_START.match(content) else json.loads)(content)["learner"]
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    if booster["name"] != "gbtree":
        raise unsupported(f"the booster {quoted(booster['name'])}", "Train it with 'gbtree'.")
    if (objective := learner["objective"]["name"]) not in _OBJECTIVES:
        raise unsupported(f"the objective {quoted(objective)}", _OFFERED)
    model = booster["model"]
    has_vectors = any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in model["trees"])
    if has_vectors or int(sizes.get("num_target", 1)) > 1:
        raise unsupported("several outputs in one tree or round", "Train one model for each target.")
    n_scores = int(sizes["num_class"]) if objective in _SOFTMAX else 1
    need((objective in _SOFTMAX) < n_scores <= len(model["trees"]), "it has too few classes or trees")
    features, lost_names = _features(learner, int(sizes["num_feature"]), model.get("cats"))
    best = learner.get("attributes", {}).get("best_iteration")
    # Before release 1.6 the file does not say how many trees a round grows for each class.
    n_parallel = model["gbtree_model_param"].get("num_parallel_tree")
    if n_parallel is None and best is not None:
        limit = learner["attributes"].get("best_ntree_limit", int(best) + 1)
        n_parallel = int(limit) // (int(best) + 1)
    return ForeignModel(
        objective=objective,
        n_classes=0 if objective in _FOR_NUMBERS else max(n_scores, 2),
        features=features,
        trees=[_tree(model["trees"][place]) for place in _by_round(model, n_scores)],
        base=_base(sizes["base_score"], objective, n_scores),
        trees_per_round=n_scores * int(n_parallel or 1),
        best_rounds=None if best is None else int(best) + 1,
        lost_names=lost_names,
    )


def _by_round(model: Document, n_scores: int) -> list[int]:
    """The trees, with the classes taking turns. A boosted forest lists each round's by class."""
    scores = whole_numbers(model["tree_info"])
    n_trees = int(model["gbtree_model_param"]["num_trees"])
    need(len(scores) == len(model["trees"]) == n_trees, "some of its trees are missing")
    by_class = np.argsort(scores, kind="stable").reshape(n_scores, -1).T
    need((scores[by_class] == np.arange(n_scores)).all(), "its classes have unequal numbers of trees")
    return list(by_class.ravel().tolist())


def _base(text: str, objective: str, n_scores: int) -> Floats:
    """One number or, from release 3.1, a list. Under a logistic loss it is a probability."""
    base = _single(np.broadcast_to(floats(text.strip("[]").split(",")), n_scores))
    if objective not in _LOGISTIC:
        return base
    need(0 <= base[0] <= 1, "its base score is no probability")
    rate = _single(base.clip(_LEAST_BASE_RATE, 1 - _LEAST_BASE_RATE))
    return np.log(rate / (1 - rate))


def _single(values: Any) -> Floats:
    """As the float32s that they stand for, of which JSON has only the shortest spelling."""
    return floats(values).astype(np.float32).astype(np.float64)


def _tree(tree: Document) -> ForeignTree:
    left, right = whole_numbers(tree["left_children"]), whole_numbers(tree["right_children"])
    conditions, missing_left = _single(tree["split_conditions"]), floats(tree["default_left"]) != 0
    subsets = _subsets(tree, left)
    # XGBoost sends the categories that it lists to the right.
    at = list(subsets)
    left[at], right[at], missing_left[at] = right[at], left[at], ~missing_left[at]
    return ForeignTree(
        left=left,
        right=right,
        feature=whole_numbers(tree["split_indices"]),
        # It asks whether the value, as a float32, is below the condition.
        threshold=last_rounding_to(np.nextafter(conditions.astype(np.float32), np.float32(-np.inf))),
        missing_left=missing_left,
        cover=_single(tree["sum_hessian"]),
        value=np.where(left < 0, conditions, 0)[:, None],
        error=_single(tree["loss_changes"]),
        subsets=subsets,
    )


def _subsets(tree: Document, left: Positions) -> dict[int, Positions]:
    nodes, starts, sizes, codes = (
        whole_numbers(tree.get(f"categories{part}", ())) for part in ("_nodes", "_segments", "_sizes", "")
    )
    are_flagged = np.array_equal(nodes, np.flatnonzero(floats(tree.get("split_type", ()))))
    are_in_turn = (sizes >= 0).all() and np.array_equal(starts, sizes.cumsum() - sizes)
    need(are_flagged and are_in_turn and sizes.sum() == len(codes), "its sets are muddled")
    return {
        node: codes[start : start + size]
        for node, start, size in zip(nodes.tolist(), starts, sizes, strict=True)
        if left[node] >= 0
    }


def _features(
    learner: Document, count: int, categories: Document | None
) -> tuple[list[ForeignFeature], dict[int | None, str]]:
    features = [ForeignFeature(name=name) for name in feature_names(learner.get("feature_names"), count, "f")]
    for place, kind in enumerate(learner.get("feature_types", ())):
        features[place].range = (0.0, 1.0) if kind == "i" else None
        features[place].codes = set() if kind == "c" else None
    lost: dict[int | None, str] = {}
    for place, listed in enumerate(categories["enc"] if categories else ()):
        if "offsets" in listed and (whole_numbers(listed["values"]) & 0x80).any():
            # From pandas, release 3.2 measures names in characters, but stores that many bytes.
            lost[place] = "XGBoost's file does not keep names with letters beyond ASCII whole"
        elif len(listed["values"]):
            features[place].categories = _names(listed)
    return features, lost


def _names(listed: Document) -> list[Label]:
    if "offsets" not in listed:
        return list(np.asarray(listed["values"]).tolist())
    text, edges = bytes(whole_numbers(listed["values"]).tolist()).decode(), whole_numbers(listed["offsets"])
    need(edges[0] == 0 and (np.diff(edges) >= 0).all() and edges[-1] == len(text), "its names are muddled")
    return [text[start:stop] for start, stop in pairwise(edges.tolist())]
