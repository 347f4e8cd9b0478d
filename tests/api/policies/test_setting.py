"""What a policy may say, and what later versions keep of it."""

import pytest

from tests.api.calls import (
    answers_for,
    codes,
    edit,
    message,
    predict,
    prune,
    refused,
    rules_of,
    set_policy,
    store,
    succeeded,
    train,
)
from tests.loans import BANDS, NOT_FEATURES, RULES, loans, when

SMALL = {"algorithm": "cart", "params": {"pruning": "none", "max_leaves": 10}}
ROWS = loans(500, seed=0)


@pytest.fixture
def tree(client):
    return train(
        client, dataset=store(client, ROWS, name="loans", missing=["-999"]), ignore=NOT_FEATURES, **SMALL
    )


def rule(*conditions, **more):
    return {"rules": [{"name": "r", "when": list(conditions), "action": "decline", **more}]}


def bands(*edges):
    return {"bands": [{"action": f"a{place}", "below": edge} for place, edge in enumerate(edges)]}


def test_a_policy_that_cannot_be_meant_is_refused_with_the_cause(client, tree):
    for policy, words in [
        (bands(0.3, 0.1, None), "overlap"),
        (bands(0.3, 0.3, None), "overlap"),
        (bands(None, 0.3, None), "overlaps"),
        (bands(0.1, 0.3), "no action"),
        (bands(10, None), "10% is 0.1"),
        (bands(0.5, None) | {"on": "score"}, "no score"),
        (rule(when("agee", "<", 18)), "Did you mean 'age'"),
        (rule(when("y", "=", 1)), "is the target"),
        (rule(when("age", "<", 18), when("age", ">=", 18)), "can never hold"),
        (rule(when("job", "=", "clerk"), when("job", "=", "nurse")), "can never hold"),
        (rule(when("sanctioned", "not in", [True, False])), "can never hold"),
        (rule(when("age", "missing"), when("age", ">", 3)), "can never hold"),
        (rule(when("age", "between", [60, 20])), "lower first"),
        (rule(when("age", "<", "young")), "not a number"),
        (rule(when("age", "<")), "takes one value"),
        (rule(when("age", "=", -999)), "missing value"),
        (rule(when("income", ">", "1,500")), "two ways"),
        (rule(when("job", "<", "nurse")), "no order"),
        (rule(when("job", "=", "nursse")), "Is 'nurse' meant"),
        (rule(when("job", "in", [])), "a list"),
        (rule(when("sanctioned", "=", "perhaps")), "true or false"),
        (rule(), "no conditions"),
        (rule(rule="R99"), "R1 to R10"),
        ({"rules": RULES[:1] * 2}, "Two rules"),
        ({"dictionary": {"incme": {"label": "Income"}}}, "Did you mean 'income'"),
        ({}, "Give 'bands'"),
    ]:
        for route in ("/policy", "/policy/preview"):
            assert words in refused(client.post(route, json={"model": "m", **policy}))["detail"], policy
    assert len(client.get("/models/m/versions").json()["items"]) == 1


def test_bands_need_two_classes_or_a_number(client):
    train(client, target="job", rows=ROWS, **SMALL)
    assert "two classes" in refused(client.post("/policy", json={"model": "m", "bands": BANDS}))["detail"]
    set_policy(client, rules=RULES[:1])
    answer = predict(client, row=ROWS[0] | {"age": 30})
    assert answer["action"] == {"name": answer["prediction"], "by": "band"}
    train(client, "n", "income", rows=ROWS, **SMALL)
    assert (
        "needs 'bands'" in refused(client.post("/policy", json={"model": "n", "rules": RULES[:1]}))["detail"]
    )


def test_a_rule_id_stands_for_exactly_the_rows_of_that_rule(client, tree):
    rows = ROWS + [row | {"job": "diver"} for row in ROWS[:50]]
    ids = [each["id"] for each in rules_of(client)]
    child = set_policy(client, rules=[{"rule": each, "action": "refer"} for each in ids])
    for _ in range(2):
        assert all(
            each["action"]["rule"] == each["explanation"]["rule"]["id"] for each in answers_for(client, rows)
        )
        assert set_policy(client, **child["policy"])["policy"] == child["policy"]


