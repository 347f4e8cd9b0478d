"""The pages of one version: the one that shows it, and the forms that prune and distil it."""

from functools import partial

from whytree.api.common.routing import current_service
from whytree.console.cards import shown_card
from whytree.console.listing import everything
from whytree.console.pages import Pages, render
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.capabilities import capabilities
from whytree.engine.distill import STUDENTS
from whytree.engine.export.formats import FORMATS
from whytree.engine.export.sql_dialects import DIALECTS
from whytree.engine.model.codes import MOST_SPELT
from whytree.engine.prune.methods import METHODS, default_method
from whytree.operations.datasets import storing
from whytree.operations.registry.catalog import Catalog
from whytree.operations.registry.models import get_model
from whytree.operations.registry.versions import get_version, learner_config
from whytree.operations.training.distilling import why_not_distillable

pages = Pages("versions")

_SHOWN_PARTS = ("paths", "reason", "counterfactuals")


@pages.page("/models/<name>/versions/<ref>", role="predict")
def version(name: str, ref: str) -> str:
    service = current_service()
    document = get_version(service, name, ref)
    loaded = service.part(Catalog).get(name, str(document["version"]))
    model = loaded.model
    return render(
        "version.html",
        version=document,
        model=get_model(service, name),
        card=shown_card(loaded),
        features=loaded.tested,
        has_long_sets=any(len(column.categories) > MOST_SPELT for column in loaded.tested),
        class_keys=model.class_keys,
        event=model.class_keys[model.positive_class] if len(model.class_keys) == 2 else None,
        parts=[part for part in _SHOWN_PARTS if part in document["capabilities"]["explain"]],
        # Also those that need `approximate`, which the form offers.
        formats=[key for key, each in FORMATS.items() if each.writer_for(model)],
        dialects=list(DIALECTS),
    )


@pages.page("/models/<name>/versions/<ref>/prune", role="train")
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
        datasets=everything(partial(storing.list_datasets, service)),
    )


@pages.page("/models/<name>/versions/<ref>/distill", role="train")
def distill(name: str, ref: str) -> str:
    version = current_service().part(Catalog).get(name, ref)
    return render(
        "distill.html",
        version=version.document,
        refusal=why_not_distillable(version),
        has_choice=all(ALGORITHMS[each].takes_classes(len(version.model.class_keys)) for each in STUDENTS),
    )
