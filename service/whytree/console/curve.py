"""Where the marks of an overfitting curve go. Places are in percent of the plot, from its top left."""

import math
from dataclasses import dataclass
from typing import Any

_MOST_TICKS = 6


@dataclass(frozen=True)
class Line:
    name: str
    points: list[tuple[float, float]]
    label_y: float


@dataclass(frozen=True)
class Curve:
    lines: list[Line]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    chosen_x: float
    chosen_ys: list[float]


def overfitting_curve(pruning: dict[str, Any]) -> Curve | None:
    """None where there is a single size of tree, or no scores, and so nothing to draw."""
    points = [point for point in pruning["curve"] if point["nodes"] > 0]
    scores = {
        name: [(point["nodes"], point[name]) for point in points if point[name] is not None]
        for name in ("train", "validation")
    }
    scores = {name: pairs for name, pairs in scores.items() if pairs}
    if not scores or points[0]["nodes"] == points[-1]["nodes"]:
        return None
    fewest, most = points[0]["nodes"], points[-1]["nodes"]
    chosen = max(pruning["after"]["nodes"], fewest)
    levels, decimals = _round_levels([score for pairs in scores.values() for _, score in pairs])

    def x(n_nodes: int) -> float:
        return round(100 * math.log(n_nodes / fewest) / math.log(most / fewest), 2)

    def y(score: float) -> float:
        return round(100 * (levels[-1] - score) / (levels[-1] - levels[0]), 2)

    def written(level: float) -> str:
        if pruning["metric"] == "accuracy":
            return f"{level:.{max(decimals - 2, 0)}%}"
        return f"{level:,.{decimals}f}" if abs(level) < 1e5 and decimals < 5 else f"{level:.4g}"

    label_ys = _apart([y(pairs[-1][1]) for pairs in scores.values()])
    return Curve(
        lines=[
            Line(name, [(x(n_nodes), y(score)) for n_nodes, score in pairs], label_y)
            for (name, pairs), label_y in zip(scores.items(), label_ys, strict=True)
        ],
        x_ticks=[(x(n_nodes), f"{n_nodes:,}") for n_nodes in _round_sizes(fewest, most)],
        y_ticks=[(y(level), written(level)) for level in levels],
        chosen_x=x(chosen),
        chosen_ys=[y(score) for pairs in scores.values() for n_nodes, score in pairs if n_nodes == chosen],
    )


def _round_levels(scores: list[float]) -> tuple[list[float], int]:
    """Evenly spaced round numbers that enclose the scores, and the decimals that tell them apart."""
    low, high = round(min(scores), 12), round(max(scores), 12)
    if math.isclose(low, high):
        low, high = (low * 0.9, high) if high > 0 else (0, 1)
    least = (high - low) / (_MOST_TICKS - 1)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [place * step for place in range(first, last + 1)], max(0, -math.floor(math.log10(step)))


def _round_sizes(fewest: int, most: int) -> list[int]:
    powers = [10**exponent for exponent in range(len(str(most)))]
    sizes = [power * factor for power in powers for factor in (1, 2, 5) if fewest <= power * factor <= most]
    if len(sizes) > _MOST_TICKS:
        return [size for size in sizes if size in powers]
    return sizes if len(sizes) > 1 else [fewest, most]


def _apart(ys: list[float], gap: float = 7) -> list[float]:
    """Moves the labels of two lines that end close together away from each other."""
    if len(ys) < 2 or abs(ys[0] - ys[1]) >= gap:
        return ys
    middle, half = sum(ys) / 2, math.copysign(gap / 2, ys[1] - ys[0])
    return [middle - half, middle + half]
