"""Makes a card easier to read, at little or no cost in loss."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from whytree.engine.learn.scorecard.cuts import GAPS, Cut, Cuts, Rule
from whytree.engine.learn.scorecard.round_edges import coarseness
from whytree.engine.learn.scorecard.search import Draft, Search

_REACH = 3  # bins
_ALLOWANCE = 0.1  # for one threshold, of what the weakest rule saves
# In log-likelihood. Two thresholds that part fewer rows than it takes to gain this are really one.
_SLIVER = 1
_RARE_CATEGORIES = 1 << 1  # the bin of those without one of their own


def with_round_thresholds(search: Search, draft: Draft, noise: float) -> Draft:
    """Moves each threshold to a nearby one that another rule has, or that is rounder.

    `noise` is the loss that stands for one unit of log-likelihood. Rules that come to be the same are joined.
    """
    cuts = search.cuts
    slight = _ALLOWANCE * draft.fit.costs_of_dropping()[1:].min(initial=np.inf)
    for place in reversed(range(n_rules := len(draft.rules))):
        for bound in cuts.bounds(draft.rules[place]):
            for rule, is_shared in _neater(cuts, draft.rules, place, bound):
                allowance = max(slight, _SLIVER * noise) if is_shared else slight
                after = search.with_rule(draft, place, rule)
                if after and after.fit.loss < draft.fit.loss + allowance:
                    draft = after
                    break
            if len(draft.rules) < n_rules:
                n_rules -= 1
                break
    return draft


def _neater(cuts: Cuts, rules: tuple[Rule, ...], place: int, bound: Cut) -> Iterator[tuple[Rule, bool]]:
    """The rule with this bound moved, the neatest first, and whether it has come to share a threshold.

    Edge e lies between bins e and e + 1.
    """

    def edge_of(cut: Cut) -> int:
        first, last = cuts.ends(cut)
        return first - 1 if first else last

    feature, column = bound.feature, cuts.features[bound.feature]
    if not column.is_ordered or not (own := edge_of(bound)):
        return
    edges, others = cuts.table.meanings[feature].tolist(), rules[:place] + rules[place + 1 :]
    taken = {edge_of(cut) for rule in others for cut in cuts.bounds(rule) if cut.feature == feature}

    def neatness(edge: int) -> tuple[bool, int, int]:
        return edge in taken, coarseness(column, edges[edge - 1]), -abs(edge - own)

    near = range(max(own - _REACH, 1), min(own + _REACH, len(edges)) + 1)
    for edge in sorted((each for each in near if neatness(each) > neatness(own)), key=neatness, reverse=True):
        between = (2 << max(edge, own)) - (2 << min(edge, own))
        moved = Cut(feature, bound.mask ^ between)
        yield cuts.rule(moved if each == bound else each for each in cuts.bounds(rules[place])), edge in taken


def in_bands(search: Search, draft: Draft) -> Draft:
    """Turns one feature's overlapping steps into bands, of which a row is in at most one.

    The scores stay the same. A monotone feature keeps its steps, since their signs are what keeps it so.
    """
    cuts = search.cuts
    for feature in sorted({rule[0].feature for rule in draft.rules if not cuts.monotone[rule[0].feature]}):
        steps = [rule for rule in draft.rules if len(rule) == 1 and rule[0].feature == feature]
        bands = [(Cut(feature, mask),) for mask in _bands(cuts, feature, [rule[0].mask for rule in steps])]
        # The base stands for the commonest band, or for the one whose categories would be a long list.
        is_nominal = cuts.is_nominal[feature]
        bands.sort(key=lambda rule: (is_nominal and rule[0].mask & _RARE_CATEGORIES, cuts.holds(rule).sum()))
        if 1 < len(bands) - 1 <= len(steps) and all(map(search.is_supported, bands[:-1])):
            draft = search.fitted_anew((*(rule for rule in draft.rules if rule not in steps), *bands[:-1]))
    return draft


def _bands(cuts: Cuts, feature: int, masks: list[int]) -> list[int]:
    """The sets of bins that the same steps hold for. On an ordered feature, each is one range."""

    def steps_at(bit: int) -> list[bool]:
        return [bool(mask & bit) for mask in masks]

    every = cuts.every[feature]
    bits = [1 << place for place in range(1, every.bit_length()) if every >> place & 1]
    bits = sorted(bits, key=steps_at) if cuts.is_nominal[feature] else bits
    bands = [(steps, sum(run)) for steps, run in groupby(bits, steps_at)]
    found = [mask for _, mask in bands]
    if every & GAPS:
        like = next((place for place, (steps, _) in enumerate(bands) if steps == steps_at(GAPS)), None)
        found.append(GAPS if like is None else found.pop(like) | GAPS)
    return found
