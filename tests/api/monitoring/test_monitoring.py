from collections import Counter
from datetime import timedelta
from math import log

import pytest
from sklearn.metrics import roc_auc_score
from sqlalchemy import update

from tests.api.calls import (
    codes,
    decide,
    message,
    monitor,
    prune,
    refused,
    rules_of,
    send_outcomes,
    set_policy,
    store,
    succeeded,
    train,
)
from tests.conditions import holds
from tests.loans import BANDS, NOT_FEATURES, RULES, action_of, loans
from whytree.engine.algorithms import ALGORITHMS
from whytree.operations.monitoring.schedules import start_due
from whytree.store.base import utc_now
from whytree.store.decisions import Decision
from whytree.store.models import Model

FIGURES = ("rows", "outcomes", "features", "prediction_psi", "rules", "actions", "metrics", "alerts")


def mean(values):
    known = [each for each in values if each is not None]
    return pytest.approx(sum(known) / len(known)) if known else None


def later_loans():
    """Some have no outcome, a new job or an age that training never saw."""
    rows = loans(900, seed=2)
    changes = {3: {"y": None}, 50: {"job": "pilot"}, 70: {"age": 99}}
    return [
        row | next((each for step, each in changes.items() if at % step == 0), {})
        for at, row in enumerate(rows)
    ]


@pytest.mark.parametrize("algorithm", ["cart", "scorecard"])
def test_the_counts_equal_a_recount_whichever_way_the_rows_came(client, algorithm):
    training, rows = loans(2000, seed=1), later_loans()
    train(client, rows=training, algorithm=algorithm, ignore=NOT_FEATURES)
    set_policy(client, **(policy := {"rules": RULES, "bands": BANDS}))
    client.patch("/models/m", json={"record_decisions": True})
    answers = decide(client, rows[:300])
    send_outcomes(client, rows[:300])
    renamed = [
        {"years" if name == "age" else name: cell for name, cell in row.items()} for row in rows[300:400]
    ]
    answers += decide(client, renamed, stem="renamed", rename={"years": "age"})
    send_outcomes(client, rows[300:400], stem="renamed")
    as_file = client.get(f"/datasets/{store(client, rows[400:600])}/rows?format=csv").content
    answers += (of_file := client.post("/predict?model=m", content=as_file).json()["predictions"])
    run = succeeded(client.post("/score", json={"model": "m", "dataset": store(client, rows[600:])}))["run"]
    answers += (of_run := client.get("/decisions", params={"run": run, "limit": 1000}).json()["items"][::-1])
    ids = [each["decision_id"] for each in of_file] + [each["id"] for each in of_run]
    outcomes = [{"decision_id": key, "actual": row["y"]} for key, row in zip(ids, rows[400:], strict=True)]
    client.post("/outcomes", json={"model": "m", "outcomes": outcomes}).raise_for_status()

    result = monitor(client)

    assert (result["rows"], result["outcomes"], result["missing_outcomes"]) == (900, 600, 300)
    assert "missing_outcomes" in codes(result)
    features = {each["name"]: each for each in result["features"]}
    for name, found in features.items():
        assert found["missing_rate"] == mean(row[name] is None for row in rows)
        assert found["expected_missing_rate"] == mean(row[name] is None for row in training)
    assert features["job"]["unseen"] == sum(row["job"] == "pilot" for row in rows) > 0
    assert features["age"]["out_of_range"] == sum(row["age"] == 99 for row in rows) > 0
    old, new = (
        Counter(row["job"] for row in each if features["job"]["used"] or row["job"])
        for each in (training, rows)
    )
    shares = [(max(old[job] / old.total(), 1e-4), new[job] / new.total()) for job in new]
    assert features["job"]["psi"] == pytest.approx(sum((b - a) * log(b / a) for a, b in shares))
    for rule, found in zip(rules_of(client), result["rules"], strict=True):
        before, now = (
            [
                row
                for row in each
                if all(
                    holds(test, row | {"job": None} if row["job"] == "pilot" else row)
                    for test in rule["conditions"]
                )
            ]
            for each in (training, rows)
        )
        assert found == {
            "id": rule["id"],
            "expected_share": pytest.approx(len(before) / 2000),
            "share": pytest.approx(len(now) / 900),
            "expected_rate": mean(row["y"] for row in before),
            "rate": mean(row["y"] for row in now),
            "outcomes": sum(row["y"] is not None for row in now),
        }
    actions = [action_of(policy, *pair)["name"] for pair in zip(rows, answers, strict=True)]
    for found in result["actions"]:
        own = [row["y"] for row, action in zip(rows, actions, strict=True) if action == found["name"]]
        assert (found["share"], found["rate"]) == (pytest.approx(len(own) / 900), mean(own))
    known = [
        (row["y"], each["probabilities"]["1"])
        for row, each in zip(rows, answers, strict=True)
        if row["y"] is not None
    ]
    assert result["metrics"]["auc"] == pytest.approx(roc_auc_score(*zip(*known, strict=True)))
    of_dataset = monitor(client, dataset=store(client, rows))
    assert of_dataset["features"] == result["features"]
    assert of_dataset["rules"] == [pytest.approx(each) for each in result["rules"]]
    assert client.get("/models/m/monitoring").json()["items"] == [of_dataset, result]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_kind_of_model_finds_nothing_amiss_in_its_own_weighted_rows(client, algorithm):
    rows = [row | {"w": 1 + 3 * row["y"]} for row in loans(500, seed=1)]
    dataset, target = store(client, rows), "age" if algorithm == "model_tree" else "y"
    train(client, target=target, dataset=dataset, algorithm=algorithm, ignore=NOT_FEATURES, weight="w")
    result = monitor(client, dataset=dataset)
    assert (result["rows"], result["alerts"]) == (500, [])
    assert len(result["rules"]) == (
        0 if ALGORITHMS[algorithm].takes("classification", "n_trees") else len(rules_of(client))
    )
    for each in result["rules"] if target == "y" else ():
        assert (each["share"], each["rate"]) == pytest.approx((each["expected_share"], each["expected_rate"]))


