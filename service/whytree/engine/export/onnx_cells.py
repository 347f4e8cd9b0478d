"""An input's values as the engine's cells, in an ONNX graph."""

from collections.abc import Iterable, Iterator
from math import nan

from onnx import TensorProto

from whytree.engine.export.onnx_graph import Graph
from whytree.engine.export.readings import WHITE_SPACE_PATTERN, Reading, folded_pattern, literal_pattern
from whytree.engine.model.columns import Column

_LONGEST_PATTERN = 100_000  # RE2 refuses to compile one that is much longer


def read_cells(graph: Graph, values: str, column: Column, reading: Reading) -> str:
    if column.is_ordered:
        is_missing = graph.apply("IsInf", values)
        for marker in reading.marker_numbers:
            is_missing = graph.apply("Or", is_missing, graph.apply("Equal", values, graph.constant(marker)))
        return graph.apply("Where", is_missing, graph.constant(nan), values)
    # A spelling's number is its place in `codes`, where 0 stands for no match.
    codes = [None, *dict.fromkeys([*reading.loose.values(), *reading.strict.values()])]
    numbers = {code: number for number, code in enumerate(codes) if number}
    loose = [(folded_pattern(text), numbers[code]) for text, code in reading.loose.items()]
    strict = [(literal_pattern(text), numbers[code]) for text, code in reading.strict.items()]
    padding = f"[{literal_pattern(reading.padding)}]*"
    found = _matched(graph, values, loose, f"(?i){WHITE_SPACE_PATTERN}*(?:", ")")
    if strict:
        exactly = _matched(graph, values, strict, f"{padding}(?:", f"){padding}")
        found = graph.apply("Where", graph.apply("Greater", exactly, graph.integers(0)), exactly, found)
    return graph.look_up([nan if code is None else code for code in codes], found)


def _matched(graph: Graph, values: str, patterns: list[tuple[str, int]], start: str, end: str) -> str:
    """The number of the pattern that each value matches, or 0.

    ONNX cannot change text, only match it. One expression for each binary digit of the numbers is enough.
    """
    total = graph.apply("Expand", graph.integers(0), graph.apply("Shape", values))
    for digit in range(max((number for _, number in patterns), default=0).bit_length()):
        is_set = graph.constant(False, bool)
        for ways in _alternatives(pattern for pattern, number in patterns if number >> digit & 1):
            is_set = graph.apply(
                "Or", is_set, graph.apply("RegexFullMatch", values, pattern=start + ways + end)
            )
        worth = graph.apply(
            "Mul", graph.apply("Cast", is_set, to=TensorProto.INT64), graph.integers(1 << digit)
        )
        total = graph.apply("Add", total, worth)
    return total


def _alternatives(patterns: Iterable[str]) -> Iterator[str]:
    """The patterns joined into as few as are short enough."""
    ways, length = list[str](), 0
    for pattern in patterns:
        if ways and length + len(pattern) > _LONGEST_PATTERN:
            yield "|".join(ways)
            ways, length = [], 0
        ways.append(pattern)
        length += len(pattern)
    if ways:
        yield "|".join(ways)
