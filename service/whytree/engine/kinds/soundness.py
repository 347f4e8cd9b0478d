"""Checks a stored model from elsewhere before it is built, since the kernels trust their arrays.

The document already has the right fields and types. Here its parts must fit together: every position
exists, the nodes form one tree, and no figure can overflow or divide by zero.
"""

import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.engine.kinds.documents import read_array, read_tree
from whytree.engine.model.arrays import Floats
from whytree.engine.model.codes import MOST_SPELT
from whytree.engine.model.columns import LONGEST_TIME, TEMPORAL_STEPS, Column, spell
from whytree.engine.model.rules import Document
from whytree.engine.model.tree import EVERY_BRANCH, MEAN, SQUARED_ERROR, WEIGHT, Test, Tree
from whytree.problems import Invalid, TooLarge
from whytree.workload import NS, expect

# Wide enough for whatever training makes, and narrow enough that squares, sums and ratios stay finite.
LARGEST_VALUE = 1e120
LARGEST_SQUARE = 1e250
LARGEST_WEIGHT = 1e30
SMALLEST_WEIGHT = 1e-280
# The years 1 to 9999, in milliseconds.
_FIRST_MOMENT, _LAST_MOMENT = -62_135_596_800_000, 253_402_300_799_999
_MOST_RULE_PARTS = 50_000_000
_LABEL_TYPES: dict[str, set[type]] = {
    "categorical": {str},
    "date": {str},
    "time": {str},
    "boolean": {bool},
    "numeric": {int, float},
}


def require(holds: object, field: str, demand: str) -> None:
    if not holds:
        raise _unsound(field, demand)


def _unsound(field: str, demand: str) -> Invalid:
    detail = f"The model is not sound: '{field}' {demand}. Export it again, and send the file unchanged."
    return Invalid("unsound_model", detail, field=field)


def check_common(document: Document, features: Sequence[Column], target: Column, most_bytes: int) -> None:
    """The parts that every kind has."""
    n_bytes = sum(prod(each["shape"]) * np.dtype(each["type"]).itemsize for each in _arrays(document))
    if n_bytes > most_bytes:
        detail = f"The model unpacks to more than {most_bytes // 2**20:,} MiB. Raise WHYTREE_MAX_BODY_MB."
        raise TooLarge("model_too_large", detail)
    expect(n_bytes * 50 * NS)
    _check_columns(features, target)
    _check_decision_rule(document, len(target.categories))


def _arrays(document: Document) -> Iterator[Document]:
    yield from (document[name] for name in ("base", "tree_weights", "stats", "output") if name in document)
    for tree in [document["tree"]] if "tree" in document else document.get("trees", ()):
        yield from tree.values()


def sound_array(document: Document, field: str, shape: Sequence[int], type: str = "float64") -> NDArray[Any]:
    fits = (document["type"], document["shape"]) == (type, list(shape))
    require(fits, field, f"must be {type} of shape {list(shape)}")
    try:
        array = read_array(document)
    except (ValueError, zlib.error):
        raise _unsound(field, "must unpack to exactly its shape") from None
    require(np.isfinite(array).all(), field, "must be finite")
    return array


def _check_columns(features: Sequence[Column], target: Column) -> None:
    names = {column.name for column in (*features, target)}
    require(len(names) > len(features), "features", "and the target must all have different names")
    for field, column in [
        *((f"features.{at}", each) for at, each in enumerate(features)),
        ("target", target),
    ]:
        labels: Sequence[Any] = column.categories
        require(
            set(map(type, labels)) <= _LABEL_TYPES[column.type], field, "must have categories of its type"
        )
        is_text_feature = column.type == "categorical" and column is not target
        in_order = is_text_feature or all(a < b for a, b in pairwise(labels))
        are_distinct = len(set(map(spell, labels))) == len(labels)
        require(in_order and are_distinct, field, "must have sorted categories, each once")
        require(is_text_feature or not column.is_ordinal, field, "cannot be ordinal")
        require(column.type != "boolean" or len(labels) == 2, field, "must have false and true as categories")
        require(column.low <= column.high, field, "must have 'low' at or below 'high'")
        if column is not target:
            require(
                column.is_ordered or column.type in ("categorical", "boolean"),
                field,
                "may have no categories",
            )
            require(
                are_cells(column, [column.low, column.high]), field, "must range over real dates or times"
            )
            steps = TEMPORAL_STEPS.get(column.type) or [float(f"1e-{n}") for n in range(10)]
            require(column.step in (0, *steps), field, "has an unknown step")
    require(target.categories or target.type == "numeric", "target", "must have classes, or be numeric")


