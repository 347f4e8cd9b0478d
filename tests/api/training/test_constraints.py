import pytest

from tests.api.calls import codes, predict, refused, rules_of, store, succeeded, train

LOANS = [
    {"debt": debt, "kind": "ab"[n % 2], "y": "bad" if n < debt else "good"}
    for debt in (1, 3)
    for n in range(10)
]
COSTS = {"bad": {"good": 5}}


def test_costs_reach_predictions_rules_children_and_retraining(client):
    version = train(client, rows=LOANS, algorithm="id3", features=["debt"], costs=COSTS)
    assert (version["costs"], version["positive_class"], version["metrics"]["train"]["mean_cost"]) == (
        COSTS,
        "bad",
        0.6,
    )
    answer = predict(client, row={"debt": 3})
    assert (answer["prediction"], answer["probabilities"]) == ("bad", {"bad": 0.3, "good": 0.7})
    child = succeeded(
        client.post(
            "/prune", json={"model": "m", "method": "reduced_error", "validation": store(client, LOANS[::-1])}
        )
    )
    again = succeeded(client.post("/train", json={"model": "m", "like": 1, "rows": LOANS}))
    assert (child["costs"], child["pruning"]["metric"], again["fingerprint"]) == (
        COSTS,
        "mean_cost",
        version["fingerprint"],
    )
    assert [rule["prediction"] for rule in rules_of(client, version=2)] == ["good", "bad"]


def test_a_forest_reports_its_out_of_bag_score_and_what_it_chose(client):
    form = {
        "model": "m",
        "target": "y",
        "algorithm": "random_forest",
        "class_weights": "balanced",
        "cutoff": "0.4",
    }
    dataset = client.post("/datasets", json={"rows": LOANS}).json()["id"]
    version = succeeded(
        client.post(
            "/train", files={name: (None, text) for name, text in (form | {"dataset": dataset}).items()}
        )
    )
    assert (version["kind"], version["size"]["trees"], version["chosen_params"]) == (
        "ensemble",
        100,
        ["max_features"],
    )
    assert (version["metrics"]["out_of_bag"]["rows"], codes(version)) == (20, [])
    assert "ensemble" in refused(client.post("/prune", json={"model": "m", "method": "mdl"}))["detail"]


def test_a_monotone_version_refuses_pruning_that_would_break_it(client):
    train(client, rows=LOANS, algorithm="cart", monotone={"debt": 1})
    assert "'mdl'" in refused(client.post("/prune", json={"model": "m", "method": "rule"}))["detail"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"costs": {"Bad": {"good": 5}}}, "Did you mean 'bad'"),
        ({"costs": {"bad": {"bad": 5}}}, "less than being right"),
        ({"class_weights": "even"}, "balanced"),
        ({"class_weights": {"bad": 0}}, "greater than"),
        ({"positive_class": "ugly"}, "no class 'ugly'"),
        ({"cutoff": 0.2, "target": "debt", "task": "regression"}, "for classification"),
        ({"monotone": {"debt": 1}, "algorithm": "c45"}, "'c45' cannot"),
        ({"monotone": {"kind": 1}, "algorithm": "cart"}, "has no order"),
        ({"monotone": {"debt": 2}, "algorithm": "cart"}, "one of"),
        ({"algorithm": "bagging", "params": {"pruning": "mdl"}}, "no parameter of 'bagging'"),
        ({"algorithm": "adaboost", "params": {"missing": "fractional"}}, "must be one of"),
    ],
)
def test_what_a_learner_cannot_honour_is_refused_at_once(client, change, named):
    assert (
        named
        in refused(client.post("/train", json={"model": "m", "target": "y", "rows": LOANS, **change}))[
            "detail"
        ]
    )
    assert client.get("/jobs").json()["items"] == []
