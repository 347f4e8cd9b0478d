"""The order and the names of a split's parts."""

import pytest

from tests.api.calls import codes, refused, store


@pytest.fixture
def split(client):
    store(client, [{"t": t} for t in range(20)], name="days")
    return lambda **fields: client.post("/datasets/days/split", json=fields)


def starts(answer):
    return {name: part["columns"][0]["min"] for name, part in answer.json()["datasets"].items()}


def listed(fractions):
    return [{"name": name, "fraction": fraction} for name, fraction in fractions.items()]


def test_the_usual_parts_go_in_their_own_order_however_they_are_sent(split):
    fractions = {"test": 0.2, "train": 0.6, "validation": 0.2}
    for asked in ({"fractions": fractions}, {"parts": listed(fractions)}):
        assert starts(split(**asked, order_by="t")) == {"train": 0, "validation": 12, "test": 16}
    backwards = dict(reversed(fractions.items()))
    assert split(fractions=fractions, name="r").json() == split(fractions=backwards, name="r").json()
    assert starts(split(fractions={"holdout": 0.5, "train": 0.5}, order_by="t")) == {
        "train": 0,
        "holdout": 10,
    }


def test_other_names_go_in_the_order_of_a_list(split):
    answer = split(parts=listed({"past": 0.75, "future": 0.25}), order_by="t")
    assert (starts(answer), codes(answer.json())) == ({"past": 0, "future": 15}, [])
    assert codes(split(fractions={"a": 0.5, "b": 0.5}, order_by="t").json()) == ["order_of_parts"]
    mixed = {"calibration": 0.2, "test": 0.2, "train": 0.6}
    assert refused(split(fractions=mixed, order_by="t"))["code"] == "unordered_parts"


def test_another_split_says_that_the_names_are_taken_and_may_have_its_own(client, split):
    fractions = {"train": 0.5, "test": 0.5}
    first = split(fractions=fractions).json()["datasets"]
    second = split(fractions=fractions, seed=1).json()
    assert codes(second) == codes(second["datasets"]["train"]) == ["parts_not_named"]
    assert "'days-train' still names other rows" in second["warnings"][0]["message"]
    assert codes(client.get(f"/datasets/{second['datasets']['train']['id']}").json()) == []
    assert client.get("/datasets/days-train").json()["id"] == first["train"]["id"]
    assert split(fractions=fractions, seed=1, name="again").json()["datasets"]["test"]["name"] == "again-test"
    assert refused(split(fractions=fractions, seed=2, name="again"), 409)["code"] == "dataset_exists"


def test_parts_of_two_splits_never_share_a_stem(split):
    split(fractions={"train": 0.5, "test": 0.5})
    parts = split(fractions={"train": 0.5, "validation": 0.5}, seed=1).json()["datasets"]
    assert [part["name"] for part in parts.values()] == [None, None]
