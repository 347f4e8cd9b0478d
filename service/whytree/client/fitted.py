"""A fitted model in this process, as the file that the service imports. No library of models is imported."""

import json
from math import isfinite, log
from typing import Any, Protocol

from whytree.client.errors import WhytreeError
from whytree.client.options import Document
from whytree.client.tables import plain

_OFFERED = (
    "Give a LightGBM or XGBoost model, or scikit-learn's decision tree, random forest, extra trees, "
    "AdaBoost, gradient boosting or histogram gradient boosting."
)
# Those whose raw score is the answer, or its log-odds.
_PLAIN_LOSSES = ("log_loss", "squared_error", "absolute_error", "huber", "quantile")


class Fitted(Protocol):
    def predict(self, *args: Any, **kwargs: Any) -> Any: ...


def file_of(model: Any) -> tuple[bytes, Document]:
    """Also returns the options of an import that the object knows and its file does not."""
    kinds = _kinds(model)
    if "whytree" in kinds.values():
        return model.export("json"), {}
    if "Pipeline" in kinds:
        raise WhytreeError(
            "A Pipeline's other steps cannot be imported. Import its last step, as pipeline[-1], and send "
            "that the transformed columns."
        )
    if hasattr(model, "best_estimator_"):
        return file_of(model.best_estimator_)
    if kinds.get("Booster") == "lightgbm":
        return model.model_to_string().encode(), {}
    if kinds.get("Booster") == "xgboost":  # which predicts with all its rounds, whichever was best
        return bytes(model.save_raw("ubj")), {"rounds": model.num_boosted_rounds()}
    if not hasattr(model, "n_features_in_"):
        state = "has not been fitted" if hasattr(model, "fit") else f"cannot be imported. {_OFFERED}"
        raise WhytreeError(f"This {type(model).__name__} {state.removesuffix('.')}.")
    if getattr(model, "n_outputs_", 1) != 1:
        raise WhytreeError("The model has several targets. Fit one model for each.")
    known: Document = {"classes": list(model.classes_)} if hasattr(model, "classes_") else {}
    if "LGBMModel" in kinds:
        return file_of(model.booster_)[0], known
    if "XGBModel" in kinds:
        missing = plain(model.missing)
        known |= {} if missing is None else {"missing": missing}
        return bytes(model.get_booster().save_raw("ubj")), known
    return json.dumps(_document(model), default=plain).encode(), known


def _kinds(model: object) -> dict[str, str]:
    """Its class and those above it, each with its library."""
    return {each.__name__: each.__module__.partition(".")[0] for each in type(model).__mro__}


def _document(model: Any) -> Document:
    kinds, n_classes = _kinds(model), len(getattr(model, "classes_", ()))
    names = getattr(model, "feature_names_in_", None)
    document = {
        "sklearn": type(model).__name__,
        "features": None if names is None else list(names),
        "categories": [None] * model.n_features_in_,
        "n_classes": n_classes,
        "float32": True,
        "base": [0] * max(n_classes, 1),
        "tree_weights": None,
    }
    if "BaseDecisionTree" in kinds:
        return document | _members([model]) | {"combine": None}
    if "ForestClassifier" in kinds or "ForestRegressor" in kinds:
        return document | _members(model.estimators_) | {"combine": "average"}
    if "BaseWeightBoosting" in kinds:
        return document | _members(model.estimators_) | _votes(model, n_classes)
    if "BaseGradientBoosting" in kinds:
        return document | _boosted(model, n_classes)
    if "BaseHistGradientBoosting" in kinds:
        return document | _boosted_on_bins(model)
    raise WhytreeError(f"This {type(model).__name__} cannot be imported. {_OFFERED}")


def _members(trees: Any, factor: float = 1) -> Document:
    if "BaseDecisionTree" not in _kinds(first := trees[0]):
        raise WhytreeError(f"The model is made of {type(first).__name__}s. Only trees can be imported.")
    impurity = (
        "gini" if first.criterion == "gini" else "entropy" if hasattr(first, "classes_") else "variance"
    )
    return {"impurity": impurity, "trees": [_tree(each.tree_, impurity, factor) for each in trees]}


