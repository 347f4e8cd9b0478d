"""Searches for the rule list with the shortest description.

A rule's worth is the loss that it saves in its place, less the price of its bits. The search goes in rounds,
and the loss that one round leaves sets the price for the next.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whytree.engine.model.codes import Codes, codes_of
from whytree.engine.model.conditions import Condition, merged, one_sided
from whytree.engine.progress import Progress
from whytree.engine.prune._coverage import DecisionList
from whytree.engine.prune.rule_scoring import TIE, Rows, Rule, RuleScorer
from whytree.engine.prune.rule_unions import united

_MOST_DEFAULTS_TRIED = 3
_MOST_ROUNDS = 10


class Selection(NamedTuple):
    rules: list[Rule]
    default: int
    loss: float


def select(
    candidates: list[Rule],
    defaults: set[int],
    scorer: RuleScorer,
    *,
    tree_loss: float,
    validating: Rows | None,
    progress: Progress,
) -> Selection:
    """With `validating` rows, candidates are only dropped, and each that stays saves some loss on those."""
    tried = sorted(defaults, key=lambda label: (scorer.decision_list(label).loss(), label))[
        :_MOST_DEFAULTS_TRIED
    ]
    found = []
    for done, default in enumerate(tried):
        # First drop the rules that save nothing. They hide rows from later rules, which then seem useless.
        rules = [] if validating is None else Round(scorer, default, 0, validating).reviewed(candidates)
        loss = tree_loss
        for n_rounds in range(_MOST_ROUNDS):
            progress((done + n_rounds / _MOST_ROUNDS) / len(tried))
            step, before = Round(scorer, default, scorer.price(loss), validating), (len(rules), loss)
            rules = step.reviewed(step.extended(rules, candidates) if validating is None else rules)
            loss = scorer.decision_list(default, rules).loss()
            if (len(rules), loss) == before:
                break
        if validating is None:
            rules = united(rules, default, scorer)
        found.append(Selection(rules, default, scorer.decision_list(default, rules).loss()))
    return min(found, key=lambda each: round(scorer.length(each.rules, each.loss), 6))


@dataclass(frozen=True)
class Round:
    scorer: RuleScorer
    default: int
    price: float
    validating: Rows | None = None

    def extended(self, rules: list[Rule], candidates: list[Rule]) -> list[Rule]:
        """Adds candidates at their best places, the most valuable first.

        A candidate is weighed again only when its last known worth leads, since additions seldom raise it.
        """
        rules, listed = rules.copy(), self.scorer.decision_list(self.default, rules)

        def weighed(number: int) -> tuple[float, int, int]:
            rule = candidates[number]
            saving, place = listed.best_place(rule.rows, rule.label)
            return round(self.price * rule.bits - saving, 9), number, place

        waiting = sorted(entry for entry in map(weighed, range(len(candidates))) if entry[0] < 0)
        while waiting:
            cost, number, place = entry = weighed(heapq.heappop(waiting)[1])
            if cost >= 0:
                continue
            if waiting and waiting[0] < entry:
                heapq.heappush(waiting, entry)
            else:
                rules.insert(place, rule := candidates[number])
                listed.insert(rule.rows, rule.label, place)
        return rules

    def reviewed(self, rules: list[Rule]) -> list[Rule]:
        """From the last rule to the first, keeps each that is worth something above those kept so far."""
        reaching, firsts = self.scorer.everyone, []
        for rule in rules:
            firsts.append(rule.rows & reaching)
            reaching = reaching & ~rule.rows
        below, kept = self.scorer.decision_list(self.default), []
        for rule in reversed(rules):
            reaching = reaching | firsts.pop()
            if self.validating is None:
                rule = self._rewritten(rule, reaching, below)
            elif below.saving(rule.rows & reaching & self.validating, rule.label) <= TIE:
                continue
            if self._worth(rule, reaching, below) > TIE:
                kept.append(rule)
                below.insert(rule.rows, rule.label, 0)
        return kept[::-1]

    def _worth(self, rule: Rule, reaching: Rows, below: DecisionList) -> float:
        return below.saving(rule.rows & reaching, rule.label) - self.price * rule.bits

    def _rewritten(self, rule: Rule, reaching: Rows, below: DecisionList) -> Rule:
        """Takes the best change to one condition, for as long as that adds worth."""
        while True:
            best, most = rule, self._worth(rule, reaching, below)
            for parts in self._changes(rule, reaching, below):
                changed = self.scorer.rule(tuple(merged(parts)), rule.label, rule.node)
                if (worth := self._worth(changed, reaching, below)) > most + TIE:
                    best, most = changed, worth
            if best is rule:
                return rule
            rule = best

    def _changes(self, rule: Rule, reaching: Rows, below: DecisionList) -> Iterator[list[Condition]]:
        """The rule's conditions without one of them, or with the best categories for one."""
        parts = list(one_sided(rule.premise))
        for place, part in enumerate(parts):
            earlier, later = parts[:place], parts[place + 1 :]
            if earlier or later:
                yield earlier + later
            if part.categories and self.scorer.sample.features[part.feature].is_nominal:
                rows = self.scorer.covered(earlier + later) & reaching
                chosen = self._best_categories(part.feature, rule.label, rows, below)
                yield [*earlier, part._replace(categories=chosen), *later]

    def _best_categories(self, feature: int, label: int, rows: Rows, below: DecisionList) -> Codes:
        """Subsets of one size take the same bits, so the best is some number of those that save the most."""
        bits = self.scorer.subset_bits(feature)[1:]
        savings = below.savings(rows, label, self.scorer.sample.values[feature], len(bits))
        order = np.argsort(-savings.round(9), kind="stable")[: max(np.count_nonzero(savings > TIE), 1)]
        worths = np.cumsum(savings[order]) - self.price * bits[: len(order)]
        return codes_of(order[: 1 + np.argmax(worths)].tolist())