def test_a_period_has_the_decisions_of_one_version_and_is_charted_by_day(client, service, recording):
    rows, now = loans(90, seed=2), utc_now()
    made = decide(client, rows)
    send_outcomes(client, rows[:40])
    with service.database.write() as session:
        for days, part in ((9, made[:30]), (4, made[30:50])):
            own = Decision.id.in_([each["decision_id"] for each in part])
            session.execute(update(Decision).where(own).values(created_at=now - timedelta(days=days)))
    client.delete(f"/decisions/{made[-1]['decision_id']}")
    prune(client, method="pessimistic")
    decide(client, rows[:7], version=2)
    result = monitor(client)
    assert (result["version"], result["rows"]) == (1, 89)
    assert "other_versions" in codes(result)
    assert [each["rows"] for each in result["periods"]] == [30, 0, 0, 0, 0, 20, 0, 0, 0, 39]
    assert result["periods"][5]["start"] == f"{now - timedelta(days=4):%Y-%m-%d}T00:00:00Z"
    assert result["periods"][5]["rate"] == mean(row["y"] for row in rows[30:40])
    days_ago = [(now - timedelta(days=days)).isoformat() for days in (5, 1, 20)]
    assert monitor(client, since=days_ago[0], until=days_ago[1])["rows"] == 20
    assert monitor(client, version=2)["rows"] == 7
    assert (
        refused(client.post("/monitor", json={"model": "m", "until": days_ago[2]}))["code"] == "no_decisions"
    )
    refused(client.post("/monitor", json={"model": "m", "since": days_ago[0], "dataset": "loans"}))
    assert len(client.get("/models/m/monitoring?version=2").json()["items"]) == 1


