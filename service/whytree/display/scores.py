"""How the pages name scores, and which rows' scores they show first."""

from typing import Any

from whytree.engine.measure import metrics

# A larger confusion matrix cannot be read on a page, and takes seconds to write.
MOST_CLASSES_CROSSED = 100

METRIC_NAMES = {
    "auc": "AUC",
    "ks": "KS",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
    "baseline": "Always the commonest class",
    "balanced_accuracy": "Balanced accuracy",
    "mean_cost": "Mean cost",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}
SOURCE_NAMES = {
    "validation": "validation",
    "cross_validation": "cross-validation",
    "out_of_bag": "out-of-bag",
    "train": "training",
}


def leading_metric(version: dict[str, Any]) -> str:
    return metrics.leading_metric(len(version["classes"] or ()))


def sources(version: dict[str, Any]) -> list[str]:
    """The parts of `metrics` that the version has: the headline's first, and the training rows last."""
    lead = version["headline"] and version["headline"]["scored_on"]
    return sorted(filter(version["metrics"].get, SOURCE_NAMES), key=lambda source: source != lead)
