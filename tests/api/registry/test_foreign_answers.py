"""An imported LightGBM or XGBoost model answers as its maker does, on thresholds too."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests import makers
from tests.api.calls import codes, message, predict, refused, scores_of, upload
from tests.engine.samples import data_folder
from tests.makers import fit_lightgbm, fit_xgboost, saved

FITS = pytest.mark.parametrize("fit", [fit_lightgbm, fit_xgboost], ids=["lightgbm", "xgboost"])
TABLE = makers.table()
X = makers.features(TABLE)


def imported(client, content, **params):
    answer = client.post("/models/m/import", content=content, params=params)
    assert answer.status_code == 201, answer.text
    return answer.json()


def answers_to(client, frame, **options):
    rows = makers.as_rows(frame)
    batches = (rows[start : start + 500] for start in range(0, len(rows), 500))
    return [each for batch in batches for each in predict(client, rows=batch, **options)["predictions"]]


def check_answers(client, model, frame, *, classes=None, has_shapley_values=True):
    """A number is held to its maker's relative to its size, since XGBoost adds in float32."""
    answers = answers_to(client, frame, explain=["shap"])
    ours, theirs = makers.our_outputs(answers, classes), makers.their_outputs(model, frame)
    size = max(np.abs(theirs).max(), 1)
    errors = [np.abs(ours - theirs).max() / size]
    if has_shapley_values:
        shares = makers.their_shapley_values(model, frame, ours.argmax(axis=1))
        errors.append(np.abs(makers.our_shapley_values(answers) - shares).max() / size)
    assert all(error <= most for error, most in zip(errors, (1e-6, 1e-5), strict=False)), errors


@FITS
@pytest.mark.parametrize("target", makers.TARGETS)
def test_answers_and_shapley_values_are_the_makers(client, fit, target):
    model = fit(X, TABLE[target], is_number=target == "loss")
    version = imported(client, saved(model))
    assert (version["origin"], version["target"], version["headline"]) == ("imported", "target", None)
    assert version["classes"] == {"y": [0, 1], "grade": [0, 1, 2], "loss": None}[target]
    check_answers(client, model, makers.on_thresholds(model, X))


@pytest.mark.real_tables
@FITS
@pytest.mark.parametrize("name", ["hmeq", "adult", "credit-a", "soybean", "auto-mpg"])
def test_so_they_are_on_real_tables(client, fit, name):
    folder = data_folder() / ("risk" if name == "hmeq" else "tables")
    about = json.loads((folder / "index.json").read_text())[name]
    frame = pd.read_csv(
        folder / about["file"], na_values="?", dtype=dict.fromkeys(about["categorical"], "category")
    )
    y, is_number = frame.pop(about["target"]), about["task"] == "regression"
    sizes = {"num_leaves": 31} if fit is fit_lightgbm else {"max_depth": 6}
    model = fit(frame, y if is_number else pd.factorize(y)[0], is_number=is_number, n_estimators=100, **sizes)
    imported(client, saved(model))
    rows = makers.on_thresholds(model, frame.sample(300, random_state=0))
    check_answers(client, model, rows)


def test_json_and_ubjson_give_one_model(client):
    model = fit_xgboost(X, TABLE["grade"])
    spaced = json.dumps(json.loads(saved(model, "json")), indent=1).encode()
    files = [saved(model, "ubj"), saved(model, "json"), b"\xef\xbb\xbf" + spaced]
    assert len({imported(client, each, format="xgboost")["fingerprint"] for each in files}) == 1


def test_a_lightgbm_file_may_have_come_through_windows(client):
    content = saved(fit_lightgbm(X, TABLE["y"]))
    files = [content, b"\xef\xbb\xbf" + content.replace(b"\n", b" \r\n")]
    assert len({imported(client, each, format="lightgbm")["fingerprint"] for each in files}) == 1


