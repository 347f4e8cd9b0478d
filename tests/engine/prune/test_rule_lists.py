"""The choice of rules by description length, and its compiled counting against slow, obvious code."""

from dataclasses import replace
from itertools import product
from math import log2

import numpy as np
import polars as pl
import pytest

from tests.engine.samples import (
    config_for,
    fit,
    from_frame,
    from_rows,
    held_out,
    predictions,
    pruned,
    random_sample,
    rule_texts,
    weather,
    with_weights,
)
from whytree.engine.constraints import Constraints
from whytree.engine.model.conditions import Condition
from whytree.engine.prune._coverage import DecisionList
from whytree.engine.prune.rule_scoring import RuleScorer, pack
from whytree.engine.prune.rule_selection import Round
from whytree.engine.prune.rule_unions import united
from whytree.engine.train import train


def first_answers(rules, default, n_rows):
    return np.array([next((label for rows, label in rules if rows[row]), default) for row in range(n_rows)])


@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 200])
def test_a_tally_agrees_with_trying_every_place(n_rows):
    random = np.random.default_rng(n_rows)
    labels, weights = random.integers(3, size=n_rows), random.choice([0, 0.5, 1, 3], n_rows)
    costs, codes = random.integers(5, size=(3, 3)).astype(float), random.choice([0, 1, 2, np.nan], n_rows)
    listed, rules = DecisionList(labels, weights, costs, 1), []

    def losses(rules):
        return weights * costs[labels, first_answers(rules, 1, n_rows)]

    for _ in range(12):
        rows, label = rule = random.random(n_rows) < random.random() / 2, int(random.integers(3))
        saved = [losses(rules) - losses([*rules[:at], rule, *rules[at:]]) for at in range(len(rules) + 1)]
        assert listed.best_place(pack(rows), label) == max((each.sum(), at) for at, each in enumerate(saved))
        assert listed.saving(pack(rows), label) == saved[0].sum()
        by_category = [saved[0][codes == code].sum() for code in range(3)]
        assert listed.savings(pack(rows), label, codes, 3).tolist() == by_category
        rules.insert(place := int(random.integers(len(rules) + 1)), rule)
        listed.insert(pack(rows), label, place)
        assert listed.loss() == losses(rules).sum()


@pytest.mark.parametrize("seed", range(6))
def test_no_step_of_a_round_raises_the_loss_plus_the_price_of_the_rules(seed):
    sample = random_sample(seed, n_rows=300, n_classes=3, kinds="ccc", gaps=0.1, weighted=seed % 2)
    scorer = RuleScorer(fit(sample, "c45"), sample)
    tests = [
        Condition(feature, False, categories=frozenset([code])) for feature in range(3) for code in (0, 1)
    ]
    premises = [(one, other) for one, other in product(tests, tests) if one.feature < other.feature]
    candidates = [scorer.rule(premise, label, 0) for premise in premises for label in range(3)]

    def total(rules):
        def meets(premise):
            return np.all(
                [np.isin(sample.values[each.feature], list(each.categories)) for each in premise], 0
            )

        answers = first_answers([(meets(rule.premise), rule.label) for rule in rules], 0, sample.n_rows)
        return sample.weights[answers != sample.labels].sum() + 0.2 * sum(rule.bits for rule in rules)

    step = Round(scorer, 0, 0.2)
    extended = step.extended([], candidates)
    assert total(step.reviewed(extended)) <= total(extended) < total([])
    assert total(step.reviewed(candidates)) < total(candidates)


def test_a_rule_takes_the_documented_bits():
    sample = from_rows("x c y", [(x, "abcde"[x % 5], x > 3) for x in range(9)])
    premise = (Condition(0, False, 1.5, 6.5), Condition(1, False, categories=frozenset([0, 3])))
    rule = RuleScorer(fit(sample, "id3"), sample).rule(premise, 1, 0)
    bound, two_of_five, orders = 1 + 1 + log2(8), 1 + 1 + log2(10), log2(6)
    assert rule.bits == pytest.approx(1 + 2 * bound + two_of_five - orders)


