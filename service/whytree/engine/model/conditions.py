"""Conditions on a feature or a sum: the one description behind paths, rules, drawings and exports."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from math import inf, isfinite
from typing import Any, NamedTuple

from whytree.engine.model.category_sets import CategorySet, long_set
from whytree.engine.model.codes import Codes, all_but, codes_of
from whytree.engine.model.columns import Column, Label, show_number, spell
from whytree.engine.model.tree import Terms, Test, Tree

_BREAKS_A_LINE = re.compile(r'[\x00-\x1f\x7f\x85\u2028\u2029]|^"| (AND|THEN) ')
_BREAKS_A_LIST = re.compile(r"[,{}]")
_BREAKS_A_RUN = re.compile(r"(^| )to( |$)|^\{")
_BREAKS_A_SUM = re.compile(r"\*|(^| )[-+]( |$)")

# A sum is shown as any number is.
_SUM = Column("", "numeric")


# The values above the first number, up to and including the second.
Span = tuple[float, float]


class Condition(NamedTuple):
    """Holds for a value among `categories` or, where those are None, above `low` and up to `high`.

    `holes` are ranges that are left out, in ascending order and strictly between the two ends. With `terms`,
    the value is their sum and `feature` is only the first of its `features`.
    """

    feature: int
    or_missing: bool
    low: float = -inf
    high: float = inf
    categories: Codes | None = None
    terms: Terms = ()
    holes: tuple[Span, ...] = ()

    @property
    def features(self) -> list[int]:
        return [feature for feature, _ in self.terms] or [self.feature]

    @property
    def admits_no_value(self) -> bool:
        return self.low >= self.high or (self.categories is not None and not self.categories)

    @property
    def spans(self) -> list[Span]:
        """What is left between the holes."""
        ends = [self.low, *chain(*self.holes), self.high]
        return list(zip(ends[::2], ends[1::2], strict=True))

    def with_spans(self, spans: Iterable[Span]) -> "Condition":
        """For the values in any of `spans`, which ascend and do not overlap."""
        ends: list[float] = []
        for low, high in spans:
            if low < high:
                ends[-1:] = [high] if ends[-1:] == [low] else [*ends[-1:], low, high]
        holes = tuple(zip(ends[1:-1:2], ends[2::2], strict=True))
        return self._replace(low=ends[0] if ends else inf, high=ends[-1] if ends else inf, holes=holes)

    def negated(self, n_categories: int) -> "Condition":
        """What holds exactly where this does not."""
        other = self._replace(or_missing=not self.or_missing)
        if self.categories is not None:
            return other._replace(categories=all_but(self.categories, n_categories))
        outside = [(-inf, inf)] if self.admits_no_value else [(-inf, self.low), *self.holes, (self.high, inf)]
        return other.with_spans(outside)

    def meet(self, other: "Condition") -> "Condition":
        """What holds where both conditions on a feature hold."""
        if self.holes or other.holes:
            both = self._replace(or_missing=self.or_missing and other.or_missing)
            return both.with_spans(_overlaps(self.spans, other.spans))
        ours, theirs = self.categories, other.categories
        return Condition(
            self.feature,
            self.or_missing and other.or_missing,
            max(self.low, other.low),
            min(self.high, other.high),
            theirs if ours is None else ours if theirs is None else ours & theirs,
            self.terms,
        )


def _overlaps(ours: list[Span], theirs: list[Span]) -> Iterator[Span]:
    i = j = 0
    while i < len(ours) and j < len(theirs):
        yield max(ours[i][0], theirs[j][0]), min(ours[i][1], theirs[j][1])
        i, j = (i + 1, j) if ours[i][1] < theirs[j][1] else (i, j + 1)


# The conditions that hold together, by their feature or their sum.
Region = dict[int | Terms, Condition]


def narrow(region: Region, step: Condition) -> Region:
    """Adds a condition in place."""
    earlier = region.get(subject := step.terms or step.feature)
    region[subject] = step if earlier is None else earlier.meet(step)
    return region


def merged(steps: Iterable[Condition]) -> list[Condition]:
    """One condition for each feature or sum, in order of first mention, and one more for each hole."""
    region: Region = {}
    for step in steps:
        narrow(region, step)
    return holes_apart(region.values())


def holes_apart(conditions: Iterable[Condition]) -> list[Condition]:
    """As they are written out: a hole is a condition of its own, which has no ends."""
    written = []
    for each in conditions:
        if not each.holes or (each.low, each.high) != (-inf, inf):
            written.append(each._replace(holes=()) if each.holes else each)
        for hole in each.holes:
            written.append(each._replace(low=-inf, high=inf, holes=(hole,)))
    return written


def one_sided(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """A range's two bounds can be dropped one at a time."""
    for each in holes_apart(conditions):
        if -inf < each.low < each.high < inf:
            yield from (each._replace(high=inf), each._replace(low=-inf))
        else:
            yield each