def _tree(tree: Any, impurity: str, factor: float) -> Document:
    value = tree.value[:, 0] * factor
    return {
        "left": tree.children_left.tolist(),
        "right": tree.children_right.tolist(),
        "feature": tree.feature.tolist(),
        "threshold": _finite(tree.threshold),
        "missing_left": tree.missing_go_to_left.tolist(),
        "cover": tree.weighted_n_node_samples.tolist(),
        "value": (value if impurity == "variance" else value / value.sum(axis=1, keepdims=True)).tolist(),
        "error": (tree.impurity * tree.weighted_n_node_samples).tolist(),
        "subsets": {},
    }


def _finite(thresholds: Any) -> list[float | None]:
    """An infinite one parts the values from the gaps."""
    return [each if isfinite(each) else None for each in thresholds.tolist()]


def _votes(model: Any, n_classes: int) -> Document:
    weights = model.estimator_weights_[: len(model.estimators_)]
    if not n_classes:
        return {"combine": "median", "tree_weights": weights.tolist()}
    # SAMME gives 1 to the class of a vote and -1 / (n - 1) to each other, and divides the mean by n - 1.
    factor = 1 if n_classes == 2 else n_classes / (n_classes - 1) ** 2
    return {
        "combine": "weighted_vote",
        "base": [0] * (1 if n_classes == 2 else n_classes),
        "tree_weights": (weights * factor / weights.sum()).tolist(),
    }


def _boosted(model: Any, n_classes: int) -> Document:
    factor = 2 if model.loss == "exponential" else 1  # which gives half the log-odds
    if model.init == "zero":
        base = [0.0] * model.estimators_.shape[1]
    elif model.init is not None:
        raise WhytreeError("The model starts from another estimator, in 'init', which cannot be imported.")
    elif n_classes:
        logs = [log(share) for share in model.init_.class_prior_]
        base = [logs[1] - logs[0]] if n_classes == 2 else [each - sum(logs) / n_classes for each in logs]
    else:
        base = model.init_.constant_.ravel().tolist()
    return _members(model.estimators_.ravel(), factor * model.learning_rate) | {
        "combine": "sum",
        "base": base,
    }


def _boosted_on_bins(model: Any) -> Document:
    """scikit-learn has no public way to read these trees."""
    if model.loss not in _PLAIN_LOSSES:
        raise WhytreeError(
            f"The loss {model.loss!r} cannot be imported. These can: {', '.join(_PLAIN_LOSSES)}."
        )
    categories: list[list[Any] | None] = [None] * model.n_features_in_
    places = list(range(model.n_features_in_))
    if model.is_categorical_ is not None:
        places.sort(key=lambda place: not model.is_categorical_[place])  # its trees see the categories first
        encoder = model._preprocessor.named_transformers_["encoder"]
        for place, labels in zip(places, encoder.categories_, strict=False):
            categories[place] = [each for each in map(plain, labels) if each is not None]
    return {
        "categories": categories,
        "float32": False,
        "combine": "sum",
        "impurity": "gain",
        "base": model._baseline_prediction.ravel().tolist(),
        "trees": [_binned_tree(tree, places, categories) for trees in model._predictors for tree in trees],
    }


def _binned_tree(tree: Any, places: list[int], categories: list[list[Any] | None]) -> Document:
    nodes = tree.nodes
    features, is_leaf = [places[each] for each in nodes["feature_idx"].tolist()], nodes["is_leaf"] > 0
    subsets = {}
    for node in ((nodes["is_categorical"] > 0) & ~is_leaf).nonzero()[0].tolist():
        words = tree.raw_left_cat_bitsets[nodes["bitset_idx"][node]].tolist()
        codes = range(len(categories[features[node]] or ()))
        subsets[node] = [code for code in codes if words[code // 32] >> code % 32 & 1]
    return {
        "left": (nodes["left"].astype(int) - is_leaf).tolist(),
        "right": nodes["right"].tolist(),
        "feature": features,
        "threshold": _finite(nodes["num_threshold"]),
        "missing_left": nodes["missing_go_to_left"].tolist(),
        "cover": nodes["count"].tolist(),
        "value": nodes["value"][:, None].tolist(),
        "error": nodes["gain"].tolist(),
        "subsets": subsets,
    }
