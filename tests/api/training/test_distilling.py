"""Distilling an ensemble into one tree."""

from statistics import fmean, pvariance

import pytest
from sklearn.metrics import roc_auc_score

from tests.api.calls import (
    codes,
    evaluate,
    noisy_rows,
    predict,
    prune,
    refused,
    rules_of,
    store,
    succeeded,
    train,
)

ROWS, OTHERS = noisy_rows(150, seed=1), noisy_rows(100, seed=2)
FOREST = {"algorithm": "random_forest", "params": {"n_trees": 15}}


def distill(client, **fields):
    return succeeded(client.post("/distill", json={"model": "m", "into": "small", "max_leaves": 4, **fields}))


def answers(client, model, rows):
    return [each["prediction"] for each in predict(client, model, rows=rows)["predictions"]]


def agreement(first, second):
    return fmean(a == b for a, b in zip(first, second, strict=True))


def test_fidelity_and_scores_are_those_of_predictions_for_the_validation_rows(client):
    teacher = train(client, rows=ROWS, **FOREST, validation=store(client, OTHERS))
    student = distill(client)
    theirs, ours = answers(client, "m", OTHERS), answers(client, "small", OTHERS)
    report, truth = student["distillation"], [row["y"] for row in OTHERS]
    assert (student["kind"], report["scored_on"], codes(student)) == ("tree", "validation", [])
    assert report["teacher"]["fingerprint"] == teacher["fingerprint"]
    assert report["student"]["leaves"] == student["size"]["leaves"] <= 4
    assert 0.75 < student["fidelity"] == pytest.approx(agreement(ours, theirs))
    assert report["teacher"]["metrics"]["accuracy"] == pytest.approx(agreement(theirs, truth))
    for model, side in (("m", "teacher"), ("small", "student")):
        risks = [each["probabilities"]["yes"] for each in predict(client, model, rows=OTHERS)["predictions"]]
        assert report[side]["score"] == pytest.approx(roc_auc_score(truth, risks))


def test_without_a_validation_set_the_teacher_is_not_scored_on_rows_that_it_has_seen(client):
    teacher = train(client, rows=ROWS, **FOREST, folds=2, seed=3)
    student = distill(client, max_leaves=None)
    report, metrics = student["distillation"], teacher["metrics"]
    assert (report["scored_on"], codes(student)) == ("cross_validation", [])
    assert report["teacher"]["score"] == metrics["cross_validation"]["auc"] < 0.9
    assert metrics["train"]["accuracy"] > 0.95
    assert report["student"]["score"] == student["metrics"]["cross_validation"]["auc"]
    assert 2 <= student["size"]["leaves"] <= 8


def test_in_regression_fidelity_is_r2_and_rules_count_real_weighted_rows(client):
    rows, others = (
        [{**row, "y": 1e6 + row["b"] + (row["y"] == "yes"), "w": 1 + at % 3} for at, row in enumerate(each)]
        for each in (ROWS, OTHERS)
    )
    teacher = train(client, rows=rows, **FOREST, weight="w")
    student = distill(client, validation=store(client, [row | {"w": 1} for row in others]))
    theirs, ours = answers(client, "m", others), answers(client, "small", others)
    error = fmean((a - b) ** 2 for a, b in zip(ours, theirs, strict=True))
    assert 0.5 < student["fidelity"] == pytest.approx(1 - error / pvariance(theirs))
    rules, counted = rules_of(client, "small"), evaluate(client, teacher["dataset"], "small")["rules"]
    assert sum(rule["support"] for rule in rules) == sum(row["w"] for row in rows)
    for figure in ("support", "rmse"):
        assert [rule[figure] for rule in rules] == pytest.approx([rule[figure] for rule in counted])
    root = client.get("/models/small/versions/1/tree").json()["nodes"][0]
    assert root["impurity"] == pytest.approx(pvariance([row["y"] for row in rows for _ in range(row["w"])]))


def test_the_student_obeys_the_teachers_cutoff_and_is_as_monotone(client):
    constraints = {"positive_class": "yes", "cutoff": 0.05, "costs": {"yes": {"no": 2}}}
    boosting = {"algorithm": "gradient_boosting", "params": {"n_trees": 5, "early_stopping": True}}
    train(client, rows=ROWS, **boosting, **constraints, monotone={"a": 1}, validation=store(client, OTHERS))
    student = distill(client)
    assert {name: student[name] for name in constraints} == constraints
    assert (student["monotone"], codes(student)) == ({"a": 1}, ["tuned_on_this_data"])
    assert (student["fidelity"], set(answers(client, "small", OTHERS))) == (1, {"yes"})
    probes = predict(client, "small", rows=[{"a": a / 50, "b": 0.5} for a in range(51)])["predictions"]
    risks = [each["probabilities"]["yes"] for each in probes]
    assert (risks, risks[0] < risks[-1]) == (sorted(risks), True)
    assert "mean_cost" in student["distillation"]["teacher"]["metrics"]


def test_a_student_is_an_ordinary_version_that_outlives_its_teacher(client):
    teacher = train(client, rows=ROWS, **FOREST, validation_fraction=0.2, seed=5)
    student = distill(client, description="Readable")
    assert distill(client)["fingerprint"] == student["fingerprint"]
    assert client.delete("/models/m").status_code == 204
    assert "small" in refused(client.delete(f"/datasets/{teacher['dataset']}"), 409)["detail"]
    assert client.get("/models/small/history").json()["items"][0]["reason"] == "Readable"
    rules, confusion = rules_of(client, "small"), student["metrics"]["train"]["confusion"]["matrix"]
    assert sum(rule["support"] for rule in rules) == 120
    hits = sum(rule["support"] * (rule["confidence"] or 0) for rule in rules)
    assert hits == pytest.approx(confusion[0][0] + confusion[1][1])
    exported = client.get("/models/small/versions/1/export", params={"format": "json"}).content
    assert (
        client.post("/models/copy/import", content=exported).json()["fingerprint"] == student["fingerprint"]
    )
    for method in ("reduced_error", "cost_complexity", "pessimistic", "rule"):
        child = prune(client, "small", version=1, method=method)
        assert (child["metrics"]["train"]["rows"], child["fidelity"]) == (120, None)
    assert client.get("/models/small/diff", params={"from": 1, "to": 2}).json()["regions"] == []
    retrained = train(client, "small", rows=OTHERS, like=1)
    assert (retrained["algorithm"], retrained["params"]["max_leaves"]) == ("auto", 4)


def test_a_wrong_request_is_refused_before_any_job(client):
    train(client, rows=ROWS, **FOREST)
    train(client, "tree", rows=ROWS)
    train(client, "lone", rows=ROWS[:1], **FOREST, task="classification")
    client.post("/models/copy/import", content=client.get("/models/m/versions/1/export?format=json").content)
    for fields, status, named in [
        ({"model": "tree"}, 422, "only an ensemble"),
        ({"model": "copy"}, 422, "imported"),
        ({"model": "lone"}, 422, "One training row"),
        ({"into": "two words"}, 422, "into"),
        ({"max_leaves": 0}, 422, "max_leaves"),
        ({"validation": store(client, [{"b": 1, "y": "no"}])}, 422, "lacks 'a'"),
        ({"version": 9}, 404, "no version '9'"),
    ]:
        answer = client.post("/distill", json={"model": "m", "into": "small", **fields})
        assert named in refused(answer, status)["detail"]
    assert client.get("/jobs", params={"kind": "distill"}).json()["items"] == []
