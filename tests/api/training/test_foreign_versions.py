"""An imported model lives as any other version does, and is distilled on a dataset."""

import sqlite3

import numpy as np
import pytest

from tests import makers
from tests.api.calls import (
    codes,
    decide,
    edit,
    evaluate,
    monitor,
    predict,
    prune,
    refused,
    rules_of,
    send_outcomes,
    set_policy,
    succeeded,
    train,
    upload,
)
from tests.makers import fit_lightgbm, fit_xgboost, saved

CLASSES = ["good", "bad"]


def labelled(seed):
    table = makers.table(seed=seed)
    return (
        makers.features(table).assign(y=np.take(CLASSES, table["y"])).rename(columns={"debt": "debt ratio"})
    )


@pytest.fixture(params=[fit_lightgbm, fit_xgboost], ids=["lightgbm", "xgboost"])
def booster(client, request):
    frame = labelled(0)
    model = request.param(frame.drop(columns="y"), frame["y"] == "bad")
    names = {"target": "y", "classes": CLASSES}
    assert client.post("/models/m/import", data=names, files={"file": saved(model)}).status_code == 201
    for seed, name in enumerate(["old", "new"]):
        upload(client, labelled(seed).to_csv(index=False), name=name)
    return model


def distill(client, **fields):
    return client.post("/distill", json={"model": "m", "into": "small", **fields})


def test_it_takes_a_policy_records_and_is_evaluated_and_monitored(client, booster):
    rows = makers.as_rows(frame := labelled(1))
    risks = booster.predict_proba(frame.drop(columns="y"))[:, 1]
    assert evaluate(client, "new")["metrics"]["accuracy"] == np.mean((risks > 0.5) == (frame["y"] == "bad"))
    set_policy(client, bands=[{"action": "approve", "below": 0.3}, {"action": "decline"}])
    client.patch("/models/m", json={"record_decisions": True}).raise_for_status()
    answers = decide(client, rows, explain=["reason_codes"])
    assert [each["action"]["name"] == "decline" for each in answers] == list(risks >= 0.3)
    assert client.post(f"/decisions/{answers[0]['decision_id']}/replay").json()["same"]
    send_outcomes(client, rows)
    result = monitor(client, baseline="old")
    assert (result["rows"], result["outcomes"], result["alerts"]) == (600, 600, [])
    assert {each["out_of_range"] for each in result["features"] if each["name"] == "age"} == {None}
    for page in ("report", "rules", "tree", "tree?format=svg", "schema"):
        assert client.get(f"/models/m/versions/2/{page}").status_code == 200
    assert {rule["rmse"] for rule in rules_of(client)} == {None}


def test_its_exports_answer_as_it_does(client, booster):
    frame = makers.on_thresholds(booster, labelled(1).drop(columns="y"))
    version = client.get("/models/m/versions/1").json()
    assert version["capabilities"]["export"] == ["json", "sql", "onnx"]
    again = client.post(
        "/models/copy/import", content=client.get("/models/m/versions/1/export").content
    ).json()
    assert (again["fingerprint"], again["algorithm"]) == (version["fingerprint"], version["algorithm"])
    database = sqlite3.connect(":memory:")
    frame.set_axis([each["name"] for each in version["features"]], axis=1).to_sql("data", database)
    found = database.execute(client.get("/models/m/versions/1/export?format=sql").text)
    at = [each[0] for each in found.description].index("prediction")
    assert [row[at] for row in found] == list(np.take(CLASSES, booster.predict(frame).astype(int)))


def test_given_a_dataset_it_is_distilled_into_a_tree_that_is_ours_to_change(client, booster):
    assert refused(distill(client))["errors"][0]["field"] == "dataset"
    tree = succeeded(distill(client, dataset="old", validation="new", max_leaves=6))
    assert tree["distillation"]["teacher"]["score"] == evaluate(client, "new")["metrics"]["auc"]
    assert tree["headline"]["value"] == evaluate(client, "new", "small")["metrics"]["auc"] > 0.65
    assert (tree["positive_class"], tree["size"]["leaves"]) == ("bad", 6)
    assert not {"imported", "overlap"} & set(codes(tree))
    assert sum(rule["support"] for rule in rules_of(client, "small")) == 600
    assert monitor(client, "small", dataset="new")["rows"] == 600
    assert edit(client, {"op": "collapse", "node": 1}, model="small")["metrics"]["train"]["rows"] == 600
    assert prune(client, "small")["metrics"]["train"]["rows"] == 600
    assert client.get("/models/small/diff?from=1&to=2&dataset=new").status_code == 200


def test_without_other_rows_a_card_is_scored_on_folds_with_a_caution(client, booster):
    card = succeeded(distill(client, dataset="old", algorithm="scorecard", params={"max_rules": 4}))
    assert (card["kind"], card["distillation"]["scored_on"]) == ("scorecard", "cross_validation")
    assert "overlap" in codes(card)
    assert "score" in predict(client, "small", row=makers.as_rows(labelled(1).head(1))[0])


@pytest.mark.parametrize("classes", [{"bad": "awful"}, {"bad": "good"}])
def test_a_dataset_with_other_classes_is_refused(client, booster, classes):
    upload(client, labelled(0).replace({"y": classes}).to_csv(index=False), name="other")
    assert refused(distill(client, dataset="other"))["code"] == "unknown_class"


def test_like_trains_our_default_learner_on_its_columns(client, booster):
    names = [each["name"] for each in client.get("/models/m/versions/1").json()["features"]]
    content = labelled(1).set_axis([*names, "y"], axis=1).to_csv(index=False)
    version = train(client, like=1, dataset=upload(client, content).json()["id"], params={"max_leaves": 4})
    assert (version["algorithm"], [each["name"] for each in version["features"]]) == ("auto", names)
