"""The page of one version: its tree or rules, its scores, and a form to try a row."""

from whytree.api.common.routing import current_service
from whytree.console.pages import Pages, render
from whytree.engine.explain.boxes import why_no_boxes
from whytree.engine.export.formats import FORMATS
from whytree.engine.export.sql_dialects import DIALECTS
from whytree.operations.registry.catalog import Catalog
from whytree.operations.registry.models import get_model
from whytree.operations.registry.versions import get_version

pages = Pages("versions")


@pages.page("/models/<name>/versions/<ref>", role="predict")
def version(name: str, ref: str) -> str:
    service = current_service()
    document = get_version(service, name, ref)
    loaded = service.part(Catalog).get(name, str(document["version"]))
    model = loaded.model
    if model.kind == "ensemble":
        parts = ["paths"]
    else:
        parts = [] if why_no_boxes(model) else ["reason", "counterfactuals"]
    return render(
        "version.html",
        version=document,
        model=get_model(service, name),
        features=[model.features[place] for place in sorted(loaded.used_features)],
        class_keys=model.class_keys,
        event=model.class_keys[model.positive_class] if len(model.class_keys) == 2 else None,
        parts=parts,
        formats=[key for key, each in FORMATS.items() if each.fits(model)],
        dialects=list(DIALECTS),
    )
