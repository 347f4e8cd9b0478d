"""Predictions with the path and the rule that led to them.

An explanation is read off the leaf that the prediction came from, never worked out a second time.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from whytree.engine.explain.part import Batch
from whytree.engine.explain.routes import (
    MOST_BRANCHES_NAMED,
    Headlines,
    Route,
    Unseen,
    answer_of,
    blend_of_branches,
    headlines_of,
    remembered,
)
from whytree.engine.kinds.table import rule_book
from whytree.engine.model._choice import distinct_of
from whytree.engine.model.arrays import Floats, Ints, largest
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document

MOST_BRANCHES = 20


class Split(NamedTuple):
    """A row that went down several branches. `blend` is None where the `leading` leaf gives its answer."""

    leaves: Ints
    shares: Floats
    leading: int
    blend: Document | None


class Explainer:
    """Built once for a tree or a rule list, and safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.book = rule_book(model)
        self.route = remembered(partial(Route.read, self.book))

    def answers(self, batch: Batch, rows: Sequence[int], *, explain: bool) -> list[Document]:
        """The answers for `rows`, each with an empty list of warnings."""
        values, outputs, answers = batch.values, batch.outputs, []
        for row in rows:
            if (decider := batch.deciders.item(row)) >= 0:
                if explain:
                    route = self.route(decider)
                    answer = route.answered(route.path(values[:, row].tolist(), row, batch.unseen))
                else:
                    answer = self.unexplained(decider)
                if self.model.formulas:
                    answer["prediction"] = outputs.item(row, 0)
            else:
                answer = plain_answers(self.model, outputs[row : row + 1])[0]
                if explain:
                    split = self._split(values, row, outputs[row])
                    answer["explanation"] = self._branches(split, values[:, row].tolist(), row, batch.unseen)
            answers.append(answer)
        return answers

    def unexplained(self, decider: int) -> Document:
        """It reads no route, which takes as long as the leaf is deep."""
        return {**answer_of(self.book.outcome(decider)), "warnings": []}

    def headlines(self, batch: Batch) -> Headlines:
        deciders, blends = batch.deciders.copy(), dict[int, Document]()
        for row in np.flatnonzero(deciders < 0).tolist():
            _, _, deciders[row], blend = self._split(batch.values, row, batch.outputs[row])
            blends |= {row: blend} if blend else {}
        distinct, places = distinct_of(deciders)
        return headlines_of(list(map(self.route, distinct)), places, blends, batch.values)

    def _split(self, values: Floats, row: int, output: Floats) -> Split:
        """The leading leaf adds most to the answer, among those that give it themselves if any do."""
        model, (leaves, shares) = self.model, self.model.reach(values, row)
        if model.is_regression:
            pulls, agrees = shares, np.full(len(leaves), len(leaves) == 1)
        else:
            label = model.decide(output[None])[0]
            pulls, agrees = shares * self.book.outputs[leaves, label], self.book.decisions[leaves] == label
        if agrees.any():
            return Split(leaves, shares, leaves.item(np.where(agrees, pulls, -1).argmax()), None)
        named = largest(shares, MOST_BRANCHES_NAMED).tolist()
        blend = blend_of_branches(
            model,
            model.labels(output[None])[0],
            {self.book.rule_id(leaves.item(place)): shares.item(place) for place in named},
            self.book.supports[leaves].tolist(),
        )
        return Split(leaves, shares, leaves.item(pulls.argmax()), blend)

    def _branches(self, split: Split, cells: list[float], row: int, unseen: Unseen) -> Document:
        """The leading branch and the heaviest others, in the order of their rules. The rest are summed up."""
        leaves, shares = split.leaves, split.shares
        listed = np.sort(largest(np.where(leaves == split.leading, np.inf, shares), MOST_BRANCHES))
        branches = {
            leaf: {
                "weight": share,
                "path": route.path(cells, row, unseen),
                "rule": route.rule,
                **route.answer,
            }
            for leaf, share in zip(leaves[listed].tolist(), shares[listed].tolist(), strict=True)
            for route in [self.route(leaf)]
        }
        leading = branches[split.leading]
        explanation = {"path": leading["path"], **headline(leading["rule"], split.blend)}
        explanation["branches"] = list(branches.values())
        if len(listed) < len(leaves):
            explanation["other_branches"] = self._rest(np.delete(leaves, listed), np.delete(shares, listed))
        return explanation

    def _rest(self, leaves: Ints, shares: Floats) -> Document:
        weight = shares.sum().item()
        # No matrix product: its last digits depend on the machine, and a record must replay on any.
        output = (self.book.outputs[leaves] * shares[:, None]).sum(axis=0, keepdims=True) / (weight or 1)
        (answer,) = plain_answers(self.model, output)
        del answer["warnings"]
        return {"count": len(leaves), "weight": weight, **answer}


def headline(leading: Document, blend: Document | None) -> Document:
    """An explanation's `rule`, and where that is a blend, the rule that its path leads to."""
    return {"rule": leading} if blend is None else {"rule": blend, "leading_rule": leading}


def plain_answers(model: Model, outputs: Floats) -> list[Document]:
    """Answers that are no one rule's."""
    if model.is_regression:
        return [{"prediction": label, "warnings": []} for label in model.labels(outputs)]
    return [
        {"prediction": label, "probabilities": dict(zip(model.class_keys, row, strict=True)), "warnings": []}
        for label, row in zip(model.labels(outputs), outputs.tolist(), strict=True)
    ]