@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("y", {"zero_as_missing": True}),
        ("y", {"use_missing": False}),
        ("y", {"sigmoid": 0.4}),
        ("y", {"objective": "cross_entropy"}),
        ("y", {"objective": "multiclass", "num_class": 2}),
        ("y", {"min_split_gain": 1e9}),
        ("grade", {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
        ("loss", {"objective": "quantile", "alpha": 0.8}),
    ],
    ids=str,
)
def test_lightgbms_settings_are_followed(client, target, params):
    model = fit_lightgbm(X, TABLE[target], is_number=target == "loss", **params)
    imported(client, saved(model))
    rows = makers.on_thresholds(model, X)
    rows = rows.assign(
        age=rows["age"].mask(rows.index % 7 == 0), debt=rows["debt"].mask(rows.index % 5 == 0, 0)
    )
    if "zero_as_missing" in params:  # the one difference, which the manual states
        rows["noise"] = rows["noise"].mask(rows["noise"].abs() < 1e-34, 0)
    # LightGBM's Shapley values divide its raw score, which in these is not the log-odds.
    is_raw = params.keys().isdisjoint({"sigmoid", "num_class", "boosting_type"})
    check_answers(client, model, rows, has_shapley_values=is_raw)


@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("y", {"base_score": 0.1}),
        ("y", {"max_cat_to_onehot": 100}),
        ("y", {"min_child_weight": 10_000}),
        ("grade", {"num_parallel_tree": 3, "subsample": 0.7}),
        ("grade", {"objective": "multi:softmax"}),
        ("loss", {"objective": "reg:absoluteerror"}),
    ],
    ids=str,
)
def test_xgboosts_settings_are_followed(client, target, params):
    model = fit_xgboost(X, TABLE[target], is_number=target == "loss", **params)
    imported(client, saved(model))
    check_answers(client, model, makers.on_thresholds(model, X))


def test_nodes_that_xgboost_pruned_are_passed_over(client):
    model = fit_xgboost(
        plain := makers.numbers(TABLE), TABLE["y"], tree_method="exact", gamma=3, enable_categorical=False
    )
    assert b'"num_deleted":"2"' in saved(model, "json")
    imported(client, saved(model))
    check_answers(client, model, makers.on_thresholds(model, plain))


def test_a_number_may_stand_for_a_gap(client):
    plain = makers.numbers(TABLE).fillna(-999)
    model = fit_xgboost(plain, TABLE["y"], missing=-999)
    imported(client, saved(model), missing=-999)
    check_answers(client, model, plain)
    problem = refused(client.post("/models/n/import?missing=0", content=saved(fit_xgboost(X, TABLE["y"]))))
    assert "also a code of 'job'" in problem["detail"]


def test_the_best_iteration_is_kept_unless_rounds_are_named(client):
    other = makers.table(200, seed=1)
    held_out = makers.features(other), other["grade"]
    model = fit_xgboost(
        X, TABLE["grade"], held_out=held_out, n_estimators=99, early_stopping_rounds=4, num_parallel_tree=2
    )
    version, n_rounds = imported(client, saved(model)), model.get_booster().num_boosted_rounds()
    assert version["size"]["trees"] == 6 * (model.best_iteration + 1) < 6 * n_rounds
    assert f"rounds={n_rounds}" in message(version, "best_iteration")
    check_answers(client, model, X, has_shapley_values=False)
    assert "best_iteration" not in codes(imported(client, saved(model), rounds=n_rounds))
    whole = model.predict_proba(X, iteration_range=(0, n_rounds))
    assert_allclose(makers.our_outputs(answers_to(client, X)), whole, rtol=0, atol=1e-6)
    assert (
        refused(client.post("/models/m/import?rounds=999", content=saved(model)))["errors"][0]["field"]
        == "rounds"
    )


@FITS
@pytest.mark.parametrize(
    ("target", "classes", "stored", "event"),
    [
        ("y", ["repaid", "defaulted"], ["defaulted", "repaid"], "defaulted"),
        ("y", ["good", "risky"], ["good", "risky"], "risky"),
        ("y", ["2", "1"], [1, 2], 1),
        ("grade", ["low", "medium", "high"], ["high", "low", "medium"], None),
    ],
)
def test_classes_are_named_in_the_makers_order(client, fit, target, classes, stored, event):
    model = fit(X, TABLE[target])
    version = imported(client, saved(model), classes=classes, target="outcome")
    assert (version["classes"], version["positive_class"], version["target"]) == (stored, event, "outcome")
    check_answers(client, model, X.head(100), classes=classes)


