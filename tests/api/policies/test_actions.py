"""A policy gives one action through every door, for every kind of model."""

import csv
import io
import json
from collections import Counter
from statistics import fmean

import polars as pl
import pytest

from tests.api.calls import (
    answers_for,
    codes,
    evaluate,
    predict,
    refused,
    rules_of,
    scores_of,
    set_policy,
    store,
    train,
)
from tests.engine.samples import data_folder
from tests.exported import export, exported
from tests.loans import BANDS, NOT_FEATURES, RULES, TYPES, action_of, loans, when

POLICY = {"rules": RULES, "bands": BANDS}
ON_INCOME = {"rules": RULES[:4], "bands": [{"action": "small", "below": 60_000}, {"action": "large"}]}
FEW = {"n_trees": 12}
# By name: the training request and the policy.
KINDS = {
    "tree": ({}, POLICY),
    "card": ({"algorithm": "scorecard"}, POLICY),
    "lender's card": (
        {"algorithm": "scorecard", "params": {"even_odds": 500, "points_to_double_odds": -20}},
        {
            "rules": RULES,
            "on": "score",
            "bands": [{"action": "decline", "below": 520}, {"action": "approve"}],
        },
    ),
    "boosting": ({"algorithm": "gradient_boosting", "params": FEW}, POLICY),
    "forest": ({"algorithm": "random_forest", "params": {"n_trees": 20, "max_leaves": 12}}, POLICY),
    "rule list": ({"algorithm": "c45", "params": {"pruning": "rule"}}, POLICY),
    "no bands": ({"algorithm": "cart", "params": {"pruning": "none", "max_leaves": 9}}, {"rules": RULES}),
    "number": (
        {"target": "income", "algorithm": "cart", "params": {"pruning": "none", "max_leaves": 9}},
        ON_INCOME,
    ),
    "formulas": ({"target": "income", "algorithm": "model_tree"}, ON_INCOME),
    "card of a number": ({"target": "income", "algorithm": "scorecard"}, ON_INCOME),
}


def later_rows():
    """With values on each edge, and categories that training never saw."""
    rows = loans(150, seed=1)
    odd = [
        {"age": 18},
        {"age": 17.999},
        {"job": "pilot", "debt": 0.6},
        {"job": "diver", "debt": 0.5},
        {"job": None, "debt": 0.7},
    ]
    odd += [
        {"branch": "Lab", "applied": "2024-07-01"},
        {"branch": "Moon"},
        {"branch": None},
        {"sanctioned": None},
        {"age": 25, "income": None},
    ]
    return rows + [row | change for change in odd for row in rows[:4]]


def check_every_door(client, database, policy, rows, types, event="1"):
    answers = answers_for(client, rows)
    expected = [action_of(policy, row, answer, event) for row, answer in zip(rows, answers, strict=True)]
    assert [answer["action"] for answer in answers] == expected
    assert [predict(client, row=row)["action"] for row in rows[-10:]] == expected[-10:]
    in_columns = [(each["name"], each.get("rule")) for each in expected]
    as_csv = client.post("/predict", json={"model": "m", "rows": rows}, headers={"Accept": "text/csv"}).text
    for table in (scores_of(client, store(client, rows)), csv.DictReader(io.StringIO(as_csv))):
        assert [(row["action"], row["action_rule"] or None) for row in table] == in_columns
    query = exported(client, "sql", dialect=database.dialect)
    added, found = database.answers(query, types, rows)
    assert [(row[added.index("action")], row[added.index("action_rule")]) for row in found] == in_columns
    return expected


def check_reasons_and_counterfactuals(client, version, rows, adverse):
    parts = [
        each for each in ("reason_codes", "counterfactuals") if each in version["capabilities"]["explain"]
    ]
    answers = predict(client, rows=rows, explain=parts)["predictions"]
    declined = [each["explanation"]["reason_codes"] for each in answers if each["action"]["name"] == adverse]
    assert declined
    assert all(1 <= len(reasons) <= 4 for reasons in declined)
    offers = [
        (row | offer["changes"], offer, answer["action"]["name"])
        for row, answer in zip(rows, answers, strict=True)
        for offer in answer["explanation"].get("counterfactuals", ())
    ]
    assert bool(offers) == ("counterfactuals" in parts)
    for (_, offer, before), again in zip(
        offers, answers_for(client, [row for row, _, _ in offers]), strict=True
    ):
        assert (again["action"], again["prediction"]) == (offer["action"], offer["prediction"])
        assert offer["action"]["name"] != before


