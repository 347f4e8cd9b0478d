"""The client imports a model that is in memory, and the service then answers as that does."""

import json
from itertools import permutations

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn import ensemble, tree
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from tests import makers
from whytree import WhytreeError
from whytree.cli import main

TABLE = makers.table().assign(grade=lambda frame: np.take(["low", "medium", "high"], frame["grade"]))
SMALL = {"n_estimators": 8, "random_state": 0}
CASES = [
    (tree.DecisionTreeClassifier(max_depth=7, class_weight="balanced", random_state=0), "grade"),
    (tree.DecisionTreeRegressor(max_depth=6, random_state=0), "loss"),
    (ensemble.RandomForestClassifier(criterion="entropy", **SMALL), "y"),
    (ensemble.ExtraTreesRegressor(max_depth=6, **SMALL), "loss"),
    (ensemble.AdaBoostClassifier(**SMALL), "y"),
    (ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=2), **SMALL), "grade"),
    (ensemble.AdaBoostRegressor(**SMALL), "loss"),
    (ensemble.GradientBoostingClassifier(**SMALL), "grade"),
    (ensemble.GradientBoostingClassifier(loss="exponential", **SMALL), "y"),
    (ensemble.GradientBoostingClassifier(init="zero", **SMALL), "y"),
    (ensemble.GradientBoostingRegressor(loss="huber", **SMALL), "loss"),
    (ensemble.HistGradientBoostingClassifier(max_iter=8), "y"),
    (ensemble.HistGradientBoostingClassifier(max_iter=8), "grade"),
    (ensemble.HistGradientBoostingRegressor(max_iter=8), "loss"),
]


def check(whytree, name, model, X, **options):
    version = whytree.models.import_version(name, model, **options)
    answers = whytree.predict(name, X, version=version.number)["predictions"]
    ours = makers.our_outputs(answers, getattr(model, "classes_", None))
    assert_allclose(ours, makers.their_outputs(model, X), rtol=1e-6, atol=1e-7)
    if hasattr(model, "classes_"):
        assert [each["prediction"] for each in answers] == list(model.predict(X))
    return version


@pytest.mark.parametrize(("model", "target"), CASES, ids=lambda each: str(each).partition("(")[0])
def test_scikit_learns_models_answer_alike_on_their_thresholds(whytree, model, target):
    X = makers.features(TABLE) if "Hist" in str(model) else makers.numbers(TABLE)
    X = X if model.__sklearn_tags__().input_tags.allow_nan else X.fillna(0)
    model.fit(X, TABLE[target])
    version = check(whytree, f"fitted-{target}", model, makers.on_thresholds(model, X))
    copy = whytree.models.import_version(f"copied-{target}", version.export("json"))
    assert copy["fingerprint"] == version["fingerprint"]


@pytest.mark.parametrize(
    "model", [CASES[0][0], CASES[2][0], CASES[10][0]], ids=["tree", "forest", "boosting"]
)
def test_scikit_learns_models_get_the_shapley_values_of_their_own_weights(whytree, model):
    """By the definition: a feature's mean effect over every order, where an unknown one takes both ways."""
    X = makers.numbers(TABLE).fillna(0)[["income", "debt", "age"]].astype(float)
    is_number = "Regressor" in str(model)
    model.fit(X, TABLE["loss" if is_number else "y"])
    trees = [each.tree_ for each in np.array(getattr(model, "estimators_", [model]), dtype=object).ravel()]

    def expected(tree, row, known, node=0):
        left, right = tree.children_left[node], tree.children_right[node]
        if left < 0:
            return tree.value[node, 0]
        if (at := tree.feature[node]) in known:
            return expected(tree, row, known, left if np.float32(row[at]) <= tree.threshold[node] else right)
        weights = tree.weighted_n_node_samples
        return sum(weights[each] * expected(tree, row, known, each) for each in (left, right)) / weights[node]

    whytree.models.import_version(name := f"shapley-{is_number}", model)
    answers = whytree.predict(name, X.head(5), explain=["shap"])["predictions"]
    for row, answer in zip(X.head(5).to_numpy(), answers, strict=True):
        shares = np.zeros(3)
        for order in permutations(range(3)):
            steps = [sum(expected(each, row, order[:n]) for each in trees) for n in range(4)]
            shares[list(order)] += np.diff(steps, axis=0)[:, 0 if is_number else answer["prediction"]] / 6
        shares *= model.learning_rate if is_number else 1 / len(trees)
        assert_allclose(list(answer["explanation"]["shap"]["values"].values()), shares, atol=1e-9)


