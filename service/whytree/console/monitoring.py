"""The page of a model's life after go-live: outcomes, and whether it still works."""

from flask import request

from whytree.api.common.routing import current_service
from whytree.console.listing import datasets_on_offer, versions_of
from whytree.console.pages import Pages, render
from whytree.operations.monitoring.monitoring import list_monitoring
from whytree.operations.registry import models
from whytree.operations.registry.lookup import DEFAULT_ALIAS

pages = Pages("monitoring")

_N_LISTED = 12


@pages.page("/models/<name>/monitoring", "list_monitoring")
def results(name: str) -> str:
    service = current_service()
    model, page = (
        models.get_model(service, name),
        list_monitoring(service, name, limit=_N_LISTED, cursor=request.args.get("cursor")),
    )
    chosen = [each for each in page.items if each["id"] == request.args.get("result")] or page.items
    return render(
        "model_monitoring.html",
        model=model,
        versions=versions_of(name),
        live=model["aliases"].get(DEFAULT_ALIAS, model["latest"]),
        page=page,
        result=chosen[0] if chosen else None,
        datasets=datasets_on_offer(),
    )
