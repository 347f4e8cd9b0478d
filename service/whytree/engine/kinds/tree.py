"""A single tree, with a constant or a formula in each leaf."""

from collections.abc import Sequence

import numpy as np

from whytree.engine.kinds.documents import read_tree, tree_arrays
from whytree.engine.kinds.kind import Kind, Views
from whytree.engine.kinds.soundness import are_cells, are_codes, check_impurity, require, sound_tree
from whytree.engine.measure.impurity import tree_credit
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.formulas import formula_document, read_formula
from whytree.engine.model.model_tree import ModelTree
from whytree.engine.model.models import TreeModel
from whytree.engine.model.rules import Document, TreeRules
from whytree.engine.model.tree import SQUARED_ERROR, Tree


def _write(model: TreeModel) -> Document:
    own: Document = {"impurity": model.impurity, "tree": tree_arrays(model.tree)}
    return own | {"formulas": list(map(formula_document, model.formulas))} if model.formulas else own


def _read(document: Document, common: Document) -> TreeModel:
    common = common | {"impurity": document["impurity"], "tree": read_tree(document["tree"])}
    if "formulas" in document:
        return ModelTree(**common, formulas=tuple(map(read_formula, document["formulas"])))
    return TreeModel(**common)


def _check(document: Document, features: Sequence[Column], n_classes: int) -> None:
    tree = sound_tree(document["tree"], "tree", features, n_classes, may_blend="formulas" not in document)
    check_impurity(document, n_classes)
    if "formulas" in document:
        require(not n_classes, "formulas", "are for regression only")
        _check_formulas(document["formulas"], tree, features)


def _check_formulas(formulas: Sequence[Document], tree: Tree, features: Sequence[Column]) -> None:
    require(len(formulas) == tree.n_nodes, "formulas", "must have one for each node")
    for node, formula in enumerate(formulas):
        for read in (term["input"] for term in formula["terms"]):
            require(read["feature"] < len(features), f"formulas.{node}", "must name features")
            column, origin, codes = features[read["feature"]], read["origin"], read["categories"]
            fits = (origin is not None) == column.is_temporal and (codes is None) == column.is_ordered
            fits = fits and are_cells(column, [origin]) and are_codes(column, codes or ())
            require(fits, f"formulas.{node}", "must read each feature as its type allows")


def _credit(model: TreeModel) -> Floats:
    """The impurity that tests remove. What a leaf's formula removes is shared by its terms' variances."""
    by_formulas = np.zeros(len(model.features))
    for leaf in model.tree.leaves.tolist() if model.formulas else ():
        formula = model.formulas[leaf]
        removed = max(model.tree.stats[leaf, SQUARED_ERROR] - formula.squared_error, 0)
        swings = np.square([term.coefficient * term.spread for term in formula.terms])
        features = np.array([term.input.feature for term in formula.terms], dtype=np.intp)
        np.add.at(by_formulas, features, removed * (swings / (swings.sum() or 1)))
    return tree_credit(model.features, model.reweighted_tree, model.impurity) + by_formulas


KIND = Kind(
    noun="a single tree",
    fields=frozenset(["impurity", "tree"]),
    optional_fields=frozenset(["formulas"]),
    write=_write,
    read=_read,
    check=_check,
    credit=_credit,
    views=lambda model: Views(tree=model, make_rules=lambda: TreeRules(model)),
)
