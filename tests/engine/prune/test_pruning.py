"""Each pruning method on cases small enough to work out by hand."""

from math import comb, log2

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.engine.samples import fit, from_rows, held_out, pruned, random_sample, rule_texts, weather
from whytree.engine.kinds.stored import dumps, fingerprint, loads
from whytree.engine.kinds.table import rule_book
from whytree.engine.measure.metrics import rule_figures
from whytree.engine.model.columns import Column
from whytree.engine.model.sample import Sample
from whytree.engine.prune.sequence import alphas
from whytree.problems import Invalid

# `a` decides, but for one odd row under a = p, which `b` isolates.
NOISY = from_rows(
    "a b y", [("p", "u", "yes")] * 5 + [("p", "v", "no")] + [("q", "u", "no")] * 3 + [("q", "v", "no")] * 3
)
FULL = fit(NOISY, "id3")
BY_A = ["IF a = p THEN y = yes", "IF a = q THEN y = no"]


def test_reduced_error_keeps_a_subtree_only_if_it_beats_a_leaf():
    def leaves(*rows, **params):
        validation = held_out(NOISY, [("p", "u", "yes")] * 3 + [("q", "u", "no")] * 6 + list(rows))
        return pruned(FULL, NOISY, "reduced_error", validation, **params).model.size()["leaves"]

    assert leaves(("p", "v", "no")) == 3
    assert leaves(("p", "v", "yes")) == 2
    assert leaves(("p", "v", "no"), ("p", "v", "yes")) == 2
    assert leaves(("p", "v", "no"), tolerance=0.09) == 3
    assert leaves(("p", "v", "no"), tolerance=0.1) == 2  # one row in ten


def test_a_new_leaf_is_labelled_by_its_training_rows():
    validation = held_out(NOISY, [("p", "u", "yes")] * 2 + [("p", "u", "no"), ("q", "u", "no")])
    trained = pruned(FULL, NOISY, "reduced_error", validation)
    assert rule_texts(trained.model) == BY_A
    assert trained.model.tree.output[1].tolist() == pytest.approx([1 / 6, 5 / 6])
    assert trained.pruning()["curve"] == [
        {"nodes": 1, "train": pytest.approx(7 / 12), "validation": 0.5},
        {"nodes": 3, "train": pytest.approx(11 / 12), "validation": 0.75},
        {"nodes": 5, "train": 1, "validation": 0.75},
    ]


def test_regression_trees_are_pruned_by_squared_error():
    sample = from_rows("x y", [(1, 0), (2, 2), (3, 10), (4, 14)], regression=True)
    validation = held_out(sample, [(1, 1), (2, 1), (3, 10), (4, 13)])
    for method in ("reduced_error", "cost_complexity"):
        trained = pruned(fit(sample, "cart", pruning="none"), sample, method, validation)
        assert trained.model.tree.output[trained.model.tree.leaves, 0].tolist() == [1, 10, 14]
        assert (trained.pruning()["metric"], trained.pruning()["after"]["score"]) == ("rmse", 0.5)


def test_cost_complexity_cuts_at_the_alphas_worked_out_by_hand():
    # Gini times share of the rows: 10/36 * 1/2 at a = p, and 70/144 at the root.
    model, lower = fit(NOISY, "id3", criterion="gini"), 5 / 36
    upper = 70 / 144 - lower
    assert alphas(model)[:2].tolist() == pytest.approx([upper, lower])
    prices = [lower - 1e-6, lower, upper - 1e-6, upper]
    sizes = [pruned(model, NOISY, "cost_complexity", alpha=alpha).model.size()["leaves"] for alpha in prices]
    assert sizes == [3, 2, 2, 1]


def test_one_standard_error_buys_a_smaller_tree():
    # The full tree has 4 errors in 25, give or take 1.83; the smaller one has 5.
    rows = [("p", "u", "yes")] * 10 + [("q", "u", "no")] * 10 + [("q", "u", "yes")] * 4 + [("p", "v", "no")]
    results = [
        pruned(FULL, NOISY, "cost_complexity", held_out(NOISY, rows), one_se=rule) for rule in (False, True)
    ]
    assert [each.model.size()["leaves"] for each in results] == [3, 2]


@pytest.mark.parametrize("regression", [False, True])
def test_the_weakest_link_alphas_are_scikit_learns(regression):
    random = np.random.default_rng(0)
    cells, weights = random.normal(size=(400, 3)).astype(np.float32), random.uniform(1, 2, 400)
    signal = cells[:, 0] * cells[:, 1] + random.normal(size=400) / 2
    targets = signal if regression else (signal > 0) * 1.0
    peer = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(max_depth=5, random_state=0)
    theirs = peer.cost_complexity_pruning_path(cells, targets, sample_weight=weights).ccp_alphas
    features = tuple(Column(name, "numeric") for name in "abc")
    target = Column("y", "numeric", () if regression else (0, 1))
    sample = Sample(features, target, cells.T.astype(float, order="C"), targets, weights)
    theirs = np.unique(theirs.round(15))  # rounding makes it split one pure node, at an alpha of 3e-18
    assert len(theirs) > 8
    assert np.unique(alphas(fit(sample, "cart", max_depth=5, pruning="none"))) == pytest.approx(theirs)


