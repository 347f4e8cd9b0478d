import csv
import io

import polars as pl
import pytest

from whytree.tables.writing import frames_to_csv, rows_to_csv


def parsed(pieces):
    return list(csv.reader(io.StringIO(b"".join(pieces).decode(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\tx", "\rx", " =1", "-1\n=2"])
def test_text_cannot_run_as_a_formula(text):
    expected = [["'" + text], ["'" + text]]
    assert parsed(rows_to_csv([text], [[text]])) == expected
    assert parsed(frames_to_csv([pl.DataFrame({text: [text]})])) == expected


def test_numbers_and_ordinary_text_are_written_as_they_are():
    frame = pl.DataFrame({"*": [-2.0, -0.5], "t": ["-3", 'a,"b"=\n'], "b": [True, None]})
    rows = [["-2", "-3", "true"], ["-0.5", 'a,"b"=\n', ""]]
    assert parsed(frames_to_csv([frame, frame])) == [["*", "t", "b"], *rows, *rows]
    assert parsed(rows_to_csv(["a", "a", "b"], [[-2, None, False]])) == [["a", "a", "b"], ["-2", "", "false"]]


@pytest.mark.parametrize("text", ["-1,234.50", "-5%", "-$3", "+44 20 7946 0958", "+1 (555) 010-0199", "-"])
def test_amounts_and_telephone_numbers_are_written_as_they_are(text):
    assert parsed(rows_to_csv(["a"], [[text]])) == [["a"], [text]]
