"""Numbers that are read straight from a CSV file's bytes, against Python's reading of their text."""

import io
from random import Random

import polars as pl
import pytest

from whytree.tables.formats import plain_numbers
from whytree.tables.formats.plain_numbers import plain_columns, read_numbers
from whytree.tables.parsing import to_text
from whytree.tables.table import ReadOptions

PATTERNS = plain_columns([["0.5", "0.5", "text", "1"]], "abcd", ReadOptions())


def digits(draw, most):
    return "".join(draw.choices("0001234567899", k=draw.randrange(most + 1)))


def whole(draw):
    return draw.choice(["", "-"]) + str(int(digits(draw, 15) or 0))


def decimal(draw):
    fraction = "0" * draw.choice([0, 0, 3, 4]) + digits(draw, draw.choice([3, 18]))
    return whole(draw) + f".{fraction}" * bool(fraction) + draw.choice([""] * 9 + ["e-7"])


@pytest.mark.parametrize(("mark", "line_end"), [(",", "\n"), (";", "\r\n"), ("\t", "\n")])
@pytest.mark.parametrize("block_bytes", [37, 2**20])
def test_each_cell_has_its_value_and_keeps_its_spelling(monkeypatch, mark, line_end, block_bytes):
    monkeypatch.setattr(plain_numbers, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(plain_numbers, "_BYTES_AT_ONCE", block_bytes * 100)
    draw, texts = Random(block_bytes), ["", "é", f'"a{mark}""b""\n1{mark}2"', "longer than one word"]
    columns = {
        place: [draw.choice([make(draw)] * 8 + ["", "?"]) for _ in range(5000)]
        for place, make in ((1, decimal), (3, whole))
    }
    lines = (
        mark.join(["0", draw.choice([one, f'"{one}"']), draw.choice(texts), draw.choice([two, f'"{two}"'])])
        for one, two in zip(*columns.values(), strict=True)
    )
    found = read_numbers(io.BytesIO(line_end.join(lines).encode()), mark, (5000, 4), PATTERNS)
    assert found.keys() == columns.keys()
    for place, (values, spelt) in found.items():
        expected = [None if cell in ("", "?") else float(cell) for cell in columns[place]]
        assert list(map(repr, values)) == list(map(repr, expected))
        assert spelt.fill_null(to_text(values)).fill_null("").to_list() == columns[place]


@pytest.mark.parametrize(
    "cell",
    ["012", "1.", ".5", "-", "+1", " 1", "1 ", "1x", "1.2.3", "nan", '"1,5"', '"1""2"', "1" * 16, "\u0661"],
)
def test_a_column_with_any_other_cell_is_left_as_text(cell):
    body = io.BytesIO(f"0,1.5,a,1\n0,{cell},a,2\n0,2.5,a,3\n".encode())
    found = read_numbers(body, ",", (3, 4), PATTERNS)
    assert list(found) == [3]
    assert found[3].values.equals(pl.Series([1.0, 2.0, 3.0]))
