"""Training: what happens when it is asked for, and the job that does it."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.measure.leaks import leaking_features
from whytree.engine.measure.metrics import Scored, evaluate, measure
from whytree.engine.model.arrays import Floats
from whytree.engine.model.sample import Sample
from whytree.engine.progress import portion
from whytree.engine.train import Trained, cross_validate, train
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.datasets.column_checks import check_scorable
from whytree.operations.datasets.groups import repeated_rows
from whytree.operations.datasets.model_columns import check_typing, load_as
from whytree.operations.datasets.splitting import part_table
from whytree.operations.datasets.storing import find_dataset, load_frame, load_originals, store_table
from whytree.operations.registry.documents import read_version
from whytree.operations.registry.live import check_addition, latest_version
from whytree.operations.registry.lookup import find_version
from whytree.operations.registry.versions import ECHOED, new_version
from whytree.operations.training.overlap import Seen
from whytree.operations.training.plan import Request, TrainingPlan, check_classes, column_types, plan_training
from whytree.operations.training.policy_columns import columns_of
from whytree.operations.training.policy_keeping import kept_policy
from whytree.operations.training.samples import Labelled, Sampling, bound_sample, notices_for, training_sample
from whytree.operations.training.scores import (
    NO_HELD_OUT_SCORE,
    TUNED_ON_THIS_DATA,
    thin_sample_notices,
    unpredicted_event,
)
from whytree.operations.training.validation_sets import Unusable, check_alike, check_units, unseen_rows
from whytree.operations.training.weights import settle_counts
from whytree.problems import Invalid, Notice, notice
from whytree.store.models import Model
from whytree.tables.inference.table_typing import type_cells
from whytree.tables.notation import Notation
from whytree.tables.originals import originals_at
from whytree.tables.table import Cells, ReadOptions, Table

_FITTING_SHARE = 0.9


@dataclass(frozen=True)
class PlanRows:
    """A plan's rows. `held_out` has the validation rows as a table, where they are yet to be stored.

    `plan` is the one that was carried out, which may hold out a share in place of its validation set.
    """

    plan: TrainingPlan
    sampling: Sampling
    training: Labelled
    validation: Labelled | None = None
    held_out: Table | None = None

    @property
    def seen(self) -> Seen:
        columns = [*self.training.sample.features, self.training.sample.target]
        return Seen(self.training, columns, self.sampling, Notation.of(self.plan.read_as))


def prepare(service: Service, request: Request, upload: tuple[Cells, ReadOptions] | None) -> Prepare:
    """An uploaded table is stored with the job, so a refused request leaves nothing behind."""
    like = table = None
    if "like" in request:
        with service.database.read() as session:
            like = read_version(find_version(session, request["model"], request["like"]))
    if upload is not None:
        cells, options = upload
        notation = Notation.of(like["read_as"] if like else {})
        table = type_cells(cells, options, notation, column_types(like) if like else None)

    def add(session: Session) -> tuple[Payload, list[str]]:
        dataset = find_dataset(session, request["dataset"]) if table is None else store_table(session, table)
        plan = plan_training(session, request, dataset, like)
        check_classes(plan, dataset, service.settings.max_classes)
        check_addition(session, plan.model, {"target": plan.target, "task": plan.task})
        plan.warnings.extend([] if like else _policy_left_behind(session, plan.model))
        return asdict(plan), list(filter(None, [plan.dataset, plan.validation]))

    return add


def _policy_left_behind(session: Session, name: str) -> list[Notice]:
    model = session.scalar(select(Model).where(Model.name == name))
    if (
        model is None
        or (latest := latest_version(session, model)) is None
        or not read_version(latest)["policy"]
    ):
        return []
    message = (
        f"Version {latest.number} has a policy, and this one has none, so its answers have no 'action'. To "
        "keep a policy, train with 'like'."
    )
    return [notice("policy_not_kept", message)]


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        loaded = load_rows(session, TrainingPlan(**payload))
        plan, classes = loaded.plan, loaded.training.sample.target.categories
        check_addition(session, plan.model, {"target": plan.target, "task": plan.task, "classes": classes})
    trained, provenance = fit(loaded, progress)
    model, report = trained.model, trained.pruning()
    if plan.policy_to_keep is not None:
        with service.database.read() as session:
            kept, lost = kept_policy(
                plan.policy_to_keep, model, columns_of(session, find_dataset(session, plan.dataset))
            )
        provenance |= kept | {"warnings": [*lost, *provenance["warnings"]]}
    unseen = loaded.validation.sample if loaded.validation else None
    add_version = new_version(
        plan.model, model, provenance, training=loaded.training.sample, validation=unseen
    )

    def commit(session: Session) -> dict[str, Any]:
        # Held-out rows are stored with the version or not at all, so only now do they have an id.
        if loaded.held_out is not None:
            provenance["validation"] = store_table(session, loaded.held_out).id
        provenance["pruning"] = report and {**report, "validation": provenance["validation"]}
        provenance["tuned_on"] = (
            [find_dataset(session, provenance["validation"]).sha256] if trained.tuned else []
        )
        return add_version(session)

    return commit


def fit(loaded: PlanRows, progress: Progress) -> tuple[Trained, dict[str, Any]]:
    """Also returns how the model was made and how it scored."""
    plan, training, validation = loaded.plan, loaded.training, loaded.validation
    sample, unseen = training.sample, validation.sample if validation else None
    share = _FITTING_SHARE / (1 + (plan.folds or 0))
    started = time.perf_counter()
    trained = train(
        sample,
        plan.config,
        validation=unseen,
        progress=portion(progress, 0, share),
        needs_score=unseen is None and plan.folds is None,
    )
    fit_seconds = time.perf_counter() - started
    model = trained.model
    on_training = Scored.by(model, sample)
    folded = None if validation else trained.cross_validation
    if plan.folds is not None:
        folded, _ = cross_validate(
            sample,
            plan.config,
            plan.folds,
            validation=unseen,
            progress=portion(progress, share, _FITTING_SHARE),
        )
    provenance: dict[str, Any] = {
        **{name: getattr(plan, name) for name in ECHOED},
        **plan.steering,
        "origin": "trained",
        "dictionary": plan.dictionary,
        "weight_is_count": loaded.sampling.weight_is_count,
        "validation_left_out": validation.n_left_out if validation else 0,
        "params": plan.params | trained.params,
        "chosen_params": [name for name, value in trained.params.items() if value != plan.params.get(name)],
        "metrics": {
            "train": measure(model, on_training),
            "validation": evaluate(model, unseen) if unseen else None,
            "cross_validation": folded,
            **({"out_of_bag": trained.out_of_bag} if trained.out_of_bag else {}),
        },
        "timings": {"fit_seconds": round(fit_seconds, 6)},
        "warnings": [
            *plan.warnings,
            *training.warnings,
            *trained.warnings,
            *unpredicted_event(model, on_training),
            *(notices_for(model, validation) if validation else []),
            *(thin_sample_notices(unseen, "validation rows") if unseen else []),
            *([TUNED_ON_THIS_DATA] if trained.tuned else []),
            *([] if validation or folded or trained.out_of_bag else [NO_HELD_OUT_SCORE]),
        ],
    }
    return trained, provenance


def split_rows(frame: pl.DataFrame, plan: TrainingPlan) -> tuple[PlanRows, Floats]:
    """The rows to train on, and those of `validation_fraction`. Also returns each row's held-out share."""
    sampling = Sampling.of(vars(plan))
    is_count, warnings = settle_counts(frame, plan.features, plan.target, plan.weight, plan.weight_is_count)
    sampling = replace(sampling, weight_is_count=is_count)
    held = sampling.held_out(frame)
    training = training_sample(frame, plan, sampling, 1 - held)
    training.warnings.extend([*warnings, *_target_notices(training.sample)])
    if plan.group is None:
        training.warnings.extend(repeated_rows(training.sample, are_counted=bool(is_count)))
    rows = PlanRows(plan, sampling, training)
    if plan.validation_fraction is None:
        return rows, held
    return replace(rows, validation=_validation_rows(frame, plan.dataset, rows.seen, held)), held


