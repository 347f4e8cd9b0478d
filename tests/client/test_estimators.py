"""The scikit-learn estimators: that library's own checks, real frames, and the same model as /train's."""

import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from tests import makers
from tests.risks import population
from whytree.sklearn import WhytreeClassifier, WhytreeRegressor, WhytreeWarning

pytestmark = pytest.mark.filterwarnings("ignore::whytree.sklearn.WhytreeWarning")

TABLE = makers.table()
X, Y = makers.features(TABLE), TABLE["y"]


@pytest.mark.parametrize("estimator", [WhytreeClassifier(), WhytreeRegressor()], ids=str)
def test_scikit_learns_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
    assert sum(each["status"] == "passed" for each in results) > 40


@pytest.mark.parametrize(
    ("estimator", "target", "fields"),
    [
        (WhytreeClassifier(), "y", {}),
        (
            WhytreeClassifier("scorecard", max_rules=5, cutoff=0.3),
            "y",
            {"params": {"max_rules": 5}, "cutoff": 0.3},
        ),
        (
            WhytreeClassifier("random_forest", n_trees=5, random_state=3),
            "grade",
            {"params": {"n_trees": 5}, "seed": 3},
        ),
        (
            WhytreeRegressor("gradient_boosting", validation_fraction=0.2),
            "loss",
            {"validation_fraction": 0.2},
        ),
    ],
    ids=["auto", "scorecard", "forest", "boosting"],
)
def test_it_is_the_model_that_train_makes_and_is_published_as_it_is(whytree, estimator, target, fields):
    table = population(500, 0)
    features, other = table.drop("y", "grade", "loss"), population(100, 1).drop("y", "grade", "loss")
    estimator.fit(features, table[target])
    name = f"estimated-{estimator.algorithm}"
    trained = whytree.train(
        name, features.with_columns(table[target]), target=target, algorithm=estimator.algorithm, **fields
    )
    published = estimator.publish(name)
    assert trained["fingerprint"] == published["fingerprint"] == estimator.version_["fingerprint"]
    assert trained["headline"] == published["headline"] == estimator.version_["headline"]
    assert whytree.models.import_version(name, estimator)["fingerprint"] == trained["fingerprint"]
    answers = whytree.predict(name, other, explain=["contributions"])["predictions"]
    assert estimator.explain(other, "contributions") == answers
    assert list(estimator.predict(other)) == [each["prediction"] for each in answers]
    assert list(estimator.rules()["text"].drop_nulls())[-1] == list(trained.rules())[-1]["text"]


def varied(n=300):
    draw = np.random.default_rng(0)
    gap = draw.random((8, n)) < 0.1
    cells = {
        "day": [
            datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=int(each))
            for each in draw.integers(400, size=n)
        ],
        "birthday": [
            datetime(1980, 1, 1).date() + timedelta(int(each)) for each in draw.integers(9000, size=n)
        ],
        "wait": [timedelta(seconds=int(each)) for each in draw.integers(-50, 900, size=n)],
        "count": draw.integers(9, size=n).tolist(),
        "share": draw.random(n).astype(np.float32).tolist(),
        "flag": (draw.random(n) < 0.5).tolist(),
        "word": draw.choice(["a", "é", "c"], n).tolist(),
        "zone": draw.choice(["10", "20", "30"], n).tolist(),
    }
    rows = {
        name: [None if is_gap else each for each, is_gap in zip(own, gaps, strict=True)]
        for (name, own), gaps in zip(cells.items(), gap, strict=True)
    }
    return rows, draw.choice(["no", "yes"], n)


def test_pandas_and_polars_columns_are_taken_as_they_are(whytree):
    rows, y = varied()
    ours = pd.DataFrame(rows).astype({"count": "Int64", "share": "float32", "flag": "boolean"})
    ours = ours.assign(
        zone=ours["zone"].astype("Int64").astype("category"), day=ours["day"].dt.tz_convert("Asia/Tokyo")
    )
    theirs = pl.DataFrame(rows).cast({"share": pl.Float32, "zone": pl.Categorical})
    models = [
        WhytreeClassifier("cart", params={"pruning": "none"}).fit(frame, y)
        for frame in (ours, theirs, pd.DataFrame(rows, dtype=object))
    ]
    assert len({each.version_["fingerprint"] for each in models}) == 1
    types = ["date", "date", "time", "numeric", "numeric", "boolean", "categorical", "categorical"]
    assert [(each["type"], each["used"]) for each in models[0].version_["features"]] == [
        (each, True) for each in types
    ]
    models[0].publish("varied", whytree)
    for frame in (ours, theirs):
        served = makers.our_outputs(whytree.predict("varied", frame)["predictions"])
        assert_array_equal(models[0].predict_proba(frame), served)
        assert_array_equal(models[0].predict(frame), y)
    assert isinstance(models[0].rules(), pd.DataFrame)
    assert isinstance(models[1].rules(), pl.DataFrame)


