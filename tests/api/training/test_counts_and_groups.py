"""Rows that stand for many cases, and cases that have many rows."""

from random import Random

import pytest

from tests.api.calls import codes, evaluate, message, noisy_rows, prune, refused, store, train
from whytree.engine.algorithms import ALGORITHMS

COUNTS = [
    {"smokes": smokes, "y": y, "w": n}
    for smokes, y, n in [("yes", "ill", 60), ("yes", "well", 40), ("no", "ill", 20), ("no", "well", 180)]
]
CASES = [{"smokes": row["smokes"], "y": row["y"]} for row in COUNTS for _ in range(row["w"])]


def visits(n_customers=60):
    """A customer's visits are alike and share a label, which nothing foretells for a new customer."""
    draw, rows = Random(0).random, []
    for customer in range(n_customers):
        a, b, y = draw(), draw(), "yes" if draw() < 0.4 else "no"
        rows += [
            {"customer_id": 500 + customer, "day": customer + day, "a": a + day / 1e5, "b": b, "y": y}
            for day in range(6)
        ]
    return rows


def rows_of(client, dataset):
    return client.get(f"/datasets/{dataset}/rows", params={"limit": 1000}).json()["items"]


@pytest.mark.parametrize(
    "algorithm", [name for name, each in ALGORITHMS.items() if "classification" in each.tasks]
)
def test_a_table_of_counts_gives_the_model_and_the_scores_of_its_cases(client, algorithm):
    params = {"n_trees": 10} if algorithm in ("bagging", "random_forest") else {}
    asked = {"algorithm": algorithm, "params": params, "folds": 2}
    counted, plain = train(client, rows=COUNTS, weight="w", **asked), train(client, rows=CASES, **asked)
    assert (counted["weight_is_count"], codes(counted)) == (True, [])
    assert (counted["fingerprint"], counted["metrics"]) == (plain["fingerprint"], plain["metrics"])
    assert counted["metrics"]["cross_validation"]["auc"] > 0.75


def test_a_held_out_share_takes_its_part_of_every_count_and_later_jobs_train_on_the_rest(client):
    version = train(client, rows=COUNTS, weight="w", validation_fraction=0.25, algorithm="id3")
    held = rows_of(client, version["validation"])
    assert (len(held), sum(row["w"] for row in held)) == (4, 75)
    assert evaluate(client, version["validation"])["metrics"] == version["metrics"]["validation"]
    assert prune(client)["metrics"]["train"]["confusion"] == version["metrics"]["train"]["confusion"]


def test_huge_counts_take_no_more_than_a_large_table_does(client):
    version = train(
        client, rows=[row | {"w": row["w"] * 10**9 + 1} for row in COUNTS], weight="w", algorithm="stump"
    )
    assert version["metrics"]["train"]["rows"] <= 200_004
    assert version["metrics"]["train"]["per_class"]["ill"]["support"] == 80 * 10**9 + 2


@pytest.mark.parametrize(
    "weigh", [lambda row, at: 5000 + 37 * at, lambda row, at: 1 if row["y"] == "yes" else 10]
)
def test_amounts_and_sampling_weights_keep_each_row_on_one_side_of_a_fold(client, weigh):
    rows = [row | {"w": weigh(row, at)} for at, row in enumerate(noisy_rows(100, seed=1))]
    version = train(client, rows=rows, weight="w", algorithm="id3", folds=3)
    assert (version["weight_is_count"], codes(version)) == (False, ["weight_is_no_count"])
    assert version["headline"]["value"] < 0.8
    assert version["headline"]["rows"] == 100


def test_the_request_may_say_whether_weights_are_counts(client):
    rows = [row | {"w": 4 + at % 3} for at, row in enumerate(noisy_rows(400, seed=1))]
    version = train(client, rows=rows, weight="w", weight_is_count=True, algorithm="stump")
    assert version["metrics"]["train"]["rows"] == sum(row["w"] for row in rows)
    assert "'weight_is_count' to false" in message(version, "repeated_rows")
    assert (
        train(client, "counts", rows=COUNTS, weight="w", weight_is_count=False)["metrics"]["train"]["rows"]
        == 4
    )
    asked = {"model": "counts", "target": "y", "rows": [row | {"w": 1.5} for row in COUNTS], "weight": "w"}
    assert "has fractions" in refused(client.post("/train", json=asked | {"weight_is_count": True}))["detail"]


def test_a_repeated_id_is_warned_of_and_group_ends_the_leak(client):
    leaky = train(client, rows=visits(), algorithm="id3", folds=3)
    assert "set 'group' to 'customer_id'" in message(leaky, "repeated_id")
    grouped = train(client, rows=visits(), like=1, group="customer_id")
    assert grouped["headline"]["value"] < 0.7 < 0.95 < leaky["headline"]["value"]
    assert (grouped["group"], codes(grouped)) == ("customer_id", [])
    assert "customer_id" not in [feature["name"] for feature in grouped["features"]]
    assert train(client, rows=visits(50), like=2)["group"] == prune(client)["group"] == "customer_id"
    file = client.get("/models/m/versions/2/export").content
    assert client.post("/models/copy/import", content=file).json()["group"] == "customer_id"


def test_repeated_rows_are_warned_of_unless_chance_explains_them(client):
    assert "100 of the 300" in message(
        train(client, rows=(noisy_rows(200, seed=1) * 2)[:300], algorithm="stump"), "repeated_rows"
    )
    assert "repeated_rows" not in codes(train(client, "cases", rows=CASES, algorithm="stump"))


def test_a_held_out_share_takes_whole_groups_and_a_validation_set_that_shares_some_is_warned_of(client):
    asked = {"rows": visits(), "group": "customer_id", "algorithm": "stump"}
    version = train(client, **asked, validation_fraction=0.3)
    held = rows_of(client, version["validation"])
    assert (len(held), len({row["customer_id"] for row in held}), "overlap" in codes(version)) == (
        108,
        18,
        False,
    )
    later = store(client, [row | {"day": 999} for row in visits(10)])
    assert "60 of the 60 rows scored have a 'customer_id'" in message(
        train(client, **asked, validation=later), "overlap"
    )


@pytest.mark.parametrize("how", [{}, {"stratify": "y"}, {"order_by": "day"}])
def test_a_split_keeps_groups_whole(client, how):
    asked = {"fractions": {"train": 0.75, "test": 0.25}, "group": "customer_id", **how}
    parts = client.post(f"/datasets/{store(client, visits())}/split", json=asked).json()["datasets"]
    first, second = (
        {row["customer_id"] for row in rows_of(client, parts[name]["id"])} for name in ("train", "test")
    )
    assert (len(first), len(second), first & second) == (45, 15, set())
    assert (max(first) < min(second)) == ("order_by" in how)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"group": "customer"}, "Did you mean 'customer_id'"),
        ({"group": "y"}, "is the target"),
        ({"group": "customer_id", "features": ["a", "customer_id"]}, "is the group"),
        ({"group": "customer_id", "folds": 4}, "only 3 groups"),
    ],
)
def test_a_wrong_group_is_refused(client, fields, named):
    answer = client.post("/train", json={"model": "m", "target": "y", "rows": visits(3), **fields})
    assert named in refused(answer)["detail"]
