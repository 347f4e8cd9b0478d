"""A tree or a rule list as a PMML 4.4 TreeModel.

An evaluator takes the first child whose predicate holds, so a rule list is a tree of one level. Nodes are
written in a loop, for trees can be very deep.
"""

from collections.abc import Iterator, Sequence

from whytree.engine.export.options import Options
from whytree.engine.export.pmml_document import PmmlDocument
from whytree.engine.export.pmml_elements import element, opening
from whytree.engine.export.pmml_fields import typed
from whytree.engine.kinds.table import rule_book
from whytree.engine.model.columns import Label
from whytree.engine.model.conditions import Condition, merged
from whytree.engine.model.models import Model
from whytree.engine.model.rules import TreeRules, show_weight


def write_pmml(model: Model, options: Options) -> bytes:
    document = PmmlDocument(model, options)
    writer = _Writer(model, document)
    nodes, outputs = list(writer.nodes()), list(writer.outputs())
    return document.written(
        "TreeModel", model.target, outputs, nodes, functionName=model.task, missingValueStrategy="none"
    )


class _Writer:
    def __init__(self, model: Model, document: PmmlDocument) -> None:
        self._model, self._book = model, rule_book(model)
        self._new_name, self._premise = document.new_name, document.premise

    def outputs(self) -> Iterator[str]:
        def output(name: str, **attributes: Label) -> str:
            return element("OutputField", name=self._new_name(name), **attributes)

        yield output("prediction", feature="predictedValue", **typed(self._model.target))
        yield output("rule", feature="entityId", optype="categorical", dataType="string")
        for key in self._model.class_keys:
            yield output(f"probability({key})", feature="probability", value=key, dataType="double")

    def nodes(self) -> Iterator[str]:
        book = self._book
        if not isinstance(book, TreeRules):
            yield opening("Node") + self._premise([])
            yield from (self._leaf(rule, merged(book.steps(rule))) for rule in book.deciders())
            yield "</Node>"
            return
        n_open = 0
        for node in book.tree.reading_order.tolist():
            depth, conditions = book.tree.depth.item(node), [book.branch(node)] if node else []
            yield from ["</Node>"] * (n_open - depth)
            if book.tree.is_leaf[node]:
                n_open = depth
                yield self._leaf(node, conditions)
            else:
                n_open = depth + 1
                yield opening("Node") + self._premise(conditions)
        yield from ["</Node>"] * n_open

    def _leaf(self, decider: int, conditions: Sequence[Condition]) -> str:
        outcome = self._book.outcome(decider)
        support = outcome["support"]
        distribution = (
            element(
                "ScoreDistribution", value=key, recordCount=show_weight(share * support), probability=share
            )
            for key, share in outcome.get("probabilities", {}).items()
        )
        return element(
            "Node",
            self._premise(conditions),
            *distribution,
            id=self._book.rule_id(decider),
            score=outcome["prediction"],
            recordCount=support,
        )
