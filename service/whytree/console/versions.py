"""The pages of one version: the one that shows it, and those that put it to work or make another from it."""

from dataclasses import replace

from flask import request

from whytree.api.common.routing import current_service
from whytree.console.listing import datasets_on_offer, history_of
from whytree.console.pages import Pages, may, render
from whytree.display.cards import shown_card
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.capabilities import capabilities
from whytree.engine.distill import STUDENTS
from whytree.engine.export.dialects.table import DIALECTS
from whytree.engine.export.formats import FORMATS
from whytree.engine.model.codes import MOST_SPELT
from whytree.engine.model.columns import Column
from whytree.engine.prune.methods import METHODS, default_method
from whytree.operations.analysis.evaluation import list_evaluations
from whytree.operations.monitoring.monitoring import list_monitoring
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.registry.lookup import DEFAULT_ALIAS
from whytree.operations.registry.models import get_model
from whytree.operations.registry.versions import get_version, learner_config
from whytree.operations.training.distilling import why_not_distillable
from whytree.problems import NotFound

pages = Pages("versions")

_N_EVALUATIONS = 10
_SHOWN_PARTS = ("paths", "reason", "counterfactuals", "reason_codes")


@pages.page("/models/<name>/versions/<ref>", "get_version", "get_tree", "get_rules", "get_set", "get_schema")
def version(name: str, ref: str) -> str:
    service = current_service()
    try:
        document = get_version(service, name, ref)
    except NotFound:
        # Children, decisions and jobs go on naming a version after it has been deleted.
        for event in history_of(name):
            if event.event == "version_deleted" and str(event.version) == ref:
                return render("version_deleted.html", name=name, event=event)
        raise
    loaded = service.part(Catalog).get(name, str(document["version"]))
    model, parent = loaded.model, get_model(service, name)
    return render(
        "version.html",
        version=document,
        model=parent,
        card=shown_card(service, loaded),
        features=loaded.tested,
        tried=_tried_columns(loaded),
        goals=list(dict.fromkeys([*(loaded.policy.actions if loaded.policy else ()), *model.class_keys])),
        has_long_sets=any(len(column.categories) > MOST_SPELT for column in loaded.tested),
        class_keys=model.class_keys,
        event=model.class_keys[model.positive_class] if len(model.class_keys) == 2 else None,
        shown_parts=[part for part in _SHOWN_PARTS if part in document["capabilities"]["explain"]],
        # Also those that need `approximate`, which the form offers.
        formats=[key for key, each in FORMATS.items() if each.writer_for(model, loaded.policy)],
        dialects=DIALECTS,
        alerts=_alerts(loaded),
        successor=None
        if DEFAULT_ALIAS in parent["aliases"] or parent["latest"] != loaded.number
        else _runner_up(name),
    )


def _alerts(version: LoadedVersion) -> list[dict[str, str]]:
    """Those of its newest monitoring."""
    if not may("list_monitoring"):
        return []
    newest = list_monitoring(
        current_service(), version.model_name, version=str(version.number), limit=1, cursor=None
    )
    return [alert for result in newest.items for alert in result["alerts"]]


def _tried_columns(version: LoadedVersion) -> list[Column]:
    """With the categories to choose from. There are none where only a few of many are known."""
    if version.policy is None:
        return version.tested
    named = {
        each.name: each.categories[:-1]
        for each in map(version.policy.columns.__getitem__, version.policy.tested)
    }
    named |= {
        each["name"]: ()
        for each in version.document["policy_columns"]
        if each["type"] == "categorical" and not each["is_closed"]
    }
    return [replace(each, categories=named.get(each.name, each.categories)) for each in version.inputs.needed]


def _runner_up(name: str) -> int | None:
    """The version that is the latest once the present one is deleted."""
    events = history_of(name)
    deleted = {event.version for event in events if event.event == "version_deleted"}
    kept = [
        event.version for event in events if event.event == "version_added" and event.version not in deleted
    ]
    return kept[-2] if len(kept) > 1 else None


@pages.page("/models/<name>/versions/<ref>/evaluations", "list_evaluations")
def evaluations(name: str, ref: str) -> str:
    service = current_service()
    page = list_evaluations(service, name, ref, limit=_N_EVALUATIONS, cursor=request.args.get("cursor"))
    loaded = service.part(Catalog).get(name, ref)
    return render(
        "evaluations.html",
        version=get_version(service, name, ref),
        class_keys=loaded.model.class_keys,
        page=page,
        datasets=datasets_on_offer(),
    )


@pages.page("/models/<name>/versions/<ref>/score", "predict")
def score(name: str, ref: str) -> str:
    service = current_service()
    version, model = get_version(service, name, ref), get_model(service, name)
    columns = service.part(Catalog).get(name, ref).inputs.needed
    return render("score.html", version=version, model=model, columns=columns, datasets=datasets_on_offer())


@pages.page("/models/<name>/versions/<ref>/prune", "prune", "list_algorithms")
def prune(name: str, ref: str) -> str:
    service = current_service()
    loaded = service.part(Catalog).get(name, ref)
    version, config = loaded.document, learner_config(loaded.document)
    # The form lets one choose a validation set, so it offers the methods that need one too.
    offered = capabilities(loaded.model, config, has_training=bool(version["dataset"]), has_validation=True)
    return render(
        "prune.html",
        version=version,
        methods=[METHODS[method] for method in offered["prune"]],
        suggested=default_method(loaded.model),
        datasets=datasets_on_offer(),
    )


@pages.page("/models/<name>/versions/<ref>/distill", "distill")
def distill(name: str, ref: str) -> str:
    version = current_service().part(Catalog).get(name, ref)
    return render(
        "distill.html",
        version=version.document,
        datasets=datasets_on_offer(),
        refusal=why_not_distillable(version),
        has_choice=all(ALGORITHMS[each].takes_classes(len(version.model.class_keys)) for each in STUDENTS),
    )
