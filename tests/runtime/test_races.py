"""Callers who act at the same moment, on either database."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from sqlalchemy import func, select

from tests.api.calls import SUNNY, WEATHER, predict, rules_of, train, train_tennis, upload
from tests.servers import caller
from whytree.settings import Settings
from whytree.store.backend.database import Database
from whytree.store.backend.migrate import is_migrated, migrate
from whytree.store.datasets import DatasetChunk


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def statuses(answers):
    return sorted(answer.status_code for answer in answers)


def test_replicas_may_migrate_a_new_database_at_once(new_storage):
    settings = Settings(**new_storage())
    replicas = [Database(settings) for _ in range(6)]
    at_once(*(partial(migrate, database) for database in replicas))
    assert is_migrated(replicas[0])
    for database in replicas:
        database.disconnect()


def test_of_uploads_under_one_name_exactly_one_is_stored(client):
    assert statuses(at_once(*[partial(upload, client, name="same")] * 6)) == [200] * 5 + [201]
    others = [partial(upload, client, WEATHER.replace(b"Hot", b"H%d" % n), name="other") for n in range(6)]
    assert statuses(at_once(*others)) == [201] + [409] * 5


def test_a_dataset_is_either_deleted_or_trained_on(client):
    for name in "abcde":
        upload(client, name=name)
        asked = {"model": "m", "target": "Play", "dataset": name}
        answers = at_once(
            partial(client.post, "/train", json=asked), partial(client.delete, f"/datasets/{name}")
        )
        assert [answer.status_code for answer in answers] in ([201, 409], [404, 204])


def test_a_version_deleted_under_a_job_leaves_no_fault(client):
    for _ in range(4):
        version = train_tennis(client)["version"]
        asked = {"model": "tennis", "version": version, "dataset": "weather"}
        evaluated, deleted = at_once(
            partial(client.post, "/evaluate", json=asked),
            partial(client.delete, f"/models/tennis/versions/{version}"),
        )
        assert (evaluated.status_code in (201, 404, 409), deleted.status_code) == (True, 204)


def test_a_read_keeps_seeing_rows_that_are_deleted_meanwhile(client, service):
    upload(client, name="weather")
    chunks = select(func.count()).select_from(DatasetChunk)
    with ThreadPoolExecutor(1) as pool, service.database.read() as session:
        assert session.scalar(chunks) == 1
        deleting = pool.submit(client.delete, "/datasets/weather")  # on SQLite it answers after this read
        while not deleting.done() and client.get("/datasets/weather").status_code == 200:
            continue
        assert (client.get("/datasets/weather").status_code, session.scalar(chunks)) == (404, 1)
    assert deleting.result().status_code == 204


def test_a_nul_in_a_cell_or_a_name_is_never_a_fault(client):
    rows = [{"x\0": side, "y": f"{side}\0!"} for side in "ab" * 10]
    for asked in ({"rows": rows}, {"rows": [{"x": row["x\0"], "y": row["y"]} for row in rows]}):
        assert client.post("/train", json={"model": "m", "target": "y", **asked}).status_code < 500
    for path in ("/datasets/a%00", "/models/m/versions/1/rules?prediction=a%00", "/datasets?cursor=%00"):
        assert client.get(path).status_code < 500


def test_sixteen_trainings_at_once_get_sixteen_numbers_and_outlast_a_restart(start_server):
    server = start_server(workers=2, job_workers=4)
    with ThreadPoolExecutor(16) as pool:
        versions = list(pool.map(lambda seed: train_tennis(server.client, seed=seed), range(16)))
    assert sorted(version["version"] for version in versions) == list(range(1, 17))
    server.client.put("/models/tennis/aliases/production", json={"version": 7}).raise_for_status()
    before = predict(server.client, "tennis", row=SUNNY), rules_of(server.client, "tennis")
    server.restart()
    assert (predict(server.client, "tennis", row=SUNNY), rules_of(server.client, "tennis")) == before
    stored = server.client.get("/models/tennis/versions").json()["items"]
    assert stored == sorted(versions, key=lambda version: version["version"])


def test_every_worker_serves_a_change_once_it_is_reported(start_server):
    server = start_server(workers=3)
    served = []  # (the version last reported when the request left, the version that answered)
    reported = train(server.client, rows=[{"x": 1, "y": 1}])["version"]
    server.client.put("/models/m/aliases/live", json={"version": 1})
    live = {"latest": reported, "live": reported}

    def ask(ref):
        with caller(base_url=server.url, headers={"Connection": "close"}) as client:
            while live:
                least = live.get(ref, 0)
                served.append((least, predict(client, version=ref, row={}, explain=False)["version"]))

    with ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(ask, ref) for ref in ("latest", "live") * 2]
        try:
            for _ in range(4):
                live["latest"] = train(server.client, rows=[{"x": 1, "y": 1}])["version"]
                live["live"] = server.client.put("/models/m/aliases/live", json={"version": "latest"}).json()[
                    "version"
                ]
        finally:
            live.clear()
        for asker in askers:
            asker.result()
    assert len({least for least, _ in served}) >= 4
    assert all(version >= least for least, version in served)
