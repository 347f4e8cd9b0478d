"""A long set of categories is named wherever it occurs, and its name gives exactly its categories."""

import csv
import io
import json
import re
from functools import cache

import pytest

from tests.api.calls import postcode_rows, predict, refused, rules_of, store, train
from tests.conditions import holds, matching
from whytree.console.app import create_console
from whytree.operations.registry.catalog import Catalog

ROWS = postcode_rows(4000, seed=0)
PROBES = [*ROWS[:40], ROWS[0] | {"postcode": None}]
FEATURES = {"features": ["postcode", "a"]}
LEARNERS = {
    "tree": {"algorithm": "cart", "params": {"pruning": "none", "max_depth": 4}},
    "forest": {"algorithm": "random_forest", "params": {"n_trees": 3, "max_depth": 4}},
    "rule list": {"algorithm": "cart", "params": {"pruning": "rule", "max_depth": 3}},
    "card": {"algorithm": "scorecard", "params": {"max_rules": 4}},
}


def speller(client, version=1):
    """Gives a condition its `value`, as a program would."""

    @cache
    def categories(set_id, tree):
        query = {} if tree is None else {"tree": tree}
        found = client.get(f"/models/m/versions/{version}/sets/{set_id}", params=query).raise_for_status()
        return found.json()["categories"]

    def spelt(condition, tree=None):
        if "set" not in condition:
            assert not isinstance(condition["value"], list) or len(condition["value"]) <= 100
            return condition
        value = categories(condition["set"], tree)
        assert condition["value"] is None
        assert f" in set {condition['set']} ({len(value)} categories)" in condition["text"]
        return condition | {"value": value}

    return spelt


@pytest.mark.parametrize("kind", LEARNERS)
def test_every_condition_of_an_explanation_holds_once_its_set_is_looked_up(client, kind):
    parts = {"paths", "reason"}.intersection(
        train(client, rows=ROWS, **FEATURES, **LEARNERS[kind])["capabilities"]["explain"]
    )
    spelt, n_named = speller(client), 0
    for row, answer in zip(
        PROBES, predict(client, rows=PROBES, explain=[*parts])["predictions"], strict=True
    ):
        explanation = answer["explanation"]
        for route in (explanation, *explanation.get("paths", ())):
            items = (each for item in route.get("items", ()) for each in item["conditions"])
            for condition in (*route["path"], *route.get("reason", ()), *items):
                n_named += "set" in condition
                assert holds(spelt(condition, route.get("tree")), row)
    assert n_named


def test_the_listed_rules_and_their_sets_give_the_answers_and_each_set_is_sent_once(client):
    train(client, rows=ROWS, **FEATURES, **LEARNERS["tree"])
    spelt, listed = speller(client), rules_of(client)
    rules = [rule | {"conditions": list(map(spelt, rule["conditions"]))} for rule in listed]
    for row, answer in zip(PROBES, predict(client, rows=PROBES)["predictions"], strict=True):
        assert [rule["id"] for rule in matching(rules, row)] == [answer["explanation"]["rule"]["id"]]
    named = {each["set"]: each["value"] for rule in rules for each in rule["conditions"] if "set" in each}
    table = csv.reader(io.StringIO(client.get("/models/m/rules?format=sets").text))
    assert named
    assert list(table) == [["set", "category"], *([name, each] for name in named for each in named[name])]
    for node in client.get("/models/m/versions/1/tree").json()["nodes"][1:]:
        spelt(node["condition"])
    assert refused(client.get("/models/m/versions/1/sets/0123"), 404)["code"] == "set_not_found"


def test_a_diff_brings_the_sets_of_its_regions(client):
    dataset = store(client, ROWS)
    for rows in (ROWS, [row | {"y": not row["y"]} for row in postcode_rows(4000, seed=1, n_postcodes=520)]):
        train(client, rows=rows, **FEATURES, algorithm="cart", params={"pruning": "none", "max_depth": 1})
    found = client.get("/models/m/diff", params={"from": 1, "to": 2, "dataset": dataset}).json()
    assert found["sets"]
    for region in found["regions"]:
        conditions = [
            each | {"value": found["sets"].get(each.get("set"), each["value"])}
            for each in region["conditions"]
        ]
        assert region["rows"] == sum(all(holds(each, row) for each in conditions) for row in ROWS)


def test_a_card_to_print_lists_the_sets_that_it_names(client, service):
    train(client, rows=ROWS, **FEATURES, **LEARNERS["card"])
    card, _, appendix = (
        create_console(service)
        .test_client()
        .get("/console/models/m/versions/1/card")
        .text.partition("</form>\n")
    )
    named = set(re.findall(r"set (\w{12}) \(", card))
    assert named
    for set_id in named:
        section = appendix.partition(f'id="set-{set_id}"')[2].partition("</section>")[0]
        listed = client.get(f"/models/m/versions/1/sets/{set_id}").json()["categories"]
        assert re.findall(r'"tag">(.*?)<', section) == listed


def test_a_set_keeps_its_name_through_an_export(client):
    train(client, rows=ROWS, **FEATURES, **LEARNERS["tree"])
    client.post("/models/copy/import", content=client.get("/models/m/versions/1/export").content)
    assert [rule["text"] for rule in rules_of(client, "copy")] == [rule["text"] for rule in rules_of(client)]


@pytest.mark.parametrize("kind", ["tree", "forest", "card"])
def test_a_record_that_spells_its_sets_out_replays_as_the_same(client, service, monkeypatch, kind):
    train(client, rows=ROWS, **FEATURES, **LEARNERS[kind])
    client.patch("/models/m", json={"record_decisions": True})
    with monkeypatch.context() as earlier:
        earlier.setattr("whytree.engine.model.category_sets.MOST_SPELT", 10**6)
        recorded = predict(client, rows=PROBES, explain=["paths"] if kind == "forest" else True)
    assert re.search(r"in \{[^}]{950}", json.dumps(recorded))
    del service._parts[Catalog]
    for answer in recorded["predictions"]:
        again = client.post(f"/decisions/{answer['decision_id']}/replay").json()
        assert again["same"]
        assert not re.search(r"in \{[^}]{950}", json.dumps(again))
