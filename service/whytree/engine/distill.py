"""Distilling: one small tree or card, the *student*, learns to answer as an ensemble, its *teacher*, does.

The student learns from the teacher's outputs for the training rows and for synthetic rows near them. A
tree's node then answers with the teacher's mean output there, while its counts are those of the real rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from whytree.engine.algorithms import DEFAULT_ALGORITHM
from whytree.engine.learn.auto.student import Student, as_model, search_rows
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.scorecard.fit import imitate
from whytree.engine.measure.folds import k_fold
from whytree.engine.measure.metrics import Metrics, Scored, measure, summarise
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.progress import Progress, no_progress, portion
from whytree.engine.train import LearnerConfig, train


@dataclass(frozen=True)
class Comparison:
    """Both models' metrics on the same rows. `fidelity` scores the student against the teacher's answers."""

    teacher: Metrics
    student: Metrics
    fidelity: float | None


def sized(
    teacher: Model, sample: Sample, config: LearnerConfig, progress: Progress = no_progress
) -> LearnerConfig:
    """Without `max_leaves`, the true labels set the size: more leaves would always imitate better."""
    if config.algorithm != DEFAULT_ALGORITHM or config.params["max_leaves"] is not None:
        return config
    n_leaves = train(_tested_by(teacher, sample), config, progress=progress).model.size()["leaves"]
    return replace(config, params=config.params | {"max_leaves": n_leaves})


def distill(teacher: Model, sample: Sample, config: LearnerConfig, progress: Progress = no_progress) -> Model:
    """`sample` has the teacher's training rows."""
    context = config.context(_tested_by(teacher, sample), teacher.decision_rule, None, progress)
    return STUDENTS[config.algorithm](context, teacher)


def _imitating_tree(context: FitContext, teacher: Model) -> TreeModel:
    searched = context.on(search_rows(context.sample, context.seed)[0])
    student = Student(searched, [teacher], trust=1)
    while not student.is_done:
        student.advance()
        context.progress(student.progress)
    return as_model(context, student.finished(-1, inf, context.sample))


STUDENTS: dict[str, Callable[[FitContext, Model], Model]] = {
    DEFAULT_ALGORITHM: _imitating_tree,
    "scorecard": imitate,
}


def compare(teacher: Model, student: Model, sample: Sample) -> Comparison:
    theirs, ours = Scored.by(teacher, sample), Scored.by(student, sample)
    return Comparison(measure(teacher, theirs), measure(student, ours), _fidelity(teacher, theirs, ours))


def compare_in_folds(
    sample: Sample,
    teaching: LearnerConfig | Model,
    config: LearnerConfig,
    n_folds: int,
    progress: Progress = no_progress,
) -> Comparison:
    """Trains a teacher and distils it without each fold in turn, and compares the two on that fold.

    Holding rows back from the student alone would not do: a forest repeats the labels that it has seen.
    A teacher that was not made from these rows is given as it is.
    """
    theirs, ours = [], []
    for done, fold in enumerate(k_fold(sample, n_folds, config.seed)):
        step = portion(progress, done / n_folds, (done + 1) / n_folds)
        rest, held = fold.training(), fold.held_out()
        teacher = (
            teaching
            if isinstance(teaching, Model)
            else train(rest, teaching, progress=portion(step, 0, 0.5)).model
        )
        theirs.append(Scored.by(teacher, held))
        ours.append(Scored.by(distill(teacher, rest, config, portion(step, 0.5, 1)), held))
    fidelities = [_fidelity(teacher, *pair) for pair in zip(theirs, ours, strict=True)]
    defined = [each for each in fidelities if each is not None]
    fidelity = float(np.mean(defined)) if defined else None
    return Comparison(summarise(teacher, theirs), summarise(teacher, ours), fidelity)


def _tested_by(teacher: Model, sample: Sample) -> Sample:
    """The student may test only what the teacher does, so that it can answer wherever the teacher can."""
    is_used = np.isin(np.arange(len(sample.features)), list(teacher.used_features()))
    return replace(sample, values=np.where(is_used[:, None], sample.values, 0.0))


def _fidelity(teacher: Model, theirs: Scored, ours: Scored) -> float | None:
    answers = theirs.outputs[:, 0] if teacher.is_regression else teacher.decide(theirs.outputs).astype(float)
    agreement = measure(teacher, Scored(ours.outputs, replace(ours.sample, targets=answers)))
    fidelity: float | None = agreement["r2" if teacher.is_regression else "accuracy"]
    return fidelity