@pytest.mark.parametrize("kind", KINDS)
def test_every_door_gives_the_action_of_an_independent_reading(client, database, kind):
    fields, policy = KINDS[kind]
    parent = train(client, dataset=store(client, loans(600, seed=0)), ignore=NOT_FEATURES, **fields)
    child = set_policy(client, **policy)
    assert (child["origin"], child["parent"], child["metrics"]) == ("policy", 1, parent["metrics"])
    assert rules_of(client) == rules_of(client, version=1)
    types = TYPES | {"y": "numeric"}
    actions = check_every_door(client, database, policy, later_rows(), types)
    assert {each.get("rule") for each in actions} == {None, *(rule["name"] for rule in policy["rules"])}
    assert len({each["name"] for each in actions if each["by"] == "band"}) > 1
    check_reasons_and_counterfactuals(client, child, later_rows()[-80:], "decline")


@pytest.mark.real_tables
@pytest.mark.parametrize("algorithm", ["auto", "scorecard", "gradient_boosting"])
def test_the_same_holds_on_a_real_table_with_gaps(client, database, algorithm):
    table = pl.read_csv(data_folder() / "risk/hmeq.csv", infer_schema_length=None).drop("fold")
    rows = table.to_dicts()
    train(client, target="BAD", rows=rows, algorithm=algorithm, ignore=["REASON"])
    types = {name: "categorical" if kind == pl.String else "numeric" for name, kind in table.schema.items()}
    policy = {
        "rules": [
            {
                "name": "new in work",
                "when": [when("YOJ", "<", 1), when("JOB", "in", ["Self", "Sales"])],
                "action": "decline",
            },
            {
                "name": "large",
                "when": [when("REASON", "=", "HomeImp", or_missing=True), when("LOAN", ">=", 40_000)],
                "action": "refer",
            },
        ],
        "bands": BANDS,
    }
    child = set_policy(client, **policy)
    actions = check_every_door(client, database, policy, rows, types, "yes")
    assert {each.get("rule") for each in actions} == {None, "new in work", "large"}
    rows = rows[::25]
    check_reasons_and_counterfactuals(client, child, rows, "decline")


@pytest.fixture
def loans_model(client):
    """Version 1 is a tree, and version 2 has the policy."""
    train(
        client,
        dataset=store(client, loans(600, seed=0), name="loans"),
        ignore=NOT_FEATURES,
        algorithm="cart",
        params={"pruning": "none", "max_leaves": 10},
    )
    return set_policy(client, **POLICY)


def test_a_row_that_lacks_a_column_of_the_policy_is_refused_whatever_else_is_allowed(client, loans_model):
    row = loans(1, seed=3)[0] | {"age": 16}
    for name in ("sanctioned", "age"):
        lacking = {key: value for key, value in row.items() if key != name}
        problem = refused(client.post("/predict", json={"model": "m", "row": lacking, "allow_absent": True}))
        assert (problem["code"], problem["errors"][0]["field"]) == ("absent_feature", name)
        asked = {"model": "m", "dataset": store(client, [lacking] * 3), "allow_absent": True}
        assert name in refused(client.post("/score", json=asked))["detail"]
    assert (
        "true or false"
        in refused(client.post("/predict", json={"model": "m", "row": row | {"sanctioned": "maybe"}}))[
            "detail"
        ]
    )
    assert (
        "not a date"
        in refused(client.post("/predict", json={"model": "m", "row": row | {"applied": "soon"}}))["detail"]
    )


def test_a_column_of_the_policy_is_read_as_a_feature_is(client, loans_model):
    row = loans(1, seed=3)[0] | {"age": 40, "job": "clerk", "income": 50_000, "sanctioned": False}
    for change, rule in [
        ({"sanctioned": "YES"}, "listed"),
        ({"branch": " hq", "applied": "1 Aug 2024"}, "staff"),
        ({"age": "17"}, "minor"),
    ]:
        assert predict(client, row=row | change)["action"].get("rule") == rule
    assert "missing_for_policy" in codes(predict(client, row=row | {"sanctioned": None}))
    assert codes(predict(client, row=row | {"branch": "Moon"})) == []


def test_a_cell_that_the_upload_blanked_is_not_waved_past_the_policy(client, loans_model):
    rows = loans(200, seed=3)
    rows[7]["age"] = "sixteen"
    problem = refused(client.post("/score", json={"model": "m", "dataset": store(client, rows)}))
    assert [(each["row"], each["field"]) for each in problem["errors"]] == [(7, "age")]


