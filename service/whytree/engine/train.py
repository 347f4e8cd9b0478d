"""From labelled rows to a model: grow, prune, cross-validate."""

from dataclasses import dataclass, field, replace
from typing import Any

from whytree.engine.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from whytree.engine.learn.auto.fit import can_cross_validate
from whytree.engine.learn.leaf_formulas import with_formulas
from whytree.engine.learn.lesson import Fitted, Lesson
from whytree.engine.learn.monotone import made_monotone
from whytree.engine.measure.folds import in_folds
from whytree.engine.measure.metrics import Metrics, Scored, summarise
from whytree.engine.measure.one_hot import with_one_hot_groups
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
from whytree.problems import Invalid, listing, notice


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
            monotone=self.steering.directions(sample.features, policy.positive),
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


def _regrows(recipe: Recipe) -> bool:
    """Whether its pruning may grow further trees, on folds."""
    return "cv_folds" in parameter_names(recipe.params["pruning"])


def _grown(recipe: Recipe, lesson: Lesson, weights: Floats, progress: Progress = no_progress) -> TreeModel:
    # With `pruning: chi_square`, `significance` is the pruner's.
    pruners = dict.fromkeys(parameter_names(recipe.params["pruning"]) & {"significance"})
    growth = lesson.growth(quinlan=ALGORITHMS[recipe.algorithm].quinlan, **pruners)
    growing = 0.2 if (fits_formulas := recipe.algorithm == "model_tree") else 1
    tree = lesson.grow(
        growth,
        weights,
        seed=recipe.seed,
        progress=portion(progress, 0, growing),
        is_only=not _regrows(recipe),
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
    return _learnt(recipe, recipe.lesson(with_one_hot_groups(sample), policy, validation, progress))


def _learnt(recipe: Recipe, lesson: Lesson) -> Trained:
    sample, validation, progress = lesson.sample, lesson.validation, lesson.progress
    if recipe.algorithm == DEFAULT_ALGORITHM and not can_cross_validate(sample):
        return _from_few_rows(recipe, lesson)
    if (fit := ALGORITHMS[recipe.algorithm].fit) is not None:
        return Trained(**vars(fit(lesson)))
    pruning = recipe.params["pruning"]
    growing = 1 if pruning == "none" else 0.2 if _regrows(recipe) and not validation else 0.6
    model = _grown(recipe, lesson, sample.weights, portion(progress, 0, growing))
    if stopped := recipe.params["early_stopping"]:
        assert validation is not None
        model = stop_early(model, validation)
    if pruning == "none":
        return Trained(model, stopped)
    return _pruned(model, recipe, lesson, validation, portion(progress, growing, 1), tuned=stopped)


def _from_few_rows(recipe: Recipe, lesson: Lesson) -> Trained:
    """What `auto` gives where it cannot cross-validate: the classic tree, but with one path for every row."""
    given = {name: recipe.params[name] for name in ("max_leaves", "max_depth", "min_leaf")}
    if lesson.sample.is_regression:
        algorithm, params = "cart", ALGORITHMS["cart"].resolve("regression", given)
    else:
        given |= {"missing": "learned", "min_leaf": max(given["min_leaf"], 2)}
        given |= {"pruning": "none"} if lesson.monotone.any() else {}
        algorithm, params = "c45", ALGORITHMS["c45"].resolve("classification", given)
    classic = replace(recipe, algorithm=algorithm, params=params)
    model = _learnt(classic, replace(lesson, params=params, validation=None)).model
    message = f"There are too few rows or events to cross-validate, so 'auto' grew the '{algorithm}' tree."
    return Trained(model, warnings=[notice("few_rows", message)])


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
        if ALGORITHMS[recipe.algorithm].fit is None:
            return _grown(recipe, lesson, weights)
        params = recipe.params | {"max_leaves": model.tree.n_leaves}
        rest = replace(lesson.on(replace(lesson.sample, weights=weights)), params=params)
        regrown = _learnt(replace(recipe, params=params), rest).model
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
    if recipe.steering.monotone and (ALGORITHMS[recipe.algorithm].fit or pruned.by_log_loss):
        # Any subtree of a grown tree is monotone. One of a searched tree, or a smoothed one, need not be.
        assert isinstance(pruned.model, TreeModel)
        directions = recipe.steering.directions(model.features, model.policy.positive)
        tree = made_monotone(pruned.model.tree, model.features, directions)
        pruned = replace(pruned, model=replace(pruned.model, tree=tree))
    return Trained(
        pruned.model,
        tuned or pruned.tuned,
        cross_validation=pruned.cross_validation,
        _pruning=(method.name, model, pruned, evidence),
    )


def cross_validate(
    sample: Sample,
    recipe: Recipe,
    n_folds: int,
    *,
    validation: Sample | None = None,
    progress: Progress = no_progress,
) -> tuple[Metrics, list[dict[str, Any]]]:
    """Trains from scratch, pruning included, without each fold in turn, and scores on that fold.

    Also returns the size of each fold's model.
    """
    recipe, scored, sizes = replace(recipe, steering=recipe.steering.pinned(sample)), [], []
    for fold, (rest, held) in enumerate(in_folds(sample, n_folds, recipe.seed)):
        step = portion(progress, fold / n_folds, (fold + 1) / n_folds)
        model = train(rest, recipe, validation=validation, progress=step).model
        scored.append(Scored.by(model, held))
        sizes.append(dict(model.size()))
    return summarise(model, scored), sizes
