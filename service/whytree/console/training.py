"""The page that trains a version."""

from contextlib import suppress

from flask import request

from whytree.api.routing import current_service
from whytree.console.listing import versions_of
from whytree.console.pages import Pages, render
from whytree.engine.algorithms import default_algorithm
from whytree.engine.prune.methods import TASKS
from whytree.operations import datasets
from whytree.operations.training_plan import task_for
from whytree.problems import NotFound

pages = Pages("training")

_N_OFFERED = 200


@pages.page("/train", role="train")
def train() -> str:
    service = current_service()
    offered = datasets.list_datasets(service, limit=_N_OFFERED, cursor=None).items
    ref = request.args.get("dataset")
    dataset = datasets.get_dataset(service, ref) if ref else next(iter(offered), None)
    if dataset is None:
        return render("train.html", dataset=None)
    asked = request.args.get("target") or dataset.columns[-1]["name"]
    model, versions = request.args.get("model") or dataset.name or "", {}
    with suppress(NotFound):
        versions = versions_of(model)
    return render(
        "train.html",
        dataset=dataset,
        others=[each for each in offered if each.id != dataset.id],
        columns=[{**each, "task": task_for(each, each["type"], None)} for each in dataset.columns],
        target=datasets.find_column(dataset, asked, field="target")["name"],
        model=model,
        versions=versions.values(),
        algorithms={task: default_algorithm(task) for task in TASKS},
    )
