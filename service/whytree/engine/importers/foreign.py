"""Another library's model, in the terms that all of them share: trees with two branches at each test."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.columns import Label
from whytree.engine.model.ensemble import Combine
from whytree.problems import Invalid, TooLarge

MOST_FEATURES = 100_000
_MOST_CATEGORIES, _MOST_TESTED_CATEGORIES = 300_000, 5_000_000


@dataclass(kw_only=True)
class ForeignTree:
    """Arrays by node, with the root first. At a leaf, `left` is negative.

    A value goes left if it is at most the `threshold` or, at a node in `subsets`, if it is one of those
    codes. `value[node]` has the classes' shares, or one number. `error` is the squared error at the node or,
    where the model's impurity is `gain`, what its test gained.
    """

    left: Positions
    right: Positions
    feature: Positions
    threshold: Floats
    missing_left: Flags
    cover: Floats
    value: Floats
    error: Floats
    subsets: dict[int, Positions] = field(default_factory=dict)


@dataclass(kw_only=True)
class ForeignFeature:
    """`categories` are in the order of their codes. Without them, `codes` are those that training saw."""

    name: str
    categories: list[Label] | None = None
    codes: set[int] | None = None
    range: tuple[float, float] | None = None
    has_gaps: bool = True
    is_zero_missing: bool = False


@dataclass(kw_only=True)
class ForeignModel:
    """`n_classes` is 0 in regression, and `combine` None for a single tree.

    Under `sum`, tree t adds to score t modulo the length of `base`. `lost_names` says why the file's names of
    categories cannot be used, by feature, or under None if it is not even known whose they are.
    """

    objective: str
    n_classes: int
    features: list[ForeignFeature]
    trees: list[ForeignTree]
    combine: Combine | None = "sum"
    impurity: str = "gain"
    base: Floats
    tree_weights: Floats | None = None
    trees_per_round: int = 1
    best_rounds: int | None = None
    lost_names: dict[int | None, str] = field(default_factory=dict)


class Damaged(ValueError):
    """Its text is a clause about the file."""


def need(holds: object, fault: str) -> None:
    if not holds:
        raise Damaged(fault)


def unsupported(what: str, offered: str) -> Invalid:
    detail = f"The model has {what}, whose answers cannot be reproduced exactly here. {offered}"
    return Invalid("unsupported_model", detail)


def admit_categories(*, n_distinct: int = 0, n_tested: int = 0) -> None:
    """A few bytes of a file may stand for many. `n_tested` counts a category once for each test of it."""
    for count, most, what in (
        (n_distinct, _MOST_CATEGORIES, "features have"),
        (n_tested, _MOST_TESTED_CATEGORIES, "tests list"),
    ):
        if count > most:
            detail = f"The model's {what} {count:,} categories together, over {most:,}. Group the rare ones."
            raise TooLarge("model_too_large", detail)


def quoted(text: object) -> str:
    return ascii(str(text)[:60])


def floats(values: Any) -> Floats:
    array = np.array(values, dtype=np.float64)
    need(array.ndim == 1, "a list of numbers is none")
    return array


def whole_numbers(values: Any) -> Positions:
    array = floats(values)
    need(((array == array.round()) & (abs(array) <= 2**32)).all(), "a position or a code is no whole number")
    return array.astype(np.intp)


def feature_names(given: Any, count: int, prefix: str) -> list[str]:
    """Unnamed features are numbered, as their maker numbers them."""
    need(0 < count <= MOST_FEATURES, f"it claims {count:,} features")
    if not given:
        return [f"{prefix}{place}" for place in range(count)]
    need(len(given) == count and all(type(each) is str for each in given), "its features lack names")
    return list(given)


def last_rounding_to(limits: Any) -> Floats:
    """For each float32, the greatest float64 that rounds to it.

    A library that first rounds a value to float32 passes it exactly where it is at most this.
    """
    limits = np.asarray(limits, dtype=np.float32)
    halfway = (limits.astype(np.float64) + np.nextafter(limits, np.float32(np.inf))) / 2
    last = np.where(halfway.astype(np.float32) == limits, halfway, np.nextafter(halfway, -np.inf))
    return np.asarray(np.where(np.isinf(limits), limits, last), dtype=np.float64)
