"""Which task a target is given, and the reason that is told."""

from random import Random

import pytest

from tests.api.calls import prune, refused, store, succeeded, train

PRICES = [5, 9, 12, 15, 19, 25, 29, 35, 49, 59, 75, 99, 120, 149, 199, 249, 299, 499]
COUNTS = [int(Random(seed).expovariate(0.3)) for seed in range(600)]
CODES = list(range(1, 31))


def rows_of(name, values):
    return [{"x": at % 7, name: value} for at, value in enumerate(values)]


@pytest.mark.parametrize(
    ("name", "values", "task", "reason"),
    [
        ("price", PRICES * 5, "regression", "named like an amount"),
        ("y", PRICES * 5, "regression", "far apart"),
        ("class_code", CODES * 5, "classification", "named like a code"),
        ("ProductCategory", [100 * code + 7 for code in CODES] * 5, "classification", "named like a code"),
        ("price_class", [1, 2, 3] * 5, "classification", "named like a code"),
        ("class_size", CODES * 5, "regression", "named like an amount"),
        ("n_types", [0, 1, 2, 3] * 5, "regression", "named like an amount"),
        ("late_payments", [0, 1] * 5, "classification", "two values"),
        ("stars", [1, 2, 3, 4, 5] * 5, "classification", "ratings"),
        ("y", [200, 404, 500] * 5, "classification", "again and again"),
        ("y", COUNTS, "regression", "as counts do"),
        ("y", list(range(18, 80)) * 5, "regression", "one long range"),
        ("y", [150, 320, 275, 410], "regression", "seldom repeat"),
        ("y", [0.5, 1.5] * 5, "regression", "fractions"),
        ("y", ["a", "b"] * 5, "classification", "categorical"),
    ],
)
def test_name_and_spacing_settle_the_task(client, name, values, task, reason):
    version = train(client, target=name, rows=rows_of(name, values), algorithm="stump")
    assert version["task"] == task
    assert reason in version["task_reason"]


@pytest.mark.parametrize("values", [CODES * 5, PRICES[10:] * 5])
def test_a_toss_up_is_a_question_that_the_request_or_a_declared_type_answers(client, values):
    rows = rows_of("y", values)
    asked = {"target": "y", "dataset": store(client, rows)}
    for problem in map(
        refused, [client.post("/train", json=asked | {"model": "m"}), client.post("/compare", json=asked)]
    ):
        assert (problem["code"], problem["errors"][0]["field"]) == ("ambiguous_task", "task")
    for model, (fields, task) in enumerate(
        [
            ({"task": "regression"}, "regression"),
            ({"type": ["y:numeric"]}, "regression"),
            ({"type": ["y:categorical"]}, "classification"),
            ({"class_weights": "balanced"}, "classification"),
            ({"algorithm": "c45"}, "classification"),
        ]
    ):
        assert train(client, f"m{model}", rows=rows, **{"algorithm": "stump"} | fields)["task"] == task


def test_a_learner_of_classes_does_not_make_classes_of_prices(client):
    asked = {"model": "m", "target": "price", "rows": rows_of("price", PRICES * 5), "algorithm": "c45"}
    assert refused(client.post("/train", json=asked))["code"] == "unsupported_task"


def test_children_copies_and_comparisons_tell_the_reason_too(client):
    first = train(client, target="price", rows=rows_of("price", PRICES * 5), algorithm="cart")
    copy = client.post("/models/copy/import", content=client.get("/models/m/versions/1/export").content)
    asked = {"dataset": first["dataset"], "target": "price", "candidates": [{"algorithm": "stump"}]}
    for result in (prune(client), copy.json(), succeeded(client.post("/compare", json=asked))):
        assert (result["task"], result["task_reason"]) == ("regression", first["task_reason"])
    again = train(client, target="price", dataset=first["dataset"], like=1)
    assert again["task_reason"] == "Version 1 has this task."