def test_an_array_may_mix_numbers_text_and_gaps():
    rows = [[1.5, "a"], [2.5, "b"], [None, "a"], [4, None]] * 5
    for table in (rows, np.array(rows, dtype=object)):
        model = WhytreeClassifier("cart").fit(table, [0, 1, 2, 3] * 5)
        assert [each["type"] for each in model.version_["features"]] == ["numeric", "categorical"]
        assert list(model.predict(table[:4])) == [0, 1, 2, 3]


def test_ordered_categories_are_levels():
    model = WhytreeClassifier("stump", monotone={}).fit(X, Y)
    assert model.version_["ordered"] == {"band": ["young", "middle", "old"]}


@pytest.mark.parametrize(
    "labels", [["NA", "EU"], ["Yes", "yes"], ["10", "9"], [True, False], [7.0, -1.0], [" a", "b"]]
)
def test_classes_come_back_as_they_were_given(labels):
    y = np.array(labels)[(X["debt"] > 0.5) * 1]
    model = WhytreeClassifier("stump").fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], y)


def test_it_works_in_a_pipeline_a_search_and_a_pickle():
    pipeline = make_pipeline(SimpleImputer(), WhytreeClassifier("cart"))
    grid = {"whytreeclassifier__max_leaves": np.array([1, 6])}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise").fit(
        plain := makers.numbers(TABLE), Y
    )
    assert search.best_params_ == {"whytreeclassifier__max_leaves": 6}
    assert roc_auc_score(Y, search.predict_proba(plain)[:, 1]) > 0.7
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(plain), search.predict_proba(plain))


def test_weights_and_groups_are_those_of_train(whytree):
    frame, weights, groups = X[["debt", "age"]], 1 + X["debt"], X["age"] // 3
    model = WhytreeClassifier("cart", max_depth=3, folds=3).fit(
        frame, Y, sample_weight=weights, groups=groups
    )
    table = frame.assign(y=Y, w=weights, g=groups)
    trained = whytree.train(
        "weighed",
        table,
        target="y",
        weight="w",
        group="g",
        algorithm="cart",
        params={"max_depth": 3},
        folds=3,
    )
    assert (model.version_["fingerprint"], model.version_["headline"]) == (
        trained["fingerprint"],
        trained["headline"],
    )


def test_what_the_service_warns_of_or_refuses_reaches_the_caller():
    with pytest.warns(WhytreeWarning, match="'customer_id' looks like an id"):
        model = WhytreeClassifier("cart").fit(frame := X.assign(customer_id=range(1000, 1600)), Y)
    assert model.feature_importances_[-1] == 0
    with pytest.warns(WhytreeWarning, match="never saw 'pilot'") as caught:
        model.predict(frame.assign(job="pilot"))
    assert len(caught) == 1
    with pytest.raises(ValueError, match="'debt'"):
        model.predict(frame.assign(debt="high"))
    with pytest.raises(ValueError, match="Did you mean 'cart'"):
        WhytreeClassifier("carts").fit(X, Y)
    with pytest.raises(ValueError, match="no parameter of 'auto'"):
        WhytreeClassifier(n_trees=3).fit(X, Y)


def test_a_notebook_gets_a_picture_in_which_names_stay_text():
    frame = X[["debt"]].rename(columns={"debt": "<b>debt"})
    for algorithm, media_type in [("stump", "image/svg+xml"), ("scorecard", "text/html")]:
        model = WhytreeClassifier(algorithm).fit(frame, Y)
        assert "&lt;b&gt;debt" in model._repr_mimebundle_()[media_type]
        assert not hasattr(model, "_repr_html_")
        assert "text/html" in clone(model)._repr_mimebundle_()
