from collections.abc import Sequence
from typing import Any

from whytree.engine.model.arrays import Floats

def plain_cells(
    rows: Sequence[dict[str, Any]], names: tuple[str, ...], codes: tuple[dict[str, float] | None, ...]
) -> tuple[Floats, list[tuple[int, int]]]: ...
def count_finite(cells: Floats) -> int: ...
def copy_numbers(cells: Floats, out: Floats) -> bool: ...
