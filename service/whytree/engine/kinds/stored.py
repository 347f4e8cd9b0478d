"""The stored form of a model: one JSON document. docs/model-format.md describes it."""

import base64
import hashlib
import zlib
from collections.abc import Callable
from dataclasses import asdict, replace
from math import isfinite, prod
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import Condition
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.formulas import formula_document, read_formula
from whytree.engine.model.model_tree import ModelTree
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rule_list import RuleModel
from whytree.engine.model.tree import NODE, Tree, link
from whytree.engine.threads import in_threads

FORMAT = "whytree-model"
FORMAT_VERSION = 1

# The other fields of a node follow from the order of the nodes.
NODE_FIELDS = ("test", "feature", "threshold", "n_children", "missing_branch", "n_operands")
TREE_ARRAYS = ("operands", "stats", "weight", "output")
# Of a column. The first format lacked these, and a model without them keeps its fingerprint.
_ONLY_IF_SET = ("is_ordinal", "one_hot_group", "one_hot_optional")


def dumps(model: Model) -> bytes:
    return _serialised(model, lambda raw: base64.b64encode(zlib.compress(raw, 1)).decode())


def fingerprint(model: Model) -> str:
    """Arrays enter by their own hashes, because compressors differ in the bytes that they write."""
    return hashlib.sha256(_serialised(model, lambda raw: hashlib.sha256(raw).hexdigest())).hexdigest()


def loads(content: bytes) -> Model:
    return from_document(orjson.loads(content))


def from_document(document: dict[str, Any]) -> Model:
    """Trusts the document. One from elsewhere goes through soundness.py."""
    common: dict[str, Any] = {
        "features": tuple(map(read_column, document["features"])),
        "target": read_column(document["target"]),
        "priors": tuple(document["priors"]),
        "decision_rule": _decision_rule(document["policy"]),
    }
    if document["kind"] == EnsembleModel.kind:
        return EnsembleModel(
            **common,
            impurity=document["impurity"],
            combine=document["combine"],
            base=read_array(document["base"]),
            tree_weights=read_array(document["tree_weights"]),
            trees=tuple(in_threads(read_tree, document["trees"])),
        )
    if document["kind"] == RuleModel.kind:
        premises = tuple(tuple(map(_condition, premise)) for premise in document["premises"])
        return RuleModel(
            **common,
            premises=premises,
            stats=read_array(document["stats"]),
            output=read_array(document["output"]),
        )
    common |= {"impurity": document["impurity"], "tree": read_tree(document["tree"])}
    if "formulas" in document:
        return ModelTree(**common, formulas=tuple(map(read_formula, document["formulas"])))
    return TreeModel(**common)


def _serialised(model: Model, pack: Callable[[bytes], str]) -> bytes:
    def array_document(array: NDArray[Any]) -> dict[str, Any]:
        raw = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        return {"type": array.dtype.name, "shape": array.shape, "data": pack(raw)}

    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": model.kind,
        "features": list(map(_column_document, model.features)),
        "target": _column_document(model.target),
        "priors": model.priors,
        "policy": asdict(model.decision_rule),
        **_structure(model),
    }
    return orjson.dumps(document, default=array_document)


def _column_document(column: Column) -> dict[str, Any]:
    return {name: value for name, value in asdict(column).items() if name not in _ONLY_IF_SET or value}


def _structure(model: Model) -> dict[str, Any]:
    if isinstance(model, EnsembleModel):
        own = {name: getattr(model, name) for name in ("impurity", "combine", "base", "tree_weights")}
        return own | {"trees": [_tree_arrays(tree) for tree in model.trees]}
    if isinstance(model, RuleModel):
        premises = [[_condition_document(each) for each in premise] for premise in model.premises]
        return {"premises": premises, "stats": model.stats, "output": model.output}
    assert isinstance(model, TreeModel)
    own = {"impurity": model.impurity, "tree": _tree_arrays(model.tree)}
    if isinstance(model, ModelTree):
        own["formulas"] = list(map(formula_document, model.formulas))
    return own


def _condition_document(condition: Condition) -> dict[str, Any]:
    document: dict[str, Any] = {"feature": condition.feature, "or_missing": condition.or_missing}
    if condition.terms:
        document["terms"] = condition.terms
    if condition.categories is not None or condition.admits_no_value:
        return document | {"categories": sorted(condition.categories or ())}
    bounds = {"low": condition.low, "high": condition.high}
    return document | {name: bound for name, bound in bounds.items() if isfinite(bound)}


def _condition(document: dict[str, Any]) -> Condition:
    condition = Condition(**document)._replace(terms=tuple(map(tuple, document.get("terms", ()))))
    return (
        condition._replace(categories=frozenset(document["categories"]))
        if "categories" in document
        else condition
    )


def _tree_arrays(tree: Tree) -> dict[str, NDArray[Any]]:
    return {name: tree.nodes[name] for name in NODE_FIELDS} | {
        name: getattr(tree, name) for name in TREE_ARRAYS
    }


def read_tree(document: dict[str, Any]) -> Tree:
    nodes = np.zeros(document["test"]["shape"], NODE)
    for name in NODE_FIELDS:
        nodes[name] = read_array(document[name])
    link(nodes)
    return Tree(nodes, *(read_array(document[name]) for name in TREE_ARRAYS))


def read_array(document: dict[str, Any]) -> NDArray[Any]:
    """Unpacks no more than the shape calls for, and raises where the data hold more or less."""
    dtype, unpacker = np.dtype(document["type"]).newbyteorder("<"), zlib.decompressobj()
    raw = unpacker.decompress(
        base64.b64decode(document["data"]), prod(document["shape"]) * dtype.itemsize + 1
    )
    if not unpacker.eof:
        raise ValueError("The data do not end with the array.")
    return np.frombuffer(raw, dtype).reshape(document["shape"])


def _decision_rule(document: dict[str, Any]) -> DecisionRule:
    weights, costs = document["class_weights"], document["costs"]
    return DecisionRule(
        weights and tuple(weights),
        costs and tuple(map(tuple, costs)),
        document["positive"],
        document["cutoff"],
    )


def read_column(document: dict[str, Any]) -> Column:
    return replace(Column(**document), categories=tuple(document["categories"]))
