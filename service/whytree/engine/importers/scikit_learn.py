"""The JSON that the client writes for a fitted scikit-learn model."""

from typing import Any, get_args

import numpy as np
import orjson

from whytree.engine.importers.foreign import (
    ForeignFeature,
    ForeignModel,
    ForeignTree,
    feature_names,
    floats,
    last_rounding_to,
    need,
    whole_numbers,
)
from whytree.engine.model.ensemble import Combine


def read_scikit_learn(content: bytes) -> ForeignModel:
    document = orjson.loads(content)
    names = feature_names(document["features"], len(document["categories"]), "x")
    need(document["combine"] in (None, *get_args(Combine)), "its trees are combined in an unknown way")
    need(all(each is None or type(each) is list for each in document["categories"]), "its names are muddled")
    weights = document["tree_weights"]
    return ForeignModel(
        objective=str(document["sklearn"]),
        n_classes=int(document["n_classes"]),
        features=[
            ForeignFeature(name=name, categories=categories)
            for name, categories in zip(names, document["categories"], strict=True)
        ],
        trees=[_tree(each, document["float32"]) for each in document["trees"]],
        combine=document["combine"],
        impurity=document["impurity"],
        base=floats(document["base"]),
        tree_weights=None if weights is None else floats(weights),
        trees_per_round=len(document["base"]) if document["combine"] == "sum" else 1,
    )


def _tree(tree: dict[str, Any], rounds_to_float32: bool) -> ForeignTree:
    threshold = floats(tree["threshold"])
    threshold[np.isnan(threshold)] = np.inf  # JSON has null for that
    if rounds_to_float32:
        nearest = threshold.astype(np.float32)
        lower = np.nextafter(nearest, np.float32(-np.inf))
        threshold = last_rounding_to(np.where(nearest > threshold, lower, nearest))
    return ForeignTree(
        left=whole_numbers(tree["left"]),
        right=whole_numbers(tree["right"]),
        feature=whole_numbers(tree["feature"]),
        threshold=threshold,
        missing_left=floats(tree["missing_left"]) != 0,
        cover=floats(tree["cover"]),
        value=np.array(tree["value"], dtype=np.float64),
        error=floats(tree["error"]),
        subsets={int(node): whole_numbers(codes) for node, codes in tree["subsets"].items()},
    )
