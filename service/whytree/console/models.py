"""A model's pages: its versions, aliases and history, and the diff of two versions."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from flask import request

from whytree.api.analysis.diffs import diff_for_caller
from whytree.api.common.routing import current_service
from whytree.console.listing import datasets_on_offer, history_of, versions_of
from whytree.console.pages import Pages, attempt, render
from whytree.operations.registry import history, models
from whytree.operations.registry.lookup import DEFAULT_ALIAS
from whytree.problems import Invalid, NotFound
from whytree.store.history import Event

pages = Pages("models")

_MOST_LISTED = 50


@pages.page("/models/<name>", "get_model", "list_versions", "list_history", "get_alias")
def model(name: str) -> str:
    events = history_of(name)
    then = attempt(partial(_alias_then, name)) if request.args.get("at") else (None, None)
    try:
        document = models.get_model(current_service(), name)
    except NotFound:
        return render("model_deleted.html", name=name, events=events, then=then)
    own = versions_of(name)
    # A version that has been live is not the one to suggest: it is live now, or was withdrawn.
    tried = {event.version for event in events if event.alias == DEFAULT_ALIAS}
    way_on = document["aliases"].get(DEFAULT_ALIAS) if document["latest"] in tried else document["latest"]
    steps = {"way_back": way_back(events, own), "way_on": way_on}
    return render("model.html", model=document, versions=own, events=events, then=then, **steps)


def way_back(events: Iterable[Event], numbers: Collection[int]) -> dict[str, int]:
    """For each alias, the version before its present one. One that was rolled back is not offered again."""
    trails = defaultdict[str, list[int]](list)
    for event in events:
        if event.alias is not None:
            trail = trails[event.alias]
            if event.version is None:  # the alias was removed
                trail.clear()
            elif event.version in trail:
                del trail[trail.index(event.version) + 1 :]
            else:
                trail.append(event.version)
    earlier = {alias: [each for each in trail[:-1] if each in numbers] for alias, trail in trails.items()}
    return {alias: kept[-1] for alias, kept in earlier.items() if kept}


def _alias_then(name: str) -> dict[str, Any]:
    try:
        moment = datetime.fromisoformat(request.args["at"]).replace(tzinfo=UTC)
    except ValueError:
        raise Invalid("invalid_request", "Choose a date and a time.") from None
    return history.alias_at(current_service(), name, request.args.get("alias") or DEFAULT_ALIAS, moment)


@pages.page("/models/<name>/diff", "get_diff")
def diff(name: str) -> str:
    document, own = models.get_model(current_service(), name), versions_of(name)
    context: dict[str, Any] = {}
    if len(own) > 1:
        newest, earlier = list(own)[:2]
        usual = (document["aliases"].get(DEFAULT_ALIAS), own[newest]["parent"], earlier)
        old = request.args.get("from") or str(next(each for each in usual if each in own and each != newest))
        new, dataset = request.args.get("to") or str(newest), request.args.get("dataset") or None
        found, refusal = attempt(
            partial(diff_for_caller, name, old=old, new=new, dataset=dataset, limit=_MOST_LISTED)
        )
        context = {
            "asked": {"from": old, "to": new, "dataset": dataset},
            "datasets": datasets_on_offer(),
            "diff": found,
            "refusal": refusal,
        }
    return render("model_diff.html", model=document, versions=own, most=_MOST_LISTED, **context)
