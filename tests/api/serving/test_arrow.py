"""Arrow streams to and from /predict. pyarrow writes and reads them, and the service uses Polars."""

import struct
from datetime import date
from decimal import Decimal
from random import Random

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pytest

from tests.api.calls import PENGUINS, SUNNY, predict, refused, set_policy, train, train_tennis, upload
from whytree.operations.serving import blocks
from whytree.problems import Problem
from whytree.tables.parsing import FEW_CELLS
from whytree.tables.reading import cells_from_stream
from whytree.tables.table import ReadOptions

ARROW = "application/vnd.apache.arrow.stream"


def stream(table, n_rows_a_batch=None, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, n_rows_a_batch)
    return sink.getvalue().to_pybytes()


def send(client, content, accept=ARROW, model="m", headers=None, **params):
    headers = {"Accept": accept, "Content-Type": ARROW, **(headers or {})}
    return client.post("/predict", params={"model": model, **params}, content=content, headers=headers)


def table_in(answer):
    assert (answer.status_code, answer.headers["Content-Type"]) == (200, ARROW), answer.text
    table = pa.ipc.open_stream(answer.content).read_all()
    table.validate(full=True)
    return table


def penguins():
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    return pyarrow.csv.read_csv(pa.BufferReader(PENGUINS), convert_options=options)


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "species", "algorithm": "c45"},
        {"target": "body_mass_g", "algorithm": "cart"},
        {"target": "species", "algorithm": "gradient_boosting", "params": {"n_trees": 5}},
        {"target": "sex", "algorithm": "scorecard"},
    ],
)
@pytest.mark.parametrize("explain", ["true", "false", "contributions"])
def test_the_answer_is_the_csv_answer_without_the_input(client, settings, explain):
    upload(client, PENGUINS, name="penguins")
    train(client, dataset="penguins", **settings)
    ours = pl.from_arrow(table_in(send(client, stream(penguins(), 100), explain=explain)))
    text = send(client, PENGUINS, "text/csv", explain=explain).content
    as_csv = pl.read_csv(text, schema_overrides=ours.schema)
    assert as_csv.columns == [*penguins().column_names, *ours.columns]
    assert ours.equals(as_csv.select(ours.columns))


def test_blocks_make_one_stream_with_actions_errors_and_records(client, monkeypatch):
    train(client, rows=[{"x": x, "y": "high" if x > 4 else "low"} for x in range(10)] * 5, algorithm="cart")
    set_policy(client, rules=[{"when": [{"feature": "x", "op": ">", "value": 8}], "action": "refer"}])
    client.patch("/models/m", json={"record_decisions": True})
    monkeypatch.setattr(blocks, "BLOCK_SECONDS", 0)
    sent = stream(pa.table({"x": ["1"] * 200 + ["nine", "9"]}))
    answers = [send(client, sent, on_error="row", headers={"Idempotency-Key": "once"}) for _ in range(2)]
    table = table_in(answers[0])
    assert len(table.to_batches()) > 1
    assert answers[0].content == answers[1].content
    assert table["prediction"].to_pylist() == ["low"] * 200 + [None, "high"]
    bad, last = table.slice(200).to_pylist()
    assert ("'nine'" in bad["error"], bad["decision_id"], last["action"]) == (True, None, "refer")
    assert client.get(f"/decisions/{last['decision_id']}").json()["input"] == {"x": "9"}
    other = send(client, stream(pa.table({"x": [2]})), on_error="row", headers={"Idempotency-Key": "once"})
    assert "idempotency" in other.json()["code"]


def test_either_side_may_be_arrow_alone(client):
    train_tennis(client)
    expected = predict(client, "tennis", rows=[SUNNY])["predictions"]
    sent = stream(pa.Table.from_pylist([SUNNY]))
    assert client.post("/predict?model=tennis", content=sent).json()["predictions"] == expected
    assert (
        client.post("/predict", data={"model": "tennis"}, files={"file": sent}).json()["predictions"]
        == expected
    )
    accept = {"Accept": f"application/json;q=0.5, {ARROW}"}
    (row,) = table_in(
        client.post("/predict", json={"model": "tennis", "row": SUNNY}, headers=accept)
    ).to_pylist()
    assert (row["prediction"], row["rule"]) == ("No", expected[0]["explanation"]["rule"]["id"])
    assert (
        "?model=" in refused(client.post("/predict", content=sent, headers={"Content-Type": ARROW}))["detail"]
    )


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_a_stream_is_stored_as_the_same_table_in_csv_is(client, compression):
    table = pa.table(
        {
            "single": pa.array([0.1, None, float("nan")], pa.float32()),
            "double": [1.5, float("nan"), None],
            "exact": pa.array([Decimal("1.25"), Decimal("2.50"), None]),
            "small": pa.array([1, 2, None], pa.int8()),
            "day": [date(2024, 1, 31), None, date(1999, 12, 1)],
            "flag": [True, None, False],
            "label": pa.array(["a", " b", None]).dictionary_encode(),
            "view": pa.array(["=é", "?", "a text too long to lie in its view"], pa.string_view()),
        }
    )
    text = (
        "single,double,exact,small,day,flag,label,view\n0.1,1.5,1.25,1,2024-01-31,true,a,=é\n"
        ",,2.50,2,,, b,?\n,,,,1999-12-01,false,,a text too long to lie in its view\n"
    )
    stored = upload(client, stream(table, 2, compression=compression)).json()
    assert (stored["read_as"]["format"], stored["sha256"]) == ("arrow", upload(client, text).json()["sha256"])


