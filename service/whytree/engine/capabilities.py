"""What can be done with a version. It follows from the model's views, by the checks that refuse the rest."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path

from whytree.engine.explain.answers import Answerer
from whytree.engine.export.formats import offered_formats
from whytree.engine.kinds.table import kind_of, views_of
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.engine.prune.methods import METHODS, child_params, methods_for
from whytree.engine.train import LearnerConfig
from whytree.problems import Invalid, listing


def capabilities(
    model: Model,
    config: LearnerConfig,
    *,
    has_training: bool,
    has_validation: bool,
    policy: Policy | None = None,
) -> dict[str, list[str]]:
    """What works on a request that names nothing else, such as another validation set."""
    methods = []
    for method in METHODS:
        with suppress(Invalid):
            child = replace(config, params=child_params(config.params, method, {}, task=model.task))
            check_pruning(model, child, has_training=has_training, has_validation=has_validation)
            methods.append(method)
    parts = Answerer(model, policy).offered()
    return {
        "explain": parts,
        "export": offered_formats(model, policy),
        "prune": methods,
        "views": views_of(model).names,
    }


@cache
def engine_digest() -> str:
    """Of the engine's source. A model's capabilities stay the same for as long as this does."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def check_pruning(model: Model, config: LearnerConfig, *, has_training: bool, has_validation: bool) -> None:
    """Refuses the method in `config` if it cannot prune this model with the rows that there are."""
    method, noun = METHODS[config.params["pruning"]], kind_of(model).noun
    if not (able := [name for name in methods_for(model.task) if METHODS[name].pruner_for(model)]):
        detail = f"No method prunes {noun}. A single tree takes {listing(methods_for(model.task), most=20)}."
        raise Invalid("unsupported_method", detail, field="version")
    if method.name not in able:
        detail = f"'{method.name}' does not prune {noun}. Choose {listing(able)}."
        raise Invalid("unsupported_method", detail, field="method")
    if able == [method.name] and method.needs_validation and not has_validation:
        detail = f"Pruning {noun} needs a validation set. Name a stored dataset in 'validation'."
        raise Invalid("no_validation_set", detail, field="validation")
    # Early stopping belongs to the parent's growth, and needs no rows now.
    replace(config, params=config.params | {"early_stopping": False}).check(has_validation)
    if not has_training and method.needs_training(config.params, has_validation):
        detail = (
            f"'{method.name}' needs the training rows, which this version came without. Try 'reduced_error'."
        )
        raise Invalid("no_training_rows", detail, field="method")
