"""Taking a version from one service to another."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.constraints import Constraints
from whytree.engine.kinds import stored
from whytree.engine.kinds.footprint import seconds_to_list
from whytree.engine.kinds.soundness import require
from whytree.engine.kinds.stored import sound_model
from whytree.engine.kinds.table import views_of
from whytree.engine.model.models import Model
from whytree.engine.prune.methods import child_params, parameter_names
from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency, once
from whytree.operations.registry.documents import BESIDE_MODEL, DEFAULTS, HELD_OUT, fields_of
from whytree.operations.registry.import_checks import check_provenance, check_scores
from whytree.operations.registry.lookup import find_version
from whytree.operations.registry.policy_checks import Offered, check_policy
from whytree.operations.registry.versions import ECHOED, learner_config, new_version, served_version
from whytree.problems import Invalid, notice
from whytree.settings import Settings
from whytree.tables.notation import NO_NOTATION
from whytree.workload import admit

# These name datasets and versions that only the first service has.
_LOCAL = ("dataset", "validation", "like")
CARRIED = (
    *(name for name in ECHOED if name not in _LOCAL),
    *asdict(Constraints()),
    "chosen_params",
    "tuned_on",
    *BESIDE_MODEL,
    "edits",
)
# Those that a training request may give.
ASKED = frozenset(CARRIED) - {
    "read_as",
    "chosen_params",
    "tuned_on",
    "task_reason",
    "policy",
    "policy_columns",
    "edits",
}

# The warnings that say how far a held-out score can be trusted.
CAVEATS = ("tuned_on_this_data", "overlap", "few_held_out_rows", "absent_class")

_NO_METRICS = dict.fromkeys(("train", "validation", "cross_validation"))
_IMPORTED = notice("imported", "This version was imported without its training rows or their metrics.")
_WITH_SCORES = notice(
    "imported",
    "This version was imported without its training rows. Its held-out scores are those in the file, and "
    "were not measured here.",
)


def held_out_scores(version: Mapping[str, Any]) -> dict[str, Any]:
    """As an export carries them."""
    return {
        "metrics": {rows: each for rows in HELD_OUT if (each := version["metrics"].get(rows))},
        "warnings": [each for each in version["warnings"] if each["code"] in CAVEATS],
        "validation_left_out": version["validation_left_out"],
    }


def import_version(
    service: Service, name: str, file: dict[str, Any], idempotency: Idempotency | None = None
) -> dict[str, Any]:
    """`file` has the fields and types of an export, and is not otherwise trusted."""
    check_size(service.settings, len(file["features"]), len(file["target"]["categories"]))
    model = sound_model(file, most_bytes=service.settings.max_body_mb * 2**20)
    if "fingerprint" in file:
        require(file["fingerprint"] == stored.fingerprint(model), "fingerprint", "is that of another model")
    given = DEFAULTS | file["making"]
    making = {
        **fields_of(given, CARRIED),
        "task_reason": given["task_reason"] or DEFAULTS["task_reason"],
        "params": _checked_params(given, model),
        "warnings": [_IMPORTED],
    }
    if (scores := file["making"].get("scores")) and scores["metrics"]:
        check_scores(scores["metrics"], model)
        making |= scores | {
            "metrics": _NO_METRICS | scores["metrics"],
            "warnings": [_WITH_SCORES, *scores["warnings"]],
            "has_imported_scores": True,
        }
    if given["policy"] is not None:
        others = {each["name"]: Offered.stored(each) for each in given["policy_columns"]}
        making |= check_policy(given["policy"], model, NO_NOTATION, others).fields
    return add_imported(service, name, model, making, idempotency)


def check_size(settings: Settings, n_features: int, n_classes: int) -> None:
    for field, noun, count, most in (
        ("features", "columns", n_features, settings.max_columns),
        ("target", "classes", n_classes, settings.max_classes),
    ):
        if count > most:
            detail = f"The model has {count:,} {noun}, over {most:,}. Raise WHYTREE_MAX_{noun.upper()}."
            raise Invalid(f"too_many_{noun}", detail, field=field)


def add_imported(
    service: Service, name: str, model: Model, making: dict[str, Any], idempotency: Idempotency | None
) -> dict[str, Any]:
    """`making` has the fields in `CARRIED`, the warnings, and any scores."""
    if views_of(model).rules:
        most = service.settings.max_work_seconds
        admit(seconds_to_list(model), most, "Storing this model's rules", "Prune it first")
    provenance = {**dict.fromkeys(_LOCAL), "origin": "imported", "metrics": _NO_METRICS, "timings": {}}
    add_version = new_version(name, model, provenance | making)
    with service.database.write() as session:
        number = once(session, idempotency, lambda: add_version(session)["version"])
        document = served_version(session, find_version(session, name, str(number)))
    service.settle()
    return document


def _checked_params(provenance: dict[str, Any], model: Model) -> dict[str, Any]:
    """Pruning and `like` reuse these settings, so they must pass the checks of a training request."""
    algorithm, given = ALGORITHMS.get(provenance["algorithm"]), dict(provenance["params"])

    def of_learning() -> dict[str, Any]:
        require(algorithm or not given, "making.params", "must be empty for another library's model")
        return algorithm.resolve(model.task, given) if algorithm else {}

    if (algorithm and algorithm.takes(model.task, "pruning")) or not isinstance(given.get("pruning"), str):
        params = of_learning()
    else:  # the learner does no pruning, so that was a job of its own
        method = given.pop("pruning")
        own = {name: given.pop(name) for name in parameter_names(method) & given.keys()}
        params = child_params(of_learning(), method, own, task=model.task)
    Constraints.among(provenance).check_features(
        [each.name for each in model.features if each.is_ordered or each.is_ordinal], []
    )
    learner_config(provenance, params).check(has_validation=True)
    check_provenance(provenance, params, model)
    return params
