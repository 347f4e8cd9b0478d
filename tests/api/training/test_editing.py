"""An edited tree is counted afresh, and a bad edit changes nothing."""

from random import Random
from statistics import fmean

import pytest

from tests.api.calls import (
    answers_for,
    codes,
    edit,
    evaluate,
    prune,
    refused,
    rules_of,
    store,
    succeeded,
    train,
)
from tests.conditions import matching
from tests.loans import loans

ROWS = loans(500, seed=0)
FEATURES = ["age", "income", "debt", "job", "applied"]
SMALL = {"algorithm": "cart", "params": {"pruning": "none", "max_leaves": 8}}


def nodes_of(client, version="latest"):
    return client.get(f"/models/m/versions/{version}/tree").json()["nodes"]


def splits_at(client, node):
    return client.get(f"/models/m/versions/latest/nodes/{node}/splits").json()["items"]


def check_recount(client, rows, target="y"):
    rules, rows = rules_of(client), [row for row in rows if row[target] is not None]
    reached = {rule["id"]: [] for rule in rules}
    for row, answer in zip(rows, answers_for(client, rows), strict=True):
        (rule,) = matching(rules, row)
        assert rule["id"] == answer["explanation"]["rule"]["id"]
        reached[rule["id"]].append(row[target])
    for rule in rules:
        own = reached[rule["id"]]
        assert rule["support"] == len(own)
        if own and "rate" in rule:
            assert rule["rate"] == pytest.approx(fmean(own))


def random_edit(draw, nodes):
    node = draw.choice(nodes)
    values = {name: sorted(draw.sample(sorted({row[name] for row in ROWS} - {None}), 2)) for name in FEATURES}
    feature = draw.choice(FEATURES)
    test = (
        {"categories": values["job"]}
        if feature == "job"
        else draw.choice([{"threshold": values[feature][0]}, {"between": values[feature]}])
    )
    moves = (
        [{"op": "move", "threshold": values[node["feature"]][0]}] * 3 if node["feature"] in FEATURES else []
    )
    others = [
        {"op": "split", "feature": feature},
        {"op": "collapse"},
        {"op": "grow"},
        {"op": "grow", "max_leaves": 5},
    ]
    return draw.choice([*[{"op": "split", "feature": feature, **test}] * 3, *moves, *others]) | {
        "node": node["id"]
    }


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"algorithm": "cart", "params": {"numeric": "range", "min_leaf": 10}, "class_weights": "balanced"},
        {"algorithm": "id3", "params": {"max_depth": 3, "numeric": "intervals"}},
        {"algorithm": "oblique", "params": {"max_leaves": 6, "pruning": "none"}},
        {
            "algorithm": "cart",
            "monotone": {"debt": 1, "income": -1},
            "params": {"max_leaves": 9, "pruning": "none"},
        },
        {"algorithm": "compact", "target": "y", "task": "regression", "params": {"max_leaves": 6}},
        {"algorithm": "model_tree", "target": "y", "task": "regression"},
    ],
    ids=lambda fields: fields.get("algorithm", "auto"),
)
def test_after_any_edits_the_supports_and_rates_equal_a_recount_from_the_rules(client, fields):
    train(client, rows=ROWS, features=FEATURES, **fields)
    draw, n_made = Random(0), 0
    for _ in range(10):
        answer = client.post("/edit", json={"model": "m", "edits": [random_edit(draw, nodes_of(client))]})
        if answer.status_code == 201:
            n_made += 1
            check_recount(client, ROWS)
        else:
            assert refused(answer)["code"] == "invalid_edit"
    assert n_made >= 4
    file = client.get("/models/m/versions/latest/export").json()
    assert len(client.post("/models/copy/import", json=file).json()["edits"]) == n_made
    assert answers_for(client, ROWS, "copy") == answers_for(client, ROWS)
    assert prune(client, params={"cv_folds": 2})["metrics"]["cross_validation"] is None


def test_a_tree_that_splits_rows_is_counted_as_its_learner_counts(client):
    train(client, rows=ROWS, features=FEATURES, algorithm="c45", params={"pruning": "none", "max_depth": 3})
    before = nodes_of(client)
    edit(client, {"op": "move", "node": 0, "threshold": before[1]["condition"]["value"]})
    assert any(node["support"] % 1 for node in before)
    assert [node["counts"] for node in nodes_of(client)] == [pytest.approx(node["counts"]) for node in before]


def test_the_listed_splits_are_those_that_an_edit_makes(client):
    train(client, rows=ROWS, features=FEATURES, **SMALL)
    node, listed = nodes_of(client)[2], splits_at(client, 2)
    assert sorted(each["feature"] for each in listed) == sorted(FEATURES)
    assert (listed[0]["feature"], listed[0]["gain"]) == (node["feature"], pytest.approx(node["gain"]))
    assert [each["gain"] for each in listed] == sorted((each["gain"] for each in listed), reverse=True)
    for split in listed:
        for test in ({}, {name: split[name] for name in ("threshold", "categories") if name in split}):
            edit(client, {"op": "split", "node": 2, "feature": split["feature"], **test}, version=1)
            nodes = nodes_of(client)
            assert nodes[2]["gain"] == pytest.approx(split["gain"])
            assert [nodes[child]["counts"] for child in nodes[2]["children"]] == [
                each["counts"] for each in split["branches"]
            ]


