"""A version keeps the constraints of the one that it was made from, and reports none that it lacks."""

import copy
from random import Random

import pytest

from tests.api.calls import predict, prune, refused, rules_of, succeeded, train

GRADES = ["low", "fair", "good", "top"]
CONSTRAINTS = {
    "monotone": {"a": 1, "grade": -1},
    "costs": {"bad": {"good": 3}},
    "class_weights": {"bad": 2},
    "cutoff": 0.4,
    "positive_class": "bad",
    "ordered": {"grade": GRADES},
    "group": "customer",
}
LIMITS = {"min_leaf": 25, "max_depth": 3}
FOREST = {"algorithm": "random_forest", "params": {"n_trees": 4, "min_leaf": 25}}


def loans(seed):
    """The risk rises with `a` but for a dip, and falls with the grade but for a peak."""
    draw, rows = Random(seed), []
    for at in range(400):
        a, grade = round(draw.random(), 4), draw.choice(GRADES)
        risk = 0.05 if 0.6 < a < 0.8 else a * {"low": 1, "fair": 0.3, "good": 0.9, "top": 0.2}[grade]
        label = "bad" if draw.random() < risk else "good"
        rows.append({"a": a, "grade": grade, "customer": f"c{at // 2}", "y": label})
    return rows


def assert_constrained(client, version):
    assert {name: version[name] for name in CONSTRAINTS} == CONSTRAINTS
    model, number = version["model"], version["version"]
    probes = [{"a": a / 40, "grade": grade} for grade in GRADES for a in range(41)]
    answers = predict(client, model, version=number, rows=probes)["predictions"]
    risks = [each["probabilities"]["bad"] for each in answers]
    assert [each["prediction"] == "bad" for each in answers] == [risk >= 0.4 for risk in risks]
    by_grade = [risks[start : start + 41] for start in range(0, len(risks), 41)]
    assert min(risks) < max(risks)
    assert all(each == sorted(each) for each in by_grade)
    assert all(list(each) == sorted(each, reverse=True) for each in zip(*by_grade, strict=True))
    assert version["params"]["min_leaf"] == 25
    if version["algorithm"] == "auto":  # in `cart`, a row counts towards `min_leaf` by its cost
        assert min(rule["support"] for rule in rules_of(client, model, number)) >= 25
    file = client.get(f"/models/{model}/versions/{number}/export").json()
    assert file["policy"] == {
        "class_weights": [2, 1],
        "costs": [[0, 3], [1, 0]],
        "positive": 0,
        "cutoff": 0.4,
    }
    assert client.post("/models/copy/import", json=file).status_code == 201


def test_pruning_and_like_keep_every_constraint(client):
    params = LIMITS | {"pruning": "none"}
    train(client, rows=loans(1), algorithm="cart", params=params, validation_fraction=0.25, **CONSTRAINTS)
    for child in [
        *(prune(client, version=1, method=each) for each in ("log_loss", "cost_complexity", "reduced_error")),
        train(client, rows=loans(2), like=2),
        train(client, rows=loans(2), like=1, algorithm="auto"),
    ]:
        assert_constrained(client, child)
        assert child["params"].items() >= LIMITS.items()
        assert child["size"]["depth"] <= 3


@pytest.mark.parametrize("into", ["m", "small"])
def test_distilling_keeps_every_constraint(client, into):
    train(client, rows=loans(1), **FOREST, validation_fraction=0.25, **CONSTRAINTS)
    asked = {"model": "m", "into": into, "max_leaves": 16}
    assert_constrained(client, succeeded(client.post("/distill", json=asked)))
    assert_constrained(client, train(client, into, rows=loans(2), like="latest"))


def test_like_refuses_a_learner_that_would_drop_a_constraint(client):
    rows = [row | {"y": int(row["y"] == "bad")} for row in loans(1)]
    train(client, rows=rows, algorithm="cart", task="regression", monotone={"a": 1})
    asked = {"model": "m", "rows": rows, "like": 1, "algorithm": "model_tree"}
    assert refused(client.post("/train", json=asked))["code"] == "invalid_monotone"


@pytest.mark.parametrize("learner", [{"algorithm": "cart", "params": {"pruning": "none"}}, FOREST])
def test_an_import_is_refused_by_the_setting_that_is_untrue_of_its_model(client, learner):
    train(client, rows=loans(1), **learner, ignore=["customer"], costs={"bad": {"good": 3}})
    sound = client.get("/models/m/versions/1/export").json()
    untruths = {
        "cutoff": 0.1,
        "costs": None,
        "class_weights": "balanced",
        "positive_class": "good",
        "monotone": {"a": -1},
        "ignore": ["a"],
        "params.max_depth": 1,
        "params.max_leaves": 2,
        **({"params.n_trees": 2, "params.voting": "soft"} if learner is FOREST else {}),
    }
    for field, value in untruths.items():
        file = copy.deepcopy(sound)
        holder = file["making"]["params"] if "." in field else file["making"]
        holder[field.removeprefix("params.")] = value
        assert (
            refused(client.post("/models/copy/import", json=file))["errors"][0]["field"] == f"making.{field}"
        )
    file = sound | {"making": sound["making"] | {"algorithm": "gradient_boosting", "params": {}}}
    assert refused(client.post("/models/copy/import", json=file))["errors"][0]["field"] == "making.algorithm"
    assert client.post("/models/copy/import", json=sound).status_code == 201
