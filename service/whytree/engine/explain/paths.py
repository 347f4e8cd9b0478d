"""Predictions with the path and the rule that led to them.

An explanation is read off the leaf that the prediction came from, never worked out a second time.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document, rule_book

# By (row, feature): what was sent where training never saw that category.
Unseen = Mapping[tuple[int, int], object]

PARTS = ("path", "rule", "branches")

_MOST_ROUTES_KEPT = 20_000


class Route(NamedTuple):
    """All that rows with the same decider share."""

    steps: list[tuple[Document, int, Column]]
    rule: Document
    answer: Document


class Explainer:
    """Built once for a model, and safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.book = rule_book(model)
        self.route = lru_cache(_MOST_ROUTES_KEPT)(self._route)

    def answers(self, values: Floats, unseen: Unseen, *, explain: bool) -> list[Document]:
        """For each row its prediction, probabilities, an empty list of warnings, and the explanation."""
        outputs, deciders = self.model.predict(values)
        rows = values.T.tolist() if explain else []
        answers = []
        for row, decider in enumerate(deciders.tolist()):
            if decider >= 0:
                route = self.route(decider)
                answer = {**route.answer, "warnings": []}
                if explain:
                    answer["explanation"] = {"path": _path(route, rows[row], row, unseen), "rule": route.rule}
            else:
                answer = {**self._answer(outputs[row]), "warnings": []}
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

    def _route(self, decider: int) -> Route:
        rule, features = self.book.rule(decider), self.model.features
        return Route(
            [
                (self.book.describe(step), step.feature, features[step.feature])
                for step in self.book.steps(decider)
            ],
            {key: rule[key] for key in ("id", "text", "support", "confidence")},
            {key: rule[key] for key in ("prediction", "probabilities") if key in rule},
        )

    def _answer(self, output: Floats) -> Document:
        answer: Document = {"prediction": self.model.labels(output[None])[0]}
        if not self.model.is_regression:
            answer["probabilities"] = dict(zip(self.model.class_keys, output.tolist(), strict=True))
        return answer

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
            path = _path(route, cells, row, unseen)
            branches.append({"weight": share, "path": path, "rule": route.rule, **route.answer})
        strongest = branches[self._strongest(leaves, shares, output)]
        return {"path": strongest["path"], "rule": strongest["rule"], "branches": branches}


def _path(route: Route, cells: list[float], row: int, unseen: Unseen) -> list[Document]:
    path = []
    for described, feature, column in route.steps:
        step = described.copy()
        step["observed"] = observed = column.show(cells[feature])
        if observed is None:
            step["observed"] = unseen.get((row, feature))
            if not described["or_missing"]:
                step["assumed"] = True
        path.append(step)
    return path
