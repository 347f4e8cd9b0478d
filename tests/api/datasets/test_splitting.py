"""POST /datasets/{ref}/split."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from tests.api.calls import refused, upload
from whytree.operations.datasets.splitting import divide

THREE = {"train": 0.6, "validation": 0.2, "test": 0.2}
HALVES = {"early": 0.5, "late": 0.5}


def store(client, rows, **params):
    return client.post("/datasets", json={"rows": rows}, params=params).json()["id"]


def split(client, ref, fractions=THREE, **fields):
    answer = client.post(f"/datasets/{ref}/split", json={"fractions": fractions, **fields})
    assert answer.status_code == 201, answer.text
    return answer.json()["datasets"]


def cells(client, part, column):
    page = client.get(f"/datasets/{part['id']}/rows", params={"limit": 10_000}).json()
    return [row[column] for row in page["items"]]


def test_parts_share_out_every_row_in_order_and_keep_the_mix(client):
    labels = ["a"] * 70 + ["b"] * 20 + [None] * 10
    ref = store(client, [{"n": n, "^.*$": label} for n, label in enumerate(labels)])
    parts = split(client, ref, stratify="^.*$")
    numbers = [cells(client, part, "n") for part in parts.values()]
    assert all(each == sorted(each) for each in numbers)
    assert sorted(n for each in numbers for n in each) == list(range(100))
    assert Counter(cells(client, parts["train"], "^.*$")) == {"a": 42, "b": 12, None: 6}
    assert Counter(cells(client, parts["test"], "^.*$")) == {"a": 14, "b": 4, None: 2}


@pytest.mark.parametrize("seed", range(20))
def test_sizes_are_within_a_row_and_strata_within_two_however_many_strata(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(0, random.integers(1, 80), random.integers(50, 400)).astype(str)
    fractions = random.dirichlet([3, 3, 3])
    parts = divide(pl.DataFrame({"y": labels}), fractions.tolist(), stratify="y", seed=seed)
    for fraction, rows in zip(fractions, parts, strict=True):
        assert abs(len(rows) - fraction * len(labels)) <= 1
        for label, count in Counter(labels).items():
            assert abs((labels[rows] == label).sum() - len(rows) / len(labels) * count) < 2


def test_a_measurement_is_stratified_by_tenths(client):
    ref = store(client, [{"price": n**2} for n in range(100)])
    drawn = [cells(client, split(client, ref, stratify="price", seed=n)["test"], "price") for n in (1, 2)]
    assert drawn[0] != drawn[1]
    assert Counter(int(price**0.5) // 10 for price in drawn[0]) == dict.fromkeys(range(10), 2)


def test_a_seed_gives_the_same_named_parts_and_another_seed_leaves_the_names_alone(client):
    upload(client, name="q3")
    first = split(client, "q3")
    assert [part["name"] for part in first.values()] == ["q3-train", "q3-validation", "q3-test"]
    assert split(client, "q3", seed=0) == first
    other = split(client, "q3", seed=1)["train"]
    assert other["name"] is None
    assert other["sha256"] != first["train"]["sha256"]


def test_parts_keep_types_that_their_own_rows_would_not_suggest(client):
    ref = store(client, [{"t": t, "code": code} for t, code in enumerate(["1", "2", "x", "y"])])
    early = split(client, ref, HALVES, order_by="t")["early"]
    assert [column["type"] for column in early["columns"]] == ["numeric", "categorical"]
    assert cells(client, early, "code") == ["1", "2"]


def test_equal_moments_never_straddle_a_cut(client):
    ref = store(client, [{"day": f"2024-01-0{day}"} for day in (3, 2, 1, 2, 4, 2, 1, 2)])
    parts = split(client, ref, {"early": 0.6, "late": 0.4}, order_by="day")
    assert [day[9] for day in cells(client, parts["early"], "day")] == list("212212")
    assert [day[9] for day in cells(client, parts["late"], "day")] == list("34")


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"fractions": {"a": 0.99, "b": 0.01}}, "empty_part"),
        ({"order_by": "same"}, "empty_part"),
        ({"order_by": "gappy"}, "missing_order"),
        ({"order_by": "text"}, "unordered_column"),
        ({"order_by": "absent"}, "unknown_column"),
        ({"stratify": "absent"}, "unknown_column"),
        ({"stratify": "text", "order_by": "same"}, "invalid_request"),
        ({"fractions": {"a": 0.5, "b": 0.4}}, "invalid_request"),
        ({"fractions": {"a": 80, "b": 20}}, "invalid_request"),
        ({"fractions": {"a": 1}}, "invalid_request"),
        ({"fractions": [0.5, 0.5]}, "invalid_request"),
    ],
)
def test_a_refused_split_stores_nothing(client, fields, code):
    ref = store(client, [{"same": 1, "gappy": gappy, "text": "a"} for gappy in (1, 2, 3, None)])
    assert refused(client.post(f"/datasets/{ref}/split", json={"fractions": HALVES} | fields))["code"] == code
    assert len(client.get("/datasets").json()["items"]) == 1
