from dataclasses import replace
from itertools import product
from math import inf, nextafter

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.engine.samples import fit, from_rows, predictions, random_sample, rule_texts, weather, with_weights
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.kinds.stored import dumps, fingerprint, loads
from whytree.engine.kinds.table import importances, rule_book
from whytree.engine.learn import growth, parallel
from whytree.engine.learn.presort import SortedTable
from whytree.engine.measure.impurity import impurity_removed
from whytree.engine.model.columns import Column
from whytree.engine.model.sample import Sample
from whytree.problems import Invalid

PRESETS = ("id3", "c45", "cart", "stump")
UNDRAWN = ("fractional", "learned", "most_common")


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_the_weather_table_gives_the_textbook_tree(algorithm):
    assert rule_texts(fit(weather(), algorithm)) == [
        "IF Outlook = Overcast THEN Play = Yes",
        "IF Outlook = Rain AND Wind = Strong THEN Play = No",
        "IF Outlook = Rain AND Wind = Weak THEN Play = Yes",
        "IF Outlook = Sunny AND Humidity = High THEN Play = No",
        "IF Outlook = Sunny AND Humidity = Normal THEN Play = Yes",
    ]


def test_a_number_is_cut_at_midpoints_and_its_tests_merge_into_a_range():
    sample = from_rows("t y", zip([40, 48, 60, 72, 80, 90], "nnyyyn", strict=True))
    assert rule_texts(fit(sample, "id3")) == [
        "IF t <= 54 THEN y = n",
        "IF 54 < t <= 85 THEN y = y",
        "IF t > 85 THEN y = n",
    ]


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_parity_is_learnt_through_tests_that_gain_nothing(algorithm):
    rows = [(*bits, sum(bits) % 2) for bits in product((False, True), repeat=3)]
    sample = from_rows("a b c y", rows)
    model = fit(sample, algorithm)
    assert (~model.tree.is_leaf).sum() == 7
    assert predictions(model, sample) == [row[-1] for row in rows]
    assert fit(sample, algorithm, min_gain=1e-9).tree.n_nodes == 1


@pytest.mark.parametrize("algorithm", PRESETS)
@pytest.mark.parametrize(
    ("names", "rows"),
    [
        pytest.param("x c y", [(1, "a", "no"), (1, "a", "yes"), (1, "a", "yes")], id="contradiction"),
        pytest.param("y", [("no",), ("yes",), ("yes",)], id="no features"),
        pytest.param("x y", [(1, "yes"), (2, "yes")], id="one class"),
        pytest.param("x y", [(1, "yes")], id="one row"),
        pytest.param("x y", [(np.nan, "no"), (np.nan, "yes"), (np.nan, "yes")], id="only gaps"),
    ],
)
def test_a_table_that_cannot_be_split_gives_a_majority_leaf(algorithm, names, rows):
    sample = from_rows(names, rows)
    model = loads(dumps(fit(sample, algorithm)))
    assert rule_texts(model) == ["IF TRUE THEN y = yes"]
    assert set(predictions(model, sample)) == {"yes"}
    assert sum(importances(model).values()) == 0


def test_an_empty_branch_answers_as_its_parent():
    rows = [("p", "a", "yes")] * 2 + [("p", "b", "no")] + [("q", c, "no") for c in "aaaac"]
    empty = [rule for rule in rule_book(fit(from_rows("g c y", rows), "id3")).rules() if not rule["support"]]
    assert [rule["text"] for rule in empty] == ["IF g = p AND c = c THEN y = yes"]
    assert empty[0]["probabilities"] == pytest.approx({"no": 1 / 3, "yes": 2 / 3})


@pytest.mark.parametrize("algorithm", PRESETS)
@pytest.mark.parametrize(
    ("low", "high"),
    [
        (16777216.0, 16777217.0),
        (1e-6, 2e-6),
        (0.1, nextafter(0.1, inf)),
        (nextafter(1, 0), 1.0),
        (0.0, 5e-324),
        (-5e-324, 0.0),
        (1.6e308, 1.7e308),
        (-1.7e308, 1.7e308),
        (nextafter(nextafter(inf, 0), 0), nextafter(inf, 0)),
    ],
)
def test_close_and_extreme_values_are_split_by_the_printed_threshold(algorithm, low, high):
    sample = from_rows("x y", [(low, "a"), (high, "b")] * 4)
    model = fit(sample, algorithm)
    assert predictions(model, sample) == ["a", "b"] * 4
    assert low <= float(rule_texts(model)[0].split()[3]) < high


def test_a_chain_2000_tests_deep_trains_stores_and_predicts():
    sample = from_rows("x y", [(x, x % 2) for x in range(2001)])
    model = loads(dumps(fit(sample, "cart")))
    assert model.size()["depth"] == 2000
    assert predictions(model, sample) == sample.labels.tolist()
    assert {len(rule["conditions"]) for rule in rule_book(model).rules()} == {1}


