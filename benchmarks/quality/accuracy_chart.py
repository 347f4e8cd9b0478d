"""The chart of mean score against size."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import Bbox

from benchmarks.quality.accuracy import Result

_OURS, _OTHERS = "#0b62c4", "#666666"
# Where a label may stand beside its point, best first: an offset in points, and its alignment.
_PLACES = [
    ((6 * side, rise), "left" if side > 0 else "right")
    for rise, side in product((0, 7, -7, 15, -15, 24, -24, 33, -33), (1, -1))
]


class Panel(NamedTuple):
    title: str
    ours: dict[str, Result]
    others: dict[str, Result]


def draw(panels: Sequence[Panel], path: Path) -> None:
    # The salt and the lack of a date make equal results give an equal file.
    with rc_context({"svg.hashsalt": "", "svg.fonttype": "none", "font.size": 9, "text.parse_math": False}):
        figure = Figure(figsize=(9, 5.2 * len(panels)), layout="constrained")
        points = [
            (axes, _plot(axes, panel))
            for axes, panel in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True)
        ]
        figure.draw_without_rendering()
        for axes, each in points:
            _label(axes, each)
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _plot(axes: Axes, panel: Panel) -> list[tuple[str, str, float, float]]:
    """Returns each point's label, colour, size and score."""
    everyone = [*panel.ours.items(), *panel.others.items()]
    low, high = np.percentile([mean.score for _, mean in everyone], [25, 75])
    floor = low - 2.5 * (high - low)  # one stump would squeeze all the others into a corner
    points = []
    for means, colour, marker, legend in (
        (panel.ours, _OURS, "o", "Whytree"),
        (panel.others, _OTHERS, "s", "Other tools"),
    ):
        sized = [
            (_short(name), colour, size, score)
            for name, (score, size) in means.items()
            if size and score >= floor
        ]
        if sized:
            _, _, sizes, scores = zip(*sized, strict=True)
            axes.scatter(
                sizes, scores, s=26, color=colour, marker=marker, label=legend, zorder=3 + (colour == _OURS)
            )
        if ensembles := [(score, name) for name, (score, size) in means.items() if size is None]:
            score, name = max(ensembles)
            axes.axhline(score, color=colour, linestyle="--", linewidth=1, label=f"Best ensemble: {name}")
        points += sized
    below = [f"{_short(name)} {score:.3f}" for name, (score, size) in everyone if size and score < floor]
    note = f"\nBelow the chart: {', '.join(below)}" if below else ""
    axes.set(xscale="log", xlabel=f"Leaves or rules (geometric mean; fewer are easier to read){note}")
    axes.set_title(panel.title, loc="left", fontweight="bold")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(x=0.13, y=0.07)
    axes.grid(color="#e8e8e8")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return points


def _short(name: str) -> str:
    return name.replace("max_leaves=", "≤").replace("pruning=none", "greedy").replace("pruning=rule", "rules")


def _label(axes: Axes, points: list[tuple[str, str, float, float]]) -> None:
    """Gives each label the first place that is clear of the points and of the labels so far."""
    centres = [axes.transData.transform((size, score)) for _, _, size, score in points]
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in centres]
    for text, colour, size, score in points:
        for offset, side in _PLACES:
            label = axes.annotate(
                text, (size, score), offset, textcoords="offset points", ha=side, va="center", color=colour
            )
            box = label.get_window_extent()
            if not box.count_overlaps(taken) or (offset, side) == _PLACES[-1]:
                break
            label.remove()
        taken.append(box)
        if abs(offset[1]) > 7:
            leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "shrinkA": 0}
            axes.annotate("", (size, score), offset, textcoords="offset points", arrowprops=leader)
