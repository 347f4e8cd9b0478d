"""A random table, written in a random dialect, reads back as the values that were written."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from whytree.tables.reading import read_table
from whytree.tables.table import ReadOptions
from whytree.tables.writing import frame_to_rows

WORDS = ["north", "São Paulo", "a, b", "c; d", 'the "best"', "Köln", "x|y", "l'été"]
DATE_SPELLINGS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d"]


def random_table(draw):
    """Rows of plain values. The first rules out the other reading of a date or a decimal mark."""
    makers = {
        "amount": (12.5, lambda: round(draw.uniform(-5000, 50_000), 2)),
        "count": (7, lambda: draw.randint(-9, 900)),
        "région": ("south", lambda: draw.choice(WORDS)),
        "code": ("00017", lambda: f"{draw.randrange(2000):05}"),
        "active": (True, lambda: draw.random() < 0.5),
        "since": (date(2021, 3, 25), lambda: date(2020, 1, 1) + timedelta(draw.randrange(1500))),
    }
    names = ["amount", "count", *draw.sample(list(makers)[2:], draw.randint(1, 4))]
    draw.shuffle(names)
    rows = [{name: makers[name][0] for name in names}]
    for _ in range(draw.randint(8, 40)):
        gap = draw.choice(names) if draw.random() < 0.3 else None
        rows.append({name: None if name == gap else makers[name][1]() for name in names})
    return rows


def saved(rows, draw):
    delimiter, line_end = draw.choice(",;\t|"), draw.choice(["\n", "\r\n", "\r"])
    marks, grouped = draw.choice([",.", ".,"]), draw.random() < 0.3
    gap, dates = draw.choice(["", "?"]), draw.choice(DATE_SPELLINGS)
    case, padding = draw.choice([str.lower, str.upper, str.title]), draw.choice(["", "", " "])

    def spelt(value):
        if isinstance(value, bool):
            return case(str(value))
        if isinstance(value, float):
            return format(value, ",.2f" if grouped else ".2f").translate(str.maketrans(",.", marks))
        return gap if value is None else value.strftime(dates) if isinstance(value, date) else str(value)

    lines = [list(rows[0]), *([spelt(value) + padding for value in row.values()] for row in rows)]
    if draw.random() < 0.2:
        lines.insert(draw.randint(2, len(lines)), [])
    if draw.random() < 0.2:
        lines = [[*line, ""] if line else line for line in lines]
    text = io.StringIO()
    text.write(draw.choice(["", "", f"sep={delimiter}{line_end}", f"Customer export{line_end * 2}"]))
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=quoting).writerows(lines)
    content = text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if draw.random() < 0.2 else content


@given(seed=st.integers(0, 10**6))
def test_a_table_reads_back_from_any_dialect(tmp_path_factory, seed):
    draw = random.Random(seed)
    rows = random_table(draw)
    path = tmp_path_factory.getbasetemp() / "dialect"
    path.write_bytes(saved(rows, draw))
    expected = [
        {name: value.isoformat() if isinstance(value, date) else value for name, value in row.items()}
        for row in rows
    ]
    assert frame_to_rows(read_table(path, ReadOptions()).frame) == expected
