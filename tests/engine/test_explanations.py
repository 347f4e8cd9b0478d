"""Shares of credit, votes and the strongest tree, against slow and obvious code."""

from itertools import combinations
from math import comb

import numpy as np
import pytest

from tests.engine.samples import fit, from_rows, random_sample
from whytree.engine.explain.answers import Answerer
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.tree import EVERY_BRANCH
from whytree.engine.model.tree import Test as Kind
from whytree.problems import Invalid

SUMS = [
    ("id3", 3, {}),
    ("c45", 2, {"missing": "fractional", "pruning": "none"}),
    ("cart", 0, {"missing": "fractional"}),
    ("cart", 3, {}),
    ("bagging", 3, {"n_trees": 4, "voting": "hard"}),
    ("random_forest", 2, {"n_trees": 4, "voting": "soft"}),
    ("random_forest", 0, {"n_trees": 4}),
    ("adaboost", 2, {"n_trees": 4, "max_depth": 2}),
    ("adaboost", 3, {"n_trees": 4, "max_depth": 2}),
    ("gradient_boosting", 0, {"n_trees": 4}),
    ("gradient_boosting", 2, {"n_trees": 4}),
    ("gradient_boosting", 3, {"n_trees": 3}),
]
OTHERS = [("adaboost", 0, {"n_trees": 5}), ("model_tree", 0, {}), ("oblique", 2, {"pruning": "none"})]


def explained(algorithm, n_classes, params, parts, seed=0):
    """A model, rows that it has not seen with more gaps than it has seen, and its answers."""
    sample = random_sample(seed, n_rows=90, n_classes=n_classes, kinds="nncc", gaps=0.15, weighted=True)
    model, random = fit(sample, algorithm, **params), np.random.default_rng(seed)
    values = np.ascontiguousarray(random.permuted(sample.values, axis=1)[:, :12])
    values[random.random(values.shape) < 0.15] = np.nan
    return model, values, Answerer(model).answers(values, {}, explain=parts).documents()


def branch_taken(tree, node, cell):
    test = tree.nodes[node]
    if np.isnan(cell):
        return test["missing_branch"]
    return {
        Kind.THRESHOLD: int(cell > test["threshold"]),
        Kind.MULTIWAY: int(cell),
        Kind.SUBSET: int(cell not in tree.operands_of(node)),
        Kind.PRESENCE: 0,
    }[test["test"]]


def expected(tree, effect, cells, known, node=0):
    if not (children := tree.children(node)):
        return effect[node]
    feature = tree.nodes["feature"][node]
    if feature in known and (branch := branch_taken(tree, node, cells[feature])) != EVERY_BRANCH:
        return expected(tree, effect, cells, known, children[branch])
    below = [expected(tree, effect, cells, known, child) for child in children]
    return np.average(below, axis=0, weights=tree.weight[children])


def worth(model, cells, known, answer):
    """The score of the answer that is expected where only some features are known."""
    if isinstance(model, EnsembleModel):
        scores = model.base.astype(float)
        for place, (tree, effect) in enumerate(zip(model.trees, model.effects, strict=True)):
            scores[model.first_column(place) :][: effect.shape[1]] += expected(tree, effect, cells, known)
        scores = [-scores[0], scores[0]] if model.scale == "log_odds" else scores
    else:
        scores = expected(model.tree, model.tree.output, cells, known)
    return scores[0 if model.is_regression else model.target.categories.index(answer["prediction"])]


@pytest.mark.parametrize(("algorithm", "n_classes", "params"), SUMS)
def test_shap_equals_shapley_values_by_brute_force(algorithm, n_classes, params):
    model, values, answers = explained(algorithm, n_classes, params, ["shap"])
    n = len(model.features)
    sets = [frozenset(known) for size in range(n + 1) for known in combinations(range(n), size)]
    for cells, answer in zip(values.T[:4], answers, strict=False):
        worths = {known: worth(model, cells, known, answer) for known in sets}
        shapley = [
            sum((worths[s | {i}] - worths[s]) / (n * comb(n - 1, len(s))) for s in sets if i not in s)
            for i in range(n)
        ]
        shap = answer["explanation"]["shap"]
        assert any(shapley)
        assert list(shap["values"].values()) == pytest.approx(shapley, abs=1e-12)
        assert (shap["base"], shap["output"]) == pytest.approx((worths[sets[0]], worths[sets[-1]]), abs=1e-12)