def are_cells(column: Column, numbers: Sequence[float]) -> bool:
    """Whether a rule can print them as the column's values."""
    low, high = (_FIRST_MOMENT, _LAST_MOMENT) if column.type == "date" else (-LONGEST_TIME, LONGEST_TIME)
    return not column.is_temporal or all(low <= n <= high and n % 1 == 0 for n in numbers)


def are_codes(column: Column, numbers: Sequence[float]) -> bool:
    return ascend(numbers) and all(0 <= n < len(column.categories) and n % 1 == 0 for n in numbers)


def ascend(numbers: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(numbers))


def is_sum(terms: Sequence[Sequence[float]], feature: int, features: Sequence[Column]) -> bool:
    places = [place for place, _ in terms]
    return (
        places[:1] == [feature]
        and len(set(places)) == len(places)
        and all(
            0 <= at < len(features) and at % 1 == 0 and features[int(at)].type == "numeric" for at in places
        )
    )


def are_weights(weights: Floats) -> bool:
    return bool(((weights == 0) | ((weights >= SMALLEST_WEIGHT) & (weights <= LARGEST_WEIGHT))).all())


def _are_shares(shares: Floats) -> bool:
    return bool(((shares >= 0) & (shares <= 1 + 1e-9)).all() and (abs(shares.sum(axis=-1) - 1) < 1e-6).all())


def _check_decision_rule(document: Document, n_classes: int) -> None:
    priors, decision_rule = np.array(document["priors"]), document["policy"]
    fit = len(priors) == n_classes and (not n_classes or (are_weights(priors) and _are_shares(priors)))
    require(fit, "priors", "must have a share for each class")
    if (weights := decision_rule["class_weights"]) is not None:
        require(0 < len(weights) == n_classes, "policy.class_weights", "must have a weight for each class")
    if (costs := decision_rule["costs"]) is not None:
        square = n_classes and list(map(len, costs)) == [n_classes] * n_classes
        require(square, "policy.costs", "must have a row and a column for each class")
        fair = all(min(row) == row[at] < max(row) for at, row in enumerate(costs))
        require(fair, "policy.costs", "must make the right answer the cheapest, and some mistake dearer")
    require(decision_rule["positive"] is None or n_classes == 2, "policy.positive", "needs two classes")
    require(
        decision_rule["cutoff"] is None or decision_rule["positive"] is not None,
        "policy.cutoff",
        "needs 'positive'",
    )


def check_impurity(document: Document, n_classes: int) -> None:
    for_numbers = ("variance", "gain") if document.get("combine") == "sum" else ("variance",)
    suited = ("entropy", "gini") if n_classes else for_numbers
    require(document["impurity"] in suited, "impurity", "must suit the target")


def check_outcomes(document: Document, prefix: str, n_rows: int, n_classes: int) -> None:
    stats = sound_array(document["stats"], f"{prefix}stats", (n_rows, n_classes or 3))
    output = sound_array(document["output"], f"{prefix}output", (n_rows, n_classes or 1))
    if n_classes:
        require(are_weights(stats), f"{prefix}stats", "must be weights")
        require(_are_shares(output), f"{prefix}output", "must be probabilities that add up to 1")
        return
    weights, errors = stats[:, WEIGHT], stats[:, SQUARED_ERROR]
    fit = are_weights(weights) and (abs(stats[:, MEAN]) <= LARGEST_VALUE).all()
    fit = fit and ((errors >= 0) & (errors <= LARGEST_SQUARE * np.where(weights > 0, weights, 1))).all()
    require(fit, f"{prefix}stats", "must be weights, means and squared errors")
    require((abs(output) <= LARGEST_VALUE).all(), f"{prefix}output", f"must be within ±{LARGEST_VALUE:g}")


