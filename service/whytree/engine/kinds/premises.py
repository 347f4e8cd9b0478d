"""The conditions of rules, as a rule list and a scorecard store them."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import Any

from whytree.engine.kinds.soundness import are_cells, are_codes, ascend, is_sum, require
from whytree.engine.model.codes import codes_of
from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import Condition
from whytree.engine.model.rule_list import Premise
from whytree.engine.model.rules import Document


def write_premises(premises: Sequence[Premise]) -> list[list[Document]]:
    return [[_condition_document(each) for each in premise] for premise in premises]


def read_premises(premises: list[list[Document]], features: Sequence[Column]) -> tuple[Premise, ...]:
    return tuple(tuple(_condition(each, features) for each in premise) for premise in premises)


def check_premises(premises: list[list[Document]], features: Sequence[Column]) -> None:
    for rule, premise in enumerate(premises):
        for each in premise:
            require(each["feature"] < len(features), f"premises.{rule}", "must name features")
            column, bounds = features[each["feature"]], [each[end] for end in ("low", "high") if end in each]
            if "outside" in each:
                fits = not each.keys() & {"low", "high", "categories", "terms"} and column.is_ordered
                fits = fits and ascend(each["outside"]) and are_cells(column, each["outside"])
            elif "categories" in each:
                fits = not bounds and are_codes(column, each["categories"])
                fits = fits and bool(each["categories"] or each["or_missing"])
            else:
                fits = (column.is_ordered or not bounds) and ascend(bounds) and are_cells(column, bounds)
            fits = fits and ("terms" not in each or is_sum(each["terms"], each["feature"], features))
            require(fits, f"premises.{rule}", "has a condition that does not fit its column")


def _condition_document(condition: Condition) -> dict[str, Any]:
    document: dict[str, Any] = {"feature": condition.feature, "or_missing": condition.or_missing}
    if condition.terms:
        document["terms"] = condition.terms
    if condition.categories is not None or condition.admits_no_value:
        return document | {"categories": sorted(condition.categories or ())}
    if condition.holes:
        (document["outside"],) = condition.holes
    bounds = {"low": condition.low, "high": condition.high}
    return document | {name: bound for name, bound in bounds.items() if isfinite(bound)}


def _condition(document: dict[str, Any], features: Sequence[Column]) -> Condition:
    if "outside" in document:
        return Condition(document["feature"], document["or_missing"], holes=(tuple(document["outside"]),))
    condition = Condition(**document)._replace(terms=tuple(map(tuple, document.get("terms", ()))))
    if "categories" not in document:
        return condition
    if features[condition.feature].is_ordered:  # an empty list says that the value is missing
        return condition._replace(categories=None, low=inf)
    return condition._replace(categories=codes_of(document["categories"]))