@pytest.mark.parametrize(("algorithm", "n_classes", "params"), SUMS + OTHERS)
def test_contributions_add_up_to_the_output_which_gives_the_prediction(algorithm, n_classes, params):
    model, values, answers = explained(algorithm, n_classes, params, ["contributions"], seed=1)
    assert [answer["prediction"] for answer in answers] == model.labels(model.predict(values)[0])
    for row, answer in enumerate(answers):
        credit = answer["explanation"]["contributions"]
        output, scale = credit["output"], credit["scale"]
        assert credit["base"] + sum(credit["values"].values()) == pytest.approx(output, abs=1e-12)
        if scale == "value":
            assert output == answer["prediction"]
            continue
        if scale == "log_odds":
            output = 1 / (1 + np.exp(-output))
        elif scale == "score":
            output = np.exp(output) / np.exp(model.scores(values)[row]).sum()
        assert output == pytest.approx(answer["probabilities"][str(answer["prediction"])], abs=1e-12)
        assert output == pytest.approx(max(answer["probabilities"].values()))


def test_each_test_earns_the_change_it_makes_and_one_that_splits_the_row_earns_nothing():
    rows = [("l", "u", 0), ("l", "v", 2), ("r", "u", 10), ("r", "v", 20)]
    model = fit(
        from_rows("a b y", rows, regression=True), "cart", missing="fractional", min_leaf=1, min_split=2
    )
    answers = (
        Answerer(model).answers(np.array([[1, np.nan], [1, 1]]), {}, explain=["contributions"]).documents()
    )
    assert [answer["explanation"]["contributions"] for answer in answers] == [
        {"base": 8, "output": 20, "scale": "value", "values": {"a": 7, "b": 5}},
        {"base": 8, "output": 11, "scale": "value", "values": {"a": 0, "b": 3}},
    ]


def test_an_oblique_test_credits_its_features_evenly():
    points = np.random.default_rng(0).random((300, 2)).round(3).tolist()
    model = fit(from_rows("a b y", [(a, b, a + b > 1) for a, b in points]), "oblique", max_depth=1)
    (answer,) = Answerer(model).answers(np.array([[0.9], [0.6]]), {}, explain=["contributions"]).documents()
    earned = answer["explanation"]["contributions"]["values"]
    assert earned["a"] == earned["b"] > 0.2
    with pytest.raises(Invalid, match=r"oblique.*offers 'path', 'rule', 'contributions', 'reason_codes'\.$"):
        Answerer(model).answers(np.zeros((2, 1)), {}, explain=["shap"]).documents()


def test_shap_adds_up_on_a_tree_that_is_deep_in_many_features():
    n = 150
    rows = [(*(int(column == row) for column in range(n)), 1.05**row) for row in range(n)]
    sample = from_rows(" ".join([*map(str, range(n)), "y"]), rows, regression=True)
    model = fit(sample, "cart", min_leaf=1, min_split=2)
    assert model.size()["depth"] == n - 1
    for answer in Answerer(model).answers(sample.values, {}, explain=["shap"]).documents():
        shap = answer["explanation"]["shap"]
        assert shap["base"] + sum(shap["values"].values()) == pytest.approx(answer["prediction"], abs=1e-8)


@pytest.mark.parametrize(("algorithm", "n_classes", "params"), SUMS[4:] + OTHERS[:1])
def test_the_tree_shown_pushed_hardest_toward_the_answer(algorithm, n_classes, params):
    model, values, answers = explained(algorithm, n_classes, params, ["paths"], seed=2)
    for leaves, answer in zip(model.leaves(values), answers, strict=True):
        explanation = answer["explanation"]
        leading = explanation | {"rule": explanation.get("leading_rule", explanation["rule"])}
        assert explanation["paths"][explanation["tree"]].items() <= leading.items()
        if model.combine == "median":
            assert explanation["rule"]["text"].endswith(f" = {answer['prediction']}")
            continue
        pushes = {}
        for place, (tree, effect, leaf) in enumerate(zip(model.trees, model.effects, leaves, strict=True)):
            if model.is_regression:
                credit = explanation["contributions"]
                push = (effect[leaf] - expected(tree, effect, None, ()))[0] * (
                    credit["output"] - credit["base"]
                )
            elif model.scale == "log_odds":
                push = effect[leaf, 0] * (1 if answer["prediction"] else -1)
            elif 0 <= (column := answer["prediction"] - model.first_column(place)) < effect.shape[1]:
                push = effect[leaf, column]
            else:
                continue
            pushes[place] = (push, tree.weight[leaf])
        assert explanation["tree"] == max(pushes, key=pushes.get)


@pytest.mark.parametrize(("algorithm", "n_classes"), [("random_forest", 3), ("gradient_boosting", 0)])
def test_an_ensemble_explains_a_long_batch_in_runs_as_it_does_a_short_one(algorithm, n_classes, monkeypatch):
    sample = random_sample(0, n_classes=n_classes)
    answerer = Answerer(fit(sample, algorithm, n_trees=5))
    whole = answerer.answers(sample.values, {}, explain=True).documents()
    monkeypatch.setattr("whytree.engine.explain.part._MOST_LEAVES_HELD", 35)
    assert answerer.answers(sample.values, {}, explain=True).documents() == whole