def sound_tree(
    document: Document, field: str, features: Sequence[Column], n_classes: int, *, may_blend: bool
) -> Tree:
    n_nodes = document["test"]["shape"][0]
    test, feature, n_children, missing, n_operands = (
        sound_array(document[name], f"{field}.{name}", (n_nodes,), "int32").astype(np.int64)
        for name in ("test", "feature", "n_children", "missing_branch", "n_operands")
    )
    # Children follow their parent, and every node but the root is a child: then there is no cycle.
    n_found = np.cumsum(n_children) + 1
    is_tree = n_nodes and n_children.min() >= 0 and n_found[-1] == n_nodes
    is_tree = is_tree and (n_found[:-1] > np.arange(1, n_nodes)).all()
    require(is_tree, f"{field}.n_children", "must make one tree, with no cycle and no node left over")
    require(((test >= 0) & (test < len(Test))).all(), f"{field}.test", "has an unknown kind of test")
    require(((feature >= 0) & (feature < len(features))).all(), f"{field}.feature", "must name features")
    require(n_operands.min() >= 0, f"{field}.n_operands", "must not be negative")
    sound_array(document["operands"], f"{field}.operands", (int(n_operands.sum()),))
    sound_array(document["threshold"], f"{field}.threshold", (n_nodes,))
    weight = sound_array(document["weight"], f"{field}.weight", (n_nodes,))
    check_outcomes(document, f"{field}.", n_nodes, n_classes)
    lowest = np.where(test == Test.PRESENCE, 1, EVERY_BRANCH if may_blend else 0)
    leads_on = np.where(n_children == 0, missing == 0, (missing >= lowest) & (missing < n_children))
    require(leads_on.all(), f"{field}.missing_branch", "must name a branch that a missing value may take")
    require(((test == Test.LEAF) == (n_children == 0)).all(), f"{field}.test", "must be 0 at leaves alone")
    tree = read_tree(document)
    inner = ~tree.is_leaf
    has_rows = are_weights(weight) and weight[0] > 0 and (weight[inner] > 0).all()
    has_rows = has_rows and (tree.sum_over_children(weight)[inner] > 0).all()
    require(
        has_rows, f"{field}.weight", "must be above 0 at the root, at each test and in one of its branches"
    )
    # Most nodes of a large forest are leaves or cut a number, and need no closer look.
    is_number = np.array([each.type == "numeric" for each in features])[feature]
    plain = (n_operands == 0) & (~inner | ((test == Test.THRESHOLD) & is_number & (n_children == 2)))
    for node in np.flatnonzero(~plain).tolist():
        fits = _n_branches(tree, node, features) == n_children[node]
        require(fits, field, f"has a test at node {node} that does not fit its column, operands or branches")
    _check_rule_size(tree, features)
    return tree


def _n_branches(tree: Tree, node: int, features: Sequence[Column]) -> int | None:
    """How many the node's test calls for, or None if it is no proper test."""
    threshold, test, feature, *_ = tree.nodes[node].item()
    column, operands = features[feature], tree.operands_of(node).tolist()
    if test == Test.THRESHOLD and column.is_ordered and not operands and are_cells(column, [threshold]):
        return 2
    if test == Test.MULTIWAY and column.categories and not operands:
        return len(column.categories)
    if test == Test.SUBSET and operands and are_codes(column, operands):
        return 2
    if test == Test.PRESENCE and not operands and (column.is_ordered or column.categories):
        return 2
    if test == Test.INTERVALS and column.is_ordered and ascend(operands) and are_cells(column, operands):
        return len(operands) + 1 if operands else None
    if test == Test.RANGE and column.is_ordered and ascend(operands) and are_cells(column, operands):
        return 2 if len(operands) == 2 else None
    if test == Test.OBLIQUE and len(operands) % 2 == 0:
        return 2 if is_sum(np.reshape(operands, (-1, 2)).tolist(), feature, features) else None
    return None


def _check_rule_size(tree: Tree, features: Sequence[Column]) -> None:
    """A small file could otherwise hold a tree whose rules take hours to write."""
    n_categories = np.array([len(each.categories) for each in features])[tree.nodes["feature"]]
    listed = np.where(
        tree.nodes["test"] == Test.SUBSET, n_categories.clip(None, MOST_SPELT), 1 + tree.nodes["n_operands"]
    )
    if (listed * tree.sum_over_leaves(np.ones(tree.n_nodes))).sum() > _MOST_RULE_PARTS:
        detail = f"The tree's paths hold over {_MOST_RULE_PARTS:,} tests and categories. Prune it first."
        raise TooLarge("model_too_large", detail)
