"""An ordered list of rules."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np

from whytree.engine.kinds.documents import read_array
from whytree.engine.kinds.kind import Kind, Views
from whytree.engine.kinds.soundness import are_cells, are_codes, ascend, check_outcomes, is_sum, require
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import Condition
from whytree.engine.model.rule_list import RuleModel
from whytree.engine.model.rules import Document, ListedRules


def _write(model: RuleModel) -> Document:
    premises = [[_condition_document(each) for each in premise] for premise in model.premises]
    return {"premises": premises, "stats": model.stats, "output": model.output}


def _read(document: Document, common: Document) -> RuleModel:
    premises = tuple(tuple(map(_condition, premise)) for premise in document["premises"])
    stats, output = read_array(document["stats"]), read_array(document["output"])
    return RuleModel(**common, premises=premises, stats=stats, output=output)


def _condition_document(condition: Condition) -> dict[str, Any]:
    document: dict[str, Any] = {"feature": condition.feature, "or_missing": condition.or_missing}
    if condition.terms:
        document["terms"] = condition.terms
    if condition.categories is not None or condition.admits_no_value:
        return document | {"categories": sorted(condition.categories or ())}
    bounds = {"low": condition.low, "high": condition.high}
    return document | {name: bound for name, bound in bounds.items() if isfinite(bound)}


def _condition(document: dict[str, Any]) -> Condition:
    condition = Condition(**document)._replace(terms=tuple(map(tuple, document.get("terms", ()))))
    return (
        condition._replace(categories=frozenset(document["categories"]))
        if "categories" in document
        else condition
    )


def _check(document: Document, features: Sequence[Column], n_classes: int) -> None:
    premises = document["premises"]
    require(premises[-1:] == [[]], "premises", "must end with a rule that has no conditions")
    check_outcomes(document, "", len(premises), n_classes)
    for rule, premise in enumerate(premises):
        for each in premise:
            require(each["feature"] < len(features), f"premises.{rule}", "must name features")
            column, bounds = features[each["feature"]], [each[end] for end in ("low", "high") if end in each]
            if "categories" in each:
                fits = not bounds and are_codes(column, each["categories"])
                fits = fits and bool(each["categories"] or each["or_missing"])
            else:
                fits = (column.is_ordered or not bounds) and ascend(bounds) and are_cells(column, bounds)
            fits = fits and ("terms" not in each or is_sum(each["terms"], each["feature"], features))
            require(fits, f"premises.{rule}", "has a condition that does not fit its column")


def _credit(model: RuleModel) -> Floats:
    """A rule's training rows are shared among its conditions."""
    credit = np.zeros(len(model.features))
    for premise, support in zip(model.premises, model.stats.sum(axis=1), strict=True):
        for condition in premise:
            credit[condition.features] += support / len(premise) / len(condition.features)
    return credit


KIND = Kind(
    noun="a rule list",
    fields=frozenset(["premises", "stats", "output"]),
    write=_write,
    read=_read,
    check=_check,
    credit=_credit,
    views=lambda model: Views(make_rules=lambda: ListedRules(model)),
)
