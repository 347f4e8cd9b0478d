"""The pages that give a version a policy, and that edit its tree."""

from whytree.api.common.routing import current_service
from whytree.console.listing import datasets_on_offer
from whytree.console.pages import Pages, render
from whytree.engine.kinds.table import views_of
from whytree.operations.datasets.storing import get_dataset
from whytree.operations.registry.catalog import Catalog
from whytree.operations.training.editing import why_not_editable

pages = Pages("deciding")

_MOST_SUGGESTED = 200


@pages.page("/models/<name>/versions/<ref>/policy", "set_policy", "preview_policy", "get_dataset")
def policy(name: str, ref: str) -> str:
    service = current_service()
    loaded = service.part(Catalog).get(name, ref)
    version, model, views = loaded.document, loaded.model, views_of(loaded.model)
    in_table = get_dataset(service, version["dataset"]).columns if version["dataset"] else []
    columns = {
        each["name"]: {"type": each["type"], "values": [top["value"] for top in each.get("top", ())]}
        for each in in_table
        if each["name"] != model.target.name
    }
    for each in loaded.inputs.columns:
        values = each.categories[:_MOST_SUGGESTED] or columns.get(each.name, {}).get("values", [])
        columns[each.name] = {"type": "ordinal" if each.is_ordinal else each.type, "values": values}
    return render(
        "policy.html",
        version=version,
        columns=columns,
        event=model.class_keys[model.positive_class] if len(model.class_keys) == 2 else None,
        card=views.card,
        has_rules="rules" in views.names,
        datasets=datasets_on_offer(),
    )


@pages.page("/models/<name>/versions/<ref>/edit", "edit", "list_splits", "get_tree", "get_set")
def edit(name: str, ref: str) -> str:
    loaded = current_service().part(Catalog).get(name, ref)
    model = loaded.model
    return render(
        "edit.html",
        version=loaded.document,
        refusal=why_not_editable(loaded),
        features=model.features,
        class_keys=model.class_keys,
        event=model.class_keys[model.positive_class] if len(model.class_keys) == 2 else None,
    )
