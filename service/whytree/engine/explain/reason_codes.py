"""`reason_codes`: the deciding policy rule's reason, then the features that pushed hardest toward the event.

A feature's push is its contribution, so none is named that lowered the risk. With more than two classes the
push is toward the predicted one, and for a number it is upward.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whytree.engine.explain.contributions import credit_formulas
from whytree.engine.explain.part import Batch, Part
from whytree.engine.kinds.table import rule_book
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import Column, spell
from whytree.engine.model.conditions import Condition, describe, holes_apart, merged, named_categories
from whytree.engine.model.rules import Document, RuleBook
from whytree.workload import US

MOST_REASONS = 4
_MOST_CATEGORIES_NAMED = 5
ROUNDING = 1e-9  # of a row's largest push; anything less is what adding and taking away left over


class Push(NamedTuple):
    """The `conditions` that the row meets on the feature, where the model has any to name."""

    feature: int
    weight: float | None
    conditions: tuple[Condition, ...] = ()


class ReasonCodes(Part):
    def obstacle(self) -> str | None:
        return None

    def seconds_a_row(self) -> float:
        return 190 * US + len(self.model.features) * 0.1 * US + 2 * self.subject.effort.of_walk

    def explain(self, batch: Batch) -> list[list[Document]]:
        policy, found = self.subject.policy, []
        for row, pushes in enumerate(self.pushes(batch)):
            by_rule = policy is not None and batch.places.item(row) < len(policy.rules)
            first = [policy.rules[batch.places.item(row)].reason] if policy and by_rule else []
            reasons = self._worded(batch, row, pushes, first)
            if not reasons and self._is_adverse(batch, row):
                reasons = self._of_band(batch, row)
            found.append(reasons)
        return found

    def pushes(self, batch: Batch) -> Iterator[list[Push]]:
        """For each row, those toward the event."""
        if not self.model.trees:
            yield from self._of_rules(batch)
            return
        for row, earned in enumerate(self._earned(batch)):
            decider = batch.deciders.item(row)
            path = merged(self._book.steps(decider)) if decider >= 0 else []
            yield [
                Push(
                    at, earned.item(at), tuple(each for each in path if each.feature == at and not each.terms)
                )
                for at in np.flatnonzero(earned > ROUNDING * np.abs(earned).max()).tolist()
            ]

    def _earned(self, batch: Batch) -> Floats:
        """`[row, feature]`."""
        additive, columns = self.subject.additive, self._toward(batch)
        is_log_odds = additive.scale == "log_odds"
        earned = additive.addends.credit(batch.values, columns * (not is_log_odds), batch.focus.only)
        if self.model.formulas:
            credit_formulas(self.model, batch.values, earned)
        return -earned if is_log_odds and self.model.positive_class == 0 else earned

    def _of_rules(self, batch: Batch) -> Iterator[list[Push]]:
        """A rule list gives out no shares. Its deciding rule pushes as a whole, if it raises the risk."""
        for row, label in enumerate(self._toward(batch).tolist()):
            is_raised = batch.outputs[row, label] > self.model.priors[label]
            steps = merged(self._book.steps(batch.deciders.item(row))) if is_raised else []
            yield [
                Push(at, None, tuple(each for each in steps if each.feature == at and not each.terms))
                for at in dict.fromkeys(feature for each in steps for feature in each.features)
            ]

    def _toward(self, batch: Batch) -> Positions:
        """For each row, the column of the outputs that a reason raises."""
        if len(self.model.class_keys) > 2:
            return self.model.decide(batch.outputs)
        column = 0 if self.model.is_regression else self.model.positive_class
        return np.full(len(batch.outputs), column, dtype=np.intp)

    def _is_adverse(self, batch: Batch, row: int) -> bool:
        """Whether the row is past the safest band, or where there are none, is predicted to be the event."""
        model, policy = self.model, self.subject.policy
        if policy is None or not policy.bands:
            label = model.decide(batch.outputs[row : row + 1]).item()
            return len(model.class_keys) == 2 and label == model.positive_class
        band = batch.places.item(row) - len(policy.rules)
        is_reversed = policy.on == "score" and self.subject.card.sign < 0
        return policy.bands[band].reason is not None or band != (len(policy.bands) - 1 if is_reversed else 0)

    def _of_band(self, batch: Batch, row: int) -> list[Document]:
        model, policy, rows = self.model, self.subject.policy, slice(row, row + 1)
        if policy is None or policy.on is None:
            event = model.class_keys[model.positive_class]
            return [{"code": event, "text": f"Nothing here offsets the usual risk of {event}"}]
        band = policy.bands[batch.places.item(row) - len(policy.rules)]
        measure = policy.measures(batch.outputs[rows], batch.scores[rows]).item()
        text = f"The {policy.on} {measure:.4g} is in the band '{band.action}'"
        return [band.reason or {"code": band.action, "text": text}]

    def _worded(
        self, batch: Batch, row: int, pushes: Iterable[Push], first: list[Document]
    ) -> list[Document]:
        """Features that share a code are one reason, under the name of the strongest."""
        by_code: dict[str, list[Push]] = {}
        for push in sorted(pushes, key=lambda each: -(each.weight or 0)):
            name = self.model.features[push.feature].name
            by_code.setdefault(self._entry(name).get("reason", {}).get("code", name), []).append(push)
        for reason in first:
            by_code.pop(reason["code"], None)
        weights = {code: sum(each.weight or 0 for each in own) for code, own in by_code.items()}
        reasons = list(first)
        for code in sorted(weights, key=lambda each: -weights[each])[: MOST_REASONS - len(first)]:
            name = self.model.features[(push := by_code[code][0]).feature].name
            text = self._entry(name).get("reason", {}).get("text") or self._text(batch, row, push)
            weight = {} if push.weight is None else {"weight": weights[code]}
            reasons.append({"feature": name, "code": code, "text": text, **weight})
        return reasons

    def _text(self, batch: Batch, row: int, push: Push) -> str:
        column, observed = self._labelled[push.feature], batch.observed(row, push.feature)
        if observed is None:
            return f"{column.name} is missing"
        is_long = any(
            len(named_categories(each, column)) > _MOST_CATEGORIES_NAMED for each in push.conditions
        )
        if not push.conditions or (is_long and not column.is_ordinal) or (row, push.feature) in batch.unseen:
            text = f"{column.name} = {spell(observed) if isinstance(observed, bool) else observed}"
        else:
            known = (each._replace(or_missing=False) for each in holes_apart(push.conditions))
            text = " and ".join(describe(each, self._labelled)["text"] for each in known)
        unit = self._entry(self.model.features[push.feature].name).get("unit")
        return f"{text} {unit}" if unit and not text.endswith(" is present") else text

    def _entry(self, name: str) -> Document:
        return {key: value for key, value in self.subject.dictionary.get(name, {}).items() if value}

    @Lazy
    def _labelled(self) -> list[Column]:
        return [
            replace(each, name=self._entry(each.name).get("label", each.name)) for each in self.model.features
        ]

    @Lazy
    def _book(self) -> RuleBook:
        return rule_book(self.model)
