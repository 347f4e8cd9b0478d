"""The paths and rules of an ensemble's trees, read as each is first needed."""

from functools import cache, lru_cache

from whytree.engine.explain.paths import MOST_ROUTES_KEPT, Explainer, Route, Unseen, observed_path
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.rules import Document


class Members:
    def __init__(self, model: EnsembleModel) -> None:
        self._explainer = cache(lambda tree: Explainer(model.member(tree)))
        self.route = lru_cache(MOST_ROUTES_KEPT)(self._route)

    def explain(self, tree: int, leaf: int, cells: list[float], row: int, unseen: Unseen) -> Document:
        route = self.route(tree, leaf)
        return {"tree": tree, "path": observed_path(route, cells, row, unseen), "rule": route.rule}

    def _route(self, tree: int, leaf: int) -> Route:
        # A tree keeps every condition that it has described, which over a whole forest is too many.
        if self.route.cache_info().misses % MOST_ROUTES_KEPT == 0:
            self._explainer.cache_clear()
        return self._explainer(tree).read_route(leaf)
