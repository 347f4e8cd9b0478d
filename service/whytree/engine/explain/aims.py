"""What a row's counterfactuals must bring about: a class, or under a policy an action.

A policy's rules are taken in order. One with a wanted action opens a region in which any answer of the
model will do. One with another action must be escaped, by failing any one of its conditions. Each way to
escape them all is a region in which the model's band must be a wanted one.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from whytree.engine.explain.part import Batch, Subject
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.codes import all_but
from whytree.engine.model.conditions import Condition
from whytree.engine.model.policy import Policy, PolicyRule
from whytree.engine.model.rule_list import rows_meeting
from whytree.engine.model.rules import Document
from whytree.problems import Notice, notice

_MOST_REGIONS = 64

CUT_SHORT = notice(
    "search_cut_short",
    "There is too much to search in full. What is listed is true, but may not be the least.",
)
_NONE_FOUND = notice(
    "no_counterfactual",
    "No change within the range of the training rows, and outside 'fixed', gives that answer.",
)

# By feature, what its value must meet.
Limits = dict[int, Condition]


class Aim(NamedTuple):
    """Within the `limits`, one of the `outcomes` is wanted: of the bands, or else of the classes."""

    limits: Limits
    outcomes: Flags


class Way(NamedTuple):
    """`variables` are the features and one-hot groups that change, each by its first feature."""

    variables: frozenset[int]
    distance: float
    changes: dict[int, float]


def n_regions(policy: Policy | None) -> int:
    """At most, for one row."""
    if policy is None:
        return 1
    sizes = [
        sum(each.feature < len(policy.model.features) for each in rule.conditions) for rule in policy.rules
    ]
    return min(prod(filter(None, sizes)) + sum(map(bool, sizes)), _MOST_REGIONS)


class Aiming:
    """For one row of a batch. `is_whole` turns false where some regions had to be left out."""

    def __init__(self, subject: Subject, batch: Batch, row: int) -> None:
        self._model, self._policy, self._batch, self._row = subject.model, subject.policy, batch, row
        desired, self.fixed = batch.goal.settled(subject)
        self.is_whole, policy = True, subject.policy
        self.by_band = policy is not None and (desired is None or desired in policy.actions)
        if policy is None or not self.by_band:
            own = self._model.class_keys[self._model.decide(batch.outputs[row : row + 1]).item()]
            names = self._model.class_keys
        else:
            own, names = policy.outcomes[batch.places.item(row)]["name"], policy.band_actions
        self._desired, self._own = desired, own
        self._outcomes = np.array(list(map(self._is_wanted, names)))
        self.aims = [Aim({}, self._outcomes)] if policy is None else self._under(policy)

    def offered(self, changes: dict[int, float]) -> Document | None:
        """What a policy adds to an offer; None if the changed row, once decided, misses the aim."""
        if (policy := self._policy) is None:
            return {}
        values, cells = (self._changed(each, changes) for each in (self._batch.values, self._batch.cells))
        again = Batch(self._batch.subject, values, {}, cells=cells)
        action = policy.outcomes[again.places.item()]
        return None if self.by_band and not self._is_wanted(action["name"]) else {"action": action}

    def why_none(self) -> Notice:
        if (
            self._policy is None
            or self.aims
            or (place := self._batch.places.item(self._row)) >= len(self._policy.rules)
        ):
            return _NONE_FOUND
        name = self._policy.rules[place].name
        return notice("no_counterfactual", f"No change that is allowed lifts the policy rule '{name}'.")

    def _is_wanted(self, name: str) -> bool:
        return name != self._own if self._desired is None else name == self._desired

    def _changed(self, table: Floats, changes: dict[int, float]) -> Floats:
        cells = table[:, self._row : self._row + 1].copy()
        cells[list(changes), 0] = list(changes.values())
        return cells

    def _under(self, policy: Policy) -> list[Aim]:
        cells, aims = self._changed(self._batch.cells, {}), list[Aim]()
        regions: list[Limits] = [{}]
        for place, rule in enumerate(policy.rules):
            if (conditions := self._open_conditions(rule, cells)) is None:
                continue
            if self.by_band and self._is_wanted(rule.action):
                inside = (_within(region, conditions) for region in regions)
                aims += [Aim(each, np.ones_like(self._outcomes)) for each in inside if each is not None]
            elif self.by_band or place != self._batch.places[self._row]:
                regions = self._escaping(regions, conditions)
            else:  # a class is wanted, and this rule may go on deciding
                break
        aims += [Aim(region, self._outcomes) for region in regions if self._outcomes.any()]
        self.is_whole &= len(aims) <= _MOST_REGIONS
        return aims[-_MOST_REGIONS:]

    def _open_conditions(self, rule: PolicyRule, cells: Floats) -> list[Condition] | None:
        """Those that a change could alter, in the model's terms. None if another one fails."""
        features, found = self._model.features, []
        for each in rule.conditions:
            holds = rows_meeting(each, cells).item()
            if each.terms or each.feature >= len(features) or each.feature in self.fixed:
                if not holds:
                    return None
                continue
            if (n_known := len(features[each.feature].categories)) and each.categories is not None:
                each = each._replace(categories=each.categories & all_but((), n_known))
            # No gap is ever proposed, so only the row's own matters. To the model, a new category is one.
            is_gap = np.isnan(self._batch.values[each.feature, self._row])
            found.append(each._replace(or_missing=holds and bool(is_gap)))
        return found

    def _escaping(self, regions: list[Limits], conditions: list[Condition]) -> list[Limits]:
        exits = [each.negated(len(self._model.features[each.feature].categories)) for each in conditions]
        left: list[Limits] = []
        for region in regions:
            if _within(region, conditions) is None:
                left.append(region)
            else:
                left += [each for exit_ in exits if (each := _within(region, [exit_])) is not None]
        if len(left) > _MOST_REGIONS:
            self.is_whole, values = False, self._changed(self._batch.values, {})
            left.sort(
                key=lambda region: sum(not rows_meeting(each, values).item() for each in region.values())
            )
        return left[:_MOST_REGIONS]


def _within(region: Limits, conditions: list[Condition]) -> Limits | None:
    """None where no row could be in it."""
    narrowed = region.copy()
    for each in conditions:
        narrowed[each.feature] = both = region.get(each.feature, each).meet(each)
        if both.admits_no_value and not both.or_missing:
            return None
    return narrowed
