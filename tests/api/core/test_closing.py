"""A service that has had a key stays closed, and an open one answers only its own machine."""

import subprocess

import pytest
from alembic import command
from sqlalchemy import text

from tests.api.calls import SUNNY, refused, train_tennis
from tests.servers import WHYTREE, environment
from whytree.operations.core.context import Service
from whytree.operations.core.keys import create_key, key_ring, open_service
from whytree.problems import Conflict
from whytree.settings import Settings
from whytree.store.backend import migrate

NOW = "'2026-01-01 00:00:00'"


def test_revoking_the_last_key_leaves_the_service_closed_until_the_command_opens_it(client, shared_storage):
    key = client.post("/keys", json={"name": "ops", "role": "admin"}).json()["key"]
    assert client.delete("/keys/ops", headers={"Authorization": f"Bearer {key}"}).status_code == 204
    assert "whytree keys open" in refused(client.get("/models"), 401)["detail"]
    refused(client.post("/keys", json={"name": "mine", "role": "admin"}), 401)
    subprocess.run([*WHYTREE, "keys", "open"], env=environment(**shared_storage), check=True)
    assert client.get("/models").status_code == 200
    assert client.post("/keys", json={"name": "again", "role": "admin"}).status_code == 201
    refused(client.get("/models"), 401)


def test_a_service_with_keys_cannot_be_opened(client, service):
    create_key(service, "shop", "predict")
    with pytest.raises(Conflict, match="'shop'"):
        open_service(service)
    refused(client.get("/models"), 401)


def test_a_request_through_a_proxy_needs_a_key(client, service):
    train_tennis(client)
    request = {"model": "tennis", "row": SUNNY}
    names = [
        *["Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"],
        *["Cf-Connecting-Ip", "True-Client-Ip", "X-Original-Uri", "X-Envoy-External-Address"],
    ]
    for name in names:
        headers = {name: "127.0.0.1"}
        assert name in refused(client.get("/models", headers=headers), 403)["detail"]
        assert (
            refused(client.post("/predict", json=request, headers=headers), 403)["code"]
            == "forwarded_request"
        )
        assert client.get("/health", headers=headers).status_code == 200
    assert client.get("/models", headers={"X-Request-ID": "a", "Traceparent": "b"}).status_code == 200
    key = create_key(service, "shop", "predict")["key"]
    headers = dict.fromkeys(names, "127.0.0.1") | {"Authorization": f"Bearer {key}"}
    assert client.post("/predict", json=request, headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("row", "has_had_a_key"),
    [
        (f"history (model_name, event, at) VALUES ('m', 'model_deleted', {NOW})", False),
        (f"history (model_name, event, at, caller) VALUES ('m', 'model_deleted', {NOW}, 'ops')", True),
        (f"keys (name, role, sha256, created_at) VALUES ('ops', 'admin', 'a', {NOW})", True),
        (
            "decisions (id, model_name, version_number, created_at, answer, caller) "
            f"VALUES ('d', 'm', 1, {NOW}, '{{}}', 'shop')",
            True,
        ),
    ],
)
def test_the_first_releases_database_is_closed_if_it_shows_a_trace_of_a_key(new_storage, row, has_had_a_key):
    service = Service(Settings(**new_storage()))
    with service.database.write() as session:
        config = migrate._config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "0001")
        session.execute(text(f"INSERT INTO {row}"))
    migrate.migrate(service.database)
    with service.database.write() as session:
        session.execute(text("DELETE FROM keys"))
    assert key_ring(service).is_required == has_had_a_key
    service.database.disconnect()
