"""How much a model holds once it serves, and how much work it is to write out. Both follow from its size."""

from whytree.engine.kinds.table import views_of
from whytree.engine.model._small_trees import MOST_NODES
from whytree.engine.model.codes import MOST_SPELT
from whytree.engine.model.models import Model
from whytree.engine.model.tree import Tree
from whytree.workload import NS, US


def n_bytes(model: Model) -> int:
    """Its arrays and labels, and all that binding and explaining derive from them but for the memos."""
    size, columns = model.size(), [*model.features, model.target]
    of_labels = sum(450 + 4 * len(str(label)) for column in columns for label in column.categories)
    total = 50_000 + 2000 * len(columns) + of_labels + sum(map(_of_tree, model.trees))
    total += sum(200 + 300 * len(formula.terms) for formula in model.formulas)
    if not model.trees:
        total += 1000 * size["nodes"] + 16 * size["rules"] * len(model.class_keys)
    if views_of(model).tree and not model.is_regression:  # its leaves as boxes
        total += size["leaves"] * (600 + 8 * len(model.used_features()))
    return total


def _of_tree(tree: Tree) -> int:
    stored = tree.nodes, tree.operands, tree.stats, tree.weight, tree.output
    n_sets = min(len(tree.operands), tree.n_leaves)
    of_steps = 16 * tree.n_nodes + 400 * n_sets if tree.n_nodes <= MOST_NODES else 0
    return 3000 + sum(each.nbytes for each in stored) + 2 * tree.output.nbytes + 30 * tree.n_nodes + of_steps


def seconds_to_list(model: Model, *, has_shares: bool = True) -> float:
    """The work of writing all its rules, or all its nodes, each with the share of every class or without."""
    n_classes, size = has_shares * len(model.class_keys), model.size()
    if not model.trees:
        return size["nodes"] * 20 * US + size["rules"] * n_classes * US
    (tree,) = model.trees
    of_features = [_of_condition(len(column.categories), len(column.name)) for column in model.features]
    tested = tree.nodes["feature"][tree.parent[1:]].tolist()
    n_terms = sum(len(formula.terms) for formula in model.formulas)
    return (
        size["nodes"] * (40 * US + n_classes * 1.5 * US)
        + sum(of_features[feature] for feature in tested)
        + int(tree.depth.sum()) * 0.5 * US
        + n_terms * 10 * US
    )


def _of_condition(n_categories: int, name_length: int) -> float:
    return min(n_categories, MOST_SPELT) * 0.7 * US + n_categories * 10 * NS + name_length * 30 * NS
