"""Predictions with the path and the rule that led to them.

An explanation is read off the leaf that the prediction came from, never worked out a second time.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import Condition, observed_sum
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document, rule_book

# By (row, feature): what was sent where training never saw that category.
Unseen = Mapping[tuple[int, int], object]

MOST_ROUTES_KEPT = 20_000


class Route(NamedTuple):
    """All that rows with the same decider share."""

    steps: list[tuple[Document, Condition, Column]]
    rule: Document
    answer: Document

    def answered(self, path: list[Document] | None) -> Document:
        """A row's answer, with an explanation if it has a `path`."""
        answer = {**self.answer, "warnings": []}
        if path is not None:
            answer["explanation"] = {"path": path, "rule": self.rule}
        return answer


class Explainer:
    """Built once for a tree or a rule list, and safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.book = rule_book(model)
        self.route = lru_cache(MOST_ROUTES_KEPT)(self.read_route)

    def answers(self, values: Floats, unseen: Unseen, *, explain: bool) -> list[Document]:
        """For each row its prediction, probabilities, an empty list of warnings, and the explanation."""
        outputs, deciders = self.model.predict(values)
        rows = values.T.tolist() if explain else []
        answers = []
        for row, decider in enumerate(deciders.tolist()):
            if decider >= 0:
                route = self.route(decider)
                answer = route.answered(observed_path(route, rows[row], row, unseen) if explain else None)
                if not self.model.has_constant_leaves:
                    answer["prediction"] = outputs.item(row, 0)
            else:
                answer = plain_answers(self.model, outputs[row : row + 1])[0]
                if explain:
                    answer["explanation"] = self._blend(values, row, outputs[row], unseen)
            answers.append(answer)
        return answers

    def predict_with_rules(self, values: Floats) -> tuple[Floats, Ints]:
        """Like `Model.predict`, but a split row's decider is the leaf that its explanation leads with."""
        outputs, deciders = self.model.predict(values)
        for row in np.flatnonzero(deciders < 0).tolist():
            leaves, shares = self.model.reach(values, row)
            deciders[row] = leaves[self._strongest(leaves, shares, outputs[row])]
        return outputs, deciders

    def read_route(self, decider: int) -> Route:
        rule, features = self.book.rule(decider), self.model.features
        return Route(
            [(self.book.describe(step), step, features[step.feature]) for step in self.book.steps(decider)],
            {key: rule[key] for key in ("id", "text", "support", "confidence", "formula") if key in rule},
            {key: rule[key] for key in ("prediction", "probabilities") if key in rule},
        )

    def _strongest(self, leaves: Ints, shares: Floats, output: Floats) -> int:
        """Which of a split row's leaves adds most to the answer."""
        if self.model.is_regression:
            return int(np.argmax(shares))
        return int(np.argmax(shares * self.book.outputs[leaves, self.model.decide(output[None])[0]]))

    def _blend(self, values: Floats, row: int, output: Floats, unseen: Unseen) -> Document:
        leaves, shares = self.model.reach(values, row)
        cells, branches = values[:, row].tolist(), []
        for leaf, share in zip(leaves.tolist(), shares.tolist(), strict=True):
            route = self.route(leaf)
            path = observed_path(route, cells, row, unseen)
            branches.append({"weight": share, "path": path, "rule": route.rule, **route.answer})
        strongest = branches[self._strongest(leaves, shares, output)]
        return {"path": strongest["path"], "rule": strongest["rule"], "branches": branches}


def plain_answers(model: Model, outputs: Floats) -> list[Document]:
    """Answers that are no one rule's."""
    if model.is_regression:
        return [{"prediction": label, "warnings": []} for label in model.labels(outputs)]
    return [
        {"prediction": label, "probabilities": dict(zip(model.class_keys, row, strict=True)), "warnings": []}
        for label, row in zip(model.labels(outputs), outputs.tolist(), strict=True)
    ]


def observed_path(route: Route, cells: list[float], row: int, unseen: Unseen) -> list[Document]:
    path = []
    for described, condition, column in route.steps:
        step = described.copy()
        feature, terms = condition.feature, condition.terms
        step["observed"] = observed = observed_sum(terms, cells) if terms else column.show(cells[feature])
        if observed is None:
            step["observed"] = unseen.get((row, feature))
            if not described["or_missing"]:
                step["assumed"] = True
        path.append(step)
    return path