@pytest.mark.parametrize("validated", [False, True])
@pytest.mark.parametrize("share", [0.5, 0.15])
def test_a_target_of_pure_noise_leaves_only_the_default(validated, share):
    random = np.random.default_rng(0)
    whole = from_frame(
        pl.DataFrame(random.random((3000, 6))).with_columns(y=random.random(3000) < share), "y"
    )
    training, validation = map(whole.take, np.split(np.arange(3000), 2))
    tree = fit(training, "cart")
    assert tree.size()["leaves"] > 200
    assert pruned(tree, training, "rule", validation if validated else None).model.premises == ((),)


@pytest.mark.parametrize("validation", [None, weather()])
def test_fourteen_days_without_noise_keep_their_rules(validation):
    assert rule_texts(fit(weather(), "c45", pruning="rule", validation=validation)) == [
        "IF Outlook = Sunny AND Humidity = High THEN Play = No",
        "IF Outlook = Rain AND Wind = Strong THEN Play = No",
        "IF TRUE THEN Play = Yes",
    ]


def test_the_branches_of_a_multiway_test_that_agree_share_one_rule():
    rows = [(c, big, "yes" if c in "bdg" and big else "no") for c in "abcdefgh" for big in (False, True)]
    model = fit(from_rows("c big y", rows * 10), "c45", pruning="rule")
    assert [sorted(text[3:].split(" THEN ")[0].split(" AND ")) for text in rule_texts(model)] == [
        ["big = true", "c in {b, d, g}"],
        ["TRUE"],
    ]


def test_rules_stay_apart_where_their_union_would_cross_a_rule_between_them():
    rows = [(c, big, c == "a" or (c == "b" and not big)) for c in "abc" for big in (False, True)]
    sample = from_rows("c big y", rows)
    scorer = RuleScorer(fit(sample, "id3"), sample)
    a, b, big = (
        scorer.rule((Condition(feature, False, categories=frozenset([code])),), label, 0)
        for feature, code, label in ((0, 0, 1), (0, 1, 1), (1, 1, 0))
    )
    assert [rule.premise for rule in united([a, big, b], 0, scorer)] == [a.premise, big.premise, b.premise]
    assert [rule.premise[0].categories for rule in united([big, a, b], 0, scorer)] == [{1}, {0, 1}]


def test_a_validation_set_removes_a_rule_that_it_does_not_bear_out():
    training = from_rows("c y", [("a", "yes"), ("b", "yes"), ("c", "no"), ("d", "no"), ("e", "no")] * 40)
    validation = held_out(training, [("a", "yes"), ("b", "no")])
    model = fit(training, "id3", pruning="rule", validation=validation)
    assert rule_texts(model) == ["IF c = a THEN y = yes", "IF TRUE THEN y = no"]


@pytest.mark.parametrize(
    "constraints",
    [
        {"costs": {"yes": {"no": 4}}},
        {"costs": {"yes": {"no": 0.004}, "no": {"yes": 0.001}}},
        {"class_weights": {"yes": 4}},
    ],
)
def test_a_rule_stays_where_only_the_costs_call_for_it(constraints):
    rows = [("a", "yes")] * 80 + [("a", "no")] * 120 + [("b", "yes")] * 10 + [("b", "no")] * 390
    sample = from_rows("c y", rows)
    config, both = config_for(sample, "id3", pruning="rule"), sample.take(np.array([0, 599]))
    assert predictions(train(sample, config).model, both) == ["no", "no"]
    costly = train(sample, replace(config, constraints=Constraints(**constraints))).model
    assert predictions(costly, both) == ["yes", "no"]


@pytest.mark.parametrize("seed", range(4))
def test_a_weight_counts_as_that_many_rows_in_any_order(seed):
    sample = random_sample(seed, n_rows=200, n_classes=3, kinds="nccb", gaps=0.2)
    random = np.random.default_rng(seed)
    counts = random.integers(1, 4, 200)
    repeated = sample.take(random.permutation(np.repeat(np.arange(200), counts)))
    texts = rule_texts(fit(with_weights(sample, counts), "cart", pruning="rule"))
    assert len(texts) > 2
    assert rule_texts(fit(repeated, "cart", pruning="rule")) == texts
