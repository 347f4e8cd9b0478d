import pytest

from tests.api.calls import SUNNY, predict, refused, train_tennis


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
