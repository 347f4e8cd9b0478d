"""How well a model's outputs fit labelled rows. Every figure is weighted by the rows' weights.

A target of -1 is a class that training never saw, which is always an error.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whytree.engine.measure.intervals import (
    Interval,
    auc_interval,
    effective_rows,
    error_factor,
    share_interval,
)
from whytree.engine.measure.ranking import Ranking, ratio
from whytree.engine.model.arrays import Floats
from whytree.engine.model.card_rules import CardRules
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.models import Model
from whytree.engine.model.rules import RuleBook, show_weight
from whytree.engine.model.sample import Sample, joined

Metrics = dict[str, Any]

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # keeps the log loss of a confident miss finite
_N_STEPS, _MOST_RISKS = 100, 2000


class Scored(NamedTuple):
    """Labelled rows, and a model's outputs for them."""

    outputs: Floats
    sample: Sample

    @classmethod
    def by(cls, model: Model, sample: Sample) -> "Scored":
        return cls(model.predict(sample.values)[0], sample.without_features())


def evaluate(model: Model, sample: Sample) -> Metrics:
    return measure(model, Scored.by(model, sample))


def measure(model: Model, scored: Scored) -> Metrics:
    figures = _figures(model, scored)
    return figures | {"intervals": _intervals(model, figures, scored)}


def summarise(model: Model, folds: Sequence[Scored]) -> Metrics:
    """The metrics of a cross-validation, whose outputs `model` turns into answers.

    A single figure is the mean over the folds where it is defined. Tables count the rows of all folds
    together, and so does balanced accuracy, since a fold without a rare class would be spared its recall.
    """
    pooled = Scored(np.vstack([fold.outputs for fold in folds]), joined([fold.sample for fold in folds]))
    overall = _figures(model, pooled)
    names = [name for name, figure in overall.items() if figure is None or isinstance(figure, float)]
    per_fold = []
    for fold in folds:
        own = _figures(model, fold)
        if not model.is_regression and _n_classes_present(own) < _n_classes_present(overall):
            own["balanced_accuracy"] = None
        per_fold.append({name: own[name] for name in ("rows", *names)})
    defined = {name: [fold[name] for fold in per_fold if fold[name] is not None] for name in names}
    figures = overall | {
        name: float(np.mean(each)) if each else None
        for name, each in defined.items()
        if name != "balanced_accuracy"
    }
    return figures | {
        "intervals": _intervals(model, figures, pooled),
        "folds": len(folds),
        "spread": {
            name: float(np.std(each, ddof=1)) if len(each) > 1 else None for name, each in defined.items()
        },
        "per_fold": per_fold,
    }


def total_loss(scored: Scored, class_factors: Floats) -> float:
    """The weighted squared error or log loss, where a row of each class counts as `class_factors` says."""
    outputs, sample = scored
    if sample.is_regression:
        return float((sample.weights * np.square(outputs[:, 0] - sample.targets)).sum())
    reweighted, labels = outputs * class_factors, sample.labels
    given = reweighted[np.arange(sample.n_rows), labels] / reweighted.sum(axis=1)
    # A class that training never saw is as wrong under any model.
    weights = sample.weights * class_factors[labels] * (labels >= 0)
    return 0.0 - float((weights * np.log(np.maximum(given, LEAST_PROBABILITY))).sum())


def leading_metric(n_classes: int) -> str:
    """The one figure to quote. Where an event is rare, accuracy is high for a model that never finds it."""
    return "r2" if n_classes == 0 else "auc" if n_classes == 2 else "accuracy"


def _n_classes_present(figures: Metrics) -> int:
    return sum(each["recall"] is not None for each in figures["per_class"].values())


def _figures(model: Model, scored: Scored) -> Metrics:
    outputs, sample = scored
    if model.is_regression:
        return {"rows": sample.n_rows, **_regression(outputs[:, 0], sample.targets, sample.weights)}
    return {"rows": sample.n_rows, **_classification(model, outputs, sample.targets, sample.weights)}


def _intervals(model: Model, figures: Metrics, scored: Scored) -> dict[str, Interval]:
    """Of the figures that a model is quoted by, where they are defined."""
    weights, groups = scored.sample.weights, scored.sample.groups
    n_rows = effective_rows(weights, groups)
    if model.is_regression:
        return _regression_intervals(figures, scored, n_rows)
    found = {"accuracy": share_interval(figures["accuracy"], n_rows)}
    if len(model.class_keys) == 2 and figures["auc"] is not None:
        is_event = scored.sample.labels == model.positive_class
        sizes = [effective_rows(weights * rows, groups) for rows in (is_event, ~is_event)]
        if all(sizes):
            found = {"auc": auc_interval(figures["auc"], *sizes), **found}
    return found


