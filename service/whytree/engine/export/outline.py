"""A tree as a flat list of nodes, and as indented text."""

from collections.abc import Iterator

from whytree.engine.measure.impurity import impurity_removed, node_impurities
from whytree.engine.model.columns import spell
from whytree.engine.model.conditions import as_text
from whytree.engine.model.models import TreeModel
from whytree.engine.model.rules import Document, TreeRules, conclusion, show_weight
from whytree.engine.model.tree import Test


def node_documents(model: TreeModel) -> Iterator[Document]:
    """Parents before children, with `id` the place in the list. `condition` leads from the parent."""
    tree, book = model.tree, TreeRules(model)
    impurities = node_impurities(tree, model.impurity).tolist()
    removed = impurity_removed(tree, model.impurity)
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        tests_one = not is_leaf and tree.nodes["test"][node] != Test.OBLIQUE
        document = {
            "id": node,
            "parent": tree.parent.item(node) if node else None,
            "depth": tree.depth.item(node),
            "children": list(tree.children(node)),
            "condition": book.describe(book.branch(node)) if node else None,
            "feature": model.features[tree.nodes["feature"][node]].name if tests_one else None,
            "rule": book.rule_id(node) if is_leaf else None,
            **book.outcome(node),
            "impurity": impurities[node],
            "gain": None if is_leaf else float(removed[node] / tree.weight[node]),
        }
        if not model.is_regression:
            counts = map(show_weight, tree.stats[node].tolist())
            document["counts"] = dict(zip(model.class_keys, counts, strict=True))
        yield document


def tree_lines(model: TreeModel) -> Iterator[str]:
    tree, book = model.tree, TreeRules(model)
    event = model.class_keys[model.positive_class] if len(model.class_keys) == 2 else None
    for node in tree.reading_order.tolist():
        line = "|   " * (tree.depth.item(node) - 1) + book.describe(book.branch(node))["text"] if node else ""
        if tree.is_leaf[node]:
            outcome = book.outcome(node)
            answer = f"{conclusion(outcome)}  [{book.rule_id(node)}: {row_summary(outcome, event)}]"
            yield f"{line}: {answer}" if node else answer
        elif node:
            yield line


def rule_line(rule: Document, event: str | None = None, *, with_rate: bool = False) -> str:
    text = row_summary(rule, event)
    if with_rate and rule["rate"] is not None:
        text += ", rate {:.3f} ({:.3f} to {:.3f})".format(rule["rate"], *rule["interval"])
    return f"{rule['id']}: {rule['text']}  [{text}]"


def row_summary(outcome: Document, event: str | None = None) -> str:
    """The training rows behind a leaf or a rule, in a few words.

    The probability of the `event` leads where it is not simply those rows' share, as after shrinkage.
    """
    text = f"support {round(outcome['support'], 2)}"
    if event is not None:
        probabilities = outcome["probabilities"]
        if abs(probabilities[spell(outcome["prediction"])] - (outcome["confidence"] or 0)) > 1e-9:
            text = f"P({as_text(event)}) {probabilities[event]:.3f}, {text}"
    if outcome["confidence"] is not None:
        return f"{text}, confidence {outcome['confidence']:.3f}"
    return text if outcome.get("rmse") is None else f"{text}, rmse {outcome['rmse']:.4g}"
