"""Whole lists, for pages that offer every item as a choice."""

from collections.abc import Callable

from whytree.api.schemas import MAX_PAGE
from whytree.store.paging import Item, Page


def everything(list_page: Callable[..., Page[Item]]) -> list[Item]:
    pages = [list_page(limit=MAX_PAGE, cursor=None)]
    while pages[-1].next is not None:
        pages.append(list_page(limit=MAX_PAGE, cursor=pages[-1].next))
    return [item for page in pages for item in page.items]
