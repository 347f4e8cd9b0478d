"""Distilling: one small tree, the *student*, learns to answer as an ensemble, its *teacher*, does.

The student's tests are learnt from the teacher's answers for the training rows and for synthetic rows near
them. A node then answers with the teacher's mean output there, while its counts are those of the real rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from whytree.engine.measure.folds import fold_numbers
from whytree.engine.measure.metrics import Metrics, measure, summarise
from whytree.engine.measure.synthetic import synthetic_rows
from whytree.engine.model.arrays import Floats
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.model.tally import node_means, node_stats
from whytree.engine.model.tree import WEIGHT
from whytree.engine.progress import Progress, no_progress, portion
from whytree.engine.steering import Steering
from whytree.engine.train import Recipe, train

_SYNTHETIC_PER_REAL_ROW = 20
_MOST_SYNTHETIC_ROWS = 10_000
_MOST_SYNTHETIC_CELLS = 2_000_000


@dataclass(frozen=True)
class Comparison:
    """Both models' metrics on the same rows. `fidelity` scores the student against the teacher's answers."""

    teacher: Metrics
    student: Metrics
    fidelity: float | None


def score_name(model: Model) -> str:
    return "r2" if model.is_regression else "accuracy"


def _n_synthetic_rows(sample: Sample) -> int:
    return min(
        _SYNTHETIC_PER_REAL_ROW * sample.n_rows,
        _MOST_SYNTHETIC_ROWS,
        _MOST_SYNTHETIC_CELLS // len(sample.features),
    )


def distill(teacher: Model, sample: Sample, recipe: Recipe, progress: Progress = no_progress) -> TreeModel:
    """`sample` has the teacher's training rows. Without `max_leaves`, their labels set the size."""
    # The student may test only what the teacher does, so that it can answer wherever the teacher can.
    is_used = np.isin(np.arange(len(sample.features)), list(teacher.used_features()))
    real = replace(sample, values=np.where(is_used[:, None], sample.values, 0.0))
    if recipe.params["max_leaves"] is None:
        # The teacher's answers have no noise, so further leaves would go on imitating them better.
        sized = train(real, recipe, progress=portion(progress, 0, 0.5))
        recipe = replace(recipe, params=recipe.params | {"max_leaves": sized.model.size()["leaves"]})
        progress = portion(progress, 0.5, 1)
    values, weights = synthetic_rows(real, _n_synthetic_rows(real), recipe.seed)
    values, weights = np.hstack([real.values, values]), np.concatenate([real.weights, weights])
    outputs = teacher.predict(values)[0]
    taught = replace(sample, values=values, targets=_answers(teacher, outputs), weights=weights)
    # The answers obey the teacher's costs and cutoff already.
    grown = train(taught, replace(recipe, steering=Steering()), progress=progress).model
    assert isinstance(grown, TreeModel)
    leaves = grown.predict(values)[1]
    stats = node_stats(grown.tree.nodes, leaves[: real.n_rows], real)
    weight = stats[:, WEIGHT].copy() if real.is_regression else stats.sum(axis=1)
    tree = replace(
        grown.tree, stats=stats, weight=weight, output=node_means(grown.tree.nodes, leaves, outputs, weights)
    )
    return TreeModel(**teacher.common(), tree=tree.cut(weight == 0), impurity=grown.impurity)


def compare(teacher: Model, student: Model, sample: Sample) -> Comparison:
    theirs, ours = teacher.predict(sample.values)[0], student.predict(sample.values)[0]
    return Comparison(
        measure(teacher, theirs, sample.targets, sample.weights),
        measure(student, ours, sample.targets, sample.weights),
        measure(student, ours, _answers(teacher, theirs), sample.weights)[score_name(teacher)],
    )


def compare_in_folds(
    sample: Sample, teaching: Recipe, recipe: Recipe, n_folds: int, progress: Progress = no_progress
) -> Comparison:
    """Trains a teacher and distils it without each fold in turn, and compares the two on that fold.

    Holding rows back from the student alone would not do: a forest repeats the labels that it has seen.
    """
    folds, found = fold_numbers(sample, n_folds, teaching.seed), []
    for fold in range(n_folds):
        rest, held = (sample.take(np.flatnonzero(rows)) for rows in (folds != fold, folds == fold))
        step = portion(progress, fold / n_folds, (fold + 1) / n_folds)
        teacher = train(rest, teaching, progress=portion(step, 0, 0.3)).model
        found.append(compare(teacher, distill(teacher, rest, recipe, portion(step, 0.3, 1)), held))
    fidelities = [each.fidelity for each in found if each.fidelity is not None]
    return Comparison(
        summarise([each.teacher for each in found]),
        summarise([each.student for each in found]),
        float(np.mean(fidelities)) if fidelities else None,
    )


def _answers(model: Model, outputs: Floats) -> Floats:
    return outputs[:, 0].copy() if model.is_regression else model.decide(outputs).astype(np.float64)