def test_a_move_keeps_the_tests_beneath_and_no_other_row_changes_its_answer(client):
    held_out = store(client, loans(300, seed=1))
    parent = train(client, rows=ROWS, features=FEATURES, validation=held_out, params={"max_leaves": 8})
    before, old = nodes_of(client), answers_for(client, ROWS)
    node = next(
        each
        for each in before[1:]
        if each["feature"] == "income" and before[each["children"][0]]["condition"]["op"] == "<="
    )
    threshold = round(before[node["children"][0]]["condition"]["value"], -4)
    child = edit(
        client, {"op": "move", "node": node["id"], "threshold": threshold}, description="A round figure."
    )
    assert [each["feature"] for each in nodes_of(client)] == [each["feature"] for each in before]
    assert nodes_of(client)[node["children"][0]]["condition"]["value"] == threshold
    outside = [
        (a, b)
        for a, b in zip(old, answers_for(client, ROWS), strict=True)
        if node["condition"]["text"] not in [step["text"] for step in a["explanation"]["path"]]
    ]
    assert outside
    assert all(a == b for a, b in outside)
    assert (child["origin"], child["parent"], child["editing"]["scored_on"]) == ("edited", 1, "validation")
    assert child["editing"]["before"]["score"] == parent["metrics"]["validation"]["auc"]
    assert (
        child["editing"]["after"]["score"]
        == evaluate(client, held_out)["metrics"]["auc"]
        == child["headline"]["value"]
    )
    assert (
        client.get("/models/m/history")
        .json()["items"][-1]["reason"]
        .startswith(f"A round figure. Moved node {node['id']} from income <= ")
    )


def test_edits_apply_in_order_and_growing_keeps_a_test_that_was_made_by_hand(client):
    train(client, rows=ROWS, features=FEATURES, **SMALL)
    child = edit(
        client,
        {"op": "split", "node": 0, "feature": "age", "between": [30, 50]},
        {"op": "grow", "node": 0, "max_leaves": 5},
    )
    nodes = nodes_of(client)
    assert (child["size"]["leaves"], nodes[1]["condition"]["op"], nodes[2]["condition"]["op"]) == (
        5,
        "between",
        "not between",
    )
    assert (child["editing"]["scored_on"], child["headline"], "no_held_out_score" in codes(child)) == (
        "refitted_leaves",
        None,
        True,
    )
    assert "edit_had_no_effect" in codes(edit(client, {"op": "grow", "node": 0, "max_leaves": 5}))
    assert "edits_not_kept" in codes(
        succeeded(client.post("/train", json={"model": "m", "like": "latest", "rows": ROWS}))
    )


def test_a_move_drops_a_test_that_it_has_settled(client):
    train(client, rows=[{"x": x, "y": "abc"[x // 10]} for x in range(30)], **SMALL)
    assert [rule["text"] for rule in rules_of(client)][1] == "IF 9.5 < x <= 19.5 THEN y = b"
    past_the_other = {9.5: 22, 19.5: 5}[nodes_of(client)[1]["condition"]["value"]]
    child = edit(client, {"op": "move", "node": 0, "threshold": past_the_other})
    assert (child["size"]["leaves"], "tests_dropped" in codes(child)) == (2, True)


def test_a_bad_edit_changes_nothing_and_names_its_cause(client):
    train(client, rows=ROWS, features=FEATURES, monotone={"debt": 1, "age": 1}, **SMALL)
    leaf, root = (
        next(each["id"] for each in nodes_of(client) if not each["children"]),
        {"op": "split", "node": 0},
    )
    for edits, words in [
        ([{"op": "collapse", "node": 99}], "no node 99"),
        ([{"op": "collapse", "node": leaf}], "a leaf already"),
        ([{"op": "move", "node": leaf, "threshold": 1}], "is a leaf"),
        (
            [{"op": "collapse", "node": 0}, {"op": "collapse", "node": 1}],
            "Edit 1 (collapse): An earlier edit has removed",
        ),
        ([root | {"feature": "incme"}], "Did you mean 'income'"),
        ([root | {"feature": "income", "threshold": 1e9}], "one way"),
        ([root | {"feature": "income", "threshold": "high"}], "not a number"),
        ([root | {"feature": "income", "between": [5, 1]}], "lower first"),
        ([root | {"feature": "income", "categories": [5]}], "is numeric"),
        ([root | {"feature": "job", "threshold": 5}], "no order"),
        ([root | {"feature": "job", "categories": ["nurs"]}], "Did you mean 'nurse'"),
        ([root | {"feature": "debt", "between": [0.2, 0.4]}], "monotone"),
        ([root | {"feature": "debt", "threshold": 0.2, "between": [0.2, 0.4]}], "Give one of"),
        ([{"op": "collapse", "node": 0, "threshold": 1}], "does not take"),
        ([], "edits"),
    ]:
        assert words in refused(client.post("/edit", json={"model": "m", "edits": edits}))["detail"], edits
    assert len(client.get("/models/m/versions").json()["items"]) == 1
    refused(client.get("/models/m/versions/1/nodes/99/splits"), 404)
    train(client, rows=ROWS, features=FEATURES, algorithm="scorecard")
    assert refused(client.get("/models/m/versions/2/nodes/0/splits"))["code"] == "no_tree"
    assert (
        refused(client.post("/edit", json={"model": "m", "edits": [{"op": "grow", "node": 0}]}))["code"]
        == "no_tree"
    )
