"""From labelled rows to a model: grow, prune, cross-validate."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.learn.leaf_formulas import with_formulas
from whytree.engine.learn.lesson import Fitted, Lesson
from whytree.engine.measure.folds import fold_numbers
from whytree.engine.measure.metrics import Metrics, evaluate, summarise
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import spell
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.policy import Policy
from whytree.engine.model.sample import Sample
from whytree.engine.parameters import Params
from whytree.engine.progress import Progress, no_progress, portion
from whytree.engine.prune.early_stopping import stop_early
from whytree.engine.prune.method import Evidence, Pruned
from whytree.engine.prune.methods import METHODS, parameter_names
from whytree.engine.prune.report import report
from whytree.engine.steering import Steering
from whytree.problems import Invalid, listing


@dataclass(frozen=True)
class Recipe:
    """All that decides a model besides its rows. `params` are as `Algorithm.resolve` returns them."""

    algorithm: str
    params: Params
    seed: int = 0
    steering: Steering = field(default_factory=Steering)

    def check(self, has_validation: bool) -> None:
        method = METHODS.get(self.params.get("pruning", "none"))
        if self.steering.monotone:
            self._check_monotone()
        if has_validation:
            return
        if method is not None and method.needs_validation:
            other = "pessimistic" if self.algorithm in ("id3", "c45") else "cost_complexity"
            detail = (
                f"'{method.name}' needs a validation set. Name one in 'validation', or prune by '{other}'."
            )
            raise Invalid("no_validation_set", detail, field="validation")
        if self.params.get("early_stopping") and ALGORITHMS[self.algorithm].fit is None:
            detail = "'early_stopping' needs a validation set. Give 'validation' or 'validation_fraction'."
            raise Invalid("no_validation_set", detail, field="validation")

    def _check_monotone(self) -> None:
        method = METHODS.get(self.params.get("pruning", "none"))
        if not ALGORITHMS[self.algorithm].takes_monotone:
            able = [each.name for each in ALGORITHMS.values() if each.takes_monotone]
            detail = f"'{self.algorithm}' cannot keep to 'monotone'. Choose from {listing(able)}."
        elif method is not None and not method.keeps_monotone:
            able = [each.name for each in METHODS.values() if each.keeps_monotone]
            detail = f"Pruning by '{method.name}' would not keep to 'monotone'. Choose from {listing(able)}."
        elif self.params.get("numeric", "binary") != "binary":
            detail = "A test with several intervals cannot keep to 'monotone'. Set 'numeric' to 'binary'."
        else:
            return
        raise Invalid("invalid_monotone", detail, field="monotone")

    def lesson(self, sample: Sample, policy: Policy, validation: Sample | None, progress: Progress) -> Lesson:
        return Lesson(
            sample=sample,
            params=self.params,
            monotone=self.steering.directions(sample, policy),
            policy=policy,
            seed=self.seed,
            validation=validation,
            progress=progress,
        )


@dataclass(frozen=True)
class Trained(Fitted):
    _pruning: tuple[str, TreeModel, Pruned, Evidence] | None = None

    def pruning(self) -> dict[str, Any] | None:
        """What pruning bought. Worked out on request, since the folds of a cross-validation need none."""
        return self._pruning and report(*self._pruning)


def _grown(recipe: Recipe, lesson: Lesson, weights: Floats, progress: Progress = no_progress) -> TreeModel:
    # With `pruning: chi_square`, `significance` is the pruner's.
    pruners = dict.fromkeys(parameter_names(recipe.params["pruning"]) & {"significance"})
    growth = lesson.growth(quinlan=ALGORITHMS[recipe.algorithm].quinlan, **pruners)
    growing = 0.2 if (fits_formulas := recipe.algorithm == "model_tree") else 1
    is_only = recipe.params["pruning"] != "cost_complexity"
    tree = lesson.grow(
        growth, weights, seed=recipe.seed, progress=portion(progress, 0, growing), is_only=is_only
    )
    model = TreeModel(**lesson.common, tree=tree, impurity=growth.impurity)
    if fits_formulas:
        settings = {name: recipe.params[name] for name in ("max_terms", "smoothing")}
        return with_formulas(
            model, lesson.sample, weights, **settings, progress=portion(progress, growing, 1)
        )
    return model


def train(
    sample: Sample, recipe: Recipe, *, validation: Sample | None = None, progress: Progress = no_progress
) -> Trained:
    recipe.check(validation is not None)
    policy = recipe.steering.policy(list(map(spell, sample.target.categories)), sample.priors())
    lesson = recipe.lesson(sample, policy, validation, progress)
    if (fit := ALGORITHMS[recipe.algorithm].fit) is not None:
        return Trained(**vars(fit(lesson)))
    pruning = recipe.params["pruning"]
    growing = 1 if pruning == "none" else 0.2 if pruning == "cost_complexity" and not validation else 0.6
    model = _grown(recipe, lesson, sample.weights, portion(progress, 0, growing))
    if stopped := recipe.params["early_stopping"]:
        assert validation is not None
        model = stop_early(model, validation)
    if pruning == "none":
        return Trained(model, stopped)
    return _pruned(model, recipe, lesson, validation, portion(progress, growing, 1), tuned=stopped)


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
    lesson = recipe.lesson(training, model.policy, validation, progress) if training else None
    return _pruned(model, recipe, lesson, validation, progress, tuned=False)


def _pruned(
    model: TreeModel,
    recipe: Recipe,
    lesson: Lesson | None,
    validation: Sample | None,
    progress: Progress,
    *,
    tuned: bool,
) -> Trained:
    def regrow(weights: Floats) -> TreeModel:
        assert lesson is not None
        if (fit := ALGORITHMS[recipe.algorithm].fit) is None:
            return _grown(recipe, lesson, weights)
        sample, params = (
            replace(lesson.sample, weights=weights),
            recipe.params | {"max_leaves": model.tree.n_leaves},
        )
        regrown = fit(replace(lesson, sample=sample, params=params, progress=no_progress)).model
        assert isinstance(regrown, TreeModel)
        return regrown

    method = METHODS[recipe.params["pruning"]]
    evidence = Evidence(
        training=lesson.sample if lesson else None,
        validation=validation,
        regrow=regrow,
        seed=recipe.seed,
        progress=progress,
    )
    pruned = method.apply(model, evidence, recipe.params)
    return Trained(pruned.model, tuned or pruned.tuned, _pruning=(method.name, model, pruned, evidence))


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
