"""Categories that have an order."""

import sqlite3
from contextlib import closing
from itertools import pairwise
from random import Random

import pytest

from tests.api.calls import predict, prune, refused, rules_of, train
from whytree.engine.algorithms import ALGORITHMS

# Not in the order of the alphabet. No row has `fair`.
GRADES = ["prime", "good", "fair", "weak", "poor", "default", "closed"]
ORDERED = {"ordered": {"grade": GRADES}}
_RISKS = {"prime": 0.05, "good": 0.1, "weak": 0.7, "poor": 0.2, "default": 0.8, "closed": 0.9, None: 0.5}
_draw = Random(0)
ROWS = [
    {"grade": grade, "size": _draw.randrange(5), "y": int(_draw.random() < risk)}
    for grade, risk in _RISKS.items()
    for _ in range(60)
]
LEARNERS = [(name, {"max_rules": 2} if name == "scorecard" else {}) for name in ALGORITHMS]
LEARNERS += [("id3", {"numeric": "intervals"}), ("c45", {"pruning": "rule"})]


def risks(client):
    rows = [{"grade": grade, "size": 2} for grade in GRADES]
    return [each["probabilities"]["1"] for each in predict(client, rows=rows)["predictions"]]


@pytest.mark.parametrize(("algorithm", "params"), LEARNERS)
def test_every_learner_cuts_only_between_neighbouring_levels(client, algorithm, params):
    version = train(client, rows=ROWS, algorithm=algorithm, params=params, features=["grade"], **ORDERED)
    assert version["ordered"] == ORDERED["ordered"]
    listed = [
        each for rule in rules_of(client) for each in rule["conditions"] if each["op"] in ("in", "not in")
    ]
    assert listed
    for each in listed:
        first, last = each["value"][0], each["value"][-1]
        assert (each["op"], each["value"]) == ("in", GRADES[GRADES.index(first) : GRADES.index(last) + 1])
        assert each["text"].removesuffix(" (or missing)") == f"grade in {first} to {last}"


@pytest.mark.parametrize("algorithm", [name for name, each in ALGORITHMS.items() if each.takes_monotone])
def test_monotone_may_name_it_and_a_level_that_no_row_had_falls_between_its_neighbours(client, algorithm):
    train(client, rows=ROWS, algorithm=algorithm, **ORDERED)
    assert risks(client)[3] > risks(client)[4] + 0.2
    version = train(client, rows=ROWS, like=1, monotone={"grade": 1})
    assert all(low <= high + 1e-12 for low, high in pairwise(risks(client)))
    assert risks(client)[-1] > risks(client)[0] + 0.5
    assert (version["drivers"][0]["feature"], version["drivers"][0]["direction"]) == ("grade", "up")
    assert predict(client, row={"grade": "fair", "size": 1})["warnings"] == []


def test_children_diffs_imports_and_exports_keep_the_order(client):
    version = train(client, rows=ROWS, algorithm="cart", params={"pruning": "none"}, **ORDERED)
    assert prune(client)["ordered"] == version["ordered"]
    assert " to " in client.get("/models/m/diff", params={"from": 1, "to": 2}).text
    file = client.get("/models/m/versions/1/export").content
    copy = client.post("/models/copy/import", content=file).json()
    assert (copy["fingerprint"], copy["ordered"]) == (version["fingerprint"], version["ordered"])
    query = client.get(
        "/models/m/versions/1/export", params={"format": "sql", "dialect": "sqlite", "table": "t"}
    )
    rows = [{"grade": grade, "size": size} for grade in [*GRADES, None, "new"] for size in range(5)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        database.execute("CREATE TABLE t (grade, size)")
        database.executemany("INSERT INTO t VALUES (:grade, :size)", rows)
        exported = [row["prediction"] for row in database.execute(query.text)]
    assert exported == [each["prediction"] for each in predict(client, version=1, rows=rows)["predictions"]]


def test_levels_may_be_numbers(client):
    rows = [{"stage": stage, "y": int(stage != 10)} for stage in (10, 2, 3)] * 5
    train(client, rows=rows, algorithm="stump", ordered={"stage": [10, 3, 2]})
    assert [rule["conditions"][0]["text"] for rule in rules_of(client)] == ["stage = 10", "stage in 3 to 2"]
    assert predict(client, row={"stage": 2})["prediction"] == 1


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"ordered": {"grade": GRADES[1:]}}, "lacks 'prime'"),
        ({"ordered": {"grade": ["Prime", *GRADES[1:]]}}, "Is 'Prime' meant?"),
        ({"ordered": {"grade": [*GRADES, "good"]}}, "each once"),
        ({"ordered": {"grades": GRADES}}, "Did you mean 'grade'"),
        ({"ordered": {"y": [0, 1]}}, "not among the features"),
        ({"monotone": {"grade": 1}}, "list its levels in 'ordered'"),
    ],
)
def test_a_wrong_order_is_refused(client, fields, named):
    assert (
        named
        in refused(client.post("/train", json={"model": "m", "target": "y", "rows": ROWS, **fields}))[
            "detail"
        ]
    )
