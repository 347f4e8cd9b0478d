import pytest

from tests.api.calls import prune, refused, train_tennis
from whytree.operations.core.keys import create_key

LIVE = "/models/tennis/aliases/production"


def history(client):
    return client.get("/models/tennis/history").json()["items"]


def test_the_history_says_who_changed_what_and_why_and_outlives_the_model(client, service):
    keys = {name: f"Bearer {create_key(service, name, 'admin')['key']}" for name in ("ana", "bo")}
    client.headers["Authorization"] = keys["ana"]
    train_tennis(client)
    client.put(LIVE, json={"version": 1, "reason": "launch"})
    client.headers["Authorization"] = keys["bo"]
    prune(client, "tennis", method="pessimistic")
    refused(client.put(LIVE, json={"version": 2, "expected": 2}), 409)
    client.put(LIVE, json={"version": 2})
    for _ in range(2):
        client.patch("/models/tennis", json={"record_decisions": True, "reason": "audit"})
    for path in ("/models/tennis/versions/1", LIVE, "/models/tennis"):
        assert client.delete(path).status_code == 204

    shown = ("event", "caller", "version", "previous", "reason")
    assert [tuple(each[name] for name in shown) for each in history(client)] == [
        ("version_added", "ana", 1, None, None),
        ("alias_moved", "ana", 1, None, "launch"),
        ("version_added", "bo", 2, None, None),
        ("alias_moved", "bo", 2, 1, None),
        ("record_decisions_changed", "bo", None, None, "audit"),
        ("version_deleted", "bo", 1, None, None),
        ("alias_deleted", "bo", None, 2, None),
        ("version_deleted", "bo", 2, None, None),
        ("model_deleted", "bo", None, None, None),
    ]
    times = [each["at"] for each in history(client)]
    live = [client.get(LIVE, params={"at": at}).json().get("version") for at in times]
    assert live == [None, 1, 1, 2, 2, 2, None, None, None]
    assert refused(client.get("/models/never/history"), 404)["code"] == "model_not_found"


@pytest.mark.parametrize(
    "at", ["today", "2025-03-01", "2025-03-01T09:30:00 02:00", "0001-01-01T00:00:00+02:00"]
)
def test_a_time_that_is_unclear_is_refused(client, at):
    assert "such as" in refused(client.get(LIVE, params={"at": at}))["detail"]