def test_an_imported_version_is_compared_with_a_dataset_and_keeps_its_held_out_scores(client, recording):
    file = client.get("/models/m/versions/1/export").json()
    imported = client.post("/models/copy/import", json=file).json()
    assert (recording["has_imported_scores"], imported["has_imported_scores"]) == (False, True)
    assert imported["headline"] == recording["headline"]
    assert imported["metrics"] == recording["metrics"] | {"train": None}
    later = store(client, later_loans())
    assert refused(client.post("/monitor", json={"model": "copy", "dataset": later}))["code"] == "no_baseline"
    ours, theirs = monitor(client, dataset=later), monitor(client, "copy", dataset=later, baseline="loans")
    assert [theirs.get(name) for name in FIGURES] == [ours.get(name) for name in FIGURES]
    scores = file["making"]["scores"]["metrics"]
    for damage in ({"auc": 7}, {"per_class": {}}, {"rows": 0}, {"gains": [{}]}, {"intervals": {"auc": []}}):
        file["making"]["scores"]["metrics"] = {"cross_validation": scores["cross_validation"] | damage}
        assert "making.scores" in refused(client.post("/models/copy/import", json=file))["errors"][0]["field"]


def test_a_policy_rule_that_decides_far_more_rows_is_named(client, recording):
    set_policy(client, rules=RULES, bands=BANDS)
    rows = [row | {"sanctioned": at % 3 == 0} for at, row in enumerate(loans(600, seed=2))]
    (alert,) = monitor(client, version=2, dataset=store(client, rows))["alerts"]
    assert (alert["code"], alert["rule"]) == ("prediction_drift", "listed")


def open_alerts(client):
    lines = client.get("/metrics").text.splitlines()
    return {
        line.split('"')[1]: float(line.split()[-1])
        for line in lines
        if line.startswith("whytree_open_alerts")
    }


def test_a_schedule_starts_one_job_when_it_is_due_and_its_alerts_are_a_gauge(client, service, recording):
    def finished():
        start_due(service)
        start_due(service)
        jobs = client.get("/jobs?kind=monitor").json()["items"]
        return [client.get(f"/jobs/{each['id']}?wait=30").json()["result"] for each in jobs]

    decide(client, [row | {"job": "pilot"} for row in loans(300, seed=2)])
    assert (finished(), open_alerts(client)) == ([], {})
    assert client.patch("/models/m", json={"monitor": {"every_days": 7}}).json()["monitor"] == {
        "every_days": 7
    }
    (result,) = finished()
    assert (result["rows"], open_alerts(client)["feature_drift"], open_alerts(client)["rule_decay"]) == (
        300,
        1,
        0,
    )
    with service.database.write() as session:
        session.execute(update(Model).values(monitor_due_at=utc_now() - timedelta(days=30)))
    assert len(finished()) == 2
    monitor(client, dataset="loans")
    assert set(open_alerts(client).values()) == {0}
    client.put(
        "/models/m/aliases/production", json={"version": prune(client, method="pessimistic")["version"]}
    )
    assert open_alerts(client) == {}
    client.patch("/models/m", json={"monitor": None, "record_decisions": False})
    assert len(finished()) == 3
    assert (
        refused(client.patch("/models/m", json={"monitor": {"every_days": 1}}), 409)["code"]
        == "not_recording"
    )


def test_a_class_that_the_version_lacks_counts_as_no_outcome_and_is_named(client, recording):
    set_policy(client, bands=BANDS)
    pending, blank = (
        store(client, [row | ({"y": label} if at % 2 else {}) for at, row in enumerate(loans(900, seed=2))])
        for label in ("pending", None)
    )
    found, expected = (monitor(client, version=2, dataset=each) for each in (pending, blank))
    assert {name: found[name] for name in FIGURES} == {name: expected[name] for name in FIGURES}
    assert message(found, "unseen_class").startswith("450 rows count as having no outcome")
    found, expected = (
        client.post("/policy/preview", json={"model": "m", "bands": BANDS, "dataset": each}).json()
        for each in (pending, blank)
    )
    assert found["actions"] == expected["actions"]
    assert "no action's rate" in message(found, "unseen_class")
    assert message(client.get(f"/models/m/diff?from=1&to=2&dataset={pending}").json(), "unseen_class")
