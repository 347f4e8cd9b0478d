"""Comparing learners. All meet the same folds, so a hard fold is hard for each and cancels out."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, stdev
from typing import Any

from whytree.engine.measure.intervals import student_quantile
from whytree.engine.model.sample import Sample
from whytree.engine.progress import Progress, no_progress
from whytree.engine.train import LearnerConfig, cross_validate_each
from whytree.problems import Invalid

# 1 where higher is better, and -1 where lower is.
METRICS = {
    **dict.fromkeys(("auc", "ks", "average_precision", "accuracy", "balanced_accuracy", "r2"), 1),
    **dict.fromkeys(("log_loss", "brier", "mean_cost", "rmse", "mae"), -1),
}


def metrics_for(n_classes: int, *, has_costs: bool) -> list[str]:
    """The default comes first. `n_classes` is 0 in regression."""
    if n_classes == 0:
        return ["rmse", "mae", "r2"]
    of_two = ["ks", "average_precision", "brier"] * (n_classes == 2)
    return ["auc", *of_two, "log_loss", "accuracy", "balanced_accuracy", *["mean_cost"] * has_costs]


def compare(
    sample: Sample,
    configs: Sequence[LearnerConfig],
    n_folds: int,
    metric: str,
    *,
    validation: Sample | None = None,
    progress: Progress = no_progress,
) -> list[dict[str, Any]]:
    """Best first. The configs share one seed, and so the same folds."""
    candidates: list[dict[str, Any]] = []
    results = cross_validate_each(sample, configs, n_folds, validation=validation, progress=progress)
    for place, (config, (metrics, sizes)) in enumerate(zip(configs, results, strict=True)):
        folds = [fold.get(metric) for fold in metrics["per_fold"]]
        if len(defined := [score for score in folds if score is not None]) < 2:
            detail = (
                f"'{metric}' is undefined in {n_folds - len(defined)} of the {n_folds} folds, which lack a "
                "class or any spread in the target. Choose another metric, or fewer folds."
            )
            raise Invalid("undefined_metric", detail, field="metric")
        size = {name: round(fmean(each[name] for each in sizes), 1) for name in sizes[0]}
        candidates.append(
            {
                "index": place,
                "algorithm": config.algorithm,
                "params": config.params,
                "score": fmean(defined),
                "folds": folds,
                "size": size,
            }
        )
    candidates.sort(key=lambda each: -METRICS[metric] * each["score"])
    return [each | {"difference": _difference(each["folds"], candidates[0]["folds"])} for each in candidates]


def _difference(ours: list[float | None], best: list[float | None]) -> dict[str, float]:
    """With its 95% interval, widened because the folds' training rows overlap (Nadeau and Bengio, 2003)."""
    gaps = [a - b for a, b in zip(ours, best, strict=True) if a is not None and b is not None]
    error = stdev(gaps) * sqrt(1 / len(gaps) + 1 / (len(ours) - 1))
    mean, reach = fmean(gaps), student_quantile(len(gaps) - 1) * error
    return {"mean": mean, "low": mean - reach, "high": mean + reach}