def test_numbers_that_are_not_finite_or_are_markers_count_as_missing(client):
    train(client, rows=[{"x": x, "y": x > 4} for x in range(10)] * 5, algorithm="cart")
    sent = stream(pa.table({"x": [None, float("nan"), float("inf"), -999.0, 1.0], "id": range(5)}))
    answers = send(client, sent, "application/json", missing="-999").json()["predictions"]
    assert [each["explanation"]["path"][0]["observed"] for each in answers] == [None] * 4 + [1]


def feather():
    sink = pa.BufferOutputStream()
    pyarrow.feather.write_feather(pa.table({"x": [1]}), sink)
    return sink.getvalue().to_pybytes()


ONE = stream(pa.table({"x": [1.0, 2.0]}))
FAULTS = {
    "named 'x'": stream(pa.table([[1], [2]], names=["x", "x"])),
    "'x' holds lists": stream(pa.table({"x": [[1]]})),
    "'x' has the type run-end": stream(pa.table({"x": pa.RunEndEncodedArray.from_arrays([5], [1])})),
    "'x' has the type decimal256": stream(pa.table({"x": pa.array([1], pa.decimal256(40, 2))})),
    "no rows": stream(pa.table({"x": pa.array([], pa.float64())})),
    "cut short": ONE[:-12],
    "follows its end": ONE + ONE,
    "out of order": ONE[:-8] + ONE,
    "Feather": feather(),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_refusal_names_the_cause(client, cause):
    train_tennis(client)
    assert cause in refused(send(client, FAULTS[cause], model="tennis"))["detail"]


def shared_text():
    """50,000 cells that all point at one text of 100,000 bytes."""
    view = struct.pack("<i4sii", 100_000, b"aaaa", 0, 0)
    buffers = [None, pa.py_buffer(view * 50_000), pa.py_buffer(b"a" * 100_000)]
    return pa.Array.from_buffers(pa.string_view(), 50_000, buffers)


@pytest.mark.parametrize(
    "make",
    [
        lambda: stream(pa.table({"x": pa.Array.from_buffers(pa.null(), 2**31 - 1, [None])})),
        lambda: stream(pa.table({"x": ["a" * 2**20] * 300}), compression="zstd"),
        lambda: stream(pa.table({"x": pa.DictionaryArray.from_arrays([0] * 50_000, ["a" * 100_000])})),
        lambda: stream(pa.table({"x": shared_text()})),
    ],
)
def test_a_small_stream_that_stands_for_a_huge_table_is_refused(client, make):
    train_tennis(client)
    assert len(content := make()) < 2**20
    assert send(client, content, model="tennis").json()["code"] in (
        "too_many_rows",
        "table_too_large",
        "too_much_work",
    )


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_a_damaged_stream_is_read_or_refused(compression):
    label = pa.array(pd.Categorical(["a", "b", None]))
    table = pa.table({"x": [1.0, None, 3.0], "text": ["a", None, "ccc"], "label": label})
    whole, draw, n_refused = stream(table, 2, compression=compression), Random(0), 0
    for _ in range(1500):
        content = bytearray(whole)
        content[draw.randrange(8, len(whole))] = draw.choice([0, 1, 127, 255, draw.randrange(256)])
        try:
            cells_from_stream(bytes(content), ReadOptions())
        except Problem:
            n_refused += 1
    assert 100 < n_refused < 1400


def test_gaps_among_the_categories_of_pandas_are_gaps():
    labels, codes = ["a", None, "b"] * 100, [None if n % 7 == 0 else f"c{n}" for n in range(300)]
    texts = [f"a text that is too long for a view {n}" for n in range(300)]
    table = pa.table(
        {
            "nothing": pa.nulls(300),
            "text": texts,
            "view": pa.array(texts, pa.string_view()),
            "label": pa.array(pd.Categorical(labels)),
            "n": range(300),
            "code": pa.array(pd.Categorical(codes)),
        }
    )
    frame = cells_from_stream(stream(table, 128), ReadOptions()).frame
    assert frame.to_dict(as_series=False) == table.to_pydict()
    with pytest.raises(Problem, match="'label' has gaps"):
        cells_from_stream(stream(table, compression="zstd"), ReadOptions())


def test_few_rows_are_read_as_many_are(client):
    train_tennis(client)
    outlooks = ["Sunny", " sunny", "RAIN.", "Fog", "", "?", None]
    few = pa.table({"Outlook": outlooks, "Humidity": ["High"] * 7, "Wind": ["Weak"] * 7})
    short, long = (
        table_in(send(client, stream(pa.concat_tables([few] * n)), model="tennis")) for n in (1, FEW_CELLS)
    )
    assert long.to_pylist() == short.to_pylist() * FEW_CELLS
    assert short["prediction"].to_pylist()[:3] == ["No", "No", "Yes"]
