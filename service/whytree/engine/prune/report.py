"""What a pruning bought: the scores before and after, and the overfitting curve."""

from typing import Any

import numpy as np

from whytree.engine.model.arrays import Floats
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.prune.method import Evidence, Pruned
from whytree.engine.prune.sequence import Sequence, alphas, as_score, metric_of, score

MOST_POINTS = 200

Point = dict[str, Any]


def report(method: str, grown: TreeModel, pruned: Pruned, evidence: Evidence) -> dict[str, Any]:
    samples = {"train": evidence.training, "validation": evidence.validation}
    scored_on = "train" if evidence.validation is None else "validation"
    before, after = _point(grown, samples), _point(pruned.model, samples)
    curve = [*_way_down(grown, pruned, samples, after["nodes"]), after]
    if isinstance(pruned.model, TreeModel):
        curve += _points(Sequence.by_strength(pruned.model, alphas(pruned.model)), samples, 0)
    if before["nodes"] != after["nodes"]:
        curve.append(before)
    return {
        "method": method,
        "metric": metric_of(grown),
        "scored_on": scored_on,
        "before": {"leaves": grown.size()["leaves"], "nodes": before["nodes"], "score": before[scored_on]},
        "after": {
            "leaves": pruned.model.size()["leaves"],
            "nodes": after["nodes"],
            "score": after[scored_on],
        },
        **pruned.findings,
        "curve": sorted(curve, key=lambda point: point["nodes"]),
    }


def _point(model: Model, samples: dict[str, Sample | None]) -> Point:
    scores = {name: sample and score(model, sample) for name, sample in samples.items()}
    return {"nodes": model.size()["nodes"], **scores}


def _way_down(
    grown: TreeModel, pruned: Pruned, samples: dict[str, Sample | None], n_nodes: int
) -> list[Point]:
    """The trees between the grown one and the result. They lead to the result where it is a subtree."""
    sequence = Sequence.by_strength(grown, alphas(grown))
    if pruned.cut is not None:
        gone = pruned.cut.copy()
        for node in sequence.order[::-1].tolist():
            gone[node] |= node > 0 and gone[grown.tree.parent[node]]
        sequence = Sequence(grown, sequence.order[gone[sequence.order]])
    return _points(sequence, samples, n_nodes)


def _points(sequence: Sequence, samples: dict[str, Sample | None], floor: int) -> list[Point]:
    """The steps after the first that have over `floor` nodes, thinned most where the trees are large."""
    n_nodes = sequence.n_nodes()
    steps = np.flatnonzero(n_nodes > floor)[1:]
    if len(steps) == 0:
        return []
    if len(steps) > (most := MOST_POINTS // 2 - 1):
        steps = steps[::-1][np.unique(np.geomspace(1, len(steps), most).round().astype(np.intp)) - 1]
    losses: dict[str, Floats] = {
        name: sequence.losses(sample) / sequence.model.policy.weights(sample).sum()
        for name, sample in samples.items()
        if sample
    }
    return [
        {
            "nodes": int(n_nodes[step]),
            **{
                name: as_score(sequence.model, losses[name][step]) if name in losses else None
                for name in samples
            },
        }
        for step in steps.tolist()
    ]
