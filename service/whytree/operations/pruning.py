"""Pruning a version into a child: what happens when it is asked for, and the job that does it."""

import time
from dataclasses import asdict
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.measure.metrics import evaluate
from whytree.engine.parameters import Params
from whytree.engine.progress import portion
from whytree.engine.prune.methods import child_params
from whytree.engine.steering import Steering
from whytree.engine.train import Recipe, prune
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.context import Service
from whytree.operations.datasets import find_dataset
from whytree.operations.flattery import NO_HELD_OUT_SCORE, TUNED_ON_THIS_DATA, was_tuned_on
from whytree.operations.jobs import Prepare
from whytree.operations.lookup import find_version
from whytree.operations.samples import notices_for
from whytree.operations.training import ECHOED
from whytree.operations.training_plan import Request
from whytree.operations.version_rows import find_scorable, open_version, pinned_version
from whytree.operations.versions import new_version

_PRUNING_SHARE = 0.9
# Warnings about the rows that are scored. A child finds these afresh, and inherits the others.
_NOT_INHERITED = {
    "missing_target",
    "no_held_out_score",
    "overlap",
    "tuned_on_this_data",
    "unseen_category",
    "unseen_class",
    "unweighted",
    "weights_scaled",
}


def _recipe(parent: dict[str, Any], params: Params) -> Recipe:
    return Recipe(parent["algorithm"], params, parent["seed"], Steering.among(parent))


def prepare(request: Request) -> Prepare:
    def add(session: Session) -> tuple[Payload, list[str]]:
        version = find_version(session, request["model"], request["version"])
        parent = version.document
        params = child_params(
            parent["params"], request["method"], request["params"], kind=parent["kind"], task=parent["task"]
        )
        ref = request.get("validation", parent["validation"])
        validation = None if ref is None else find_scorable(session, parent, ref, field="validation").id
        _recipe(parent, params).check(has_validation=validation is not None)
        payload = {
            "version_id": version.id,
            "params": params,
            "validation": validation,
            "description": request.get("description"),
        }
        return payload, list(filter(None, [parent["dataset"], validation]))

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        opened = open_version(session, payload["version_id"])
        parent, training = opened.document, opened.training_rows(session, opened.model.features)
        dataset, validation, overlap, tuned_before = None, None, [], False
        if payload["validation"] is not None:
            dataset = find_dataset(session, payload["validation"])
            validation = opened.rows_to_score(session, dataset, noun="Validation rows")
            overlap = opened.overlap(session, training, validation)
            tuned_before = was_tuned_on(session, parent["tuned_on"], dataset)
    started = time.perf_counter()
    pruned = prune(
        opened.model,
        _recipe(parent, payload["params"]),
        training=training.sample if training else None,
        validation=validation.sample if validation else None,
        progress=portion(progress, 0, _PRUNING_SHARE),
    )
    fit_seconds = time.perf_counter() - started
    model, report = pruned.model, pruned.pruning()
    tuned_on = [*parent["tuned_on"], *([dataset.sha256] if dataset and pruned.tuned else [])]
    making: dict[str, Any] = {
        **{name: payload.get(name, parent[name]) for name in ECHOED},
        **asdict(Steering.among(parent)),
        "settled": [],
        "folds": None,
        "like": None,
        "metrics": {
            "train": evaluate(model, training.sample) if training else None,
            "validation": evaluate(model, validation.sample) if validation else None,
            "cross_validation": None,
        },
        "timings": {"fit_seconds": round(fit_seconds, 6)},
        "warnings": [
            *(each for each in parent["warnings"] if each["code"] not in _NOT_INHERITED),
            *(training.warnings if training else []),
            *(notices_for(model, validation) if validation else [NO_HELD_OUT_SCORE]),
            *overlap,
            *([TUNED_ON_THIS_DATA] if tuned_before or pruned.tuned else []),
        ],
        "pruning": report and {**report, "validation": payload["validation"]},
        "tuned_on": list(dict.fromkeys(tuned_on)),
    }
    add_version = new_version(parent["model"], model, making, parent=parent["version"])

    def commit(session: Session) -> dict[str, Any]:
        # Or the child would bring a deleted model back.
        pinned_version(session, payload["version_id"])
        return add_version(session)

    return commit
