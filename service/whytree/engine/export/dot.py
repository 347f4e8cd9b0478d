"""A tree in Graphviz's DOT language."""

from collections.abc import Iterator

from whytree.engine.export.captions import captions, wrapped
from whytree.engine.model.models import TreeModel

# Graphviz reads both backslash escapes and HTML entities in a label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def tree_dot(model: TreeModel, title: str) -> Iterator[str]:
    """Nodes are named by their ids."""
    yield f"digraph tree {{\n  graph [label={_label(title)}, labelloc=t, ordering=out, fontname=Helvetica];\n"
    yield "  node [shape=box, style=rounded, fontname=Helvetica];\n"
    yield "  edge [arrowhead=none, color=gray70, fontname=Helvetica];\n"
    for node, caption in enumerate(captions(model)):
        fill = ', style="rounded,filled", fillcolor=gray95' if caption.answer else ""
        yield f"  {node} [label={_label(caption.answer, caption.facts)}{fill}];\n"
        if node:
            branch = f"label={_label(caption.condition)}, penwidth={caption.branch_width}"
            yield f"  {model.tree.parent[node]} -> {node} [{branch}];\n"
    yield "}\n"


def _label(*texts: str) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for text in texts for line in wrapped(text)) + '"'