def branch_condition(tree: Tree, features: Sequence[Column], node: int) -> Condition:
    """What a row satisfies to go from the parent of `node` to `node`."""
    parent = tree.nodes["parent"].item(node)
    threshold, test, feature, first_child, _, missing_branch, _, _, _ = tree.nodes.item(parent)
    branch = node - first_child
    or_missing = missing_branch == branch
    if test in (Test.THRESHOLD, Test.OBLIQUE):
        low, high = (threshold, inf) if branch else (-inf, threshold)
        terms = tree.terms_of(parent) if test == Test.OBLIQUE else ()
        return Condition(feature, or_missing, low, high, terms=terms)
    if test == Test.INTERVALS:
        bounds = [-inf, *tree.operands_of(parent).tolist(), inf]
        return Condition(feature, or_missing, bounds[branch], bounds[branch + 1])
    if test == Test.RANGE:
        low, high = tree.operands_of(parent).tolist()
        outside = Condition(feature, or_missing, holes=((low, high),))
        return outside if branch else Condition(feature, or_missing, low, high)
    if test == Test.MULTIWAY:
        return Condition(feature, or_missing, categories=frozenset((branch,)))
    n_categories = len(features[feature].categories)
    if test == Test.SUBSET:
        listed = tree.operands_of(parent).astype(int).tolist()
        chosen = all_but(listed, n_categories) if branch else codes_of(listed)
        return Condition(feature, or_missing, categories=chosen)
    if n_categories:
        return Condition(feature, or_missing, categories=frozenset() if branch else all_but((), n_categories))
    return Condition(feature, or_missing, low=inf if branch else -inf)


def describe(condition: Condition, features: Sequence[Column]) -> dict[str, Any]:
    """The condition as the API writes it."""
    subject: dict[str, Any]
    if condition.terms:
        weights = {features[feature].name: show_number(weight) for feature, weight in condition.terms}
        column, name, subject = _SUM, _sum_text(weights), {"weights": weights}
    else:
        column = features[condition.feature]
        name, subject = as_text(column.name), {"feature": column.name}
    op, value = _operation(condition, column)
    if op in ("missing", "present"):
        text = f"{name} is {op}"
    elif op == "between":
        text = f"{value[0]} < {name} <= {value[1]}"
    elif op == "not between":
        text = f"({name} <= {value[0]} or {name} > {value[1]})"
    elif op == "in" and column.is_ordinal and is_run(condition.categories or ()):
        first, last = (spell(column.categories[end(condition.categories or ())]) for end in (min, max))
        text = f"{name} in {_level_text(first)} to {_level_text(last)}"
    elif op in ("in", "not in"):
        text = f"{name} {op} {set_text(value)}"
    else:
        text = f"{name} {op} {as_text(value) if op == '=' else value}"
    if op != "missing" and speaks_of_gaps(condition, features):
        text += " (or missing)"
    operand = {"value": None, "set": value.id} if isinstance(value, CategorySet) else {"value": value}
    return {**subject, "op": op, **operand, "or_missing": condition.or_missing, "text": text}


def set_text(categories: CategorySet | Iterable[Label]) -> str:
    if isinstance(categories, CategorySet):
        return categories.mention
    return f"{{{', '.join(as_text(label, listed=True) for label in categories)}}}"


def speaks_of_gaps(condition: Condition, features: Sequence[Column]) -> bool:
    """Whether its text says that a missing value satisfies it. It does not where training saw none."""
    return condition.or_missing and (
        condition.admits_no_value or any(features[each].has_gaps for each in condition.features)
    )


def is_run(levels: Collection[int]) -> bool:
    """Whether they are neighbours, with none left out in between."""
    return max(levels) - min(levels) + 1 == len(levels)


def _level_text(level: str) -> str:
    return json.dumps(level, ensure_ascii=False) if _BREAKS_A_RUN.search(level) else as_text(level)


def observed_sum(terms: Terms, cells: Sequence[float]) -> Label | None:
    """One row's sum as the API writes it. The built-in `sum` rounds differently from a test."""
    total = 0.0
    for feature, weight in terms:
        total += weight * cells[feature]
    return show_number(total) if isfinite(total) else None


def _sum_text(weights: dict[str, int | float]) -> str:
    text = ""
    for name, weight in weights.items():
        shown = json.dumps(name, ensure_ascii=False) if _BREAKS_A_SUM.search(name) else as_text(name)
        text += (" - " if weight < 0 else " + ") + (shown if abs(weight) == 1 else f"{abs(weight)} * {shown}")
    return text.removeprefix(" + ").lstrip()


def as_text(label: Label, *, listed: bool = False) -> str:
    """A name or value inside a sentence, in quotes where it could pass for part of the sentence."""
    text = spell(label)
    if _BREAKS_A_LINE.search(text) or (listed and _BREAKS_A_LIST.search(text)):
        return json.dumps(text, ensure_ascii=False)
    return text


def named_categories(condition: Condition, column: Column) -> Codes:
    """Those that the condition's text names."""
    chosen = condition.categories or frozenset()
    if len(chosen) == len(column.categories):
        return frozenset()
    is_negated = condition.or_missing and 2 * len(chosen) > len(column.categories) and not column.is_ordinal
    return all_but(chosen, len(column.categories)) if is_negated else chosen


def named_set(condition: Condition, features: Sequence[Column]) -> CategorySet | None:
    """The long set that the condition's document names, if any."""
    column = features[condition.feature]
    return long_set(column, named_categories(condition, column)) if condition.categories else None


def _operation(condition: Condition, column: Column) -> tuple[str, Any]:
    if condition.admits_no_value and condition.or_missing:
        return "missing", None
    if (chosen := condition.categories) is not None:
        if len(chosen) == len(column.categories):
            return "present", None
        named = named_categories(condition, column)
        if len(chosen) == 1:
            return "=", column.categories[min(chosen)]
        listed = long_set(column, named) or [column.categories[code] for code in sorted(named)]
        return "in" if named == chosen else "not in", listed
    if condition.holes:
        (hole,) = condition.holes
        return "not between", list(map(column.show, hole))
    if condition.low == -inf:
        return ("present", None) if condition.high == inf else ("<=", column.show(condition.high))
    if condition.high == inf:
        return ">", column.show(condition.low)
    return "between", [column.show(condition.low), column.show(condition.high)]
