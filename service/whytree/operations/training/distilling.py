"""Distilling an ensemble into one tree: what happens when it is asked for, and the job that does it."""

import time
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from whytree.engine.constraints import Constraints
from whytree.engine.distill import compare, compare_in_folds, distill, sized
from whytree.engine.kinds.table import KINDS
from whytree.engine.measure.metrics import evaluate, leading_metric
from whytree.engine.progress import portion
from whytree.engine.train import LearnerConfig
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.registry.live import check_addition
from whytree.operations.registry.lookup import find_version
from whytree.operations.registry.versions import ECHOED, new_version
from whytree.operations.training.descendants import open_ancestor, unless_deleted
from whytree.operations.training.plan import Request, given_limits, given_params
from whytree.operations.training.version_rows import find_scorable
from whytree.problems import Invalid, notice

_N_FOLDS = 5
_DISTILLING_SHARE = 0.95

_TEACHER_TUNED = notice(
    "tuned_on_this_data",
    "The ensemble was stopped early against these rows, so their figures flatter it, and the tree a little. "
    "For fair figures, name other rows in 'validation'.",
)


def why_not_distillable(version: dict[str, Any]) -> Invalid | None:
    name = f"Version {version['version']} of '{version['model']}'"
    if version["kind"] != "ensemble":
        what = KINDS[version["kind"]].noun
        detail = (
            f"{name} is {what}, and only an ensemble is distilled. For a small tree, train with "
            f"algorithm '{DEFAULT_ALGORITHM}'."
        )
        return Invalid("not_an_ensemble", detail, field="version")
    if version["dataset"] is None:
        detail = (
            f"{name} was imported without its training rows, which distilling needs. Train it again here "
            "with 'like', or distil it where it was trained and import the tree."
        )
        return Invalid("no_training_rows", detail, field="version")
    return None


def prepare(request: Request) -> Prepare:
    def add(session: Session) -> tuple[Payload, list[str]]:
        version = find_version(session, request["model"], request["version"])
        teacher = version.document
        if refusal := why_not_distillable(teacher):
            raise refusal
        check_addition(session, request["into"], teacher, field="into")
        ref = request.get("validation", teacher["validation"])
        validation = None if ref is None else find_scorable(session, teacher, ref, field="validation").id
        n_folds = min(teacher["folds"] or _N_FOLDS, teacher["metrics"]["train"]["rows"])
        if validation is None and n_folds < 2:
            detail = "One training row leaves none to measure fidelity on. Name some in 'validation'."
            raise Invalid("too_few_rows", detail, field="validation")
        # The depth and leaves of one tree among many say nothing of a tree that stands for them all.
        limits = {"max_leaves": request["max_leaves"], **given_limits(teacher, ["min_leaf"])}
        payload = {
            "version_id": version.id,
            "into": request["into"],
            "algorithm": DEFAULT_ALGORITHM,
            "params": ALGORITHMS[DEFAULT_ALGORITHM].resolve(teacher["task"], limits),
            "validation": validation,
            "requires_validation": validation != teacher["validation"] or n_folds < 2,
            "folds": n_folds,
            "description": request.get("description"),
            "like": None,
        }
        return payload, list(filter(None, [teacher["dataset"], validation]))

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        teacher = open_ancestor(
            session,
            payload["version_id"],
            payload["validation"],
            is_required=payload.get("requires_validation", True),
        )
    assert teacher.training is not None
    document, sample = teacher.document, teacher.training.sample
    constraints = Constraints.among(document)
    # The seed stays the teacher's, since it also says which rows `validation_fraction` held out.
    config = LearnerConfig(DEFAULT_ALGORITHM, payload["params"], document["seed"], constraints)
    share = _DISTILLING_SHARE / (1 if teacher.validation else 2)
    started = time.perf_counter()
    config = sized(teacher.model, sample, config, portion(progress, 0, share * 0.8))
    student = distill(teacher.model, sample, config, portion(progress, share * 0.8, share))
    fit_seconds = time.perf_counter() - started
    if teacher.validation is not None:
        scored_on, found = "validation", compare(teacher.model, student, teacher.validation.sample)
    else:
        rest = portion(progress, share, _DISTILLING_SHARE)
        scored_on = "cross_validation"
        found = compare_in_folds(
            sample, _teaching(document), config, min(payload["folds"], sample.n_groups), rest
        )
    metric = leading_metric(sample.n_classes)
    provenance: dict[str, Any] = {
        **{name: payload.get(name, document.get(name)) for name in ECHOED},
        **teacher.inheritance(),
        "folds": None if teacher.validation else payload["folds"],
        "metrics": {
            "train": evaluate(student, sample),
            "validation": None,
            "cross_validation": None,
            scored_on: found.student,
        },
        "timings": {"fit_seconds": round(fit_seconds, 6)},
        "warnings": [
            *teacher.warnings_for(student),
            *([_TEACHER_TUNED] if teacher.was_tuned else []),
        ],
        "tuned_on": document["tuned_on"],
        "fidelity": found.fidelity,
        "distillation": {
            "metric": metric,
            "scored_on": scored_on,
            "teacher": {
                **{name: document[name] for name in ("model", "version", "algorithm", "fingerprint")},
                "leaves": document["size"]["leaves"],
                "score": found.teacher[metric],
                "metrics": found.teacher,
            },
            "student": {"leaves": student.size()["leaves"], "score": found.student[metric]},
        },
    }
    unseen = teacher.validation.sample if teacher.validation else None
    add_version = new_version(payload["into"], student, provenance, training=sample, validation=unseen)
    return unless_deleted(payload["version_id"], add_version)


def _teaching(teacher: dict[str, Any]) -> LearnerConfig:
    """What the teacher chose for itself it chooses afresh in each fold, as under `like`."""
    params = ALGORITHMS[teacher["algorithm"]].resolve(teacher["task"], {}, given_params(teacher))
    return LearnerConfig(teacher["algorithm"], params, teacher["seed"], Constraints.among(teacher))
