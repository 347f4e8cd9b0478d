"""The page that prunes a version."""

from functools import partial

from whytree.api.common.routing import current_service
from whytree.console.listing import everything
from whytree.console.pages import Pages, render
from whytree.engine.prune.methods import METHODS, default_method
from whytree.operations.datasets import storing
from whytree.operations.registry import versions

pages = Pages("pruning")


@pages.page("/models/<name>/versions/<ref>/prune", role="train")
def prune(name: str, ref: str) -> str:
    service = current_service()
    version = versions.get_version(service, name, ref)
    methods = [
        method
        for method in METHODS.values()
        if version["task"] in method.tasks and (method.keeps_monotone or not version.get("monotone"))
    ]
    return render(
        "prune.html",
        version=version,
        methods=methods,
        suggested=default_method(version["task"]),
        datasets=everything(partial(storing.list_datasets, service)),
    )
