"""The paths and rules of an ensemble's trees, read as each is first needed."""

from functools import cache, lru_cache

from whytree.engine.explain.routes import MOST_ROUTES_KEPT, Route, Unseen
from whytree.engine.kinds.table import rule_book
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.rules import Document


class Members:
    def __init__(self, model: EnsembleModel) -> None:
        self._model = model
        self._book = cache(lambda tree: rule_book(model.member(tree)))
        self.route = lru_cache(MOST_ROUTES_KEPT)(self._route)

    def explain(self, tree: int, leaf: int, cells: list[float], row: int, unseen: Unseen) -> Document:
        route = self.route(tree, leaf)
        return {"tree": tree, "path": route.path(cells, row, unseen), "rule": route.rule}

    def _route(self, tree: int, leaf: int) -> Route:
        # A tree keeps every condition that it has described, which over a whole forest is too many.
        if self.route.cache_info().misses % MOST_ROUTES_KEPT == 0:
            self._book.cache_clear()
        return Route.read(self._book(tree), leaf)
