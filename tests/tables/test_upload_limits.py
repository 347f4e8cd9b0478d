import gzip
import subprocess
import sys

import polars as pl
import pytest

from tests.tables.files import parquet, read, refusal, xlsx
from tests.tables.test_formats import CSV, FILES
from whytree.tables.limits import Limits

# The cap is on the memory in use: Polars reserves far more addresses than it touches.
READ_AND_MEASURE = """
import pathlib, sys
from whytree.problems import Problem
from whytree.tables.limits import Limits
from whytree.tables.reading import read_table
from whytree.tables.table import ReadOptions
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        read_table(path, ReadOptions(limits=Limits(body_mb=400)))
    except Problem as problem:
        peak_kib = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        print(path.name, problem.code, int(peak_kib) // 1024)
"""
MEMORY_CAP_MB = 300


@pytest.mark.parametrize("form", [form for form in FILES if "xlsx" not in form])
def test_a_table_at_the_limits_is_read_and_one_past_them_is_not(form):
    assert read(FILES[form], limits=Limits(n_rows=9, n_columns=7)).frame.shape == (9, 7)
    assert "WHYTREE_MAX_ROWS" in refusal(FILES[form], limits=Limits(n_rows=8)).detail
    assert "WHYTREE_MAX_COLUMNS" in refusal(FILES[form], limits=Limits(n_columns=6)).detail


def test_the_limits_hold_for_workbooks_and_ragged_files():
    assert read(FILES["xlsx"], limits=Limits(n_rows=9, n_columns=7)).frame.shape == (9, 7)
    assert refusal(FILES["xlsx"], limits=Limits(n_rows=8)).code == "too_many_rows"
    assert refusal(FILES["xlsx"], limits=Limits(n_columns=6)).code == "too_many_columns"
    assert refusal(CSV + "Lyon\n", limits=Limits(n_rows=9)).code == "too_many_rows"
    assert "WHYTREE_MAX_JSON_MB" in refusal("[{}" + " " * 2**20 + "]", limits=Limits(json_mb=1)).detail


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_small_files_that_expand_hugely_are_refused_under_a_memory_cap(tmp_path):
    long_text = "x" * 30_000
    keys = ",".join(f'"k{n}":1' for n in range(4000))
    files = {
        "gzip": (gzip.compress(b"1,2\n" * 2**20) * 2000, "table_too_large"),
        "csv-rows": (gzip.compress(b"1,2\n" * 2**20) * 11, "too_many_rows"),
        "csv-columns": (b"a," * 100_000 + b"\n1\n", "too_many_columns"),
        "csv-short-rows": (
            ",".join(f"c{n}" for n in range(5000)).encode() + b"\n1" * 10**6,
            "table_too_large",
        ),
        "jsonl-sparse": (f"{{{keys}}}\n".encode() + b"{}\n" * 10**5, "table_too_large"),
        "xlsx-far-cell": (xlsx(far_cell=(1_000_000, 4000), A=[["a"], [1]]), "table_too_large"),
        "xlsx-text": (xlsx(A=[[long_text]] * 20_000), "table_too_large"),
        "parquet-strings": (parquet(pl.select(a=pl.repeat(long_text, 20_000))), "table_too_large"),
        "parquet-rows": (parquet(pl.select(a=pl.repeat(True, 10_000_001))), "too_many_rows"),
        "parquet-text": (
            parquet(pl.select(a=pl.repeat(long_text, 20_000, dtype=pl.Categorical))),
            "table_too_large",
        ),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    report = subprocess.check_output([sys.executable, "-c", READ_AND_MEASURE, tmp_path], text=True)
    outcomes = [line.split() for line in report.splitlines()]
    assert {name: code for name, code, _ in outcomes} == {name: code for name, (_, code) in files.items()}
    assert max(int(peak) for _, _, peak in outcomes) < MEMORY_CAP_MB, report