@FITS
def test_a_file_and_a_stored_table_get_the_same_answers(client, fit):
    frame = X.assign(job=X["job"].cat.rename_categories({"nurse": "?", "clerk": "NA", "farmer": " farmer "}))
    frame = frame.rename(columns={"debt": "debt ratio"})
    model = fit(frame, TABLE["y"])
    imported(client, saved(model))
    content, theirs = frame.to_csv(index=False), model.predict_proba(frame)
    by_file = client.post("/predict?model=m", content=content).json()["predictions"]
    stored = scores_of(client, upload(client, content).json()["id"])
    assert_allclose(makers.our_outputs(answers_to(client, frame)), theirs, rtol=0, atol=1e-6)
    assert_allclose(makers.our_outputs(by_file), theirs, rtol=0, atol=1e-6)
    assert_allclose([float(each["probability_1"]) for each in stored], theirs[:, 1], rtol=0, atol=1e-6)


def test_an_unseen_category_goes_where_lightgbm_sends_it(client):
    model = fit_lightgbm(X, TABLE["y"])
    imported(client, saved(model))
    check_answers(client, model, X.head(50).assign(job=pd.Categorical(["pilot"] * 50)))


def coded(frame):
    return frame.apply(
        lambda each: each.cat.codes.mask(each.isna()) if each.dtype == "category" else each
    ).astype(float)


def test_lightgbm_takes_codes_where_it_has_no_names(client):
    cells = coded(X).to_numpy()
    settings = {"objective": "binary", "verbose": -1, "min_data_per_group": 10, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(cells, TABLE["y"], categorical_feature=[3, 4]), 10)
    content = booster.model_to_string()
    assert "'Column_3'" in message(imported(client, content), "unnamed_categories")
    by_code = answers_to(client, pd.DataFrame(cells, columns=booster.feature_name()))
    names = {name: list(X[name].cat.categories) for name in ("job", "town", "band")}
    assert codes(imported(client, content, features=list(X), categories=json.dumps(names))) == ["imported"]
    for answers in (by_code, answers_to(client, X)):
        assert_allclose(makers.our_outputs(answers)[:, 1], booster.predict(cells), rtol=0, atol=1e-6)


def test_xgboost_without_names_needs_them_since_an_unlisted_code_is_no_gap(client):
    kinds = ["c" if X[name].dtype == "category" else "q" for name in X]
    model = fit_xgboost(cells := coded(X).to_numpy(), TABLE["y"], feature_types=kinds)
    assert refused(client.post("/models/m/import", content=saved(model)))["code"] == "categories_needed"
    names = {name: list(X[name].cat.categories) for name in ("job", "town", "band")}
    imported(client, saved(model), features=list(X), categories=json.dumps(names))
    assert_allclose(makers.our_outputs(answers_to(client, X)), model.predict_proba(cells), rtol=0, atol=1e-6)


def test_names_that_xgboost_cuts_short_are_not_trusted(client):
    frame = X.assign(job=X["job"].cat.rename_categories({"nurse": "infirmière"}))
    model = fit_xgboost(frame, TABLE["y"])
    assert "'job'" in refused(client.post("/models/m/import", content=saved(model)))["detail"]
    imported(client, saved(model), categories=json.dumps({"job": list(frame["job"].cat.categories)}))
    check_answers(client, model, frame)


def test_levels_that_could_be_either_columns_are_not_guessed(client):
    frame = X[["debt"]].assign(children=X["age"] % 3, stars=X["band"].cat.rename_categories([1, 2, 3]))
    model = fit_lightgbm(frame, TABLE["y"])
    assert "does not say whose" in refused(client.post("/models/m/import", content=saved(model)))["detail"]
    assert imported(client, saved(model), categories='{"stars": [1, 2, 3]}')["ordered"] == {
        "stars": ["1", "2", "3"]
    }
    check_answers(client, model, frame)


@FITS
def test_importances_are_the_makers_total_gain(client, fit):
    model = fit(X, TABLE["y"], importance_type="gain" if fit is fit_lightgbm else "total_gain")
    shares, theirs = imported(client, saved(model))["importances"], model.feature_importances_
    assert_allclose([shares[name] for name in X], theirs / theirs.sum(), atol=1e-5)
