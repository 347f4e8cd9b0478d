"""Decisions become a dataset, which is appended to the last one and split at a date."""

import pytest

from tests.api.calls import (
    codes,
    decide,
    evaluate,
    pages_of,
    predict,
    refused,
    send_outcomes,
    store,
    succeeded,
    train,
    upload,
)
from tests.loans import loans


def rows_of(client, ref):
    return [row for page in pages_of(client, f"/datasets/{ref}/rows") for row in page]


def to_dataset(client, **fields):
    return succeeded(client.post("/decisions/dataset", json={"model": "m", **fields}))


def append(client, *files, **fields):
    ids = [upload(client, text.encode(), **options).json()["id"] for text, options in files]
    return client.post("/datasets/append", json={"datasets": ids, **fields})


def test_decisions_and_their_outcomes_serve_to_evaluate_compare_and_retrain(client, recording):
    rows = [row | ({"y": None} if at % 4 == 0 else {}) for at, row in enumerate(loans(400, seed=2))]
    erased = decide(client, rows[:301])[-1]["decision_id"]
    send_outcomes(client, rows[:301])
    client.delete(f"/decisions/{erased}")
    run = succeeded(client.post("/score", json={"model": "m", "dataset": store(client, rows[301:])}))["run"]
    outcomes = [{"decision_id": f"{run}{at:08x}", "actual": row["y"]} for at, row in enumerate(rows[301:])]
    client.post("/outcomes", json={"model": "m", "outcomes": outcomes})
    kept = rows[:300] + rows[301:]

    made = to_dataset(client, name="lived")

    assert (made["name"], made["rows"], made["outcomes"]) == ("lived", 399, 300)
    assert rows_of(client, "lived") == kept
    assert evaluate(client, "lived")["metrics"] == evaluate(client, store(client, kept))["metrics"]
    whole = client.post("/datasets/append", json={"datasets": ["loans", "lived"], "name": "whole"}).json()
    assert rows_of(client, whole["id"]) == loans(2000, seed=1) + kept
    assert train(client, like=1, dataset="whole")["features"][0]["name"] == "age"
    assert client.get("/models/m/diff?from=1&to=2&dataset=lived").json()["rows"]["total"] == 399
    timed = to_dataset(client, time_column="decided_at")["id"]
    assert client.get(f"/datasets/{timed}").json()["columns"][-1]["type"] == "date"
    refused(client.post("/decisions/dataset", json={"model": "m", "time_column": "age"}))
    refused(client.post("/decisions/dataset", json={"model": "m", "name": "loans"}), 409)


def test_the_dataset_holds_what_the_version_read_however_it_was_written(client):
    lines = [
        f"{n}%;{n},5;{n % 28 + 1:02}/02/2024;{'ab'[n % 2]};{'yes' if n > 20 else 'no'}" for n in range(40)
    ]
    upload(client, "\n".join(["rate;size;day;kind;y", *lines]).encode(), name="d", missing="-999")
    train(client, dataset="d", algorithm="cart")
    client.patch("/models/m", json={"record_decisions": True})
    predict(
        client,
        row={"RATE": "5%", "size": 1.234, "day": "2024-03-01", "kind": "A", "note": {"a": 1}, "y": "no"},
    )
    predict(client, row={"share": 0.1, "size": -999, "day": None, "kind": "c"}, rename={"share": "rate"})
    client.post(
        "/predict?model=m", content="rate;size;day;kind\n7%;1.234,5;01/03/2024;b\n"
    ).raise_for_status()
    made = to_dataset(client)
    assert rows_of(client, made["id"]) == [
        {"rate": 0.05, "size": 1.234, "day": "2024-03-01", "kind": "a", "note": '{"a":1}', "y": None},
        {"rate": 0.1, "size": None, "day": None, "kind": "c", "note": None, "y": None},
        {"rate": 0.07, "size": 1234.5, "day": "2024-03-01", "kind": "b", "note": None, "y": None},
    ]


