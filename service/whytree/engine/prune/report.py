"""What a pruning changed: the scores before and after, and the overfitting curve."""

from dataclasses import replace
from typing import Any

import numpy as np

from whytree.engine.kinds.table import single_tree, views_of
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.prune.method import Pruned, PruningData
from whytree.engine.prune.sequence import Sequence, alphas, as_score, metric_of, score

MOST_POINTS = 200

Point = dict[str, Any]


def report(method: str, grown: Model, pruned: Pruned, data: PruningData) -> dict[str, Any]:
    samples = {"train": data.training, "validation": data.validation}
    scored_on = "train" if data.validation is None else "validation"
    if pruned.candidates:
        by_size = {each.size()["nodes"]: each for each in (*pruned.candidates, pruned.model)}
        metric, curve = pruned.metric, [_point(each, pruned.metric, samples) for each in by_size.values()]
    else:
        metric = "log_loss" if pruned.by_log_loss else metric_of(grown)
        curve = _subtree_curve(pruned.by_log_loss or single_tree(grown), pruned, metric, samples)
    return {
        "method": method,
        "metric": metric,
        "scored_on": scored_on,
        "before": _stage(grown, metric, samples[scored_on]),
        "after": _stage(pruned.model, metric, samples[scored_on]),
        **pruned.findings,
        "curve": sorted(curve, key=lambda point: point["nodes"]),
    }


def _subtree_curve(
    whole: TreeModel, pruned: Pruned, metric: str, samples: dict[str, Sample | None]
) -> list[Point]:
    first, last = _point(whole, metric, samples), _point(pruned.model, metric, samples)
    curve = [*_points(_pruning_path(whole, pruned), metric, samples, last["nodes"]), last]
    if (tree := views_of(pruned.model).tree) is not None:
        rest = replace(tree, impurity=whole.impurity)
        curve += _points(Sequence.by_strength(rest, alphas(rest)), metric, samples, 0)
    return curve if first["nodes"] == last["nodes"] else [*curve, first]


def _stage(model: Model, metric: str, sample: Sample | None) -> dict[str, Any]:
    size = model.size()
    stage = {
        "leaves": size["leaves"],
        "nodes": size["nodes"],
        "score": sample and score(model, metric, sample),
    }
    return stage if model.is_regression else stage | {"auc": sample and evaluate(model, sample)["auc"]}


def _point(model: Model, metric: str, samples: dict[str, Sample | None]) -> Point:
    scores = {name: sample and score(model, metric, sample) for name, sample in samples.items()}
    return {"nodes": model.size()["nodes"], **scores}


def _pruning_path(grown: TreeModel, pruned: Pruned) -> Sequence:
    """The trees between the grown one and the result. They lead to the result where it is a subtree."""
    sequence = Sequence.by_strength(grown, alphas(grown))
    if pruned.cut is not None:
        gone = pruned.cut.copy()
        for node in sequence.order[::-1].tolist():
            gone[node] |= node > 0 and gone[grown.tree.parent[node]]
        sequence = Sequence(grown, sequence.order[gone[sequence.order]])
    return sequence


def _points(sequence: Sequence, metric: str, samples: dict[str, Sample | None], floor: int) -> list[Point]:
    """The steps after the first that have over `floor` nodes, thinned most where the trees are large."""
    n_nodes = sequence.n_nodes()
    steps = np.flatnonzero(n_nodes > floor)[1:]
    if len(steps) == 0:
        return []
    if len(steps) > (most := MOST_POINTS // 2 - 1):
        steps = steps[::-1][np.unique(np.geomspace(1, len(steps), most).round().astype(np.intp)) - 1]
    points: list[Point] = [{"nodes": n, **dict.fromkeys(samples)} for n in n_nodes[steps].tolist()]
    for name, sample in samples.items():
        if sample:
            losses = sequence.losses(sample, log_loss=metric == "log_loss")
            for point, loss in zip(points, losses[steps], strict=True):
                point[name] = as_score(sequence.model, metric, loss, sample)
    return points
