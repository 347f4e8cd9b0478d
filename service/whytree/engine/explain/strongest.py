"""An ensemble's answers, each with the path and the rule of the tree that pushed hardest toward it."""

from collections.abc import Iterable, Sequence

import numpy as np

from whytree.engine.explain.part import Batch, Subject
from whytree.engine.explain.paths import headline, plain_answers
from whytree.engine.explain.routes import Headlines, Route, blend_of_trees, headlines_of
from whytree.engine.model.arrays import Ints
from whytree.engine.model.rules import Document


class EnsembleExplainer:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._model = subject, subject.ensemble

    def answers(self, batch: Batch, rows: Sequence[int], *, explain: bool) -> list[Document]:
        # Not `outputs[rows]`: NumPy lets go of the GIL for an index array, and the request loses its turn.
        answers = plain_answers(self._model, batch.outputs)
        if explain:
            trees, leaves = self._strongest(batch)
            routes = list(map(self._subject.members.route, zip(trees.tolist(), leaves.tolist(), strict=True)))
            blends = self._blends(batch, trees, routes)
            cells = batch.values.T.tolist()
            for row in rows:
                path = routes[row].path(cells[row], row, batch.unseen)
                rules = headline(routes[row].rule, blends.get(row))
                answers[row]["explanation"] = {"tree": trees.item(row), "path": path, **rules}
        return [answers[row] for row in rows]

    def headlines(self, batch: Batch) -> Headlines:
        trees, leaves = self._strongest(batch)
        pairs, places = np.unique(trees.astype(np.int64) << 32 | leaves, return_inverse=True)
        routes = [self._subject.members.route(divmod(pair, 2**32)) for pair in pairs.tolist()]
        blends = self._blends(batch, trees, map(routes.__getitem__, places))
        return headlines_of(routes, places, blends, batch.values, trees)

    def _blends(self, batch: Batch, trees: Ints, routes: Iterable[Route]) -> dict[int, Document]:
        """For the rows whose strongest rule names another answer, what to show instead."""
        model, blends = self._model, dict[int, Document]()
        if model.combine == "sum":  # a boosted tree's rule names a change in a score, and no answer at all
            return blends
        for row, (route, prediction) in enumerate(zip(routes, model.labels(batch.outputs), strict=True)):
            if route.answer["prediction"] != prediction:
                gaps = np.flatnonzero(np.isnan(batch.values[:, row])).tolist()
                blends[row] = blend_of_trees(model, prediction, trees.item(row), route, gaps)
        return blends

    def _strongest(self, batch: Batch) -> tuple[Ints, Ints]:
        """For each row the tree that pushed hardest toward the answer, and its leaf."""
        model, focus = self._model, batch.focus
        if focus.only is not None:
            return focus.only, model.leaves(batch.values)[np.arange(len(focus.only)), focus.only]
        directions = np.copysign(1, focus.scores - focus.bases) if model.is_regression else focus.signs
        addends = self._subject.additive.addends
        found = np.empty((2, len(directions)), dtype=np.int32)
        for rows, leaves in batch.leaves():
            found[:, rows] = addends.strongest(
                leaves, focus.columns[rows], directions[rows], model.is_regression
            )
        return found[0], found[1]
