"""Other libraries' models on made-up rows, and their own answers, to hold imported ones to."""

import json
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import xgboost

from tests.risks import population
from whytree.client.tables import rows_of

TARGETS = ("y", "grade", "loss")


@cache
def table(n=600, seed=0):
    """Numbers, a flag and three kinds of category, with gaps. `y` and `grade` are the codes of classes."""
    frame, draw = pd.DataFrame(population(n, seed).to_dict(as_series=False)), np.random.default_rng(seed)
    frame["owner"] = (frame["debt"] + draw.normal(0, 0.3, n)) < 0.5
    frame["job"] = pd.Categorical(
        frame["job"].mask(draw.random(n) < 0.1), ["nurse", "clerk", "farmer", "driver"]
    )
    frame["town"] = pd.Categorical(frame["town"].str[5:].astype(int).clip(upper=40) * 10, range(10, 410, 10))
    frame["band"] = pd.cut(frame["age"], [0, 25, 50, 99], labels=["young", "middle", "old"])
    frame["noise"] = (
        frame["noise"].mask(frame["debt"] > 0.8, 0).mask((frame["y"] == "bad") & (frame["age"] % 3 == 0))
    )
    return frame.assign(y=(frame["y"] == "bad") * 1, grade=frame["grade"].map("abc".index).astype(int))


def features(frame):
    return frame.drop(columns=list(TARGETS))


def numbers(frame):
    return features(frame).select_dtypes(exclude="category")


def fit_lightgbm(X, y, *, is_number=False, **params):
    settings = {"n_estimators": 12, "num_leaves": 8, "min_data_per_group": 10, "verbose": -1, "n_jobs": 1}
    return (lightgbm.LGBMRegressor if is_number else lightgbm.LGBMClassifier)(**settings | params).fit(X, y)


def fit_xgboost(X, y, *, is_number=False, held_out=None, **params):
    settings = {"n_estimators": 12, "max_depth": 4, "enable_categorical": True, "n_jobs": 1}
    model = (xgboost.XGBRegressor if is_number else xgboost.XGBClassifier)(**settings | params)
    return model.fit(X, y, eval_set=held_out and [held_out], verbose=False)


def saved(model, format="ubj"):
    if isinstance(model, lightgbm.LGBMModel):
        return model.booster_.model_to_string().encode()
    return bytes(model.get_booster().save_raw(format))


def thresholds(model):
    """Pairs of a feature's position and a number that the maker's own file compares it with."""
    if isinstance(model, lightgbm.LGBMModel):
        nodes = model.booster_.trees_to_dataframe().query("decision_type == '<='")
        return list(
            zip(map(model.feature_name_.index, nodes["split_feature"]), nodes["threshold"], strict=True)
        )
    if isinstance(model, xgboost.XGBModel):
        trees = json.loads(saved(model, "json"))["learner"]["gradient_booster"]["model"]["trees"]
        parts = ("split_indices", "split_conditions", "left_children", "split_type")
        tests = (each for tree in trees for each in zip(*map(tree.get, parts), strict=True))
        return [(at, float(np.float32(cut))) for at, cut, left, is_set in tests if left >= 0 and not is_set]
    if hasattr(model, "_predictors"):
        nodes = np.concatenate([tree.nodes for trees in model._predictors for tree in trees])
        nodes = nodes[(nodes["is_leaf"] == 0) & (nodes["is_categorical"] == 0)]
        places = np.argsort(~model.is_categorical_, kind="stable")
        return list(zip(places[nodes["feature_idx"]], nodes["num_threshold"], strict=True))
    trees = [each.tree_ for each in np.array(getattr(model, "estimators_", [model]), dtype=object).ravel()]
    return [
        (at, cut) for each in trees for at, cut in zip(each.feature, each.threshold, strict=True) if at >= 0
    ]


def on_thresholds(model, X, n_rows=300):
    """Rows of X whose numbers sit on a threshold, or next to one in float64 or in float32."""
    draw = np.random.default_rng(0)
    moved = X.iloc[draw.integers(len(X), size=n_rows)].reset_index(drop=True)
    tested = pd.DataFrame(thresholds(model), columns=["place", "cut"]).astype(float).query("abs(cut) < 1e30")
    for place, cuts in tested.groupby("place")["cut"]:
        if X.dtypes.iloc[int(place)].kind in "fi":
            cut = draw.choice(cuts, n_rows)
            near = [
                np.nextafter(cut.astype(np.float32), np.float32(way)).astype(float)
                for way in (-np.inf, np.inf)
            ]
            points = np.array([cut, *near, *((cut.astype(np.float32) + each) / 2 for each in near)])
            points = np.vstack([points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)])
            moved[X.columns[int(place)]] = points[draw.integers(len(points), size=n_rows), np.arange(n_rows)]
    return pd.concat([X, moved], ignore_index=True)


def as_rows(frame):
    return list(rows_of(frame))


def their_outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)[:, None]


def our_outputs(answers, classes=None):
    if "probabilities" not in answers[0]:
        return np.array([[each["prediction"]] for each in answers])
    keys = list(answers[0]["probabilities"]) if classes is None else map(str, classes)
    return np.array([[each["probabilities"][key] for each in answers] for key in keys]).T


def their_shapley_values(model, X, predicted):
    """`[row, feature]` and last the base, toward the class at each row's position in `predicted`."""
    if isinstance(model, lightgbm.LGBMModel):
        found = model.predict(X, pred_contrib=True)
    else:
        matrix = xgboost.DMatrix(X, enable_categorical=True, missing=model.missing)
        found = model.get_booster().predict(matrix, pred_contribs=True)
    found = np.reshape(found, (len(X), -1, X.shape[1] + 1))
    if not hasattr(model, "classes_"):
        return found[:, 0]
    return (np.hstack([-found, found]) if found.shape[1] == 1 else found)[np.arange(len(X)), predicted]


def our_shapley_values(answers):
    parts = (each["explanation"]["shap"] for each in answers)
    return np.array([[*each["values"].values(), each["base"]] for each in parts])
