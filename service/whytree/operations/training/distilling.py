"""Distilling an ensemble into a tree or a card: what happens when it is asked for, and the job itself."""

import time
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from whytree.engine.distill import compare, compare_in_folds, distill, sized
from whytree.engine.kinds.table import kind_of, views_of
from whytree.engine.measure.metrics import evaluate, leading_metric
from whytree.engine.model.sample import Sample
from whytree.engine.progress import portion
from whytree.engine.train import LearnerConfig
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.datasets.model_columns import check_typing
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.registry.documents import VersionDocument, fields_of
from whytree.operations.registry.live import check_addition
from whytree.operations.registry.versions import learner_config, new_version
from whytree.operations.training.descendants import load_ancestor, unless_deleted
from whytree.operations.training.plan import Request, given_limits, given_params
from whytree.operations.training.version_rows import find_scorable
from whytree.problems import Invalid, listing, notice
from whytree.tables.binding.encoding import describe_cells

_N_FOLDS = 5
_DISTILLING_SHARE = 0.95

_TEACHER_TUNED = notice(
    "tuned_on_this_data",
    "The ensemble was stopped early against these rows, so their figures flatter it, and its student a "
    "little. For fair figures, name other rows in 'validation'.",
)
_MAY_BE_SEEN = notice(
    "overlap",
    "If the ensemble was trained on these rows, its score here flatters it, and its student's a little. For "
    "fair figures, name rows that it has never seen in 'validation'.",
)


def why_not_distillable(version: LoadedVersion) -> Invalid | None:
    name = f"Version {version.number} of '{version.model_name}'"
    if views_of(version.model).ensemble is None:
        detail = (
            f"{name} is {kind_of(version.model).noun}, and only an ensemble is distilled. For a small tree, "
            f"train with algorithm '{DEFAULT_ALGORITHM}'."
        )
        return Invalid("not_an_ensemble", detail, field="version")
    return None


def prepare(service: Service, request: Request) -> Prepare:
    version_in = service.part(Catalog).for_write(request["model"], request["version"])

    def add(session: Session) -> tuple[Payload, list[str]]:
        version = version_in(session)
        teacher = version.document
        if refusal := why_not_distillable(version):
            raise refusal
        check_addition(session, request["into"], teacher, field="into")
        ref = request.get("validation", teacher["validation"])
        validation = None if ref is None else find_scorable(session, teacher, ref, field="validation").id
        dataset, n_rows = _rows_to_learn_from(session, version, request.get("dataset"))
        n_folds = min(teacher["folds"] or _N_FOLDS, n_rows)
        if validation is None and n_folds < 2:
            detail = "One training row leaves none to measure fidelity on. Name some in 'validation'."
            raise Invalid("too_few_rows", detail, field="validation")
        student = ALGORITHMS[request["algorithm"]]
        student.check_classes(len(version.model.class_keys))
        given = request["params"] | (
            {} if request["max_leaves"] is None else {"max_leaves": request["max_leaves"]}
        )
        payload = {
            "version_id": version.id,
            "dataset": dataset,
            "into": request["into"],
            "algorithm": student.name,
            # The depth and leaves of one tree among many say nothing of a tree that stands for them all.
            "params": student.resolve(teacher["task"], given, given_limits(teacher, ["min_leaf"])),
            "validation": validation,
            "requires_validation": validation != teacher["validation"] or n_folds < 2,
            "folds": n_folds,
            "description": request.get("description"),
            "like": None,
        }
        return payload, list(filter(None, [dataset, validation]))

    return add


def _rows_to_learn_from(session: Session, version: LoadedVersion, ref: str | None) -> tuple[str, int]:
    """The dataset's id, and how many of its rows count."""
    teacher = version.document
    if (
        ref is not None
        and (dataset := find_scorable(session, teacher, ref, field="dataset")).id != teacher["dataset"]
    ):
        check_typing(dataset, [*version.tested, version.model.target])
        return dataset.id, dataset.n_rows
    if teacher["dataset"] is None:
        detail = (
            f"Version {version.number} of '{version.model_name}' was imported without its training rows, "
            "which distilling needs. Name a stored table of such rows in 'dataset'."
        )
        raise Invalid("no_training_rows", detail, field="dataset")
    return teacher["dataset"], teacher["metrics"]["train"]["rows"]


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        teacher = load_ancestor(session, payload)
    assert teacher.training is not None
    document, sample = teacher.document, teacher.training.sample
    if is_foreign := document["has_teacher_columns"]:
        sample = _described(sample)
    # The seed stays the teacher's, since it also says which rows `validation_fraction` held out.
    config = learner_config({**document, "algorithm": payload["algorithm"]}, payload["params"])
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
        n_folds = min(payload["folds"], sample.n_groups)
        found = compare_in_folds(
            sample, teacher.model if is_foreign else _teacher_config(document), config, n_folds, rest
        )
    metric = leading_metric(sample.n_classes)
    provenance: dict[str, Any] = {
        **teacher.inheritance(payload),
        "origin": "distilled",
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
            *([_MAY_BE_SEEN] if is_foreign and not teacher.validation else []),
        ],
        "tuned_on": document["tuned_on"],
        "fidelity": found.fidelity,
        "distillation": {
            "metric": metric,
            "scored_on": scored_on,
            "teacher": {
                **fields_of(document, ("model", "version", "algorithm", "fingerprint")),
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


def _described(sample: Sample) -> Sample:
    """With the ranges and gaps of these rows, which the teacher's columns were not drawn from."""
    target = sample.target
    if not sample.is_regression and set(sample.labels.tolist()) != set(range(sample.n_classes)):
        detail = (
            f"To learn from a dataset, its '{target.name}' must have the model's classes, "
            f"{listing(target.categories, most=20)}, and no others. If the model calls them otherwise, "
            "import it with 'classes'."
        )
        raise Invalid("unknown_class", detail, field="dataset")
    return replace(
        sample,
        features=tuple(map(describe_cells, sample.features, sample.values)),
        target=describe_cells(target, sample.targets),
    )


def _teacher_config(teacher: VersionDocument) -> LearnerConfig:
    """Without the parameters that the teacher chose itself, so that each fold chooses them again."""
    params = ALGORITHMS[teacher["algorithm"]].resolve(teacher["task"], {}, given_params(teacher))
    return learner_config(teacher, params)
