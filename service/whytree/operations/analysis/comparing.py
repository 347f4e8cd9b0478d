"""Comparing learners on one table: what happens when it is asked for, and the job that does it."""

from dataclasses import asdict, replace
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from whytree.engine.compare import compare, metrics_for
from whytree.engine.progress import portion
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.datasets.storing import find_column, find_dataset
from whytree.operations.training.plan import Request, TrainingPlan, check_classes, plan_training
from whytree.operations.training.training import load_rows
from whytree.problems import Invalid, listing

DEFAULT_CANDIDATES = (DEFAULT_ALGORITHM, "scorecard", "gradient_boosting")


def prepare(service: Service, request: Request) -> Prepare:
    def add(session: Session) -> tuple[Payload, list[str]]:
        dataset = find_dataset(session, request["dataset"])
        # What is wrong whatever the learner is found first, so that it is not put down to a candidate.
        shared = plan_training(session, request | {"model": ""}, dataset, None)
        check_classes(shared, dataset, service.settings.max_classes)
        distinct = find_column(dataset, shared.target, field="target")["distinct"]
        n_classes, plans = distinct if shared.task == "classification" else 0, []
        candidates = request.get("candidates") or [
            {"algorithm": name} for name in DEFAULT_CANDIDATES if ALGORITHMS[name].takes_classes(n_classes)
        ]
        for place, candidate in enumerate(candidates):
            try:
                asked = request | candidate | {"model": "", "task": shared.task}
                plans.append(plan_training(session, asked, dataset, None))
            except Invalid as problem:
                detail = f"Candidate {place} ('{candidate['algorithm']}'): {problem.detail}"
                raise Invalid(problem.code, detail, field=f"candidates.{place}") from None
        offered = metrics_for(n_classes, has_costs=bool(request.get("costs")))
        if (metric := request.get("metric", offered[0])) not in offered:
            detail = f"There is no '{metric}' for this target. Choose from {listing(offered, most=20)}."
            raise Invalid("undefined_metric", detail, field="metric")
        payload = {
            "plan": asdict(shared),
            "candidates": [{"algorithm": plan.algorithm, "params": plan.params} for plan in plans],
            "metric": metric,
        }
        return payload, list(filter(None, [shared.dataset, shared.validation]))

    return add


def request_of(payload: Payload) -> dict[str, Any]:
    """The fields that train a version as a comparison's candidates were trained, but for the learner."""
    plan = payload["plan"]
    shared = ("dataset", "target", "task", "features", "weight_is_count", "group", "ordered", "seed")
    asked = {name: plan[name] for name in shared} | plan["steering"]
    return {name: value for name, value in asked.items() if value not in (None, {})} | {
        "weight": plan["weight"]
    }


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    plan = TrainingPlan(**payload["plan"])
    assert plan.folds is not None
    with service.database.read() as session:
        loaded = load_rows(session, plan)
    candidates = compare(
        loaded.training.sample,
        [replace(plan.config, **candidate) for candidate in payload["candidates"]],
        plan.folds,
        payload["metric"],
        validation=loaded.validation.sample if loaded.validation else None,
        progress=portion(progress, 0, 0.99),
    )
    held_out = loaded.validation.warnings if loaded.validation else []
    overlap = [each for each in held_out if each["code"] == "overlap"]
    result: dict[str, Any] = {
        "metric": payload["metric"],
        "candidates": candidates,
        "dataset": plan.dataset,
        "target": plan.target,
        "task": plan.task,
        "task_reason": plan.task_reason,
        "rows": loaded.training.sample.n_rows,
        "warnings": [*plan.warnings, *loaded.training.warnings, *overlap],
    }
    return lambda _session: result
