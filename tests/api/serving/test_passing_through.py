"""Tables of answers can be laid beside, or joined to, the table that was sent."""

import csv
import io
from datetime import datetime

import polars as pl
import pytest

from tests.api.calls import codes, predict, succeeded, train, upload

CSV = {"Accept": "text/csv"}
N_ROWS = 40
COLUMNS = {
    "id": [str(100_000 + n) if n != 5 else "A100005" for n in range(N_ROWS)],
    "amount": ["1000.10", "2.50", "1e3", "7"] * 10,
    "phone": [f"+4479{n:08}" for n in range(N_ROWS)],
    "spaced": ["+44 20 7946 0958", " padded ", "-", "?"] * 10,
    "balance": ["-1,234.50", "$5", "(3.00)", "12"] * 10,
    "day": ["31/01/2024", "01/02/2024"] * 20,
    "flag": ["TRUE", "false"] * 20,
    "x": ["1.0", "8.50", "NA", ""] * 10,
}


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def rows_of(answer):
    assert answer.status_code == 200, answer.text
    return list(csv.DictReader(io.StringIO(answer.text)))


def scores_url(client, content):
    dataset = upload(client, content).json()["id"]
    return succeeded(client.post("/score", json={"model": "m", "dataset": dataset}))["url"]


@pytest.fixture(autouse=True)
def model(client):
    rows = [{"x": x, "y": "high" if x > 4 else "low"} for x in range(10)]
    train(client, rows=rows * 5, missing=["unknown"], algorithm="cart")


def test_input_columns_come_back_as_they_were_sent(client):
    url, sent = scores_url(client, as_csv(COLUMNS)), pl.DataFrame(COLUMNS).to_dicts()
    tables = [
        rows_of(client.get(url)),
        rows_of(client.post("/predict?model=m", content=as_csv(COLUMNS), headers=CSV)),
        rows_of(client.post("/predict", json={"model": "m", "rows": sent}, headers=CSV)),
        pl.read_parquet(client.get(url, params={"format": "parquet"}).content).to_dicts(),
    ]
    for rows in tables:
        assert [{name: row[name] or "" for name in COLUMNS} for row in rows] == sent
        assert [row["prediction"] for row in rows[:2]] == ["low", "high"]


def test_parquet_keeps_the_type_of_a_column_that_reading_did_not_change(client):
    sent = pl.DataFrame({"x": [1.5, 8.0], "ok": [True, False], "at": [datetime(2024, 1, 2, 3), None]})
    sent.write_parquet(content := io.BytesIO())
    got = pl.read_parquet(client.get(scores_url(client, content.getvalue()) + "?format=parquet").content)
    assert got.select("x", "ok", pl.col("at").dt.replace_time_zone(None)).rows() == sent.rows()


def test_each_row_with_a_cell_that_predict_refuses_is_marked_and_no_other(client):
    cells = [str(n % 10) for n in range(25_000)]
    bad = {3: "seven", 20_001: "n.k.", 24_999: "12 kg"}
    for row, text in (bad | {9: "unknown"}).items():
        cells[row] = text
    rows = rows_of(client.get(scores_url(client, as_csv({"x": cells, "other": cells[::-1]}))))
    assert {place for place, row in enumerate(rows) if row["warnings"]} == bad.keys()
    for row, text in bad.items():
        assert rows[row]["warnings"].startswith(f"unreadable_cells: '{text}' in 'x'")
        assert rows[row]["x"] == text


def test_a_value_far_outside_training_is_marked_at_every_door(client):
    content = b"x\n5\n5000\n"
    assert codes(predict(client, row={"x": 5000})) == ["out_of_range"]
    for answer in (
        client.get(scores_url(client, content)),
        client.post("/predict?model=m", content=content, headers=CSV),
    ):
        assert [row["warnings"].partition(":")[0] for row in rows_of(answer)] == ["", "out_of_range"]


@pytest.mark.parametrize(
    "content",
    [b"id,x\na,1\n\nc,8\n\n", b"id,x\na,1\n,\nc,8\n", b"x\n1\n\n8\n", b'{"x": 1}\n\n{"x": 8}\n'],
)
@pytest.mark.parametrize("is_recorded", [False, True])
def test_an_empty_row_between_others_keeps_its_place(client, content, is_recorded):
    client.patch("/models/m", json={"record_decisions": is_recorded})
    expected = ["low", predict(client, row={"x": None})["prediction"], "high"]
    answers = client.post("/predict?model=m", content=content).json()["predictions"]
    assert [each["prediction"] for each in answers] == expected
    assert [codes(each) for each in answers] == [[], ["empty_row"], []]
    rows = rows_of(client.post("/predict?model=m", content=content, headers=CSV))
    assert [row["prediction"] for row in rows] == expected
    assert [row["warnings"].partition(":")[0] for row in rows] == ["", "empty_row", ""]


def test_an_empty_row_needs_no_column_that_the_others_do_without(client):
    rows = [{"a": a, "b": b, "y": "yes" if a > 1 and b else "no"} for a in range(10) for b in (0, 1, 1, 1, 1)]
    train(
        client, "two", rows=[row | {"y": "other"} if row["a"] < 2 else row for row in rows], algorithm="c45"
    )
    answer = client.post("/predict?model=two", content=b"a,id\n0,x\n\n1,y\n")
    assert [codes(each) for each in answer.json()["predictions"]] == [
        ["absent_feature"],
        ["empty_row"],
        ["absent_feature"],
    ]
