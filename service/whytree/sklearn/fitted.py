"""What an estimator holds once it is fitted: a version, as the service would load it."""

from html import escape
from typing import Any

from whytree.engine.export.listing import listing_of
from whytree.engine.export.svg import tree_svg
from whytree.engine.kinds.table import rule_book, views_of
from whytree.engine.measure.rates import rates_adder
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.selection import select_tree

_MOST_NODES_DRAWN = 2000  # a larger picture makes a notebook sluggish


class Fitted:
    def __init__(self, version: LoadedVersion) -> None:
        self.version = version

    def rules(self, tree: int | None) -> dict[str, list[Any]]:
        """By column, as in the service's CSV listing."""
        shown, model = select_tree(self.version, tree).model, self.version.model
        book, event = rule_book(shown), None
        rules = book.rules()
        if len(shown.class_keys) == 2:
            event, n_rows = (
                model.class_keys[model.positive_class],
                self.version.document["metrics"]["train"]["rows"],
            )
            rules = map(rates_adder(book, model.positive_class, n_rows), rules)
        header, rows = listing_of(shown, event).rows(rules)
        listed = list(rows)
        return {name: [row[place] for row in listed] for place, name in enumerate(header)}

    def drawing(self, tree: int | None) -> str:
        selection = select_tree(self.version, tree)
        return "".join(tree_svg(selection.tree_model(), selection.model.target.name))

    def pictures(self) -> dict[str, str]:
        """For a notebook, by media type: the tree, an ensemble's first, or else the rules."""
        model = self.version.model
        if model.trees:
            return (
                {"image/svg+xml": self.drawing(None)} if model.trees[0].n_nodes <= _MOST_NODES_DRAWN else {}
            )
        book = views_of(model).rules
        assert book is not None
        text = "\n".join(listing_of(model, None).lines(book.rules(), None))
        return {"text/html": f"<pre>{escape(text)}</pre>"}
