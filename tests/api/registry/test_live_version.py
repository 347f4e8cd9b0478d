"""What callers who name no version get changes only on purpose, and never to another question."""

import pytest
from sqlalchemy import delete

from tests.api.calls import codes, noisy_rows, predict, prune, refused, store, train
from whytree.operations.training import training
from whytree.problems import Conflict
from whytree.store.versions import Alias

ROWS = noisy_rows(60, seed=1)
STUMP = {"algorithm": "stump"}
FOREST = {"algorithm": "bagging", "params": {"n_trees": 2}, "validation_fraction": 0.3}
PRODUCTION = "/models/m/aliases/production"


def live(client):
    return predict(client, row={"a": 0.1, "b": 0.1})["version"]


def record(client, is_on=True):
    return client.patch("/models/m", json={"record_decisions": is_on}).json()


def conflict(answer):
    problem = refused(answer, 409)
    assert problem["code"] == "incompatible_version"
    return problem["detail"]


def test_recording_sets_production_to_the_live_version_with_a_line_in_the_history(client):
    train(client, rows=ROWS, **STUMP), train(client, rows=ROWS, **STUMP)
    assert record(client)["aliases"] == {"production": 2}
    prune(client), train(client, rows=ROWS, **STUMP)
    assert live(client) == 2
    assert record(client, False)["aliases"] == record(client)["aliases"] == {"production": 2}
    (move,) = [each for each in client.get("/models/m/history").json()["items"] if each["alias"]]
    assert (move["event"], move["version"], move["previous"]) == ("alias_moved", 2, None)


def test_a_model_that_records_without_the_alias_keeps_its_live_version(client, service):
    train(client, rows=ROWS, **STUMP)
    record(client)
    with service.database.write() as session:  # as the first release stored it
        session.execute(delete(Alias))
    assert "not_live" in codes(prune(client))
    assert live(client) == 1
    assert "not_live" not in codes(client.get("/models/m/versions/2").json())


def test_deleting_production_does_not_change_who_decides_for_a_model_that_records(client):
    train(client, rows=ROWS, **STUMP)
    record(client)
    assert client.delete(PRODUCTION).status_code == 204
    train(client, rows=ROWS, **STUMP)
    assert refused(client.delete(PRODUCTION), 409)["code"] == "alias_in_use"
    assert live(client) == 1
    record(client, False)
    assert client.delete(PRODUCTION).status_code == 204
    assert live(client) == 2


def test_a_model_that_does_not_record_serves_the_tree_just_pruned(client):
    train(client, rows=ROWS, **STUMP)
    assert prune(client)["version"] == live(client)


@pytest.mark.parametrize(
    ("labels", "fields", "named"),
    [
        ((0, 1), {"target": "a"}, "the target 'a'"),
        ((0, 1), {"task": "regression"}, "the task regression"),
        ((0, 1, 2), {}, "adds 2"),
        ((False, True), {}, "adds false, true and lacks 0, 1"),
    ],
)
def test_no_way_leads_live_callers_to_another_target_task_or_classes(client, labels, fields, named):
    def rows(classes):
        return [row | {"y": classes[at % len(classes)]} for at, row in enumerate(ROWS)]

    train(client, rows=rows((0, 1)), **STUMP)
    other = {"target": "y", "rows": rows(labels), **FOREST, **fields}
    train(client, "other", **other)
    file = client.get("/models/other/versions/1/export").content
    for answer in (
        client.post("/train", json={"model": "m", **other}),
        client.post("/distill", json={"model": "other", "into": "m"}),
        client.post("/models/m/import", content=file),
    ):
        assert named in conflict(answer)
        assert "another model name" in conflict(answer)
    client.put(PRODUCTION, json={"version": 1}).raise_for_status()
    assert client.post("/models/m/import", content=file).json()["version"] == 2
    assert named in conflict(client.put(PRODUCTION, json={"version": 2}))
    assert named in conflict(client.delete(PRODUCTION))
    assert live(client) == 1
    client.put(PRODUCTION, json={"version": 2, "force": True}).raise_for_status()
    client.delete(PRODUCTION).raise_for_status()
    assert "would get version 1" in conflict(client.delete("/models/m/versions/2"))
    assert "would get version 1" in conflict(client.put(PRODUCTION, json={"version": 1}))
    assert client.delete("/models/m/versions/1").status_code == 204


def test_a_job_checks_again_when_it_commits(client, service):
    asked = {"model": "m", "target": "a", "dataset": store(client, ROWS), **STUMP}
    with service.database.write() as session:
        payload, _ = training.prepare(service, asked, None)(session)
    commit = training.run(service, payload, lambda _share: None)
    train(client, rows=ROWS, **STUMP)
    with pytest.raises(Conflict, match="the target 'a'"), service.database.write() as session:
        commit(session)
