import pytest

from tests.api.calls import store, train
from tests.loans import NOT_FEATURES, loans


@pytest.fixture
def recording(client):
    """A tree for the loans, which records."""
    store(client, loans(2000, seed=1), name="loans")
    version = train(
        client, dataset="loans", algorithm="cart", params={"max_leaves": 6}, ignore=NOT_FEATURES, folds=3
    )
    client.patch("/models/m", json={"record_decisions": True}).raise_for_status()
    return version