def test_an_imported_tree_has_its_rules_and_can_be_pruned(whytree):
    X = makers.numbers(TABLE)
    search = GridSearchCV(tree.DecisionTreeClassifier(random_state=0), {"max_depth": [6]}, cv=2).fit(
        X, TABLE["y"]
    )
    version = check(whytree, "searched", search, X, target="y")
    assert len(list(version.rules())) == search.best_estimator_.get_n_leaves()
    assert_allclose([version["importances"][name] for name in X], search.best_estimator_.feature_importances_)
    held_out = whytree.datasets.add(makers.table(seed=1))["id"]
    pruned = whytree.prune("searched", method="reduced_error", validation=held_out)
    assert pruned["size"]["leaves"] < version["size"]["leaves"]
    assert whytree.models.import_version("searched", pruned.export("json"))["params"] == pruned["params"]


def test_boosters_bring_their_classes_and_their_missing_value(whytree):
    X, plain = makers.features(TABLE), makers.numbers(TABLE).fillna(-1)
    assert check(whytree, "light", makers.fit_lightgbm(X, TABLE["grade"]), X)["classes"] == [
        "high",
        "low",
        "medium",
    ]
    check(whytree, "extreme", makers.fit_xgboost(plain, TABLE["y"], missing=-1), plain)
    unnamed = makers.fit_xgboost(plain.to_numpy(float), TABLE["y"])
    check(whytree, "extreme", unnamed, plain, features=plain.columns)


def test_a_bare_xgboost_booster_keeps_all_its_rounds(whytree):
    X, other = makers.features(TABLE), makers.table(200, seed=1)
    model = makers.fit_xgboost(
        X, TABLE["y"], held_out=(makers.features(other), other["y"]), early_stopping_rounds=1
    )
    sizes = [
        whytree.models.import_version("stopped", each)["size"]["trees"]
        for each in (model, model.get_booster())
    ]
    assert sizes == [model.best_iteration + 1, model.best_iteration + 2]


def test_what_cannot_be_converted_is_named(whytree):
    X, y = makers.numbers(TABLE).fillna(0), TABLE["loss"]
    for model, cause in [
        (tree.DecisionTreeRegressor(), "has not been fitted"),
        (LinearRegression().fit(X, y), "LinearRegression cannot be imported"),
        (make_pipeline(tree.DecisionTreeRegressor()).fit(X, y), "its last step"),
        (tree.DecisionTreeRegressor().fit(X, np.c_[y, y]), "several targets"),
        (
            ensemble.AdaBoostRegressor(LinearRegression(), n_estimators=2).fit(X, y),
            "made of LinearRegression",
        ),
        (ensemble.GradientBoostingRegressor(init=LinearRegression(), **SMALL).fit(X, y), "'init'"),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=1).fit(X, y), "'poisson'"),
    ]:
        with pytest.raises(WhytreeError, match=cause):
            whytree.models.import_version("refused", model)


def test_the_command_imports_a_file_and_distils_it(whytree, tmp_path):
    frame = makers.features(TABLE).assign(outcome=np.take(["good", "bad"], TABLE["y"]))
    makers.fit_lightgbm(makers.features(TABLE), TABLE["y"]).booster_.save_model(
        file := tmp_path / "model.txt"
    )
    whytree.datasets.add(frame, "applicants")

    def run(*words):
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    shown = run("import", "theirs", str(file), "--target", "outcome", "--class", "good", "--class", "bad")
    assert shown.startswith("theirs version 1: lightgbm for outcome")
    made = json.loads(
        run("distill", "theirs", "--into", "ours", "--dataset", "applicants", "--max-leaves", "4", "--json")
    )
    assert (made["distillation"]["teacher"]["algorithm"], made["size"]["leaves"]) == ("lightgbm", 4)
