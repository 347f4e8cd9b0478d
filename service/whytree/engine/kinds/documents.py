"""The parts of a stored model that every kind shares: columns, trees and arrays."""

import base64
import zlib
from dataclasses import asdict, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.columns import Column
from whytree.engine.model.tree import NODE, Tree, link

# The other fields of a node follow from the order of the nodes.
NODE_FIELDS = ("test", "feature", "threshold", "n_children", "missing_branch", "n_operands")
TREE_ARRAYS = ("operands", "stats", "weight", "output")
# Of a column. The first format lacked these, and a model without them keeps its fingerprint.
_ONLY_IF_SET = ("is_ordinal", "one_hot_group", "one_hot_optional")


def column_document(column: Column) -> dict[str, Any]:
    return {name: value for name, value in asdict(column).items() if name not in _ONLY_IF_SET or value}


def read_column(document: dict[str, Any]) -> Column:
    return replace(Column(**document), categories=tuple(document["categories"]))


def tree_arrays(tree: Tree) -> dict[str, NDArray[Any]]:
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
