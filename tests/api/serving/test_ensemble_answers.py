"""An ensemble through every route that reads a version."""

import csv
import io
from collections import Counter

import pytest

from tests.api.calls import (
    SUNNY,
    evaluate,
    noisy_rows,
    predict,
    refused,
    rules_of,
    store,
    succeeded,
    train,
    train_tennis,
)
from tests.api.serving.test_promise import check_route
from tests.conditions import matching
from tests.engine.samples import labelled_rows, random_sample
from whytree.api.serving.prediction_schemas import PredictionSchema

ROWS = noisy_rows(160, seed=0)


@pytest.fixture
def forest(client):
    return train(client, rows=ROWS, algorithm="random_forest", params={"n_trees": 5, "voting": "hard"})


def table(answer):
    assert answer.status_code == 200, answer.text
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


@pytest.mark.parametrize(
    ("algorithm", "n_classes"),
    [("bagging", 3), ("random_forest", 0), ("adaboost", 2), ("gradient_boosting", 3)],
)
def test_every_path_is_true_of_the_row_and_ends_in_the_one_rule_that_matches(client, algorithm, n_classes):
    rows = labelled_rows(random_sample(3, n_rows=90, n_classes=n_classes, kinds="nnccbd", gaps=0.2))
    n_trees = train(client, rows=rows, algorithm=algorithm, params={"n_trees": 3})["size"]["trees"]
    books = [{rule["id"]: rule for rule in rules_of(client, tree=tree)} for tree in range(n_trees)]
    probes = [row | {"n0": None} for row in rows[:10]] + rows[:30]
    answered = predict(client, rows=probes, explain=["paths", "shap"])
    assert PredictionSchema().validate(answered) == {}
    for row, answer in zip(probes, answered["predictions"], strict=True):
        explanation = answer["explanation"]
        assert [route["tree"] for route in explanation["paths"]] == list(range(n_trees))
        for route in [explanation, *explanation["paths"]]:
            book = books[route["tree"]]
            assert not any(step.get("assumed") for step in route["path"])
            assert matching(book.values(), row) == [check_route(route, row, book)]
        if algorithm in ("bagging", "adaboost"):
            chosen = [
                str(books[each["tree"]][each["rule"]["id"]]["prediction"]) for each in explanation["paths"]
            ]
            assert Counter(explanation["votes"]) == Counter(chosen)


def test_the_default_explanation_and_none(client, forest):
    answer = predict(client, row=ROWS[0])
    assert set(answer.pop("explanation")) == {"tree", "path", "rule", "contributions", "votes"}
    assert predict(client, row=ROWS[0], explain=False) == answer


def test_a_single_tree_adds_parts_on_request(client):
    train_tennis(client)
    plain = predict(client, "tennis", row=SUNNY)["explanation"]
    fuller = predict(client, "tennis", row=SUNNY, explain=["contributions", "shap"])["explanation"]
    assert fuller.pop("shap")["output"] == 1
    assert fuller.pop("contributions")["values"] == pytest.approx(
        {"Outlook": 3 / 5 - 5 / 14, "Temperature": 0, "Humidity": 2 / 5, "Wind": 0}
    )
    assert fuller == plain


@pytest.mark.parametrize(
    ("training", "parts", "offered"),
    [
        ({}, ["votes", "paths"], "'contributions', 'shap', 'reason', 'counterfactuals'"),
        (
            {"algorithm": "c45", "params": {"pruning": "rule"}, "validation_fraction": 0.3},
            ["shap", "contributions"],
            "'rule'",
        ),
        ({"algorithm": "adaboost", "target": "a"}, ["shap", "votes"], "'contributions', 'paths'"),
        ({"algorithm": "model_tree", "target": "a"}, ["shap"], "'contributions'"),
    ],
)
def test_a_part_that_a_model_cannot_give_is_refused_with_those_it_can(client, training, parts, offered):
    train(client, rows=ROWS, **training)
    for part in parts:
        problem = refused(client.post("/predict", json={"model": "m", "row": ROWS[0], "explain": [part]}))
        assert problem["code"] == "part_not_offered"
        assert problem["detail"].endswith(f"{offered}, 'reason_codes'.")


def test_an_absent_feature_is_always_refused(client, forest):
    problem = refused(client.post("/predict", json={"model": "m", "row": {"a": 0.9, "bb": 0.1}}))
    assert (problem["code"], problem["errors"][0]["field"]) == ("absent_feature", "b")
    assert predict(client, row={"a": 0.9}, allow_absent=True) == predict(client, row={"a": 0.9, "b": None})


def test_tables_of_answers_name_the_tree_and_agree_with_json(client, forest):
    as_csv = table(client.post("/predict", json={"model": "m", "rows": ROWS}, headers={"Accept": "text/csv"}))
    url = succeeded(client.post("/score", json={"model": "m", "dataset": forest["dataset"]}))["url"]
    assert table(client.get(url)) == as_csv
    for line, answer in zip(as_csv, predict(client, rows=ROWS)["predictions"], strict=True):
        tree, rule = answer["explanation"]["tree"], answer["explanation"]["rule"]
        shown = [line[name] for name in ("prediction", "tree", "rule", "explanation")]
        assert shown == [answer["prediction"], str(tree), rule["id"], rule["text"]]


def test_an_evaluation_has_metrics_and_no_rules(client, forest):
    rows = noisy_rows(50, seed=1)
    answers = predict(client, rows=rows)["predictions"]
    n_right = sum(answer["prediction"] == row["y"] for answer, row in zip(answers, rows, strict=True))
    evaluation = evaluate(client, store(client, rows))
    assert (evaluation["metrics"]["accuracy"], evaluation["rules"]) == (pytest.approx(n_right / 50), [])


def test_rules_are_filtered_sorted_and_paged_by_tree(client, forest):
    every = rules_of(client, tree=2)
    assert every != rules_of(client) == rules_of(client, tree=0)
    wanted = [
        rule
        for rule in every
        if rule["prediction"] == "no"
        and rule["support"] >= 1.5
        and any(c["feature"] == "b" for c in rule["conditions"])
    ]
    wanted.sort(key=lambda rule: -rule["support"])
    query = {"tree": 2, "prediction": "no", "min_support": 1.5, "feature": "b", "sort": "support"}
    first = client.get("/models/m/rules", params=query | {"limit": 1}).json()
    assert (first["tree"], first["trees"], first["total"]) == (2, 5, len(wanted))
    assert first["items"] + rules_of(client, cursor=first["next"], **query) == wanted
    lines = table(client.get("/models/m/rules", params=query | {"format": "csv"}))
    assert [(line["tree"], line["text"]) for line in lines] == [("2", rule["text"]) for rule in wanted]
    assert refused(client.get("/models/m/rules?format=text&feature=c"))["code"] == "unknown_feature"


@pytest.mark.parametrize("route", ["rules", "tree"])
def test_the_answer_says_which_tree_it_shows(client, forest, route):
    url = f"/models/m/versions/1/{route}"
    assert client.get(url).json().items() >= {"tree": 0, "trees": 5}.items()
    assert client.get(url, params={"format": "text"}).text.startswith("Tree 0 of the ensemble's trees 0 to 4")
    assert client.get(url, params={"format": "text", "tree": 4}).text.count("[") == len(
        rules_of(client, tree=4)
    )
    assert "0 to 4" in refused(client.get(url, params={"tree": 5}))["detail"]
    refused(client.get(url, params={"tree": -1}))
    train_tennis(client)
    assert refused(client.get(f"/models/tennis/versions/1/{route}?tree=1"))["code"] == "unknown_tree"
