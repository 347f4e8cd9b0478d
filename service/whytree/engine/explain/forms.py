"""Answers for many rows, straight to JSON.

Rows with the same decider and action get the same answer, but for the values observed along the path. So that
answer is written once, as a *form* with a *blank* for each of those values.
"""

from itertools import repeat
from typing import Any, NamedTuple

import orjson

from whytree.engine.explain._forms import fill
from whytree.engine.explain.part import Batch
from whytree.engine.explain.paths import Explainer
from whytree.engine.memos import Memo
from whytree.engine.model.policy import Policy

_BLANK = b"\0"  # JSON escapes it everywhere else


class Form(NamedTuple):
    """The text around the blanks; and for each blank its feature, and whether null may fill it."""

    pieces: tuple[bytes, ...]
    blanks: tuple[tuple[int, bool], ...]


def _size_of(_key: tuple[int, int, bool], form: Form | None) -> int:
    return 300 + (sum(map(len, form.pieces)) + 110 * len(form.blanks) if form else 0)


class Forms:
    def __init__(self, explainer: Explainer, policy: Policy | None) -> None:
        self._explainer, self._policy = explainer, policy
        self._form = Memo(lambda key: self._write_form(*key), _size_of)

    def filled(self, batch: Batch, *, explain: bool) -> list[Any]:
        """Each row's answer as a JSON fragment, taking no category to be unseen; None if no form fits."""
        places = batch.places.tolist() if self._policy else repeat(0)
        keys = list(zip(batch.deciders.tolist(), places, repeat(explain)))
        forms = {key: self._form[key] for key in set(keys)}
        return fill([forms[key] for key in keys], batch.values, self._explainer.model.features)

    def _write_form(self, decider: int, place: int, explain: bool) -> Form | None:
        if decider < 0 or self._explainer.model.formulas:
            return None
        action = {"action": self._policy.outcomes[place]} if self._policy else {}
        if not explain:
            return Form((orjson.dumps(self._explainer.unexplained(decider) | action),), ())
        route = self._explainer.route(decider)
        if any(condition.terms for _, condition, _ in route.steps):
            return None
        path = [described | {"observed": orjson.Fragment(_BLANK)} for described, _, _ in route.steps]
        return Form(
            tuple(orjson.dumps(route.answered(path) | action).split(_BLANK)),
            tuple((condition.feature, condition.or_missing) for _, condition, _ in route.steps),
        )
