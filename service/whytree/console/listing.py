"""Whole lists, for pages that offer every item as a choice."""

from collections.abc import Callable
from functools import partial
from typing import Any

from whytree.api.common.routing import current_service
from whytree.api.common.schemas import MAX_PAGE
from whytree.console.pages import may
from whytree.operations.datasets.storing import list_datasets
from whytree.operations.registry.history import list_history
from whytree.operations.registry.versions import list_versions
from whytree.store.datasets import Dataset
from whytree.store.history import Event
from whytree.store.paging import Item, Page


def everything(list_page: Callable[..., Page[Item]]) -> list[Item]:
    pages = [list_page(limit=MAX_PAGE, cursor=None)]
    while pages[-1].next is not None:
        pages.append(list_page(limit=MAX_PAGE, cursor=pages[-1].next))
    return [item for page in pages for item in page.items]


def datasets_on_offer() -> list[Dataset]:
    return everything(partial(list_datasets, current_service())) if may("list_datasets") else []


def history_of(name: str) -> list[Event]:
    """Oldest first."""
    return everything(partial(list_history, current_service(), name))


def versions_of(name: str) -> dict[int, dict[str, Any]]:
    """By number, newest first."""
    listed = everything(partial(list_versions, current_service(), name))
    return {version["version"]: version for version in reversed(listed)}
