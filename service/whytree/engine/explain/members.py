"""The paths and rules of an ensemble's trees, read as each is first needed."""

from collections.abc import Collection
from functools import cache, lru_cache

from whytree.engine.explain.routes import MOST_ROUTES_KEPT, Route, Unseen, blend_of_trees
from whytree.engine.kinds.table import rule_book
from whytree.engine.model.columns import Label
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

    def contradicts(self, route: Route, prediction: Label) -> bool:
        """A boosted tree's rule names a change in a score, and so no answer at all."""
        return self._model.combine != "sum" and route.answer["prediction"] != prediction

    def blend(self, tree: int, route: Route, prediction: Label, gaps: Collection[int]) -> Document:
        n_rows = self._model.trees[tree].weight.item(0)
        return blend_of_trees(self._model, prediction, tree, route, gaps, n_rows=n_rows)

    def _route(self, tree: int, leaf: int) -> Route:
        # A tree keeps every condition that it has described, which over a whole forest is too many.
        if self.route.cache_info().misses % MOST_ROUTES_KEPT == 0:
            self._book.cache_clear()
        return Route.read(self._book(tree), leaf)
