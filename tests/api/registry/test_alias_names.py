"""An alias cannot pass for another, and rolling back never offers what was withdrawn."""

import pytest

from tests.api.calls import refused, train_tennis
from whytree.console.models import way_back
from whytree.store.history import Event


def test_a_new_alias_differs_from_the_others_in_more_than_case(client):
    train_tennis(client)
    client.put("/models/tennis/aliases/Trial", json={"version": 1}).raise_for_status()
    for alias in ("Production", "LATEST", "trial"):
        assert (
            "only in case"
            in refused(client.put(f"/models/tennis/aliases/{alias}", json={"version": 1}))["detail"]
        )
    client.put("/models/tennis/aliases/Trial", json={"version": 1}).raise_for_status()


@pytest.mark.parametrize(
    ("moves", "existing", "offered"),
    [
        ([1, 2], {1, 2}, 1),
        ([1, 2, 1], {1, 2}, None),
        ([1, 2, 3, 2], {1, 2, 3}, 1),
        ([1, 2, 3], {1, 3}, 1),
        ([1, None, 2], {1, 2}, None),
    ],
)
def test_the_way_back_leads_to_the_version_that_was_live_before(moves, existing, offered):
    assert way_back([Event(alias="a", version=number) for number in moves], existing).get("a") == offered