def test_a_column_that_training_lacked_is_given_a_type_and_levels_have_an_order(client):
    train(
        client,
        rows=ROWS,
        ignore=NOT_FEATURES,
        ordered={"job": ["farmer", "driver", "clerk", "nurse"]},
        **SMALL,
    )
    rules = [
        {"name": "ids", "when": [when("customer", "in", [7, 9])], "action": "refer"},
        {"name": "low", "when": [when("job", "<", "clerk")], "action": "decline"},
    ]
    child = set_policy(client, rules=rules, columns={"customer": "numeric"})
    assert child["policy"]["rules"][1]["when"][0]["value"] == ["farmer", "driver"]
    sent = [
        {"customer": 9, "job": "driver"},
        {"customer": 8, "job": "driver"},
        {"customer": 7.5, "job": "clerk"},
    ]
    assert [
        each["action"].get("rule") for each in answers_for(client, [ROWS[0] | each for each in sent])
    ] == ["ids", "low", None]


def test_what_a_new_policy_drops_or_never_uses_is_said(client, tree):
    assert codes(set_policy(client, rules=RULES, bands=BANDS))[0] == "unseen_policy_value"
    described = set_policy(client, dictionary={"age": {"label": "Age"}})
    assert len(described["policy"]["rules"]) == len(RULES)
    assert "rules_dropped" in codes(set_policy(client, bands=BANDS))
    shadowed = set_policy(
        client, rules=[RULES[0], *rule(when("age", "<", 10))["rules"]], bands=BANDS, description="Q3"
    )
    assert ("rule_never_decides" in codes(shadowed), "rules_dropped" in codes(shadowed)) == (True, False)
    reasons = [each["reason"] for each in client.get("/models/m/history").json()["items"]]
    assert reasons[-2:] == ["Policy: approve below 0.15, refer below 0.35, else decline.", "Q3"]


def test_children_inherit_the_policy_and_the_dictionary(client):
    dictionary = {"debt": {"label": "Debt ratio"}}
    train(
        client,
        rows=ROWS,
        ignore=NOT_FEATURES,
        algorithm="gradient_boosting",
        params={"n_trees": 10},
        dictionary=dictionary,
    )
    policy = set_policy(client, rules=RULES, bands=BANDS)["policy"]
    student = succeeded(client.post("/distill", json={"model": "m", "into": "s", "max_leaves": 6}))
    for child in (
        student,
        edit(client, {"op": "grow", "node": 0, "max_leaves": 9}, model="s"),
        prune(client, "s"),
    ):
        assert (child["policy"], child["dictionary"]) == (policy, dictionary)
    assert predict(client, "s", row=ROWS[0] | {"age": 17})["action"]["rule"] == "minor"
    assert client.get("/models/m/diff?from=1&to=2").json()["policy"] == {"from": None, "to": policy}


def test_like_keeps_the_policy_and_says_what_it_could_not(client, tree):
    old = set_policy(
        client,
        rules=[*RULES, {"name": "thin", "rule": "R3", "action": "refer"}],
        bands=BANDS,
        dictionary={"age": {"fixed": True}},
    )
    rows = [{name: cell for name, cell in row.items() if name != "sanctioned"} for row in loans(400, seed=5)]
    new = succeeded(
        client.post(
            "/train", json={"model": "m", "like": 2, "rows": rows, "ignore": ["age", "branch", "applied"]}
        )
    )
    assert new["policy"] == old["policy"] | {"rules": old["policy"]["rules"][:-1]}
    assert ("thin" in (said := message(new, "policy_not_kept")), "R3" in said, new["dictionary"]) == (
        True,
        True,
        old["dictionary"],
    )
    assert predict(client, row=ROWS[0] | {"age": 17})["action"]["rule"] == "minor"
    assert "sanctioned" in refused(client.post("/predict", json={"model": "m", "row": rows[0]}))["detail"]
    assert "has a policy" in message(train(client, rows=rows, **SMALL), "policy_not_kept")


def test_like_moves_bands_on_a_score_to_the_same_risks(client):
    train(
        client,
        rows=ROWS,
        ignore=NOT_FEATURES,
        algorithm="scorecard",
        params={"even_odds": 500, "points_to_double_odds": -20},
    )
    set_policy(
        client,
        on="score",
        bands=[{"action": "decline", "below": 520}, {"action": "refer", "below": 540}, {"action": "approve"}],
    )
    before = answers_for(client, ROWS)
    new = succeeded(client.post("/train", json={"model": "m", "like": 2, "rows": ROWS, **SMALL}))
    assert (new["policy"]["on"], "bands_converted" in codes(new)) == ("probability", True)
    set_policy(client, version=1, **new["policy"])
    assert [each["action"] for each in answers_for(client, ROWS)] == [each["action"] for each in before]
