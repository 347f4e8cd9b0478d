"""Many trees, whose outputs are averaged, voted on or added up."""

from collections.abc import Sequence

import numpy as np

from whytree.engine.kinds.documents import read_array, read_tree, tree_arrays
from whytree.engine.kinds.kind import Kind, Views
from whytree.engine.kinds.soundness import (
    LARGEST_VALUE,
    are_weights,
    check_impurity,
    require,
    sound_array,
    sound_tree,
)
from whytree.engine.measure.impurity import tree_credit
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.rules import Document
from whytree.engine.threads import in_threads


def _write(model: EnsembleModel) -> Document:
    own = {name: getattr(model, name) for name in ("impurity", "combine", "base", "tree_weights")}
    return own | {"trees": [tree_arrays(tree) for tree in model.trees]}


def _read(document: Document, common: Document) -> EnsembleModel:
    return EnsembleModel(
        **common,
        impurity=document["impurity"],
        combine=document["combine"],
        base=read_array(document["base"]),
        tree_weights=read_array(document["tree_weights"]),
        trees=tuple(in_threads(read_tree, document["trees"])),
    )


def _check(document: Document, features: Sequence[Column], n_classes: int) -> None:
    combine, trees = document["combine"], document["trees"]
    suited = ("average", "sum", *(("vote", "weighted_vote") if n_classes else ("median",)))
    require(combine in suited, "combine", "must suit the target")
    has_log_odds = n_classes == 2 and combine in ("weighted_vote", "sum")
    base = sound_array(document["base"], "base", (1 if has_log_odds else n_classes or 1,))
    largest = LARGEST_VALUE if combine in ("weighted_vote", "sum") else 0
    require((abs(base) <= largest).all(), "base", f"must be within ±{largest:g}")
    weights = sound_array(document["tree_weights"], "tree_weights", (len(trees),))
    require(are_weights(weights) and weights.min() > 0, "tree_weights", "must be above 0")
    require(combine != "sum" or len(trees) % len(base) == 0, "trees", "must add to each score equally often")
    n_outputs = 0 if combine == "sum" else n_classes
    check_impurity(document, n_outputs)
    for place, tree in enumerate(trees):
        sound_tree(tree, f"trees.{place}", features, n_outputs, may_blend=False)


def _credit(model: EnsembleModel) -> Floats:
    credits = (tree_credit(model.features, tree, model.impurity) for tree in model.trees)
    return sum(map(np.multiply, model.tree_weights, credits), np.zeros(len(model.features)))


KIND = Kind(
    noun="an ensemble",
    fields=frozenset(["impurity", "combine", "base", "tree_weights", "trees"]),
    write=_write,
    read=_read,
    check=_check,
    credit=_credit,
    views=lambda model: Views(ensemble=model),
)
