"""The paths and rules of an ensemble's trees, read as each is first needed."""

from whytree.engine.explain.routes import Route, Unseen, remembered
from whytree.engine.kinds.table import rule_book
from whytree.engine.memos import Memo
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.rules import Document, RuleBook


class Members:
    """`route` takes the pair of a tree and its leaf."""

    def __init__(self, model: EnsembleModel) -> None:
        books = Memo[int, RuleBook](
            lambda tree: rule_book(model.member(tree)), lambda tree, _: 3000 + 12 * model.trees[tree].n_nodes
        )

        def read(pair: tuple[int, int]) -> Route:
            return Route.read(books[pair[0]], pair[1])

        self.route = remembered(read)

    def explain(self, tree: int, leaf: int, cells: list[float], row: int, unseen: Unseen) -> Document:
        route = self.route((tree, leaf))
        return {"tree": tree, "path": route.path(cells, row, unseen), "rule": route.rule}
