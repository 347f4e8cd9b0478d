"""The formats that a model can be taken elsewhere in."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from whytree.engine.export.json_file import write_json
from whytree.engine.export.options import Options
from whytree.engine.export.pmml import write_pmml
from whytree.engine.export.sql import write_sql
from whytree.engine.model.arrays import Positions
from whytree.engine.model.models import KIND_NAMES, Model, TreeModel
from whytree.engine.model.tree import EVERY_BRANCH, Tree
from whytree.problems import Invalid

APPROXIMATE = (
    "Approximate: where a tested value is missing or unseen, this file follows the heaviest branch. "
    "The service blends all branches, so its answer for such a row may differ."
)


@dataclass(frozen=True)
class Format:
    """`kinds` are those of `Model.kind`. Unless a format `can_blend`, `write` never meets EVERY_BRANCH."""

    media_type: str
    suffix: str
    write: Callable[[Model, Options], bytes]
    kinds: tuple[str, ...]
    can_blend: bool = False


def _write_onnx(model: Model, options: Options) -> bytes:
    # Imported here, so that only a process that writes this format pays for the library's memory.
    from whytree.engine.export.onnx_model import write_onnx

    return write_onnx(model, options)


FORMATS: dict[str, Format] = {
    "json": Format("application/json", "json", write_json, ("tree", "rules", "ensemble"), can_blend=True),
    "sql": Format("application/sql", "sql", write_sql, ("tree", "rules")),
    "pmml": Format("application/xml", "pmml", write_pmml, ("tree", "rules")),
    "onnx": Format("application/octet-stream", "onnx", _write_onnx, ("tree", "ensemble")),
}


def export(model: Model, name: str, options: Options) -> bytes:
    chosen = FORMATS[name]
    if model.kind not in chosen.kinds:
        offered = " or ".join(other for other, each in FORMATS.items() if model.kind in each.kinds)
        detail = (
            f"This version is {KIND_NAMES[model.kind]}, which is not offered as {name}. Ask for {offered}."
        )
        raise Invalid("not_exportable", detail, field="format")
    if isinstance(model, TreeModel) and not chosen.can_blend and _blending(model.tree).size:
        if not options.approximate:
            detail = (
                f"This tree blends its branches where a value is missing, which {name} cannot do exactly. "
                "Train with `missing: learned`, or add `approximate=true` to send such rows down the "
                "heaviest branch."
            )
            raise Invalid("fractional_missing", detail, field="approximate")
        model = replace(model, tree=down_the_heaviest(model.tree))
        options = replace(options, notes=(*options.notes, APPROXIMATE))
    return chosen.write(model, options)


def down_the_heaviest(tree: Tree) -> Tree:
    """The tree in which a row that would be split takes the first branch with most training weight."""
    nodes = tree.nodes.copy()
    for node in _blending(tree).tolist():
        nodes["missing_branch"][node] = np.argmax(tree.weight[tree.children(node)])
    return replace(tree, nodes=nodes)


def _blending(tree: Tree) -> Positions:
    return np.flatnonzero((tree.nodes["missing_branch"] == EVERY_BRANCH) & ~tree.is_leaf)
