"""A model read as rules. Documents share their parts, so callers must not change them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import sqrt
from sys import getsizeof
from typing import Any, TypeVar

import numpy as np

from whytree.engine.memos import Lazy, Memo
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import show_number
from whytree.engine.model.conditions import (
    Condition,
    Region,
    as_text,
    branch_condition,
    describe,
    holes_apart,
    merged,
    narrow,
)
from whytree.engine.model.formulas import describe_formula
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rule_list import RuleModel
from whytree.engine.model.tree import MEAN, SQUARED_ERROR, WEIGHT, Terms

Document = dict[str, Any]
State = TypeVar("State")
# As a `Region`, with the documents of each condition.
_Described = dict[int | Terms, tuple[Condition, list[Document]]]


def show_weight(weight: float) -> int | float:
    """A count of rows, without the noise that adding fractions leaves."""
    return show_number(round(weight, 9) if weight % 1 else weight)  # rounding is slow, and most are whole


def premise(clauses: Iterable[str]) -> str:
    return " AND ".join(clauses) or "TRUE"


def conclusion(outcome: Document) -> str:
    """What a leaf or a rule answers, as text."""
    return outcome["formula"]["text"] if "formula" in outcome else as_text(outcome["prediction"])


def _size_of_branch(_node: int, condition: Condition) -> int:
    return 300 + getsizeof(condition.categories) + 100 * len(condition.terms)


def _size_of_described(condition: Condition, described: Document) -> int:
    return 700 + getsizeof(condition.categories) + 3 * len(described["text"])


class RuleBook(ABC):
    """A model's rules, looked up by decider (see `Model.predict`)."""

    ordered = False

    def __init__(self, model: Model, stats: Floats, outputs: Floats) -> None:
        self.model = model
        self._stats, self._target = stats, as_text(model.target.name)
        self.outputs = outputs
        self.describe = Memo(partial(describe, features=model.features), _size_of_described).__getitem__

    @abstractmethod
    def deciders(self) -> list[int]:
        """One for each rule, in order."""

    @abstractmethod
    def rule_id(self, decider: int) -> str: ...

    @abstractmethod
    def steps(self, decider: int) -> Sequence[Condition]:
        """The tests that a row passes on its way to the decider, in order."""

    def outcome(self, decider: int) -> Document:
        """What the decider answers, and the facts of its training rows."""
        stats, output = self._stats[decider].tolist(), self.outputs[decider].tolist()
        if self.model.is_regression:
            support = stats[WEIGHT]
            bias = stats[MEAN] - output[0]
            return {
                "prediction": output[0],
                "support": show_weight(support),
                "confidence": None,
                "lift": None,
                "rmse": sqrt(stats[SQUARED_ERROR] / support + bias * bias) if support > 0 else None,
            }
        support, position = sum(stats), self.decisions.item(decider)
        confidence = stats[position] / support if support > 0 else None
        prior = self.model.priors[position]
        return {
            "prediction": self.model.target.categories[position],
            "probabilities": dict(zip(self.model.class_keys, output, strict=True)),
            "support": show_weight(support),
            "confidence": confidence,
            "lift": confidence / prior if confidence is not None and prior > 0 else None,
        }

    def heading(self) -> Document:
        """What a listing says of all the rules together."""
        return {"ordered": self.ordered}

    def conclusion(self, rule: Document) -> str:
        """What `confidence` and `lift` are about, as text."""
        return conclusion(rule)

    def total_counts(self) -> list[float]:
        """Of each class, over the rules."""
        return list(self._stats[self.deciders()].sum(axis=0).tolist())

    def rule(self, decider: int) -> Document:
        return self._rule(decider, [self.describe(condition) for condition in merged(self.steps(decider))])

    def rules(self) -> Iterator[Document]:
        return map(self.rule, self.deciders())

    @Lazy
    def decisions(self) -> Positions:
        """The class that each decider answers with."""
        return self.model.decide(self.outputs)

    @Lazy
    def supports(self) -> Floats:
        """By decider, as their rules show them."""
        weights = self._stats[:, [WEIGHT]] if self.model.is_regression else self._stats
        return np.array([show_weight(sum(each.tolist())) for each in weights], dtype=np.float64)

    def _consequent(self, outcome: Document) -> str:
        return f"{self._target} = {conclusion(outcome)}"

    def _rule(self, decider: int, conditions: list[Document]) -> Document:
        outcome = self.outcome(decider)
        when = premise([condition["text"] for condition in conditions])
        text = f"IF {when} THEN {self._consequent(outcome)}"
        return {"id": self.rule_id(decider), "conditions": conditions, **outcome, "text": text}


class TreeRules(RuleBook):
    """One rule for each leaf: the tests on its path, merged feature by feature."""

    model: TreeModel

    def __init__(self, model: TreeModel) -> None:
        self.tree = tree = model.tree
        super().__init__(model, tree.stats, tree.output)
        self._numbers = np.zeros(tree.n_nodes, dtype=np.int32)
        self._numbers[tree.leaves] = np.arange(1, len(tree.leaves) + 1)
        self.branch = Memo(partial(branch_condition, tree, model.features), _size_of_branch).__getitem__

    def deciders(self) -> list[int]:
        return list(self.tree.leaves.tolist())

    def rule_id(self, decider: int) -> str:
        return f"R{self._numbers[decider]}"

    def outcome(self, decider: int) -> Document:
        outcome = super().outcome(decider)
        if self.model.impurity == "gain":
            outcome["rmse"] = None
        if self.model.formulas:
            formula, weight = self.model.formulas[decider], self.tree.weight.item(decider)
            outcome["prediction"] = None if formula.terms else formula.intercept
            outcome["formula"] = describe_formula(formula, self.model.features)
            outcome["rmse"] = sqrt(formula.squared_error / weight) if weight > 0 else None
        return outcome

    def steps(self, decider: int) -> list[Condition]:
        steps = []
        while decider:
            steps.append(self.branch(decider))
            decider = self.tree.parent.item(decider)
        return steps[::-1]

    def regions(self) -> Iterator[tuple[int, Region]]:
        """Every leaf with its conditions by feature. One walk, where `steps` climbs for each."""
        return self._walk({}, lambda region, step: narrow(region.copy(), step))

    def rules(self) -> Iterator[Document]:
        def described(above: _Described, step: Condition) -> _Described:
            subject = step.terms or step.feature
            met = above[subject][0].meet(step) if subject in above else step
            return above | {subject: (met, list(map(self.describe, holes_apart([met]))))}

        for leaf, own in self._walk(_Described(), described):
            yield self._rule(leaf, [document for _, documents in own.values() for document in documents])

    def _walk(self, root: State, go_on: Callable[[State, Condition], State]) -> Iterator[tuple[int, State]]:
        trail, tree = [root], self.tree
        depths, is_leaf = tree.depth.tolist(), tree.is_leaf.tolist()
        for node in tree.reading_order.tolist():
            if node:
                del trail[depths[node] :]
                trail.append(go_on(trail[-1], branch_condition(tree, self.model.features, node)))
            if is_leaf[node]:
                yield node, trail[-1]


class ListedRules(RuleBook):
    ordered = True

    def __init__(self, model: RuleModel) -> None:
        super().__init__(model, model.stats, model.output)
        self._premises = model.premises

    def deciders(self) -> list[int]:
        return list(range(len(self._premises)))

    def rule_id(self, decider: int) -> str:
        return f"R{decider + 1}"

    def steps(self, decider: int) -> Sequence[Condition]:
        return self._premises[decider]
