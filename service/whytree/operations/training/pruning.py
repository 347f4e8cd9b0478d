"""Pruning a version into a child: what happens when it is asked for, and the job that does it."""

import time
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.capabilities import check_pruning
from whytree.engine.measure.metrics import evaluate
from whytree.engine.progress import portion
from whytree.engine.prune.methods import METHODS, child_params, default_method
from whytree.engine.train import prune
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.registry.catalog import Catalog
from whytree.operations.registry.versions import learner_config, new_version
from whytree.operations.training.descendants import load_ancestor, unless_deleted
from whytree.operations.training.plan import Request
from whytree.operations.training.scores import NO_HELD_OUT_SCORE, TUNED_ON_THIS_DATA
from whytree.operations.training.version_rows import find_scorable

_PRUNING_SHARE = 0.9


def prepare(service: Service, request: Request) -> Prepare:
    version_in = service.part(Catalog).for_write(request["model"], request["version"])

    def add(session: Session) -> tuple[Payload, list[str]]:
        version = version_in(session)
        parent = version.document
        method = request.get("method") or default_method(version.model)
        params = child_params(parent["params"], method, request["params"], task=parent["task"])
        ref = request.get("validation", parent["validation"])
        validation = None if ref is None else find_scorable(session, parent, ref, field="validation").id
        config, has_training = learner_config(parent, params), parent["dataset"] is not None
        check_pruning(version.model, config, has_training=has_training, has_validation=validation is not None)
        payload = {
            "version_id": version.id,
            "params": params,
            "validation": validation,
            "requires_validation": validation != parent["validation"] or METHODS[method].needs_validation,
            "description": request.get("description"),
        }
        return payload, list(filter(None, [parent["dataset"], validation]))

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        ancestor = load_ancestor(session, payload)
    parent = ancestor.document
    training, validation = (
        rows.sample if rows else None for rows in (ancestor.training, ancestor.validation)
    )
    started = time.perf_counter()
    pruned = prune(
        ancestor.model,
        learner_config(parent, payload["params"]),
        training=training,
        validation=validation,
        progress=portion(progress, 0, _PRUNING_SHARE),
    )
    fit_seconds = time.perf_counter() - started
    model, report = pruned.model, pruned.pruning()
    tuned_on = [*parent["tuned_on"], *([ancestor.validation_sha256] if validation and pruned.tuned else [])]
    provenance: dict[str, Any] = {
        **ancestor.inheritance(payload),
        "origin": "pruned",
        "folds": None,
        "like": None,
        "metrics": {
            "train": evaluate(model, training) if training else None,
            "validation": evaluate(model, validation) if validation else None,
            "cross_validation": pruned.cross_validation,
        },
        "timings": {"fit_seconds": round(fit_seconds, 6)},
        "warnings": [
            *ancestor.warnings_for(model),
            *([] if validation or pruned.cross_validation else [NO_HELD_OUT_SCORE]),
            *([TUNED_ON_THIS_DATA] if ancestor.was_tuned or pruned.tuned else []),
        ],
        "tuned_on": list(dict.fromkeys(tuned_on)),
    }
    provenance["pruning"] = report and {**report, "validation": provenance["validation"]}
    add_version = new_version(
        parent["model"], model, provenance, parent=parent["version"], training=training, validation=validation
    )
    return unless_deleted(payload["version_id"], add_version)
