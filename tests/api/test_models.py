from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.api.calls import SUNNY, predict, refused, rules_of, train, train_tennis


def move(client, version, alias="production", **more):
    return client.put(f"/models/tennis/aliases/{alias}", json={"version": version, **more})


def test_production_is_the_default_version_once_it_is_set(client):
    train_tennis(client)
    train_tennis(client, algorithm="stump")
    assert predict(client, "tennis", row=SUNNY)["version"] == 2
    assert move(client, 1).json() == {
        "model": "tennis",
        "alias": "production",
        "version": 1,
        "previous": None,
    }
    assert predict(client, "tennis", row=SUNNY)["version"] == 1
    assert client.get("/models/tennis/rules").json()["version"] == 1
    assert predict(client, "tennis", version="latest", row=SUNNY)["version"] == 2
    model = client.patch("/models/tennis", json={"description": "Saturdays"}).json()
    assert (model["latest"], model["aliases"], model["description"]) == (2, {"production": 1}, "Saturdays")
    assert client.get("/models").json() == {"items": [model], "next": None}


def test_an_alias_moves_only_from_where_it_is_expected(client):
    train_tennis(client)
    assert move(client, 1, expected=None).status_code == 200
    assert "points at version 1" in refused(move(client, 1, expected=None), 409)["detail"]
    assert move(client, "latest", expected=1).status_code == 200


@pytest.mark.parametrize("alias", ["latest", "12", "-a"])
def test_an_alias_cannot_pass_for_another_reference(client, alias):
    train_tennis(client)
    assert refused(move(client, 1, alias))["code"] == "invalid_alias"


def test_what_is_in_use_cannot_be_deleted_and_numbers_are_never_reused(client):
    train_tennis(client)
    move(client, 1)
    for path in ("/models/tennis/versions/1", "/models/tennis", "/datasets/weather"):
        refused(client.delete(path), 409)
    assert client.delete("/models/tennis/aliases/production").status_code == 204
    assert client.delete("/models/tennis/versions/1").status_code == 204
    refused(client.post("/predict", json={"model": "tennis", "row": SUNNY}), 404)
    assert train_tennis(client)["version"] == 2
    assert client.delete("/models/tennis").status_code == 204
    assert client.delete("/datasets/weather").status_code == 204
    assert train_tennis(client)["version"] == 3


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("/models/tenis", "Did you mean 'tennis'"),
        ("/models/tennis/versions/2", "no version '2'"),
        (f"/models/tennis/versions/{'9' * 30}/rules", "no version"),
        ("/models/tennis/aliases/staging", "no alias 'staging'"),
    ],
)
def test_a_wrong_name_is_a_404_that_says_so(client, path, named):
    train_tennis(client)
    assert named in refused(client.get(path), 404)["detail"]


def test_sixteen_trainings_at_once_get_sixteen_numbers_and_outlast_a_restart(start_server):
    server = start_server(workers=2, job_workers=4)
    with ThreadPoolExecutor(16) as pool:
        versions = list(pool.map(lambda seed: train_tennis(server.client, seed=seed), range(16)))
    assert sorted(version["version"] for version in versions) == list(range(1, 17))
    move(server.client, 7)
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
        with httpx.Client(base_url=server.url, headers={"Connection": "close"}) as client:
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
