"""What a drawing of a tree says about each node, whatever its format."""

import re
import textwrap
from colorsys import hls_to_rgb
from typing import NamedTuple

from whytree.engine.model.conditions import as_text
from whytree.engine.model.models import TreeModel
from whytree.engine.model.rules import TreeRules, conclusion

# Control characters, what XML forbids, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LINE_LENGTH, _MOST_LINES = 30, 4
_THINNEST, _THICKEST = 1, 14

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
_GOLDEN_TURN = 0.381966


class Caption(NamedTuple):
    """`condition` leads from the parent. Only a leaf has an `answer`, and only classes have `shares`."""

    condition: str
    answer: str
    facts: str
    shares: list[float]
    branch_width: float


def captions(model: TreeModel) -> list[Caption]:
    """By node."""
    tree, book = model.tree, TreeRules(model)
    all_rows, listed = book.outcome(0)["support"], []
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        outcome = book.outcome(node)
        rows = outcome["support"]
        facts = f"{round(rows, 2):,} {'row' if rows == 1 else 'rows'}"
        shares = [] if model.is_regression or rows <= 0 else (tree.stats[node] / rows).tolist()
        if outcome["confidence"] is not None:
            facts += f", {outcome['confidence']:.1%}".replace(".0%", "%")
            facts += "" if is_leaf else f" {as_text(outcome['prediction'])}"
        listed.append(
            Caption(
                book.describe(book.branch(node))["text"] if node else "All rows",
                f"{book.rule_id(node)}: {conclusion(outcome)}" if is_leaf else "",
                facts,
                shares,
                round(_THINNEST + (_THICKEST - _THINNEST) * rows / (all_rows or 1), 2),
            )
        )
    return listed


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def wrapped(text: str) -> list[str]:
    """A few short lines, which end in an ellipsis if there was more."""
    most = _LINE_LENGTH * _MOST_LINES
    lines = textwrap.wrap(printable(text[:most]), _LINE_LENGTH, break_on_hyphens=False)
    if len(text) > most or len(lines) > _MOST_LINES:
        lines = lines[:_MOST_LINES] or [""]
        lines[-1] += "…"
    return lines


def colour(position: int) -> str:
    """Of a class."""
    if position < len(_COLOURS):
        return _COLOURS[position]
    return "#" + bytes(round(255 * part) for part in hls_to_rgb(position * _GOLDEN_TURN % 1, 0.4, 0.5)).hex()
