"""A version that an earlier release stored or exported has every field that a new one has."""

import pytest
from sqlalchemy import select

from tests.api.calls import noisy_rows, prune, store, succeeded, train
from whytree.console.app import create_console
from whytree.operations.registry import documents
from whytree.store.versions import Version

ADDED = {*documents.DEFAULTS, "origin", "headline", "drivers"}


@pytest.fixture
def made(client):
    """A version of each origin, by its address."""
    dataset = store(client, noisy_rows(80, seed=0))
    tree = train(client, dataset=dataset, algorithm="cart", validation_fraction=0.3)
    train(client, "forest", dataset=dataset, algorithm="bagging", params={"n_trees": 3}, folds=2)
    versions = [
        tree,
        prune(client),
        succeeded(client.post("/distill", json={"model": "forest", "into": "student", "max_leaves": 2})),
        client.post("/models/copy/import", json=client.get("/models/m/versions/1/export").json()).json(),
    ]
    assert [each["origin"] for each in versions] == ["trained", "pruned", "distilled", "imported"]
    return {f"/models/{each['model']}/versions/{each['version']}": each for each in versions}


def test_fields_that_were_not_stored_are_derived_or_take_their_defaults(client, service, made):
    with service.database.write() as session:
        for row in session.scalars(select(Version)):
            row.document = {name: value for name, value in row.document.items() if name not in ADDED}
    console = create_console(service).test_client()
    for address, version in made.items():
        drivers = [each | {"direction": None} for each in version["drivers"]]
        assert client.get(address).json() == version | documents.DEFAULTS | {"drivers": drivers}
        for page in (address, f"{address}/prune", f"{address}/distill", f"/models/{version['model']}"):
            assert console.get(f"/console{page}").status_code == 200
    assert prune(client, version=1)["group"] is None
    assert train(client, like=1, dataset=made["/models/m/versions/1"]["dataset"])["ordered"] is None


def test_an_export_may_lack_any_field_that_has_a_default(client):
    train(client, rows=noisy_rows(40, seed=0), algorithm="cart")
    file = client.get("/models/m/versions/1/export").json()
    file["making"] = {name: value for name, value in file["making"].items() if name not in documents.DEFAULTS}
    assert client.post("/models/copy/import", json=file).json().items() >= documents.DEFAULTS.items()
    del file["making"]["seed"]
    assert client.post("/models/copy/import", json=file).json()["errors"][0]["field"] == "making.seed"
