"""From labelled rows to a model: grow, prune, cross-validate."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.learn.growth import Growth, grow
from whytree.engine.learn.presort import SortedTable
from whytree.engine.measure.folds import fold_numbers
from whytree.engine.measure.metrics import Metrics, evaluate, summarise
from whytree.engine.model.arrays import Floats
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.parameters import Params
from whytree.engine.progress import Progress, no_progress, portion
from whytree.engine.prune.early_stopping import stop_early
from whytree.engine.prune.method import Evidence, Pruned
from whytree.engine.prune.methods import METHODS
from whytree.engine.prune.report import report
from whytree.problems import Invalid


@dataclass(frozen=True)
class Recipe:
    """All that decides a model besides its rows. `params` are as `Algorithm.resolve` returns them."""

    algorithm: str
    params: Params
    seed: int = 0

    @property
    def growth(self) -> Growth:
        names = {each.name for each in fields(Growth)}
        if method := METHODS.get(self.params.get("pruning", "none")):
            names -= {each.name for each in method.parameters}
        settings = {name: value for name, value in self.params.items() if name in names}
        return Growth(**settings, quinlan=ALGORITHMS[self.algorithm].quinlan)

    def check(self, has_validation: bool) -> None:
        method = METHODS.get(self.params.get("pruning", "none"))
        if has_validation:
            return
        if method is not None and method.needs_validation:
            other = "cost_complexity" if self.params.get("criterion") == "variance" else "pessimistic"
            detail = (
                f"'{method.name}' needs a validation set. Name one in 'validation', or prune by '{other}'."
            )
            raise Invalid("no_validation_set", detail, field="validation")
        if self.params.get("early_stopping"):
            detail = "'early_stopping' needs a validation set. Give 'validation' or 'validation_fraction'."
            raise Invalid("no_validation_set", detail, field="validation")


@dataclass(frozen=True)
class Trained:
    """`tuned` says that the validation set steered the model, so that its score there flatters it."""

    model: Model
    tuned: bool = False
    _pruning: tuple[str, TreeModel, Pruned, Evidence] | None = None

    def pruning(self) -> dict[str, Any] | None:
        """What pruning bought. Worked out on request, since the folds of a cross-validation need none."""
        return self._pruning and report(*self._pruning)


class _Nursery:
    """Grows trees by one recipe on one sample, which is sorted when the first is asked for."""

    def __init__(self, sample: Sample | None, recipe: Recipe) -> None:
        self._sample = sample
        self._recipe = recipe

    @cached_property
    def _table(self) -> SortedTable:
        assert self._sample is not None
        return SortedTable(self._sample)

    def grow(self, weights: Floats, progress: Progress = no_progress) -> TreeModel:
        growth, sample = self._recipe.growth, self._table.sample
        return TreeModel(
            tree=grow(self._table, growth, weights, seed=self._recipe.seed, progress=progress),
            impurity="entropy" if growth.uses_entropy else growth.criterion,
            features=sample.features,
            target=sample.target,
            priors=sample.priors(),
        )


def train(
    sample: Sample, recipe: Recipe, *, validation: Sample | None = None, progress: Progress = no_progress
) -> Trained:
    recipe.check(validation is not None)
    pruning = recipe.params["pruning"]
    growing = 1 if pruning == "none" else 0.2 if pruning == "cost_complexity" and not validation else 0.6
    nursery = _Nursery(sample, recipe)
    model = nursery.grow(sample.weights, portion(progress, 0, growing))
    if stopped := recipe.params["early_stopping"]:
        assert validation is not None
        model = stop_early(model, validation)
    if pruning == "none":
        return Trained(model, stopped)
    return _pruned(model, recipe, nursery, sample, validation, portion(progress, growing, 1), tuned=stopped)


def prune(
    model: Model,
    recipe: Recipe,
    *,
    training: Sample | None,
    validation: Sample | None,
    progress: Progress = no_progress,
) -> Trained:
    """Prunes by the method in `recipe`, whose other values are those that the tree was grown with."""
    assert isinstance(model, TreeModel)
    return _pruned(model, recipe, _Nursery(training, recipe), training, validation, progress, tuned=False)


def _pruned(
    model: TreeModel,
    recipe: Recipe,
    nursery: _Nursery,
    training: Sample | None,
    validation: Sample | None,
    progress: Progress,
    *,
    tuned: bool,
) -> Trained:
    method = METHODS[recipe.params["pruning"]]
    evidence = Evidence(
        training=training, validation=validation, regrow=nursery.grow, seed=recipe.seed, progress=progress
    )
    pruned = method.apply(model, evidence, recipe.params)
    return Trained(pruned.model, tuned or pruned.tuned, (method.name, model, pruned, evidence))


def cross_validate(
    sample: Sample,
    recipe: Recipe,
    n_folds: int,
    *,
    validation: Sample | None = None,
    progress: Progress = no_progress,
) -> Metrics:
    """Trains from scratch, pruning included, without each fold in turn, and scores on that fold."""
    if n_folds > sample.n_rows:
        detail = f"There are only {sample.n_rows} training rows for {n_folds} folds. Ask for fewer."
        raise Invalid("too_many_folds", detail, field="folds")
    folds, scores = fold_numbers(sample, n_folds, recipe.seed), []
    for fold in range(n_folds):
        rest, held = (sample.take(np.flatnonzero(rows)) for rows in (folds != fold, folds == fold))
        step = portion(progress, fold / n_folds, (fold + 1) / n_folds)
        scores.append(evaluate(train(rest, recipe, validation=validation, progress=step).model, held))
    return summarise(scores)