def test_a_risk_on_an_edge_is_in_the_upper_band_and_the_cutoffs_table_agrees(client, loans_model):
    rows, table = loans(600, seed=0), loans_model["metrics"]["train"]["cutoffs"]
    risks = {rule["probabilities"]["1"] for rule in rules_of(client)}
    assert risks <= {line["cutoff"] for line in table}
    line = next(each for each in table if each["cutoff"] == sorted(risks)[4])
    set_policy(client, rules=[], bands=[{"action": "pass", "below": line["cutoff"]}, {"action": "flag"}])
    assert fmean(each["action"]["name"] == "flag" for each in answers_for(client, rows)) == pytest.approx(
        line["flagged"]
    )


def test_the_cutoffs_of_an_ensemble_let_one_pick_any_volume(client):
    version = train(client, rows=loans(2000, seed=0), ignore=NOT_FEATURES, algorithm="gradient_boosting")
    volumes = sorted(line["flagged"] for line in version["metrics"]["train"]["cutoffs"])
    assert max(b - a for a, b in zip([0, *volumes], volumes, strict=False)) < 0.02
    assert volumes[-1] == 1


def test_evaluation_preview_and_diff_count_each_action(client, loans_model):
    rows = loans(300, seed=2)
    dataset, old = store(client, rows), [each["action"]["name"] for each in answers_for(client, rows)]
    expected = {
        name: (
            old.count(name),
            pytest.approx(fmean(row["y"] for row, own in zip(rows, old, strict=True) if own == name)),
        )
        for name in set(old)
    }
    stricter = {"rules": RULES, "bands": [{"action": "approve", "below": 0.15}, {"action": "decline"}]}
    preview = client.post("/policy/preview", json={"model": "m", "dataset": dataset, **POLICY}).json()
    evaluation = evaluate(client, dataset)
    assert sum(each["rows"] for each in preview["distribution"] + preview["rules"]) == len(rows)
    assert set_policy(client, **stricter)["version"] == 3
    new = [each["action"]["name"] for each in answers_for(client, rows)]
    diff = client.get("/models/m/diff", params={"from": 2, "to": 3, "dataset": dataset, "limit": 1000}).json()
    for volumes in (evaluation["actions"], preview["actions"], diff["actions"]["from"]):
        assert {each["name"]: (each["rows"], each["rate"]) for each in volumes} == expected
    moved = [
        {"row": row, "from": a, "to": b} for row, (a, b) in enumerate(zip(old, new, strict=True)) if a != b
    ]
    assert moved
    assert (diff["actions"]["moved"], diff["actions"]["changed"], diff["rows"]["changed"]) == (
        moved,
        len(moved),
        0,
    )
    assert {each["name"]: each["rows"] for each in diff["actions"]["to"]} == Counter(new)
    assert diff["policy"]["to"]["bands"] == stricter["bands"]
    lacking = store(client, [{key: row[key] for key in row if key != "branch"} for row in rows])
    assert "branch" in refused(client.post("/evaluate", json={"model": "m", "dataset": lacking}))["detail"]


def test_the_record_has_the_action_and_replays_it(client, loans_model):
    client.patch("/models/m", json={"record_decisions": True}).raise_for_status()
    rows = later_rows()[-40:]
    answers = predict(client, rows=rows, explain=["reason_codes"])["predictions"]
    scored = scores_of(client, store(client, rows), explain=["reason_codes"])
    for answer, row in zip(answers[::3], scored[::3], strict=True):
        assert json.loads(row["reason_codes"]) == answer["explanation"]["reason_codes"]
        for decision_id in (answer["decision_id"], row["decision_id"]):
            assert client.get(f"/decisions/{decision_id}").json()["action"] == answer["action"]
            replay = client.post(f"/decisions/{decision_id}/replay").json()
            assert (replay["same"], replay["action"]) == (True, answer["action"])
    client.delete(f"/decisions/{answers[0]['decision_id']}").raise_for_status()
    assert client.get(f"/decisions/{answers[0]['decision_id']}").json()["action"] == answers[0]["action"]


def test_an_export_carries_the_policy_or_refuses(client, loans_model):
    assert loans_model["capabilities"]["export"] == ["json", "sql"]
    for format in ("pmml", "onnx"):
        assert "has a policy" in refused(export(client, format))["detail"]
    imported = client.post("/models/copy/import", json=export(client, "json").json()).json()
    assert imported["policy"] == loans_model["policy"]
    assert answers_for(client, later_rows(), "copy") == answers_for(client, later_rows())
    assert "pmml" in set_policy(client, remove=True)["capabilities"]["export"]
    assert "action" not in predict(client, row=later_rows()[0])