def test_chi_square_removes_a_test_that_could_be_chance():
    # Under a = p the likelihood ratio's statistic is 5.41 (p = 0.0201), and at the root Pearson's is 60/7
    # (p = 0.0034). As the better of two features, those become 0.0397 and 0.0068.
    sizes = [
        pruned(FULL, NOISY, "chi_square", significance=p).model.size()["leaves"]
        for p in (0.04, 0.039, 0.0067)
    ]
    assert sizes == [3, 2, 1]


def test_growth_stops_at_a_test_that_is_not_significant_where_pruning_looks_below_it():
    assert rule_texts(fit(NOISY, "id3", significance=0.014)) == BY_A
    parity = from_rows("a b y", [(a, b, a ^ b) for a in (0, 1) for b in (0, 1)] * 10)
    assert fit(parity, "id3", significance=0.05).size()["leaves"] == 1
    assert fit(parity, "id3", pruning="chi_square", significance=0.05).size()["leaves"] == 4


def test_mdl_reports_the_bits_of_the_documented_code():
    def leaf(n, errors):
        return 1 + 1 + log2(n + 1) + log2(comb(n, errors))

    test = 1 + log2(2)
    trained = pruned(FULL, NOISY, "mdl")
    assert rule_texts(trained.model) == BY_A
    assert trained.pruning()["bits"] == pytest.approx(
        {"before": 2 * test + leaf(5, 0) + leaf(1, 0) + leaf(6, 0), "after": test + leaf(6, 1) + leaf(6, 0)}
    )


def test_pessimistic_pruning_follows_its_confidence():
    # At 25% the two leaves are estimated at 1.21 + 0.75 errors and one leaf at 2.30;
    # at 0.1%, 3.74 + 1.00 and 4.66.
    sizes = [
        pruned(FULL, NOISY, "pessimistic", confidence=level).model.size()["leaves"] for level in (0.25, 0.001)
    ]
    assert sizes == [3, 2]


def test_early_stopping_keeps_the_best_tree_on_the_way():
    validation = held_out(NOISY, [("p", "v", "yes"), ("q", "v", "no")])
    assert rule_texts(fit(NOISY, "id3", validation=validation, early_stopping=True)) == BY_A


@pytest.mark.parametrize(
    ("params", "cure"),
    [({"pruning": "reduced_error"}, "pessimistic"), ({"early_stopping": True}, "validation_fraction")],
)
def test_what_needs_a_validation_set_says_so(params, cure):
    with pytest.raises(Invalid, match=cure):
        fit(NOISY, "id3", **params)


def test_rules_shed_conditions_and_idle_rules_give_way_to_the_default():
    # y = (a and b) or c. The tree must repeat a test on its way to one of the two reasons.
    rows = [
        (a, b, c, "yes" if (a and b) or c else "no")
        for a in (False, True)
        for b in (False, True)
        for c in (False, True)
    ]
    sample = from_rows("a b c y", rows * 5 + [(False, False, False, "no")] * 20)
    for validation in (None, sample):
        model = pruned(fit(sample, "id3"), sample, "rule", validation).model
        assert rule_texts(model) == [
            "IF c = true THEN y = yes",
            "IF a = true AND b = true THEN y = yes",
            "IF TRUE THEN y = no",
        ]
        assert model.stats.sum(axis=1).tolist() == [20, 5, 35]  # first matches only


def test_a_missing_value_fails_a_rules_condition_unless_it_says_otherwise():
    sample = from_rows("x y", [(x, x > 11) for x in range(16)] + [(None, True)] * 2)
    gap = held_out(sample, [(None, True)]).values
    for missing, text in (
        ("fractional", "IF x <= 11.5 THEN y = false"),
        ("learned", "IF x > 11.5 (or missing) THEN y = true"),
    ):
        model = fit(sample, "id3", missing=missing, pruning="rule")
        assert rule_texts(model)[0] == text
        assert model.predict(gap)[1].tolist() == [0 if missing == "learned" else len(model.premises) - 1]


@pytest.mark.parametrize("seed", range(5))
def test_a_stored_rule_list_is_the_same_model(seed):
    sample = random_sample(seed, n_rows=200, n_classes=3, kinds="nncdb", gaps=0.3)
    model = fit(sample, "cart", pruning="rule")
    again = loads(dumps(model))
    assert (fingerprint(again), rule_texts(again)) == (fingerprint(model), rule_texts(model))
    assert np.array_equal(again.predict(sample.values)[0], model.predict(sample.values)[0])


def test_a_split_row_counts_in_each_rule_by_its_share():
    rows = [("Sunny", "Hot", None, "Weak", "No"), ("Sunny", "Hot", "High", "Weak", "Yes")]
    figures = rule_figures(rule_book(fit(weather(), "c45")), held_out(weather(), rows))
    assert figures[2:] == [
        {"id": "R3", "support": 0, "rate": None, "confidence": None},
        {"id": "R4", "support": 1.6, "rate": pytest.approx(1 / 1.6), "confidence": pytest.approx(0.6 / 1.6)},
        {"id": "R5", "support": 0.4, "rate": 0, "confidence": 0},
    ]
