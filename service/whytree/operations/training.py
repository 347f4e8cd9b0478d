"""Training: what happens when it is asked for, and the job that does it."""

import time
from dataclasses import asdict
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.measure.leaks import leaking_features
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.sample import Sample
from whytree.engine.train import Recipe, train
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.context import Service
from whytree.operations.datasets import find_dataset, load_frame, store_table
from whytree.operations.jobs import Prepare
from whytree.operations.samples import columns_needed, training_sample
from whytree.operations.training_plan import Request, TrainingPlan, column_types, plan_training
from whytree.operations.versions import get_version, new_version
from whytree.problems import Notice, notice
from whytree.tables.inference import type_cells
from whytree.tables.table import Cells, ReadOptions

_FITTING_SHARE = 0.9


def prepare(service: Service, request: Request, upload: tuple[Cells, ReadOptions] | None) -> Prepare:
    """An uploaded table is stored with the job, so a refused request leaves nothing behind."""
    like = get_version(service, request["model"], request["like"]) if "like" in request else None
    table = None
    if upload is not None:
        cells, options = upload
        reused = column_types(like) if like else {}
        present = {name: kind for name, kind in reused.items() if name in cells.frame.columns}
        table = type_cells(cells, {**present, **options.types})

    def add(session: Session) -> tuple[Payload, list[str]]:
        dataset = find_dataset(session, request["dataset"]) if table is None else store_table(session, table)
        return asdict(plan_training(request, dataset, like)), [dataset.id]

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    plan = TrainingPlan(**payload)
    with service.database.read() as session:
        frame = load_frame(session, find_dataset(session, plan.dataset), columns_needed(plan))
    sample, warnings = training_sample(frame, plan)
    del frame
    started = time.perf_counter()
    recipe = Recipe(plan.algorithm, plan.params, plan.seed)
    model = train(sample, recipe, progress=lambda done: progress(done * _FITTING_SHARE))
    fit_seconds = time.perf_counter() - started
    unproven = "These figures come from the training rows, and flatter the model. Hold some rows out."
    making: dict[str, Any] = {
        **{name: getattr(plan, name) for name in ("algorithm", "params", "dataset")},
        "validation": None,
        **{name: getattr(plan, name) for name in ("ignore", "weight", "seed", "description", "like")},
        "metrics": {"train": evaluate(model, sample), "validation": None, "cross_validation": None},
        "timings": {"fit_seconds": round(fit_seconds, 6)},
        "warnings": [
            *plan.warnings,
            *warnings,
            *_target_notices(sample),
            notice("no_held_out_score", unproven),
        ],
    }
    return new_version(plan.model, model, making)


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