def load_rows(session: Session, plan: TrainingPlan) -> PlanRows:
    dataset = find_dataset(session, plan.dataset)
    frame = load_frame(session, dataset, Sampling.of(vars(plan)).columns(plan.features))
    rows, held = split_rows(frame, plan)
    if validation := rows.validation:
        validation.warnings.extend(rows.seen.share_notices(session, dataset, validation.rows))
        originals = originals_at(load_originals(session, dataset), np.flatnonzero(held > 0))
        part = rows.sampling.part(load_frame(session, dataset), held)
        return replace(rows, held_out=part_table(part, dataset, originals))
    if plan.validation is None:
        return rows
    try:
        return replace(rows, validation=_stored_validation(session, plan, plan.validation, rows.seen))
    except Invalid as fault:
        if plan.fallback_fraction is None:
            raise
        cause = fault.cause if isinstance(fault, Unusable) else fault.detail.rstrip(".")
    message = (
        f"{plan.fallback_fraction:.0%} of the rows were held out in place of the validation set of version "
        f"{plan.like}: {cause}."
    )
    warnings = [*plan.warnings, notice("validation_replaced", message)]
    return load_rows(
        session, replace(plan, validation=None, validation_fraction=plan.fallback_fraction, warnings=warnings)
    )


def _stored_validation(session: Session, plan: TrainingPlan, ref: str, seen: Seen) -> Labelled:
    dataset, names = find_dataset(session, ref), seen.sampling.columns(plan.features)
    check_scorable(dataset, plan.features, vars(plan), "validation")
    read_warnings = check_typing(dataset, seen.columns)
    frame = load_as(session, dataset, names, names, seen.columns, seen.notation)
    validation = _validation_rows(frame, dataset.id, seen)
    validation.warnings.extend(read_warnings)
    validation = unseen_rows(session, seen, validation)
    check_units(session, seen.training, validation, range(len(plan.features)))
    if plan.fallback_fraction is not None and plan.is_new_data:
        check_alike(session, seen.training, validation)
    return validation


def _validation_rows(frame: pl.DataFrame, dataset: str, seen: Seen, shares: Floats | None = None) -> Labelled:
    return bound_sample(
        frame,
        seen.training.sample.features,
        seen.training.sample.target,
        dataset=dataset,
        sampling=seen.sampling,
        noun="Validation rows",
        notation=seen.notation,
        shares=shares,
    )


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
