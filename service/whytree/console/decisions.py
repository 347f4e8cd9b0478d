"""The page of a model's recorded decisions and scoring runs."""

from functools import partial
from typing import Any

from flask import request

from whytree.api.common.routing import current_service
from whytree.api.common.schemas import load
from whytree.api.serving.decisions import DecisionsQuery
from whytree.console.pages import Pages, render
from whytree.operations.registry import models
from whytree.operations.serving import decisions, runs
from whytree.problems import NotFound

pages = Pages("decisions")

_MOST_LISTED = 50
_FILTERS = ("version", "prediction", "action", "rule", "since", "until")


@pages.page("/models/<name>/decisions", "list_decisions", "get_decision", "list_runs", "get_run")
def recorded(name: str) -> str:
    service, typed, run = current_service(), request.args.get("find", ""), request.args.get("run")
    document, cursor = models.get_model(service, name), request.args.get("cursor")
    given = {name: text for name in _FILTERS if (text := request.args.get(name, "").strip())}
    filters = load(DecisionsQuery(only=_FILTERS), given)
    search = partial(
        decisions.list_decisions, service, model=name, run=run, limit=_MOST_LISTED, cursor=cursor, **filters
    )
    # A space is more often pasted along than part of a reference, but it may be either.
    page = search(reference=(wanted := typed if typed.strip() else "") or None)
    if wanted != wanted.strip() and not page.items:
        page = search(reference=(wanted := wanted.strip()))
    return render(
        "model_decisions.html",
        model=document,
        wanted=wanted,
        filters=given,
        table_query=given | {key: text for key, text in (("reference", wanted), ("run", run)) if text},
        found=page.items or _with_id(name, wanted),
        following=page.next,
        runs=[runs.get_run(service, run)]
        if run
        else runs.list_runs(service, model=name, limit=_MOST_LISTED, cursor=None).items,
    )


def _with_id(name: str, decision_id: str) -> list[dict[str, Any]]:
    try:
        decision = decisions.get_decision(current_service(), decision_id)
    except NotFound:
        return []
    return [decision] if decision["model"] == name else []
