"""A feature's *bands*: the sets of its values, gaps among them, that a card cannot tell apart."""

from collections import defaultdict
from itertools import pairwise
from math import inf, nan

import numpy as np

from whytree.engine.explain.boxes import Side
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.codes import codes_of
from whytree.engine.model.conditions import Condition
from whytree.engine.model.rule_list import matcher_for
from whytree.engine.model.scorecard import Scorecard


class Bands:
    """`conditions[band]` says what is in a band, and `admits[band, rule]` whether the rule can hold there."""

    def __init__(self, card: Scorecard, feature: int) -> None:
        column = card.features[feature]
        own = {
            rule: each
            for rule, premise in enumerate(card.premises)
            for each in premise
            if each.feature == feature
        }
        self._n_rules, self._rules = len(card.premises), list(own)
        self._matcher = matcher_for([each._replace(feature=0) for each in own.values()])
        if column.is_ordered:
            edges = sorted({-inf, inf}.union(*((each.low, each.high) for each in own.values())))
            self.conditions = [Condition(feature, False, low, high) for low, high in pairwise(edges)]
            self.conditions.append(Condition(feature, True, low=inf))
            self.admits = self.admitting(np.array([*edges[1:], nan]))
        else:
            admits, alike = (
                self.admitting(np.array([*range(gap := len(column.categories)), nan])),
                defaultdict(list),
            )
            for code, flags in enumerate(admits):
                alike[flags.tobytes()].append(code)
            self.conditions = [
                Condition(feature, gap in codes, categories=codes_of(set(codes) - {gap}))
                for codes in alike.values()
            ]
            self.admits = admits[[codes[0] for codes in alike.values()]]
        self.side = Side.of(feature, self.conditions)

    def within(self, condition: Condition) -> Flags:
        """`admits`, of the bands that meet it."""
        return self.admits[self.side.meeting(condition)]

    def admitting(self, cells: Floats) -> Flags:
        """`[cell, rule]`: whether the rule's condition on this feature holds, if it has one."""
        flags = np.ones((len(cells), self._n_rules), dtype=bool)
        flags[:, self._rules] = self._matcher.all_matches(
            cells[None], np.ones(len(self._rules), dtype=np.int32)
        )
        return flags