def _regression_intervals(figures: Metrics, scored: Scored, n_rows: float) -> dict[str, Interval]:
    targets, weights = scored.sample.targets, scored.sample.weights

    def relative_squares(deviations: Floats) -> Floats:
        squares = np.square(deviations)
        relative: Floats = squares / (np.average(squares, weights=weights) or 1)
        return relative

    errors, found = relative_squares(scored.outputs[:, 0] - targets), {}
    if factor := error_factor(errors - 1, weights, n_rows):
        found["rmse"] = [figures["rmse"] / factor**0.5, figures["rmse"] * factor**0.5]
    spreads = relative_squares(targets - np.average(targets, weights=weights))
    if figures["r2"] is not None and (factor := error_factor(errors - spreads, weights, n_rows)):
        found["r2"] = [1 - (1 - figures["r2"]) * factor, 1 - (1 - figures["r2"]) / factor]
    return found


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
    metrics: Metrics = {
        "accuracy": float(min(hits.sum() / total, 1)),
        "baseline": float(min(actual[model.majority_class] / total, 1)),
        "balanced_accuracy": float(np.mean(np.append(hits, 0)[actual > 0] / actual[actual > 0])),
        "log_loss": 0.0 - float(np.average(np.log(np.clip(given, LEAST_PROBABILITY, 1)), weights=weights)),
    }
    if model.decision_rule.costs is not None:
        metrics["mean_cost"] = float((confusion * model.decision_rule.cost_table(n_classes)).sum() / total)
    by_class = _by_class(confusion.astype(np.float64), model.class_keys, model.target.categories)

    def ranking_of(label: int) -> Ranking:
        return Ranking(outputs[:, label], labels == label, weights)

    if n_classes != 2:
        areas = [ranking_of(label).auc() for label in np.flatnonzero(actual[:-1]).tolist()]
        known = [area for area in areas if area is not None]
        return metrics | {"auc": float(np.mean(known)) if known else None} | by_class
    ranking = ranking_of(model.positive_class)
    return {
        "auc": ranking.auc(),
        "ks": ranking.ks(),
        "average_precision": ranking.average_precision(),
        "brier": ranking.brier(),
        **metrics,
        **by_class,
        "gains": ranking.gains(),
        "calibration": ranking.calibration(),
        "cutoffs": ranking.cutoffs(_risks(model, ranking)),
    }


def _risks(model: Model, ranking: Ranking) -> Floats:
    """Where a cutoff could stand. A tree's own are listed even if none of these rows has them."""
    if isinstance(model, EnsembleModel):
        return ranking.steps(_N_STEPS)
    for tree in model.trees:
        own = np.unique(tree.output[tree.is_leaf, model.positive_class])
        if len(own) <= _MOST_RISKS:
            return np.union1d(own, ranking.steps(_N_STEPS)) if tree.splits_rows else own
    return ranking.steps(_MOST_RISKS)


def _by_class(confusion: Floats, keys: Sequence[str], classes: Sequence[Any]) -> Metrics:
    actual, predicted, hits = confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal()
    return {
        "per_class": {
            key: {
                "precision": ratio(hits[label], predicted[label]),
                "recall": ratio(hits[label], actual[label]),
                "f1": ratio(2 * hits[label], actual[label] + predicted[label]),
                "support": show_weight(float(actual[label])),
            }
            for label, key in enumerate(keys)
        },
        "confusion": {
            "classes": list(classes),
            "matrix": [[show_weight(count) for count in row] for row in confusion[: len(keys)].tolist()],
        },
    }


def rule_figures(book: RuleBook, sample: Sample) -> list[Metrics]:
    """Each rule's figures on these rows. A row that is split counts by its share in each rule."""
    if isinstance(book, CardRules):
        return book.figures(sample)
    model = book.model
    outputs, deciders = model.predict(sample.values)
    rows, shares = np.flatnonzero(deciders >= 0), np.ones(sample.n_rows)
    reached = [(rows, deciders[rows], shares[rows])]
    for row in np.flatnonzero(deciders < 0).tolist():
        leaves, shares = model.reach(sample.values, row)
        reached.append((np.full(len(leaves), row), leaves, shares))
    rows, deciders, shares = map(np.concatenate, zip(*reached, strict=True))
    weights = sample.weights[rows] * shares
    answers = outputs[rows] if model.formulas else book.outputs[deciders]
    support = np.bincount(deciders, weights, len(book.outputs))
    if model.is_regression:
        losses = np.square(answers[:, 0] - sample.targets[rows])
    else:
        losses = model.decide(answers) != sample.targets[rows]
    lost = np.bincount(deciders, weights * losses, len(book.outputs))
    is_event = sample.targets[rows] == (model.positive_class if len(model.class_keys) == 2 else np.nan)
    events = np.bincount(deciders, weights * is_event, len(book.outputs))
    figures = []
    for decider in book.deciders():
        mean_loss = ratio(lost[decider], support[decider])
        figure: Metrics = {"id": book.rule_id(decider), "support": show_weight(float(support[decider]))}
        if len(model.class_keys) == 2:
            figure["rate"] = ratio(events[decider], support[decider])
        if model.is_regression:
            figures.append(figure | {"confidence": None, "rmse": mean_loss and mean_loss**0.5})
        else:
            figures.append(figure | {"confidence": None if mean_loss is None else 1 - mean_loss})
    return figures
