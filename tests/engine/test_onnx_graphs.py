from dataclasses import replace

import numpy as np
import pytest

from tests.engine.samples import fit, from_rows, random_sample, rows_of
from tests.onnx_runs import run_onnx
from whytree.engine.export.formats import export
from whytree.engine.export.options import Options
from whytree.engine.model import tree as trees
from whytree.engine.model.decision_rule import DecisionRule

LEARNERS = [
    ("cart", {}),
    ("cart", {"categorical": "multiway", "numeric": "intervals"}),
    ("cart", {"missing": "most_common"}),
    ("oblique", {"pruning": "none"}),
    ("random_forest", {"n_trees": 6}),
    ("bagging", {"n_trees": 6, "voting": "soft"}),
    ("adaboost", {"n_trees": 6, "max_depth": 2}),
    ("gradient_boosting", {"n_trees": 6, "min_leaf": 2}),
]


def shuffled(sample, n_rows=300):
    """New combinations of the cells, with gaps in every column."""
    random = np.random.default_rng(0)
    values = np.array([random.choice(column, n_rows) for column in sample.values])
    return replace(sample, values=np.where(random.random(values.shape) < 0.15, np.nan, values))


def assert_same_answers(model, sample):
    found = run_onnx(export(model, "onnx", Options(model_name="m", version=1)), rows_of(sample))
    outputs = model.predict(sample.values)[0]
    if model.is_regression:
        assert found["prediction"].tolist() == outputs[:, 0].tolist()
    else:
        assert found["prediction"].tolist() == [model.class_keys[each] for each in model.decide(outputs)]
        np.testing.assert_allclose(found["probabilities"], outputs, rtol=0, atol=1e-14)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(("algorithm", "params"), LEARNERS)
def test_every_learner_answers_the_same_in_onnxruntime(algorithm, params, n_classes):
    params = {name: value for name, value in params.items() if n_classes or name not in ("voting", "numeric")}
    sample = random_sample(n_classes, n_rows=150, n_classes=n_classes, kinds="nnnccbd", gaps=0.2)
    assert_same_answers(fit(sample, algorithm, **params), shuffled(sample))


@pytest.mark.parametrize(
    "decision_rule",
    [
        DecisionRule(costs=((0, 1), (3, 0))),
        DecisionRule(class_weights=(4, 1)),
        DecisionRule(positive=0, cutoff=0.3),
    ],
)
def test_costs_and_cutoffs_decide_in_the_file_too(decision_rule):
    sample = random_sample(1, n_rows=150)
    plain, rows = fit(sample, "random_forest", n_trees=10), shuffled(sample)
    steered, outputs = replace(plain, decision_rule=decision_rule), plain.predict(rows.values)[0]
    assert steered.labels(outputs) != plain.labels(outputs)
    assert_same_answers(steered, rows)


@pytest.mark.parametrize("n_categories", [3, 33, 66, 200])
@pytest.mark.parametrize("categorical", ["subset", "multiway"])
def test_tests_on_many_categories_survive(categorical, n_categories):
    cells = np.random.default_rng(2).integers([n_categories, n_categories, 2], size=(600, 3))
    sample = from_rows("a b y", [(f"a{a}", f"b{b}", f"y{y}") for a, b, y in cells])
    assert_same_answers(fit(sample, "cart", categorical=categorical), shuffled(sample, 2000))


@pytest.mark.parametrize(
    ("test", "rows"),
    [
        (trees.Test.PRESENCE, [(x, "a") for x in range(9)] + [(None, "b")] * 9),
        (trees.Test.INTERVALS, [(x, "abcde"[x // 20]) for x in range(100)]),
        (trees.Test.LEAF, [(1, "a"), (1, "b"), (1, "b")]),
    ],
)
def test_rarer_roots_survive(test, rows):
    sample = from_rows("x y", rows)
    model = fit(sample, "cart", numeric="intervals")
    assert model.tree.nodes["test"][0] == test
    assert_same_answers(model, replace(sample, values=np.array([[*np.arange(-1, 101, 0.5), np.nan]])))


def test_a_forest_with_trees_that_test_nothing_survives():
    sample = from_rows("x y", [(1, "a"), (2, "b"), (3, "a"), (4, "a")])
    model = fit(sample, "bagging", n_trees=30)
    assert {tree.n_leaves for tree in model.trees} == {1, 2, 3}
    assert_same_answers(model, shuffled(sample))


def test_a_sum_that_overflows_is_missing_in_the_file_too():
    points = np.random.default_rng(3).random((200, 2)).round(3).tolist()
    sample = from_rows("a b y", [(a, b, "in" if a + b < 1 else "out") for a, b in points])
    model = fit(sample, "oblique")
    assert model.tree.nodes["test"][0] == trees.Test.OBLIQUE
    assert_same_answers(model, replace(sample, values=np.array([[1.7e308, -1.7e308]] * 2)))
