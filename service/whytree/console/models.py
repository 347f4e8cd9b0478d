"""A model's pages: its versions and aliases, the diff of two versions, and its recorded decisions."""

from functools import partial
from typing import Any

import orjson
from flask import request

from whytree.api.common.routing import current_service
from whytree.console.listing import everything, versions_of
from whytree.console.pages import Pages, render
from whytree.operations.analysis import diffs
from whytree.operations.datasets import storing
from whytree.operations.registry import history, models
from whytree.operations.serving import decisions, runs
from whytree.problems import NotFound, Problem

pages = Pages("models")

_MOST_LISTED = 50


@pages.page("/models/<name>", role="predict")
def model(name: str) -> str:
    service = current_service()
    document, own = models.get_model(service, name), versions_of(name)
    events = everything(partial(history.list_history, service, name))
    before = {event.alias: event.previous for event in events if event.event == "alias_moved"}
    return render(
        "model.html",
        model=document,
        versions=own,
        events=events[::-1],
        way_back={alias: number for alias, number in before.items() if number in own},
    )


@pages.page("/models/<name>/diff", role="train")
def diff(name: str) -> str:
    service = current_service()
    document, own = models.get_model(service, name), versions_of(name)
    context: dict[str, Any] = {}
    if len(own) > 1:
        newest, earlier = list(own)[:2]
        parent = own[newest]["parent"]
        old = request.args.get("from") or str(parent if parent in own else earlier)
        new, dataset = request.args.get("to") or str(newest), request.args.get("dataset") or None
        context = {
            "asked": {"from": old, "to": new, "dataset": dataset},
            "datasets": everything(partial(storing.list_datasets, service)),
        }
        try:
            context["diff"] = diffs.diff(service, name, old=old, new=new, dataset=dataset, limit=_MOST_LISTED)
        except Problem as problem:
            context["refusal"] = problem.detail
    return render("model_diff.html", model=document, versions=own, most=_MOST_LISTED, **context)


@pages.page("/models/<name>/decisions", role="admin")
def recorded(name: str) -> str:
    service = current_service()
    document, wanted = models.get_model(service, name), request.args.get("find", "")
    page = decisions.list_decisions(
        service, model=name, reference=wanted or None, limit=_MOST_LISTED, cursor=request.args.get("cursor")
    )
    found = page.items or _with_id(name, wanted.strip())
    scored = runs.list_runs(service, model=name, limit=_MOST_LISTED, cursor=None).items
    return render(
        "model_decisions.html", model=document, wanted=wanted, found=found, following=page.next, runs=scored
    )


@pages.app_template_filter()
def as_json(document: object) -> str:
    """For people to read: Jinja's `tojson` writes `<=` as an escape."""
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z).decode()


def _with_id(name: str, decision_id: str) -> list[dict[str, Any]]:
    try:
        decision = decisions.get_decision(current_service(), decision_id)
    except NotFound:
        return []
    return [decision] if decision["model"] == name else []
