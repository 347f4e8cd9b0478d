"""How well a model's outputs fit labelled rows. Every figure is weighted by the rows' weights.

A target of -1 is a class that training never saw, which is always an error.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.models import Model
from whytree.engine.model.rules import rule_book, show_weight
from whytree.engine.model.sample import Sample

Metrics = dict[str, Any]

_CUTOFFS = np.arange(1, 20) / 20
_LEAST_PROBABILITY = np.finfo(np.float64).eps  # keeps the log loss of a confident miss finite


def evaluate(model: Model, sample: Sample) -> Metrics:
    return measure(model, model.predict(sample.values)[0], sample.targets, sample.weights)


def measure(model: Model, outputs: Floats, targets: Floats, weights: Floats) -> Metrics:
    if model.is_regression:
        return {"rows": len(targets), **_regression(outputs[:, 0], targets, weights)}
    return {"rows": len(targets), **_classification(model, outputs, targets, weights)}


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None


def _regression(predicted: Floats, actual: Floats, weights: Floats) -> Metrics:
    squared_error = np.average(np.square(predicted - actual), weights=weights)
    deviations = actual - actual[0]  # exactly 0 for a constant target, whose R² is undefined
    variance = np.average(np.square(deviations - np.average(deviations, weights=weights)), weights=weights)
    return {
        "rmse": float(np.sqrt(squared_error)),
        "mae": float(np.average(np.abs(predicted - actual), weights=weights)),
        "r2": float(1 - squared_error / variance) if variance > 0 else None,
    }


def _classification(model: Model, outputs: Floats, targets: Floats, weights: Floats) -> Metrics:
    n_classes, total = len(model.class_keys), weights.sum()
    labels = targets.astype(np.intp)
    cells = labels % (n_classes + 1) * n_classes + model.decide(outputs)
    # The last row is for classes that training never saw.
    confusion = np.bincount(cells, weights, minlength=(n_classes + 1) * n_classes).reshape(-1, n_classes)
    actual, hits = confusion.sum(axis=1), confusion.diagonal()
    given = np.where(labels >= 0, outputs[np.arange(len(labels)), labels], 0)
    present = np.flatnonzero(actual[:-1]).tolist() if np.count_nonzero(actual) > 1 else []
    # With two classes, the two one-against-rest areas are equal.
    scored = present[-1:] if n_classes == 2 and actual[-1] == 0 else present
    areas = [_area_under_roc(outputs[:, label], labels == label, weights) for label in scored]
    metrics: Metrics = {
        "accuracy": float(min(hits.sum() / total, 1)),
        "baseline": float(min(actual[model.majority_class] / total, 1)),
        "balanced_accuracy": float(np.mean(np.append(hits, 0)[actual > 0] / actual[actual > 0])),
        "log_loss": 0.0 - float(np.average(np.log(np.clip(given, _LEAST_PROBABILITY, 1)), weights=weights)),
        "auc": float(np.mean(areas)) if areas else None,
        **_by_class(confusion.astype(np.float64), model.class_keys, model.target.categories),
    }
    if model.policy.costs is not None:
        metrics["mean_cost"] = float((confusion * model.policy.cost_table(n_classes)).sum() / total)
    if n_classes == 2:
        positive = model.positive_class
        metrics["cutoffs"] = _cutoffs(outputs[:, positive], labels == positive, weights)
    return metrics


def _by_class(confusion: Floats, keys: Sequence[str], classes: Sequence[Any]) -> Metrics:
    actual, predicted, hits = confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal()
    return {
        "per_class": {
            key: {
                "precision": _ratio(hits[label], predicted[label]),
                "recall": _ratio(hits[label], actual[label]),
                "f1": _ratio(2 * hits[label], actual[label] + predicted[label]),
                "support": show_weight(float(actual[label])),
            }
            for label, key in enumerate(keys)
        },
        "confusion": {
            "classes": list(classes),
            "matrix": [[show_weight(count) for count in row] for row in confusion[: len(keys)].tolist()],
        },
    }


def _area_under_roc(scores: Floats, is_positive: Flags, weights: Floats) -> float:
    """The chance that a positive row scores above a negative one, a tie counting half."""
    level = np.searchsorted(np.unique(scores), scores)
    positives = np.bincount(level, weights * is_positive)
    negatives = np.bincount(level, weights * ~is_positive)
    beaten = np.cumsum(negatives) - negatives / 2
    return float((positives * beaten).sum() / (positives.sum() * negatives.sum()))


def _cutoffs(scores: Floats, is_positive: Flags, weights: Floats) -> list[Metrics]:
    """`flagged` is the share of all rows whose probability reaches the cutoff."""
    n_reached = np.searchsorted(_CUTOFFS, scores, side="right")
    flagged, caught = (
        np.cumsum(np.bincount(n_reached, amounts, minlength=len(_CUTOFFS) + 1)[::-1])[::-1]
        for amounts in (weights, weights * is_positive)
    )
    return [
        {
            "cutoff": cutoff,
            "precision": _ratio(caught[reached], flagged[reached]),
            "recall": _ratio(caught[reached], caught[0]),
            "flagged": _ratio(flagged[reached], flagged[0]),
        }
        for reached, cutoff in enumerate(_CUTOFFS.tolist(), start=1)
    ]


def summarise(folds: list[Metrics]) -> Metrics:
    """Each figure's mean over the folds where it is defined, and its standard deviation as `spread`.

    The confusion matrix, and the figures per class, count the rows of all folds together.
    """
    pooled = {}
    if "confusion" in (first := folds[0]):
        confusion = np.array([fold["confusion"]["matrix"] for fold in folds], dtype=np.float64).sum(axis=0)
        pooled = _by_class(confusion, list(first["per_class"]), first["confusion"]["classes"])
    names = [name for name, figure in folds[0].items() if figure is None or isinstance(figure, float)]
    figures = {name: [fold[name] for fold in folds if fold[name] is not None] for name in names}
    return {
        "rows": sum(fold["rows"] for fold in folds),
        "folds": len(folds),
        **{name: float(np.mean(each)) if each else None for name, each in figures.items()},
        **pooled,
        "spread": {
            name: float(np.std(each, ddof=1)) if len(each) > 1 else None for name, each in figures.items()
        },
    }


def rule_figures(model: Model, sample: Sample) -> list[Metrics]:
    """Each rule's support and confidence on these rows. A row that is split counts by its share in each."""
    book = rule_book(model)
    outputs, deciders = model.predict(sample.values)
    rows, shares = np.flatnonzero(deciders >= 0), np.ones(sample.n_rows)
    reached = [(rows, deciders[rows], shares[rows])]
    for row in np.flatnonzero(deciders < 0).tolist():
        leaves, shares = model.reach(sample.values, row)
        reached.append((np.full(len(leaves), row), leaves, shares))
    rows, deciders, shares = map(np.concatenate, zip(*reached, strict=True))
    weights = sample.weights[rows] * shares
    answers = book.outputs[deciders] if model.has_constant_leaves else outputs[rows]
    support = np.bincount(deciders, weights, len(book.outputs))
    if model.is_regression:
        losses = np.square(answers[:, 0] - sample.targets[rows])
    else:
        losses = model.decide(answers) != sample.targets[rows]
    lost = np.bincount(deciders, weights * losses, len(book.outputs))
    figures = []
    for decider in book.deciders():
        mean_loss = _ratio(lost[decider], support[decider])
        figure: Metrics = {"id": book.rule_id(decider), "support": show_weight(float(support[decider]))}
        if model.is_regression:
            figures.append(figure | {"confidence": None, "rmse": mean_loss and mean_loss**0.5})
        else:
            figures.append(figure | {"confidence": None if mean_loss is None else 1 - mean_loss})
    return figures
