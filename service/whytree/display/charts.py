"""Where the marks of a chart go. Places are in percent of the plot, from its top left."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whytree.display.scores import SOURCE_NAMES
from whytree.display.wording import figure, percent

_MOST_TICKS = 6

Point = tuple[float, float]
Series = Sequence[float | None]


@dataclass(frozen=True)
class Axis:
    """`place` turns a value into a percentage of the axis."""

    place: Callable[[float], float]
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Line:
    """`style` is its class in the style sheet. A `label` stands right of the plot, at `label_y`."""

    style: str
    points: list[Point]
    label: str = ""
    label_y: float = 0


@dataclass(frozen=True)
class Chart:
    """A dot comes with its tooltip, and `chosen_x` marks this version among others."""

    x: Axis
    y: Axis
    lines: list[Line]
    dots: list[tuple[Point, str]]
    chosen_x: float | None = None


_DIAGONAL = Line("reference", [(0, 100), (100, 0)])


def gains_curve(gains: list[dict[str, float]]) -> Chart:
    points = [(each["share_of_rows"], each["share_of_events"]) for each in gains]
    tips = [
        f"The top {percent(rows)} of rows hold {percent(events)} of the events" for rows, events in points
    ]
    return _against_diagonal(points, tips, start=[(0, 0)])


def calibration_plot(bands: list[dict[str, float]]) -> Chart:
    points = [(each["predicted"], each["observed"]) for each in bands]
    tips = [
        f"{figure(band['rows'])} rows: {percent(predicted)} predicted, {percent(observed)} observed"
        for band, (predicted, observed) in zip(bands, points, strict=True)
    ]
    return _against_diagonal(points, tips, start=[])


def _against_diagonal(points: list[Point], tips: list[str], start: list[Point]) -> Chart:
    """Both axes end just past the highest share, since a rare event would fill only a corner of 0 to 1."""
    shares = [0, *(share for point in points for share in point)]
    x, y = (_linear_axis(shares, as_percent=True, upward=upward) for upward in (False, True))
    line = [(x.place(across), y.place(up)) for across, up in start + points]
    dots = list(zip(line[len(start) :], tips, strict=True))
    return Chart(x, y, [_DIAGONAL, Line("measured", line)], dots)


def overfitting_curve(pruning: dict[str, Any]) -> Chart | None:
    """None where there is a single size of tree, or no scores, and so nothing to draw."""
    points = [point for point in pruning["curve"] if point["nodes"] > 0]
    scores = {
        name: [(point["nodes"], point[name]) for point in points if point[name] is not None]
        for name in ("train", "validation")
    }
    scores = {name: pairs for name, pairs in scores.items() if pairs}
    if not scores or points[0]["nodes"] == points[-1]["nodes"]:
        return None
    chosen = max(pruning["after"]["nodes"], points[0]["nodes"])
    x = _size_axis(points[0]["nodes"], points[-1]["nodes"])
    every_score = [score for pairs in scores.values() for _, score in pairs]
    y = _linear_axis(every_score, as_percent=pruning["metric"] == "accuracy", upward=True)
    label_ys = _apart([y.place(pairs[-1][1]) for pairs in scores.values()])
    lines = [
        Line(name, [(x.place(size), y.place(score)) for size, score in pairs], SOURCE_NAMES[name], label_y)
        for (name, pairs), label_y in zip(scores.items(), label_ys, strict=True)
    ]
    dots = [
        ((x.place(size), y.place(score)), f"{figure(score)} on {SOURCE_NAMES[name]} rows")
        for name, pairs in scores.items()
        for size, score in pairs
        if size == chosen
    ]
    return Chart(x, y, lines, dots, x.place(chosen))


def over_time(
    periods: list[dict[str, Any]], series: Mapping[str, Series], *, as_percent: bool = False
) -> Chart | None:
    """A line for each of `series`, which have a value or None for each period. None if all are empty."""
    known = {
        name: [(at, value) for at, value in enumerate(values) if value is not None]
        for name, values in series.items()
    }
    if not (values := [value for pairs in known.values() for _, value in pairs]):
        return None
    starts = [each["start"] for each in periods]
    is_hourly = not all(each.endswith("T00:00:00Z") for each in starts)
    names = [f"{each[5:10]} {each[11:16]}" if is_hourly else each[:10] for each in starts]

    def place(at: float) -> float:
        return round(100 * (at + 0.5) / len(periods), 2)

    x = Axis(place, [(place(at), names[at]) for at in range(0, len(names), math.ceil(len(names) / 3))])
    y = _linear_axis([0, *values], as_percent=as_percent, upward=True)
    lines = [
        Line(f"series-{turn}", [(place(at), y.place(value)) for at, value in pairs])
        for turn, pairs in enumerate(known.values())
    ]
    dots = [
        (
            (place(at), y.place(value)),
            f"{name}, {names[at]}: {percent(value) if as_percent else figure(value)}",
        )
        for name, pairs in known.items()
        for at, value in pairs
    ]
    return Chart(x, y, lines, dots)


def _linear_axis(values: list[float], *, as_percent: bool, upward: bool) -> Axis:
    levels, decimals = _round_levels(values)

    def place(value: float) -> float:
        share = (value - levels[0]) / (levels[-1] - levels[0])
        return round(100 * (1 - share if upward else share), 2)

    def written(level: float) -> str:
        if as_percent:
            return f"{level:.{max(decimals - 2, 0)}%}"
        return f"{level:,.{decimals}f}" if abs(level) < 1e5 and decimals < 5 else f"{level:.4g}"

    return Axis(place, [(place(level), written(level)) for level in levels])


def _size_axis(fewest: int, most: int) -> Axis:
    def place(n_nodes: float) -> float:
        return round(100 * math.log(n_nodes / fewest) / math.log(most / fewest), 2)

    return Axis(place, [(place(n_nodes), f"{n_nodes:,}") for n_nodes in _round_sizes(fewest, most)])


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
