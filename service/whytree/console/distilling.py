"""The page that distils an ensemble."""

from whytree.api.routing import current_service
from whytree.console.pages import Pages, render
from whytree.operations.distilling import why_not_distillable
from whytree.operations.versions import get_version

pages = Pages("distilling")


@pages.page("/models/<name>/versions/<ref>/distill", role="train")
def distill(name: str, ref: str) -> str:
    version = get_version(current_service(), name, ref)
    return render("distill.html", version=version, refusal=why_not_distillable(version))
