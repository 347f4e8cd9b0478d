"""Conditions on one feature: the one description behind paths, rules, drawings and exports."""

import json
import re
from collections.abc import Iterable, Sequence
from math import inf
from typing import Any, NamedTuple

from whytree.engine.model.columns import Column, Label, spell
from whytree.engine.model.tree import Test, Tree

_BREAKS_A_LINE = re.compile(r'[\x00-\x1f\x7f\x85\u2028\u2029]|^"| (AND|THEN) ')
_BREAKS_A_LIST = re.compile(r"[,{}]")


class Condition(NamedTuple):
    """Holds for a value among `categories` or, where those are None, above `low` and up to `high`."""

    feature: int
    or_missing: bool
    low: float = -inf
    high: float = inf
    categories: frozenset[int] | None = None

    @property
    def admits_no_value(self) -> bool:
        return self.low >= self.high or self.categories == frozenset()

    def meet(self, other: "Condition") -> "Condition":
        """What holds where both conditions on a feature hold."""
        ours, theirs = self.categories, other.categories
        return Condition(
            self.feature,
            self.or_missing and other.or_missing,
            max(self.low, other.low),
            min(self.high, other.high),
            theirs if ours is None else ours if theirs is None else ours & theirs,
        )


def narrow(region: dict[int, Condition], step: Condition) -> dict[int, Condition]:
    """Adds a condition, in place, to those that hold by feature."""
    earlier = region.get(step.feature)
    region[step.feature] = step if earlier is None else earlier.meet(step)
    return region


def merged(steps: Iterable[Condition]) -> list[Condition]:
    """One condition for each feature, in order of first mention."""
    region: dict[int, Condition] = {}
    for step in steps:
        narrow(region, step)
    return list(region.values())


def branch_condition(tree: Tree, features: Sequence[Column], node: int) -> Condition:
    """What a row satisfies to go from the parent of `node` to `node`."""
    parent = int(tree.parent[node])
    threshold, test, feature, first_child, _, missing_branch, *_ = tree.nodes[parent].item()
    branch = node - first_child
    or_missing = missing_branch == branch
    if test == Test.THRESHOLD:
        low, high = (threshold, inf) if branch else (-inf, threshold)
        return Condition(feature, or_missing, low, high)
    if test == Test.MULTIWAY:
        return Condition(feature, or_missing, categories=frozenset((branch,)))
    every = frozenset(range(len(features[feature].categories)))
    if test == Test.SUBSET:
        listed = frozenset(map(int, tree.operands_of(parent).tolist()))
        return Condition(feature, or_missing, categories=every - listed if branch else listed)
    if every:
        return Condition(feature, or_missing, categories=frozenset() if branch else every)
    return Condition(feature, or_missing, low=inf if branch else -inf)


def describe(condition: Condition, features: Sequence[Column]) -> dict[str, Any]:
    """The condition as the API writes it."""
    column = features[condition.feature]
    name = as_text(column.name)
    op, value = _operation(condition, column)
    if op in ("missing", "present"):
        text = f"{name} is {op}"
    elif op == "between":
        text = f"{value[0]} < {name} <= {value[1]}"
    elif op in ("in", "not in"):
        text = f"{name} {op} {{{', '.join(as_text(label, listed=True) for label in value)}}}"
    else:
        text = f"{name} {op} {as_text(value) if op == '=' else value}"
    if condition.or_missing and column.has_gaps and op != "missing":
        text += " (or missing)"
    return {
        "feature": column.name,
        "op": op,
        "value": value,
        "or_missing": condition.or_missing,
        "text": text,
    }


def as_text(label: Label, *, listed: bool = False) -> str:
    """A name or value inside a sentence, in quotes where it could pass for part of the sentence."""
    text = spell(label)
    if _BREAKS_A_LINE.search(text) or (listed and _BREAKS_A_LIST.search(text)):
        return json.dumps(text, ensure_ascii=False)
    return text


def _operation(condition: Condition, column: Column) -> tuple[str, Any]:
    if condition.admits_no_value and condition.or_missing:
        return "missing", None
    if (chosen := condition.categories) is not None:
        n_others = len(column.categories) - len(chosen)
        if n_others == 0:
            return "present", None
        if len(chosen) == 1:
            return "=", column.categories[min(chosen)]
        if condition.or_missing and n_others < len(chosen):
            return "not in", [label for code, label in enumerate(column.categories) if code not in chosen]
        return "in", [column.categories[code] for code in sorted(chosen)]
    if condition.low == -inf:
        return ("present", None) if condition.high == inf else ("<=", column.show(condition.high))
    if condition.high == inf:
        return ">", column.show(condition.low)
    return "between", [column.show(condition.low), column.show(condition.high)]
