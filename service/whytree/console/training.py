"""The pages that train a version and compare learners. They share most of one form."""

from contextlib import suppress
from typing import Any

from flask import request

from whytree.api.common.routing import current_service
from whytree.console.listing import versions_of
from whytree.console.pages import Pages, render
from whytree.display.scores import METRIC_NAMES
from whytree.engine.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from whytree.engine.compare import metrics_for
from whytree.engine.prune.methods import TASKS
from whytree.operations.analysis.comparing import DEFAULT_CANDIDATES, request_of
from whytree.operations.core.jobs import get_job
from whytree.operations.datasets import storing
from whytree.operations.training.tasks import default_tasks
from whytree.problems import NotFound
from whytree.tables.inference.ids import looks_like_id

pages = Pages("training")

_N_OFFERED = 200


@pages.page("/train", "train", "list_algorithms")
def train() -> str:
    form, versions = _form(), {}
    with suppress(NotFound):
        versions = versions_of(form["model"]) if form["dataset"] else {}
    return render("train.html", **form, versions=versions.values(), algorithm=DEFAULT_ALGORITHM)


@pages.page("/compare", "compare_learners", "list_algorithms")
def compare() -> str:
    metrics = {
        kind: {metric: METRIC_NAMES[metric] for metric in metrics_for(n_classes, has_costs=True)}
        for kind, n_classes in {"number": 0, "two": 2, "many": 3}.items()
    }
    return render(
        "compare.html", **_form(), candidates=DEFAULT_CANDIDATES, metrics=metrics, earlier=_comparison()
    )


def _comparison() -> dict[str, Any] | None:
    """The one that the address names, with the request that trains a candidate."""
    job = get_job(current_service(), request.args["job"]) if "job" in request.args else None
    if job is None or job.kind != "compare" or job.result is None:
        return None
    usual = [
        ALGORITHMS[each["algorithm"]].resolve(job.result["task"], {}) for each in job.payload["candidates"]
    ]
    asked = [
        each
        | {"params": {name: value for name, value in each["params"].items() if value != defaults.get(name)}}
        for each, defaults in zip(job.payload["candidates"], usual, strict=True)
    ]
    metric = METRIC_NAMES[job.result["metric"]]
    return {"result": job.result, "shared": request_of(job.payload), "asked": asked, "metric": metric}


def _form() -> dict[str, Any]:
    service = current_service()
    offered = storing.list_datasets(service, limit=_N_OFFERED, cursor=None).items
    ref = request.args.get("dataset")
    dataset = storing.get_dataset(service, ref) if ref else next(iter(offered), None)
    if dataset is None:
        return {"dataset": None}
    last = [each["name"] for each in dataset.columns if each["name"] != dataset.read_as.get("weight")][-1]
    asked = request.args.get("target") or last
    return {
        "dataset": dataset,
        "others": [each for each in offered if each.id != dataset.id],
        "columns": [
            {**each, **choice._asdict(), "looks_like_id": looks_like_id(each, dataset.n_rows)}
            for each, choice in zip(dataset.columns, default_tasks(service, dataset), strict=True)
        ],
        "target": storing.find_column(dataset, asked, field="target")["name"],
        "model": request.args.get("model") or dataset.name or "",
        "tasks": TASKS,
    }
