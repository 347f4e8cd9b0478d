"""The page that distils an ensemble."""

from whytree.api.common.routing import current_service
from whytree.console.pages import Pages, render
from whytree.operations.registry.versions import get_version
from whytree.operations.training.distilling import why_not_distillable

pages = Pages("distilling")


@pages.page("/models/<name>/versions/<ref>/distill", role="train")
def distill(name: str, ref: str) -> str:
    version = get_version(current_service(), name, ref)
    return render("distill.html", version=version, refusal=why_not_distillable(version))
