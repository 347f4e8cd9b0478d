"""A card's answers: the score, the rules that hold, and the one of them that pushed hardest."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.engine.explain.part import Batch, Subject
from whytree.engine.explain.paths import plain_answers
from whytree.engine.explain.routes import Headlines, Route, headlines_of
from whytree.engine.memos import Memo
from whytree.engine.model.arrays import Flags, Positions
from whytree.engine.model.card_rules import CardRules
from whytree.engine.model.rules import Document
from whytree.engine.model.scorecard import Scorecard

_BYTES_PER_TOTAL = 700
_OF_ITEM = ("id", "conditions", "points", "support", "text")


class Leaders:
    """`routes` has each rule's route, and last that of the base."""

    def __init__(self, card: Scorecard) -> None:
        book = CardRules(card)
        self.routes = [Route.read(book, rule) for rule in book.deciders()]
        self.routes.append(Route([], book.base_rule(), {}, []))
        self._strongest_first = {direction: card.strongest_first(direction) for direction in (1, -1)}

    def of_row(self, matches: list[bool], direction: int) -> int:
        for rule in self._strongest_first[direction]:
            if matches[rule]:
                return rule
        return len(matches)

    def of_rows(self, matches: Flags, directions: Positions) -> Positions:
        """`of_row` for many. `matches` is by `[row, rule]`."""
        places = np.full(len(matches), matches.shape[1])
        for direction, rules in self._strongest_first.items():
            is_pushed = directions == direction
            for rule in reversed(rules):
                places[is_pushed & matches[:, rule]] = rule
        return places


class CardExplainer:
    def __init__(self, subject: Subject) -> None:
        self._card = card = subject.card
        self._leaders, self._base = Leaders(card), card.shown(card.base)
        self._items = [{key: rule[key] for key in _OF_ITEM} for rule in CardRules(card).rules()]
        self._at_total = Memo(self._answer_at, lambda *_: _BYTES_PER_TOTAL).__getitem__

    def answers(self, batch: Batch, rows: Sequence[int], *, explain: bool) -> list[Document]:
        totals, answers = batch.scores.tolist(), []
        matches = self._card.matches(batch.values).tolist() if explain else []
        for row in rows:
            shared, direction = self._at_total(totals[row])
            answers.append(answer := {**shared, "warnings": []})
            if explain:
                route = self._leaders.routes[self._leaders.of_row(matches[row], direction)]
                answer["explanation"] = {
                    "path": route.path(batch.values[:, row].tolist(), row, batch.unseen),
                    "rule": route.rule,
                    "base": self._base,
                    "items": list(compress(self._items, matches[row])),
                }
        return answers

    def figures(self, batch: Batch) -> dict[str, NDArray[Any]]:
        card = self._card
        return {"score": card.in_units(batch.scores) if card.is_regression else batch.scores.astype(np.int64)}

    def headlines(self, batch: Batch) -> Headlines:
        card = self._card
        directions = np.array(card.directions(batch.scores, batch.outputs))
        places = self._leaders.of_rows(card.matches(batch.values), directions)
        return headlines_of(self._leaders.routes, places, {}, batch.values)

    def _answer_at(self, total: float) -> tuple[Document, int]:
        """What all rows with this total share: the answer, and the sign of the points that push toward it."""
        card, totals = self._card, np.array([total])
        (answer,) = plain_answers(card, outputs := card.outputs_of(totals))
        del answer["warnings"]
        return answer | {"score": card.shown(total)}, card.directions(totals, outputs)[0]
