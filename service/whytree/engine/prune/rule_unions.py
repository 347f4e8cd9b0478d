"""Joins the rules of a list that differ only in one feature's categories, as a test's branches do."""

from whytree.engine.model.codes import codes_of
from whytree.engine.model.conditions import is_run
from whytree.engine.prune.rule_scoring import TIE, Rule, RuleScorer


def united(rules: list[Rule], default: int, scorer: RuleScorer) -> list[Rule]:
    """A union takes the place of one of its two rules, and only where that adds no loss."""
    listed, loss = dict(enumerate(rules)), scorer.decision_list(default, rules).loss()
    for later in range(len(rules)):
        for earlier in (place for place in range(later - 1, -1, -1) if place in listed):
            if (union := _union(listed[earlier], listed[later], scorer)) is None:
                continue
            for stays, goes in ((later, earlier), (earlier, later)):
                trial = listed | {stays: union}
                del trial[goes]
                if (left := scorer.decision_list(default, trial.values()).loss()) <= loss + TIE:
                    listed, loss = trial, left
                    break
            if later not in listed:
                break
    return list(listed.values())


def _union(first: Rule, second: Rule, scorer: RuleScorer) -> Rule | None:
    ours, theirs = set(first.premise) - set(second.premise), set(second.premise) - set(first.premise)
    if first.label != second.label or len(ours) != 1 or len(theirs) != 1:
        return None
    one, other = ours.pop(), theirs.pop()
    if one.feature != other.feature or one.categories is None or other.categories is None:
        return None
    categories = codes_of({*one.categories, *other.categories})
    if categories and scorer.sample.features[one.feature].is_ordinal and not is_run(categories):
        return None
    both = one._replace(categories=categories, or_missing=one.or_missing or other.or_missing)
    return scorer.rule(
        tuple(both if each == one else each for each in first.premise), first.label, first.node
    )
