"""An ordered list of rules."""

from collections.abc import Sequence

import numpy as np

from whytree.engine.kinds.documents import read_array
from whytree.engine.kinds.kind import Kind, Views
from whytree.engine.kinds.premises import check_premises, read_premises, write_premises
from whytree.engine.kinds.soundness import check_outcomes, require
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.rule_list import RuleModel
from whytree.engine.model.rules import Document, ListedRules


def _write(model: RuleModel) -> Document:
    return {"premises": write_premises(model.premises), "stats": model.stats, "output": model.output}


def _read(document: Document, common: Document) -> RuleModel:
    stats, output = read_array(document["stats"]), read_array(document["output"])
    return RuleModel(
        **common, premises=read_premises(document["premises"], common["features"]), stats=stats, output=output
    )


def _check(document: Document, features: Sequence[Column], n_classes: int) -> None:
    premises = document["premises"]
    require(premises[-1:] == [[]], "premises", "must end with a rule that has no conditions")
    check_outcomes(document, "", len(premises), n_classes)
    check_premises(premises, features)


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
