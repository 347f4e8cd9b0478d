"""The database goes away or fills up, and comes back."""

import os
import shutil
import subprocess
import time
from contextlib import suppress

import pytest

from tests.api.calls import PENGUINS, SUNNY, codes, predict, refused, train_tennis, upload
from tests.servers import eventually
from whytree.operations.core.context import Service

KEY = "outage-test-admin-key-0123456789"


def ask(client, **fields):
    return client.post("/predict", json={"model": "tennis", "row": SUNNY, **fields})


def test_loaded_versions_keep_predicting_while_the_database_is_down(start_server, postgres):
    client = start_server(database_url=postgres.new_database(), workers=1, admin_key=KEY).client
    client.headers["Authorization"] = f"Bearer {KEY}"
    train_tennis(client)
    train_tennis(client, algorithm="stump")
    client.put("/models/tennis/aliases/production", json={"version": 1})
    before = predict(client, "tennis", row=SUNNY)
    postgres.stop()
    time.sleep(0.2)  # past the time for which a worker trusts what it has read
    for fields in ({}, {"version": 1}):
        during = ask(client, **fields).json()
        assert (codes(during), during | {"warnings": []}) == (["database_unavailable"], before)
    many = predict(client, "tennis", rows=[SUNNY] * 60_000)["predictions"]  # a bulk worker's, on other days
    assert (len(many), codes(many[-1])) == (60_000, ["database_unavailable"])
    for answer in (ask(client, version=2), client.get("/ready"), upload(client, PENGUINS)):
        assert refused(answer, 503)["code"] == "database_unavailable"
    assert client.post("/predict", headers={"Authorization": "Bearer wrong"}).status_code == 401
    postgres.start()
    eventually(lambda: client.get("/ready").status_code == 200 and ask(client).json() == before)
    assert train_tennis(client)["version"] == 3


def test_the_last_known_state_is_trusted_for_a_bounded_time(start_server, postgres):
    stale_seconds = 5
    client = start_server(database_url=postgres.new_database(), workers=1, stale_seconds=stale_seconds).client
    train_tennis(client)
    first_read = time.monotonic()
    predict(client, "tennis", row=SUNNY)
    postgres.stop()
    last_read = time.monotonic()
    time.sleep(0.2)  # past the time for which a worker trusts what it has read
    assert codes(ask(client).raise_for_status().json()) == ["database_unavailable"]
    eventually(lambda: ask(client).status_code != 200 or time.monotonic() > last_read + stale_seconds)
    assert time.monotonic() > first_read + stale_seconds - Service.CACHE_SECONDS
    assert refused(ask(client), 503)["code"] == "database_unavailable"


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("mounting a small file system needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_refuses_writes_whole_and_predictions_go_on(small_disk, start_server):
    client = start_server(home=small_disk, database_url="", workers=1).client
    train_tennis(client)
    with suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(8 * 2**20))
    table = b"x,y\n" + b"".join(b"%s,1\n" % os.urandom(16).hex().encode() for _ in range(20_000))
    for answer in (client.get("/ready"), upload(client, table, name="large")):
        assert refused(answer, 503)["code"] == "disk_full"
    assert predict(client, "tennis", row=SUNNY)["warnings"] == []
    assert [each["name"] for each in client.get("/datasets").json()["items"]] == ["weather"]
    (small_disk / "filler").unlink()
    assert upload(client, table, name="large").status_code == 201
    assert train_tennis(client)["version"] == 2
    eventually(lambda: client.get("/ready").status_code == 200)


def test_a_job_whose_outcome_does_not_fit_on_the_disk_fails_and_stores_nothing(small_disk, start_server):
    client = start_server(home=small_disk, database_url="", workers=1, job_attempts=1).client
    upload(client, b"x,y\n" + b"".join(b"%d,%d.5\n" % (n, n * n) for n in range(12_000)), name="squares")
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 1_500_000))
    request = {"model": "m", "dataset": "squares", "target": "y"}
    request |= {"algorithm": "cart", "params": {"pruning": "none"}}
    assert "disk space" in client.post("/train", json=request).json()["detail"]
    assert client.get("/models").json()["items"] == []
    (small_disk / "filler").unlink()
    request["params"]["max_leaves"] = 10
    assert client.post("/train", json=request).json()["result"]["version"] == 1