def test_appended_datasets_keep_the_values_that_each_was_read_with(client):
    first = "size;day;kind;note\n1,5;13/01/2024;Red;\n2,5;01/02/2024;Red;\n", {}
    second = "Kind,note,day,size\nred,x,01/13/2024,1.25\nblue,y,01/02/2024,3\n", {}
    whole = append(client, first, second, name="whole")
    assert (whole.status_code, "merged_categories" in codes(whole.json())) == (201, True)
    assert rows_of(client, "whole") == [
        {"size": 1.5, "day": "2024-01-13", "kind": "Red", "note": None},
        {"size": 2.5, "day": "2024-02-01", "kind": "Red", "note": None},
        {"size": 1.25, "day": "2024-01-13", "kind": "Red", "note": "x"},
        {"size": 3, "day": "2024-01-02", "kind": "blue", "note": "y"},
    ]
    again = client.post("/datasets/whole/retype", json={"types": {"day": "date", "size": "numeric"}}).json()
    assert rows_of(client, again["id"]) == rows_of(client, "whole")
    assert append(client, first, second, name="whole").status_code == 200


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("a,c\n1,x\n", "lacks 'b' and also has 'c'"),
        ("a,b\nx,5%\n", "'a' is numeric in"),
        ("a,b\n-999,5%\n", "'-999' is a value"),
        ("a,b\n1,7.5\n", "'b' is in percent"),
    ],
)
def test_datasets_that_disagree_are_not_appended(client, other, cause):
    problem = refused(append(client, ("a,b\n1,5%\n-999,9%\n", {"missing": "-999"}), (other, {})))
    assert (problem["code"], cause in problem["detail"]) == ("columns_differ", True), problem


def test_columns_that_some_datasets_lack_can_be_left_out(client):
    first = ("id,a,b\n01,1.50,x\n02,2,y\n", {"type": "id:categorical"})
    whole = append(client, first, ("B,at,a\nz,2024-01-01,3\n", {}), shared_only=True).json()
    assert rows_of(client, whole["id"]) == [{"a": 1.5, "b": "x"}, {"a": 2, "b": "y"}, {"a": 3, "b": "z"}]
    assert whole["read_as"]["types"] == {}
    assert "no column in common" in refused(append(client, first, ("c\n1\n", {}), shared_only=True))["detail"]


def test_a_split_at_a_date_takes_in_the_whole_of_that_day(client):
    moments = [
        f"2024-{month:02}-{day}T{hour}:00:00Z" for month in (3, 1, 2) for day in (15, 28) for hour in (10, 23)
    ]
    store(client, [{"at": each, "n": at} for at, each in enumerate(moments)], name="d")

    def split(*parts, order_by="at"):
        return client.post("/datasets/d/split", json={"parts": parts, "order_by": order_by})

    def sizes(answer):
        return [(name, each["rows"]) for name, each in answer.json()["datasets"].items()]

    made = split(
        {"name": "old", "until": "2024-01-28"},
        {"name": "mid", "until": "2024-02-15T10:00:00Z"},
        {"name": "new"},
    )
    assert sizes(made) == [("old", 4), ("mid", 1), ("new", 7)]
    assert {row["at"][:7] for row in rows_of(client, "d-old")} == {"2024-01"}
    short = split({"name": "a", "fraction": 0.5}, {"name": "b", "until": 9}, order_by="n")
    assert (sizes(short), codes(short.json())) == ([("a", 6), ("b", 4)], ["rows_left_out"])
    assert refused(split({"name": "a", "until": "2023-01-01"}, {"name": "b"}))["code"] == "empty_part"
    for parts in (
        [{"until": "01/02/2024"}, {}],
        [{}, {"until": "2024-02-01"}],
        [{"until": 3, "fraction": 1}, {}],
        [{}, {}],
    ):
        refused(split(*({"name": name} | part for name, part in zip("ab", parts, strict=True))))
    refused(split({"name": "a", "until": "2024-02-01"}, {"name": "b"}, order_by=None))
