"""A row that is split over many leaves lists the heaviest, and sums up the rest."""

import pytest

from tests.api.calls import graded_rows, predict, rules_of, train
from whytree.operations.serving.replaying import differing_parts

FULL_TREE = {"algorithm": "c45", "params": {"pruning": "none"}}


def split_answer(client):
    return predict(client, row={}, allow_absent=True)


def test_the_heaviest_are_listed_and_the_answer_uses_them_all(client):
    train(client, rows=graded_rows(2000, seed=0), **FULL_TREE)
    answer, rules = split_answer(client), [rule for rule in rules_of(client) if rule["support"]]
    listed, rest = (answer["explanation"][name] for name in ("branches", "other_branches"))
    # With every value missing, a leaf's weight is its share of the training rows.
    weights = {rule["id"]: rule["support"] / 2000 for rule in rules}
    ids = [branch["rule"]["id"] for branch in listed]
    assert (len(listed), rest["count"]) == (20, len(rules) - 20)
    assert answer["explanation"]["rule"]["id"] in ids
    assert [branch["weight"] for branch in listed] == pytest.approx([weights[each] for each in ids])
    assert sorted(map(weights.get, ids))[1] >= max(weights[each] for each in weights if each not in ids)
    others = [rule for rule in rules if rule["id"] not in ids]
    assert rest["weight"] == pytest.approx(sum(weights[rule["id"]] for rule in others))
    for parts in ([*listed, rest], [rule | {"weight": weights[rule["id"]]} for rule in rules]):
        blend = sum(each["weight"] * each["probabilities"]["yes"] for each in parts)
        assert blend == pytest.approx(answer["probabilities"]["yes"])


def test_a_record_with_every_branch_replays_as_the_same_unless_they_differ(client, monkeypatch):
    train(client, rows=graded_rows(2000, seed=0), **FULL_TREE)
    client.patch("/models/m", json={"record_decisions": True})
    with monkeypatch.context() as earlier:
        earlier.setattr("whytree.engine.explain.paths.MOST_BRANCHES", 10**6)
        recorded = split_answer(client)
    again = client.post(f"/decisions/{recorded['decision_id']}/replay").json()
    assert again["same"]
    branches = recorded["explanation"]["branches"]
    assert len(branches) > len(again["explanation"]["branches"])
    min(branches, key=lambda branch: branch["weight"])["weight"] *= 2
    assert differing_parts(recorded, again, {}) == ["explanation"]
