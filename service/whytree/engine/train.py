"""From labelled rows to a model: grow, prune, cross-validate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

from whytree.engine.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from whytree.engine.constraints import Constraints
from whytree.engine.kinds.table import single_tree, views_of
from whytree.engine.learn.auto.fit import can_cross_validate
from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.leaf_formulas import with_formulas
from whytree.engine.learn.monotone import made_monotone
from whytree.engine.measure.folds import Fold, k_fold
from whytree.engine.measure.metrics import Metrics, Scored, summarise
from whytree.engine.measure.one_hot import with_one_hot_groups
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import spell
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.parameters import Params
from whytree.engine.progress import Progress, no_progress, portion
from whytree.engine.prune.early_stopping import stop_early
from whytree.engine.prune.method import Pruned, PruningData
from whytree.engine.prune.methods import METHODS, parameter_names
from whytree.engine.prune.report import report
from whytree.engine.tasks import spread
from whytree.problems import Invalid, listing, notice


@dataclass(frozen=True)
class LearnerConfig:
    """All that decides a model besides its rows. `params` are as `Algorithm.resolve` returns them."""

    algorithm: str
    params: Params
    seed: int = 0
    constraints: Constraints = field(default_factory=Constraints)
    is_edited: bool = False

    def check(self, has_validation: bool) -> None:
        method = METHODS.get(self.params.get("pruning", "none"))
        if self.constraints.monotone:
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
            detail = "A test with several cuts cannot keep to 'monotone'. Set 'numeric' to 'binary'."
        else:
            return
        raise Invalid("invalid_monotone", detail, field="monotone")

    def context(
        self, sample: Sample, decision_rule: DecisionRule, validation: Sample | None, progress: Progress
    ) -> FitContext:
        return FitContext(
            sample=sample,
            params=self.params,
            monotone=self.constraints.directions(sample.features, decision_rule.positive),
            decision_rule=decision_rule,
            seed=self.seed,
            validation=validation,
            progress=progress,
        )


@dataclass(frozen=True)
class Trained(Fitted):
    _pruning: tuple[str, Model, Pruned, PruningData] | None = None

    def pruning(self) -> dict[str, Any] | None:
        """What pruning bought. Worked out on request, since the folds of a cross-validation need none."""
        return self._pruning and report(*self._pruning)


def _regrows(config: LearnerConfig) -> bool:
    """Whether its pruning may grow further trees, on folds."""
    return "cv_folds" in parameter_names(config.params["pruning"])


def _grown(
    config: LearnerConfig, context: FitContext, weights: Floats, progress: Progress = no_progress
) -> TreeModel:
    # With `pruning: chi_square`, `significance` is the pruner's.
    pruners = dict.fromkeys(parameter_names(config.params["pruning"]) & {"significance"})
    growth = context.growth(quinlan=ALGORITHMS[config.algorithm].quinlan, **pruners)
    growing = 0.2 if (fits_formulas := config.algorithm == "model_tree") else 1
    tree = context.grow(
        growth,
        weights,
        seed=config.seed,
        progress=portion(progress, 0, growing),
        is_only=not _regrows(config),
    )
    model = TreeModel(**context.common, tree=tree, impurity=growth.impurity)
    if fits_formulas:
        settings = {name: config.params[name] for name in ("max_terms", "smoothing")}
        return with_formulas(
            model, context.sample, weights, **settings, progress=portion(progress, growing, 1)
        )
    return model


def train(
    sample: Sample,
    config: LearnerConfig,
    *,
    validation: Sample | None = None,
    progress: Progress = no_progress,
    needs_score: bool = False,
) -> Trained:
    """`needs_score` asks for a `cross_validation` from a learner that can give one cheaply."""
    config.check(validation is not None)
    ALGORITHMS[config.algorithm].check_classes(sample.n_classes)
    decision_rule = config.constraints.decision_rule(
        list(map(spell, sample.target.categories)), sample.priors()
    )
    context = config.context(with_one_hot_groups(sample), decision_rule, validation, progress)
    return learnt(config, replace(context, needs_score=needs_score))


def learnt(config: LearnerConfig, context: FitContext) -> Trained:
    sample, validation, progress = context.sample, context.validation, context.progress
    if config.algorithm == DEFAULT_ALGORITHM and not can_cross_validate(sample):
        return _from_few_rows(config, context)
    if (fit := ALGORITHMS[config.algorithm].fit) is not None:
        return Trained(**vars(fit(context)))
    pruning = config.params["pruning"]
    growing = 1 if pruning == "none" else 0.2 if _regrows(config) and not validation else 0.6
    model = _grown(config, context, sample.weights, portion(progress, 0, growing))
    if stopped := config.params["early_stopping"]:
        assert validation is not None
        model = stop_early(model, validation)
    if pruning == "none":
        return Trained(model, stopped)
    return _pruned(model, config, context, validation, portion(progress, growing, 1), tuned=stopped)


def _from_few_rows(config: LearnerConfig, context: FitContext) -> Trained:
    """What `auto` gives where it cannot cross-validate: the classic tree, but with one path for every row."""
    given = {name: config.params[name] for name in ("max_leaves", "max_depth", "min_leaf")}
    if context.sample.is_regression:
        algorithm, params = "cart", ALGORITHMS["cart"].resolve("regression", given)
    else:
        given |= {"missing": "learned", "min_leaf": max(given["min_leaf"], 2)}
        given |= {"pruning": "none"} if context.monotone.any() else {}
        algorithm, params = "c45", ALGORITHMS["c45"].resolve("classification", given)
    classic = replace(config, algorithm=algorithm, params=params)
    model = learnt(classic, replace(context, params=params, validation=None)).model
    message = f"There are too few rows or events to cross-validate, so 'auto' grew the '{algorithm}' tree."
    return Trained(model, warnings=[notice("few_rows", message)])


def prune(
    model: Model,
    config: LearnerConfig,
    *,
    training: Sample | None,
    validation: Sample | None,
    progress: Progress = no_progress,
) -> Trained:
    """Prunes by the method in `config`, whose other values are those that the model was made with."""
    context = config.context(training, model.decision_rule, validation, progress) if training else None
    return _pruned(model, config, context, validation, progress, tuned=False)


def _pruned(
    model: Model,
    config: LearnerConfig,
    context: FitContext | None,
    validation: Sample | None,
    progress: Progress,
    *,
    tuned: bool,
) -> Trained:
    def regrow(weights: Floats) -> TreeModel:
        assert context is not None
        if ALGORITHMS[config.algorithm].fit is None:
            return _grown(config, context, weights)
        params = config.params | {"max_leaves": model.size()["leaves"]}
        rest = replace(context.on(replace(context.sample, weights=weights)), params=params)
        return single_tree(learnt(replace(config, params=params), rest).model)

    method = METHODS[config.params["pruning"]]
    data = PruningData(
        training=context.sample if context else None,
        validation=validation,
        regrow=regrow,
        seed=config.seed,
        progress=progress,
    )
    pruned = method.apply(model, data, config.params)
    child = views_of(pruned.model).tree
    # Any subtree of a grown tree is monotone. One of a searched, smoothed or edited tree need not be.
    is_grown = not (ALGORITHMS[config.algorithm].fit or pruned.by_log_loss or config.is_edited)
    if child and config.constraints.monotone and not is_grown:
        directions = config.constraints.directions(model.features, model.decision_rule.positive)
        tree = made_monotone(child.tree, model.features, directions)
        pruned = replace(pruned, model=replace(child, tree=tree))
    return Trained(
        pruned.model,
        tuned or pruned.tuned,
        # The folds' trees are grown without the edits, so their score is not that of an edited tree.
        cross_validation=None if config.is_edited else pruned.cross_validation,
        _pruning=(method.name, model, pruned, data),
    )


def cross_validate(
    sample: Sample,
    config: LearnerConfig,
    n_folds: int,
    *,
    validation: Sample | None = None,
    progress: Progress = no_progress,
) -> tuple[Metrics, list[dict[str, Any]]]:
    """Trains from scratch, pruning included, without each fold in turn, and scores on that fold.

    Also returns the size of each fold's model.
    """
    return next(cross_validate_each(sample, [config], n_folds, validation=validation, progress=progress))


def cross_validate_each(
    sample: Sample,
    configs: Sequence[LearnerConfig],
    n_folds: int,
    *,
    validation: Sample | None,
    progress: Progress,
) -> Iterator[tuple[Metrics, list[dict[str, Any]]]]:
    """`cross_validate` for learners that share one seed, and so the same folds."""
    folds = k_fold(sample, n_folds, configs[0].seed)
    pinned = [replace(config, constraints=config.constraints.pinned(sample)) for config in configs]
    trials = spread(_trial, (folds, validation), list(product(pinned, range(n_folds))), progress)
    for _ in configs:
        scored, sizes, models = zip(*islice(trials, n_folds), strict=True)
        yield summarise(models[-1], scored), list(sizes)


def _trial(
    shared: tuple[list[Fold], Sample | None], item: tuple[LearnerConfig, int], progress: Progress
) -> tuple[Scored, dict[str, Any], Model | None]:
    """Only the last fold's model is kept, since one is enough to turn outputs into answers."""
    (folds, validation), (config, number) = shared, item
    model = train(folds[number].training(), config, validation=validation, progress=progress).model
    is_last = number == len(folds) - 1
    return Scored.by(model, folds[number].held_out()), dict(model.size()), model if is_last else None