def test_ties_go_to_the_first_column_the_lowest_cut_and_the_first_class():
    sample = from_rows("b a y", [(x, x, label) for x, label in enumerate("pqpq")])
    assert rule_texts(fit(sample, "stump"))[0] == "IF b <= 0.5 THEN y = p"
    assert rule_texts(fit(sample, "cart", max_depth=0)) == ["IF TRUE THEN y = p"]


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
@pytest.mark.parametrize("missing", growth.MISSING_POLICIES)
def test_each_limit_on_growth_holds(algorithm, missing):
    sample = random_sample(1, n_rows=400, n_classes=3, gaps=0.2, weighted=True)

    def grown(**limit):
        return fit(sample, algorithm, missing=missing, **limit).tree

    full = grown()
    assert full.depth.max() > grown(max_depth=3).depth.max() == 3
    assert full.n_leaves > grown(max_leaves=12).n_leaves == 12
    tree = grown(min_leaf=9)
    assert full.weight[full.weight > 0].min() < 9 <= tree.weight[tree.weight > 0].min() + 1e-6
    tree = grown(min_split=30)
    assert full.weight[~full.is_leaf].min() < 30 <= tree.weight[~tree.is_leaf].min() + 1e-6


def test_min_gain_is_the_least_drop_in_a_nodes_own_impurity():
    assert fit(weather(), "id3", min_gain=0.246).tree.n_leaves == 5
    assert fit(weather(), "id3", min_gain=0.247).tree.n_leaves == 1
    tree = fit(random_sample(2, n_rows=300), "cart", min_gain=0.02).tree
    assert (impurity_removed(tree, "gini") / tree.weight)[~tree.is_leaf].min() >= 0.02


def test_a_test_with_more_branches_than_max_leaves_allows_gives_way():
    assert rule_texts(fit(weather(), "id3", max_leaves=2))[0] == "IF Humidity = High THEN Play = No"


@pytest.mark.parametrize("missing", growth.MISSING_POLICIES)
def test_max_leaves_that_is_never_reached_changes_nothing(missing):
    sample = random_sample(1, n_rows=200, gaps=0.2)
    limited = fit(sample, "cart", missing=missing, max_leaves=10**6)
    assert fingerprint(limited) == fingerprint(fit(sample, "cart", missing=missing))


@pytest.mark.parametrize("limit", [{"max_depth": 3}, {"max_leaves": 11}])
@pytest.mark.parametrize("criterion", ["variance", "gini", "gain"])
def test_trees_and_importances_equal_scikit_learns(criterion, limit):
    random = np.random.default_rng(0)
    values = random.normal(size=(4, 600)).astype(np.float32).astype(float)
    signal = values[0] * values[1] + values[2] + random.normal(size=600)
    weights, regression = random.uniform(1, 3, 600), criterion == "variance"
    targets = signal if regression else np.digitize(signal, [-1, 1]).astype(float)
    features = tuple(Column(name, "numeric") for name in "abcd")
    sample = Sample(
        features, Column("y", "numeric", () if regression else (0, 1, 2)), values, targets, weights
    )
    model = fit(sample, "cart", criterion=criterion, **limit)

    options = {
        "max_depth": limit.get("max_depth"),
        "max_leaf_nodes": limit.get("max_leaves"),
        "random_state": 0,
    }
    if regression:
        peer = DecisionTreeRegressor(**options).fit(values.T, targets, weights)
        expected = peer.predict(values.T)[:, None]
    else:
        peer = DecisionTreeClassifier(criterion="gini" if criterion == "gini" else "entropy", **options)
        expected = peer.fit(values.T, targets, weights).predict_proba(values.T)
    np.testing.assert_allclose(model.predict(values)[0], expected, atol=1e-9)
    assert importances(model) == pytest.approx(dict(zip("abcd", peer.feature_importances_, strict=True)))


@pytest.mark.parametrize(("scale", "shift"), [(1e-90, 0), (1e90, 0), (1, 1e9)])
def test_the_scale_and_level_of_a_target_change_no_test(scale, shift):
    sample = random_sample(3, n_rows=200, n_classes=0)
    moved = replace(sample, targets=sample.targets * scale + shift)
    assert np.array_equal(*(fit(each, "cart", min_leaf=5).tree.nodes for each in (sample, moved)))


def test_numbers_too_large_to_square_are_refused():
    with pytest.raises(Invalid, match="'y' has a value beyond"):
        fit(from_rows("x y", [(1, 1e200), (2, -1e200)], regression=True), "cart")
    settings = growth.Growth(criterion="gini", categorical="subset", missing="learned")
    for weight in (0, 1e200):
        with pytest.raises(Invalid, match="weights must add up"):
            growth.grow(SortedTable(weather()), settings, np.full(14, float(weight)))


def test_a_tree_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(growth, "MOST_NODES", 7)
    with pytest.raises(Invalid, match="limit of 7 nodes"):
        fit(weather(), "id3")


GAPPY = [(1, "a")] * 6 + [(2, "b")] * 2 + [(None, "b")] * 2


