"""A program written against a release works with this one."""

import json
from pathlib import Path

import pytest

from tests.stored.accepted import ACCEPTED
from tests.stored.breaks import openapi_breaks, signature_breaks
from tests.stored.interfaces import OPENAPI_FILE, signatures
from tests.stored.record import recorded, releases


@pytest.fixture
def served(client):
    return client.get("/openapi.json").json()


def test_the_committed_openapi_file_is_the_one_served(served):
    is_current = json.loads(OPENAPI_FILE.read_bytes()) == served
    assert is_current, "run `make openapi`"


def test_answers_may_gain_fields_while_requests_refuse_unknown_ones(served):
    shapes = served["components"]["schemas"]
    closed = {name for name, shape in shapes.items() if shape.get("additionalProperties") is False}
    assert {"Train", "Predict", "Prune"} <= closed
    assert not closed & {"Version", "Job", "Prediction", "Step", "Problem", "Warning", "ExportedVersion"}


def test_each_operation_has_a_name_of_its_own(served):
    operations = [each for item in served["paths"].values() for each in item.values() if "responses" in each]
    assert len({each["operationId"] for each in operations}) == len(operations)


@pytest.mark.parametrize("name", releases())
def test_the_routes_the_client_the_commands_the_params_and_the_codes_keep_what_a_release_promised(
    name, served
):
    then = recorded(name)
    found = {*openapi_breaks(then["openapi"], served), *signature_breaks(then["signatures"], signatures())}
    accepted = {each.wording for each in ACCEPTED if each.release == name}
    assert sorted(found - accepted) == []
    assert sorted(accepted - found) == [], "these no longer occur: take them out of accepted.py"


@pytest.mark.parametrize("accepted", ACCEPTED, ids=lambda each: each.wording)
def test_an_accepted_break_is_of_a_release_and_has_its_entry_in_the_changelog(accepted):
    assert accepted.release in releases()
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    assert f"### {accepted.heading}" in changelog.splitlines()
