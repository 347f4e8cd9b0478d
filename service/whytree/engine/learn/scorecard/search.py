"""Grows a card one rule at a time, and after each exchanges rules for better ones while that pays.

A new rule is a *stem* and one more cut. The stems are no condition at all, and the card's own rules and their
parts. So an exchange may move a threshold, add or drop a condition, join two steps of a feature into a range,
or bring in another rule altogether. All points are fitted again after each change.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from whytree.engine.learn.scorecard._scanning import Scanner
from whytree.engine.learn.scorecard.cuts import BOUND_LENGTH, CATEGORY_LENGTH, GAP_LENGTH, Cut, Cuts, Rule
from whytree.engine.model.arrays import Flags, Floats, Ints
from whytree.engine.points.fitting import RIDGE, Fit, Objective, fit_points

_PAIRS_PER_EFFORT = 12
_N_SEEDS = 4  # features whose best cuts are stems before any rule uses them
_N_PROMISING = 12
_N_TRIED = 3
_LEAST_EXCHANGE = 0.02  # of a rule's price
_MOST_STEMS_KEPT = 400

Pair = tuple[Rule, int]  # a stem, and the feature to cut it on


class Draft(NamedTuple):
    """`holds[term, row]`. Term 0 is the base, and term t is `rules[t - 1]`."""

    rules: tuple[Rule, ...]
    holds: Flags
    fit: Fit


class _Move(NamedTuple):
    gain: float
    rule: Rule
    replaced: int
    pair: Pair


class Search:
    """`support` is 1 for a real row and 0 for a synthetic one. `price` is what the latest rule gained."""

    def __init__(
        self,
        cuts: Cuts,
        objective: Objective,
        support: Floats,
        *,
        least_support: float,
        max_conditions: int,
        effort: int,
    ) -> None:
        self.cuts, self._objective, self._support = cuts, objective, support
        self._least_support, self._max_conditions, self._effort = least_support, max_conditions, effort
        self._length, self._bounds = cache(cuts.length), cache(cuts.bounds)
        self._rows = lru_cache(_MOST_STEMS_KEPT)(self._find_rows)
        self.draft = self.fitted_anew(())
        self.price = 0.0
        self._moves: list[_Move] | None = None

    def grow(self) -> bool:
        """Adds a rule and improves the card. False if no rule gains anything."""
        before = self.draft
        for move in nlargest(_N_TRIED, (each for each in self._all_moves() if not each.replaced)):
            after = self._after(move)
            if len(after.rules) > len(before.rules) and after.fit.loss < before.fit.loss:
                self.draft, self.price, self._moves = after, before.fit.loss - after.fit.loss, None
                self._improve()
                return True
        return False

    def _improve(self) -> None:
        """After an exchange, only the pairs that nearly won are scanned again, until none of them pays."""
        for _ in range(self._effort):
            moves, start = self._all_moves(), self.draft
            for _ in range(_N_PROMISING):
                exchanges = nlargest(_N_PROMISING, (each for each in moves if each.replaced))
                if not self._exchange(exchanges):
                    break
                moves = self._scan(self._scanner(), [each.pair for each in exchanges])
            if self.draft is start:
                return

    def _exchange(self, moves: list[_Move]) -> bool:
        least = _LEAST_EXCHANGE * self.price
        for move in moves[:_N_TRIED]:
            if move.gain > least and self._cost(after := self._after(move)) < self._cost(self.draft) - least:
                self.draft, self._moves = after, None
                return True
        return False

    def _cost(self, draft: Draft) -> float:
        return draft.fit.loss + self.price * sum(1 + self._length(rule) for rule in draft.rules)

    def _after(self, move: _Move) -> Draft:
        cuts, rule, holds = self.cuts, move.rule, self.cuts.holds(move.rule)
        if len(self._bounds(rule)) == 1 and holds.mean() > 0.5:  # the same model, with fewer sums to make
            rule, holds = (cuts.negated(rule[0]),), ~holds
        rest, start = self._without(self.draft, move.replaced) if move.replaced else (self.draft, None)
        if rule in rest.rules or cuts.sign(rule) is None:
            return self.draft
        start = np.append(self.draft.fit.points if start is None else start, 0)
        return self._fitted((*rest.rules, rule), np.vstack([rest.holds, holds]), start)

    def fitted_anew(self, rules: tuple[Rule, ...]) -> Draft:
        return self._fitted(
            rules, np.array(list(map(self.cuts.holds, ((), *rules)))), np.zeros(len(rules) + 1)
        )

    def with_rule(self, draft: Draft, place: int, rule: Rule) -> Draft | None:
        """With `rule` in the place of another, if it is fit to stand there. A copy is left out."""
        if not self.is_supported(rule):
            return None
        if rule in draft.rules:
            rest, start = self._without(draft, place + 1)
            rules, holds = rest.rules, rest.holds
        else:
            rules, holds = (*draft.rules[:place], rule, *draft.rules[place + 1 :]), draft.holds.copy()
            holds[place + 1], start = self.cuts.holds(rule), draft.fit.points
        after = self._fitted(rules, holds, start)
        return after if after.rules == rules else None

    def is_supported(self, rule: Rule) -> bool:
        return bool(rule) and self._support[self._rows(rule)].sum() >= self._least_support

    def _fitted(self, rules: tuple[Rule, ...], holds: Flags, start: Floats) -> Draft:
        """Without the rules whose points would break `monotone`."""
        draft = Draft(rules, holds, fit_points(self._objective, holds, start))
        breaches = draft.fit.points[1:] * [self.cuts.sign(rule) for rule in rules]
        if breaches.min(initial=0) >= 0:
            return draft
        rest, start = self._without(draft, int(breaches.argmin()) + 1)
        return self._fitted(rest.rules, rest.holds, start)

    def _without(self, draft: Draft, term: int) -> tuple[Draft, Floats]:
        rules = draft.rules[: term - 1] + draft.rules[term:]
        return draft._replace(rules=rules, holds=np.delete(draft.holds, term, 0)), draft.fit.without(term)

    def _all_moves(self) -> list[_Move]:
        if self._moves is None:
            scanner = self._scanner()
            self._moves = self._scan(scanner, [*self._owners(), *self._screened(scanner)])
        return self._moves

    def _scanner(self) -> Scanner:
        return Scanner(
            self.cuts.table,
            self.draft.fit,
            self._support,
            self.price * np.array([0, *map(self._length, self.draft.rules)], dtype=np.float64),
            ridge=RIDGE,
            least_support=self._least_support,
            category_price=self.price * CATEGORY_LENGTH,
            gap_price=self.price * GAP_LENGTH,
        )

    def _owners(self) -> dict[Pair, int]:
        """The pairs that the card's rules are made of, and their terms."""
        return {
            (self.cuts.rule(each for each in self._bounds(rule) if each != cut), cut.feature): term
            for term, rule in enumerate(self.draft.rules, start=1)
            for cut in self._bounds(rule)
        }

    def _screened(self, scanner: Scanner) -> Iterator[Pair]:
        """Screening cannot see how much of a cut the card has already, so features in use are all tried."""
        cuts, n_pairs = self.cuts, _PAIRS_PER_EFFORT * self._effort
        whole = scanner.histograms(self._rows(()))
        gains, masks = scanner.screen(whole)
        best = [feature for feature in np.argsort(-gains, kind="stable").tolist() if gains[feature] > 0]
        yield from (((), feature) for feature in best[:n_pairs])
        yield from (((), cut.feature) for rule in self.draft.rules for cut in rule)
        singles = [Cut(feature, masks.item(feature) & cuts.every[feature]) for feature in best[:_N_SEEDS]]
        singles += [cut for rule in self.draft.rules for cut in self._bounds(rule)]
        found: dict[Rule, Floats] = {}
        for cut in singles:
            if (cut,) not in found:
                few, many = sorted([(cut,), (cuts.negated(cut),)], key=lambda stem: len(self._rows(stem)))
                sums = scanner.histograms(self._rows(few))
                found |= {few: scanner.screen(sums)[0], many: scanner.screen(whole - sums)[0]}
        for stem in (*self.draft.rules, *(stem for stem, _ in self._owners())):
            if stem and stem not in found:
                found[stem] = scanner.screen(scanner.histograms(self._rows(stem)))[0]
        stems = list(found)
        gains = np.array([found[stem] * self._may_cut(stem) for stem in stems]).ravel()
        for place in np.argsort(-gains, kind="stable")[: min(3 * n_pairs, np.count_nonzero(gains))].tolist():
            yield stems[place // len(cuts.features)], place % len(cuts.features)

    def _may_cut(self, stem: Rule) -> Flags:
        """A second cut on a feature makes a range, which is still one condition."""
        flags = np.full(len(self.cuts.features), len(stem) < self._max_conditions)
        for cut in stem:
            flags[cut.feature] = not self.cuts.is_nominal[cut.feature] and len(self._bounds((cut,))) == 1
        return flags

    def _scan(self, scanner: Scanner, pairs: list[Pair]) -> list[_Move]:
        cuts, owners, moves = self.cuts, self._owners(), []
        for stem, feature in dict.fromkeys(pairs):
            if (sign := cuts.sign(stem)) is None:
                continue
            prices = (self.price * self._length(stem), self.price * BOUND_LENGTH) if stem else (0, 0)
            owner = owners.get((stem, feature), 0)
            found = scanner.scan(self._rows(stem), feature, owner, sign, cuts.monotone[feature], *prices)
            for gain, mask, replaced in found:
                if mask and (rule := cuts.rule([*stem, Cut(feature, mask)])):
                    moves.append(_Move(gain, rule, replaced, (stem, feature)))
        return moves

    def _find_rows(self, stem: Rule) -> Ints:
        return np.flatnonzero(self.cuts.holds(stem)).astype(np.int32)
