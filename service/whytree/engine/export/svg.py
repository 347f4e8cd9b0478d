"""A tree as an SVG picture. It grows from left to right, so it reads in the order of its rules.

There is no style sheet and no script, so the picture survives a strict content security policy.
"""

from collections.abc import Iterator
from html import escape
from itertools import accumulate
from unicodedata import east_asian_width

import numpy as np

from whytree.engine.export.captions import Caption, captions, colour, printable, wrapped
from whytree.engine.model.columns import spell
from whytree.engine.model.models import TreeModel
from whytree.engine.model.tree import Tree

# In pixels. A font of fixed pitch is the only kind whose width is known without measuring it.
_FONT = 'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13"'
_LETTER, _LINE, _BAR, _PADDING, _MARGIN = 8, 16, 8, 7, 16
_ROW_GAP, _COLUMN_GAP, _LEAST_WIDTH = 8, 44, 480
_INK, _FAINT_INK, _BRANCH, _TRACK, _LEAF = "#1b1f24", "#57606a", "#c3cad2", "#e4e8ec", "#f3f6f9"

# A line of text, and the attributes that it is set with.
_Line = tuple[str, str]


def tree_svg(model: TreeModel, title: str) -> Iterator[str]:
    tree, said = model.tree, captions(model)
    depths, parents = tree.depth.tolist(), tree.parent.tolist()
    lines = [_lines(caption) for caption in said]
    heights = [len(each) * _LINE + _BAR + 2 * _PADDING + 2 for each in lines]
    widths = [0] * (depths[-1] + 1)
    for depth, each in zip(depths, lines, strict=True):
        widths[depth] = max(widths[depth], *(_width(text) + 2 * _PADDING for text, _ in each))
    lefts = list(accumulate((width + _COLUMN_GAP for width in widths), initial=_MARGIN))

    title = " ".join(wrapped(title))
    width = max(lefts[-1] - _COLUMN_GAP, _MARGIN + _width(title), _LEAST_WIDTH) + _MARGIN
    legend, top = _legend(model, width)
    middles, bottom = _middles(tree, heights, top)
    height = bottom + _MARGIN
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" {_FONT} fill="{_INK}">\n<title>{escape(title)}</title>\n'
    )
    yield _rect(0, 0, width, height, "#fff") + _text(_MARGIN, _MARGIN, title, ' font-weight="bold"') + legend
    yield f'\n<g fill="none" stroke="{_BRANCH}">\n'
    for node, parent in enumerate(parents[1:], start=1):
        end = lefts[depths[node]]
        start, bend = end - _COLUMN_GAP, end - _COLUMN_GAP // 2
        leaving, arriving = middles[parent], middles[node]
        curve = f"M{start} {leaving}C{bend} {leaving} {bend} {arriving} {end} {arriving}"
        yield f'<path data-branch="{node}" d="{curve}" stroke-width="{said[node].branch_width}"/>\n'
    yield "</g>\n"
    for node, bar in enumerate(_bars(model, said)):
        left, top = lefts[depths[node]], middles[node] - heights[node] // 2
        yield f'<g data-node="{node}" transform="translate({left} {top})">'
        yield _box(said[node], lines[node], bar, widths[depths[node]], heights[node]) + "</g>\n"
    yield "</svg>\n"


def _middles(tree: Tree, heights: list[int], top: int) -> tuple[list[int], int]:
    """How far down each box's middle is, and where the lowest box ends.

    Each subtree has a band of its own, so nothing overlaps, and a parent faces the middle of its children.
    """
    children = [tree.children(node) for node in range(tree.n_nodes)]
    above = [(height + _ROW_GAP) // 2 for height in heights]
    below = above.copy()
    # Children come after their parents. At first, each middle is measured from the parent's.
    middles = [top] * tree.n_nodes
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        first, last = children[node][0], children[node][-1]
        offsets = [0, *accumulate(below[child - 1] + above[child] for child in children[node][1:])]
        middles[first : last + 1] = [offset - offsets[-1] // 2 for offset in offsets]
        above[node] = max(above[node], above[first] - middles[first])
        below[node] = max(below[node], below[last] + middles[last])
    middles[0] += above[0]
    for node, parent in enumerate(tree.parent[1:].tolist(), start=1):
        middles[node] += middles[parent]
    return middles, middles[0] + below[0]


def _lines(caption: Caption) -> list[_Line]:
    parts = (
        (caption.condition, ""),
        (caption.answer, ' font-weight="bold"'),
        (caption.facts, f' fill="{_FAINT_INK}"'),
    )
    return [(line, attributes) for text, attributes in parts for line in wrapped(text)]


def _bars(model: TreeModel, said: list[Caption]) -> list[list[float]]:
    """The classes' shares or, for a number, where the node lies between the lowest and the highest."""
    if not model.is_regression:
        return [caption.shares for caption in said]
    values = model.tree.output
    return list(((values - values.min()) / (np.ptp(values) or 1)).tolist())


def _box(caption: Caption, lines: list[_Line], bar: list[float], width: int, height: int) -> str:
    in_full = "\n".join(
        printable(text) for text in (caption.condition, caption.answer, caption.facts) if text
    )
    fill, stroke = (_LEAF, _FAINT_INK) if caption.answer else ("#fff", _BRANCH)
    parts = [
        f"<title>{escape(in_full)}</title>",
        f'<rect width="{width}" height="{height}" rx="5" fill="{fill}" stroke="{stroke}"/>',
        *(_text(_PADDING, _PADDING + row * _LINE, *line) for row, line in enumerate(lines)),
    ]
    left, top, length = float(_PADDING), height - _PADDING - _BAR, width - 2 * _PADDING
    parts.append(_rect(left, top, length, _BAR, _TRACK))
    for position, share in enumerate(bar):
        if share > 0:
            parts.append(_rect(left, top, share * length, _BAR, colour(position)))
            left += share * length
    return "".join(parts)


def _legend(model: TreeModel, width: int) -> tuple[str, int]:
    """What the colours mean, and where the room below that begins."""
    values = model.tree.output
    names = [spell(label) for label in model.target.categories]
    parts, left, top = [], _MARGIN, _MARGIN + _LINE + _ROW_GAP
    for position, name in enumerate(
        names or [f"from {values.min():.4g} (empty) to {values.max():.4g} (full)"]
    ):
        lines = wrapped(name)
        shown = lines[0] + "…" if names and len(lines) > 1 else " ".join(lines)
        length = _LINE + _width(shown)
        if left + length > width - _MARGIN:
            left, top = _MARGIN, top + _LINE
        parts += [_rect(left, top + 2, 11, 11, colour(position)), _text(left + _LINE, top, shown)]
        left += length + _LINE
    return "".join(parts), top + _LINE + _ROW_GAP


def _width(text: str) -> int:
    return _LETTER * (len(text) + sum(east_asian_width(letter) in "WF" for letter in text))


def _text(left: int, top: int, text: str, attributes: str = "") -> str:
    return f'<text x="{left}" y="{top + 12}"{attributes}>{escape(text)}</text>'


def _rect(left: float, top: int, width: float, height: int, fill: str) -> str:
    return f'<rect x="{round(left, 2)}" y="{top}" width="{round(width, 2)}" height="{height}" fill="{fill}"/>'
