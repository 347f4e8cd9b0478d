"""The page that makes and revokes keys."""

from functools import partial

from whytree.api.common.routing import current_service
from whytree.console.listing import everything
from whytree.console.pages import Pages, render
from whytree.operations.core.keys import list_keys

pages = Pages("keys")


@pages.page("/keys", "list_keys")
def keys() -> str:
    return render("keys.html", keys=everything(partial(list_keys, current_service())))
