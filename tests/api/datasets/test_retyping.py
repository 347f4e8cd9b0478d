"""Correcting a stored dataset's types gives what uploading its file with those types would."""

import pytest

from tests.api.calls import codes, refused, upload

TABLE = "zip;price;day;share;y\n" + "".join(
    f"0{n % 3}1;{'-999' if n == 4 else f'{n},50'};0{n % 9 + 1}/02/2024;{n}%;{['Yes', 'yes', 'No'][n % 3]}\n"
    for n in range(12)
)


def retype(client, dataset, types, **fields):
    return client.post(f"/datasets/{dataset}/retype", json={"types": types, **fields})


@pytest.mark.parametrize(
    ("types", "options"),
    [
        ({"zip": "numeric"}, {}),
        ({"price": "categorical"}, {}),
        ({"share": "categorical", "y": "categorical"}, {}),
        ({"day": "date", "y": "boolean"}, {"date_order": "dmy"}),
    ],
)
def test_a_column_is_read_again_as_it_was_sent(client, types, options):
    upload(client, TABLE, name="first", missing="price:-999")
    ours = retype(client, "first", types, name="second", **options)
    stated = [f"{column}:{kind}" for column, kind in types.items()]
    theirs = upload(client, TABLE, missing="price:-999", type=stated, **options).json()
    assert ours.status_code == 201, ours.text
    for key in ("sha256", "columns"):
        assert ours.json()[key] == theirs[key]
    for key in ("types", "column_missing", "percentages", "date_order"):
        assert ours.json()["read_as"].get(key) == theirs["read_as"].get(key)
    assert sorted(codes(ours.json())) == sorted(codes(theirs))
    back = retype(client, "second", dict.fromkeys(types, "categorical")).json()
    as_text = upload(client, TABLE, missing="price:-999", type=[f"{column}:categorical" for column in types])
    assert back["sha256"] == as_text.json()["sha256"]


def test_a_part_of_a_split_is_corrected_by_itself(client):
    upload(client, TABLE, name="all")
    client.post("/datasets/all/split", json={"fractions": {"train": 0.5, "test": 0.5}, "order_by": "share"})
    retype(client, "all-test", {"price": "categorical"}, name="text").raise_for_status()
    rows = client.get("/datasets/text/rows").json()["items"]
    assert [row["price"] for row in rows] == [f"{n},50" for n in range(6, 12)]


@pytest.mark.parametrize(
    ("types", "fields", "status", "words"),
    [
        ({"pric": "numeric"}, {}, 422, "Did you mean 'price'?"),
        ({"day": "numeric"}, {}, 422, "column 'day'"),
        ({"day": "date"}, {}, 422, "date_order"),
        ({}, {}, 422, "types"),
        ({"zip": "numeric"}, {"name": "all"}, 409, "Choose another name"),
    ],
)
def test_a_refusal_stores_nothing(client, types, fields, status, words):
    upload(client, TABLE, name="all")
    assert words in refused(retype(client, "all", types, **fields), status)["detail"]
    assert len(client.get("/datasets").json()["items"]) == 1
