"""Training: what happens when it is asked for, and the job that does it."""

import time
from dataclasses import asdict
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.measure.leaks import leaking_features
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.sample import Sample
from whytree.engine.progress import portion
from whytree.engine.train import cross_validate, train
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.context import Service
from whytree.operations.datasets import find_dataset, load_frame, store_table
from whytree.operations.flattery import NO_HELD_OUT_SCORE, TUNED_ON_THIS_DATA, overlap_notices
from whytree.operations.jobs import Prepare
from whytree.operations.samples import (
    Labelled,
    bound_sample,
    columns_needed,
    held_out_rows,
    notices_for,
    training_sample,
)
from whytree.operations.scored_frames import check_typing, load_as
from whytree.operations.splitting import part_table
from whytree.operations.training_plan import Request, TrainingPlan, check_classes, column_types, plan_training
from whytree.operations.versions import get_version, new_version
from whytree.problems import Notice, notice
from whytree.tables.habits import Habits
from whytree.tables.inference import type_cells
from whytree.tables.table import Cells, ReadOptions, Table

_FITTING_SHARE = 0.9
# The fields of a plan that its version repeats.
ECHOED = (
    "algorithm",
    "params",
    "dataset",
    "validation",
    "validation_fraction",
    "folds",
    "ignore",
    "weight",
    "seed",
    "description",
    "like",
    "read_as",
)


def prepare(service: Service, request: Request, upload: tuple[Cells, ReadOptions] | None) -> Prepare:
    """An uploaded table is stored with the job, so a refused request leaves nothing behind."""
    like = get_version(service, request["model"], request["like"]) if "like" in request else None
    table = None
    if upload is not None:
        cells, options = upload
        habits = Habits.of(like["read_as"] if like else {})
        table = type_cells(cells, options, habits, column_types(like) if like else None)

    def add(session: Session) -> tuple[Payload, list[str]]:
        dataset = find_dataset(session, request["dataset"]) if table is None else store_table(session, table)
        plan = plan_training(session, request, dataset, like)
        check_classes(plan, dataset, service.settings.max_classes)
        return asdict(plan), list(filter(None, [plan.dataset, plan.validation]))

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    plan = TrainingPlan(**payload)
    with service.database.read() as session:
        training, validation, held_out = _load(session, plan)
        overlap = overlap_notices(session, training, validation, weight=plan.weight) if validation else []
    sample, unseen = training.sample, validation.sample if validation else None
    share = _FITTING_SHARE / (1 + (plan.folds or 0))
    started = time.perf_counter()
    trained = train(sample, plan.recipe, validation=unseen, progress=portion(progress, 0, share))
    fit_seconds = time.perf_counter() - started
    model, report, folded = trained.model, trained.pruning(), None
    if plan.folds is not None:
        folded = cross_validate(
            sample,
            plan.recipe,
            plan.folds,
            validation=unseen,
            progress=portion(progress, share, _FITTING_SHARE),
        )
    making: dict[str, Any] = {
        **{name: getattr(plan, name) for name in ECHOED},
        **plan.steering,
        "params": plan.params | trained.params,
        "chosen_params": [name for name, value in trained.params.items() if value != plan.params.get(name)],
        "metrics": {
            "train": evaluate(model, sample),
            "validation": evaluate(model, unseen) if unseen else None,
            "cross_validation": folded,
            **({"out_of_bag": trained.out_of_bag} if trained.out_of_bag else {}),
        },
        "timings": {"fit_seconds": round(fit_seconds, 6)},
        "warnings": [
            *plan.warnings,
            *training.warnings,
            *trained.warnings,
            *_target_notices(sample),
            *(notices_for(model, validation) if validation else []),
            *overlap,
            *([TUNED_ON_THIS_DATA] if trained.tuned else []),
            *([] if validation or folded or trained.out_of_bag else [NO_HELD_OUT_SCORE]),
        ],
    }
    add_version = new_version(plan.model, model, making)

    def commit(session: Session) -> dict[str, Any]:
        # Held-out rows are stored with the version or not at all, so only now do they have an id.
        if held_out is not None:
            making["validation"] = store_table(session, held_out).id
        making["pruning"] = report and {**report, "validation": making["validation"]}
        making["tuned_on"] = [find_dataset(session, making["validation"]).sha256] if trained.tuned else []
        return add_version(session)

    return commit


def _load(session: Session, plan: TrainingPlan) -> tuple[Labelled, Labelled | None, Table | None]:
    """The training rows, the validation rows, and those as a table where they are yet to be stored."""
    dataset = find_dataset(session, plan.dataset)
    names = columns_needed(plan.features, plan.target, plan.weight)
    frame = load_frame(session, dataset, names)
    held = held_out_rows(frame, plan.target, plan.task, plan.validation_fraction, plan.seed)
    training = training_sample(frame, plan, ~held)
    among, table, doubts = None, None, []
    if plan.validation is not None:
        scored = find_dataset(session, plan.validation)
        doubts = check_typing(scored, [*training.sample.features, training.sample.target])
        frame = load_as(session, scored, names, names)
    elif plan.validation_fraction is not None:
        among, table = held, part_table(load_frame(session, dataset).filter(held), dataset)
    else:
        return training, None, None
    validation = bound_sample(
        frame,
        training.sample.features,
        training.sample.target,
        dataset=plan.validation or plan.dataset,
        weight=plan.weight,
        noun="Validation rows",
        habits=Habits.of(plan.read_as),
        among=among,
    )
    validation.warnings.extend(doubts)
    return training, validation, table


def _target_notices(sample: Sample) -> list[Notice]:
    target = sample.target.name
    if sample.targets.min() == sample.targets.max():
        message = f"Every row has the same '{target}', so there is nothing to learn and the tree is one leaf."
        return [notice("constant_target", message, target)]
    return [
        notice(
            "target_leak",
            f"'{name}' alone gives '{target}' away. If it is not known when the decision is made, ignore it.",
            name,
        )
        for name in (sample.features[feature].name for feature in leaking_features(sample))
    ]