@pytest.mark.parametrize(
    ("missing", "counts", "answer"),
    [
        ("fractional", [[6, 1.5], [0, 2.5]], [0.6, 0.4]),
        ("learned", [[6, 0], [0, 4]], [0, 1]),
        ("most_common", [[6, 2], [0, 2]], [0.75, 0.25]),
    ],
)
@pytest.mark.parametrize("categorical", [None, "multiway", "subset"])
def test_each_policy_sends_a_missing_value_its_own_way(missing, counts, answer, categorical):
    rows = [(str(x) if x and categorical else x, y) for x, y in GAPPY]
    model = fit(from_rows("x y", rows), "stump", missing=missing, categorical=categorical or "subset")
    assert sorted(model.tree.stats[1:].tolist(), reverse=True) == counts
    assert model.predict(np.array([[np.nan]]))[0][0] == pytest.approx(answer)


def test_probabilistic_draws_by_seed_in_training_and_predicts_the_heaviest_branch():
    sample = from_rows("x y", GAPPY * 500)
    first, again, other = (fit(sample, "stump", missing="probabilistic", seed=seed) for seed in (1, 1, 2))
    assert fingerprint(first) == fingerprint(again) != fingerprint(other)
    assert first.tree.stats[1, 1] == pytest.approx(750, abs=50)
    assert first.predict(np.array([[np.nan]]))[1].tolist() == [1]


def test_learned_can_test_for_the_gap_itself():
    sample = from_rows("x y", [(1, "a"), (2, "a"), (None, "b")])
    assert rule_texts(fit(sample, "cart")) == ["IF x is present THEN y = a", "IF x is missing THEN y = b"]


def assert_same_tree(first, second):
    assert np.array_equal(first.tree.nodes, second.tree.nodes)
    assert np.array_equal(first.tree.operands, second.tree.operands)
    np.testing.assert_allclose(first.tree.stats, second.tree.stats, atol=1e-8)


def varied_samples(algorithm):
    regression = "regression" in ALGORITHMS[algorithm].tasks
    for seed, n_classes in product(range(8), (0, 2, 4) if regression else (2, 4)):
        yield random_sample(seed, n_rows=12 + 15 * seed, n_classes=n_classes, kinds="nccnb", gaps=0.2)


@pytest.mark.parametrize(("algorithm", "missing"), list(product(PRESETS[:3], UNDRAWN)))
def test_a_whole_weight_equals_that_many_copies_of_the_row(algorithm, missing):
    for sample in varied_samples(algorithm):
        copies = np.random.default_rng(0).integers(4, size=sample.n_rows)
        copied = sample.take(np.repeat(np.arange(sample.n_rows), copies))
        assert_same_tree(
            *(fit(each, algorithm, missing=missing) for each in (with_weights(sample, copies), copied))
        )


@pytest.mark.parametrize(("algorithm", "missing"), list(product(PRESETS[:3], UNDRAWN)))
def test_the_order_of_the_rows_changes_no_test(algorithm, missing):
    for sample in varied_samples(algorithm):
        sample = with_weights(sample, np.random.default_rng(0).choice([0.1, 0.7, 1.1, 2.3], sample.n_rows))
        mixed = sample.take(np.random.default_rng(0).permutation(sample.n_rows))
        assert_same_tree(*(fit(each, algorithm, missing=missing) for each in (sample, mixed)))


@pytest.mark.parametrize(("algorithm", "n_classes"), [("cart", 0), ("cart", 2), ("c45", 3), ("id3", 3)])
def test_threads_that_share_a_tree_grow_the_same_one(algorithm, n_classes, monkeypatch):
    sample = random_sample(0, n_rows=1500, n_classes=n_classes, kinds="nnccdb", gaps=0.1)
    alone, n_growers = fit(sample, algorithm).tree, []
    monkeypatch.setattr(parallel, "_CELLS_PER_STEP", 500)
    monkeypatch.setattr("whytree.engine.threads.n_cores", lambda: 4)
    grafted = parallel._grafted
    monkeypatch.setattr(
        parallel,
        "_grafted",
        lambda growers, grafts: n_growers.append(len(growers)) or grafted(growers, grafts),
    )
    shared = fit(sample, algorithm).tree
    assert n_growers[0] >= 4
    for name in ("nodes", "operands", "stats"):
        assert getattr(shared, name).tobytes() == getattr(alone, name).tobytes()


@pytest.mark.parametrize("algorithm", ["cart", "oblique", "compact", "c45", "random_forest"])
def test_weights_whose_products_round_to_zero_still_give_a_model(algorithm):
    sample = random_sample(0, n_rows=120, kinds="nnc")
    model = fit(with_weights(sample, np.where(np.arange(120) < 6, 1, 1e-200)), algorithm)
    assert np.isfinite(model.predict(sample.values)[0]).all()


def test_targets_too_close_to_square_are_refused():
    with pytest.raises(Invalid, match="'y' differ by less than"):
        fit(from_rows("x y", [(1, 1e-300), (2, 3e-300)], regression=True), "cart")
