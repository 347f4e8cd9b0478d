"""What a version's `capabilities` lists works, and everything else is refused at once."""

from random import Random

import pytest

from tests.api.calls import prune, refused, store, succeeded, train
from whytree.console.app import create_console
from whytree.engine.explain.answers import PARTS
from whytree.engine.export.formats import FORMATS
from whytree.engine.kinds.table import KINDS
from whytree.engine.prune.methods import METHODS

FEW = {"n_trees": 3}
# By name: the target, the other fields of the request, and what makes the stored model that case.
CASES = {
    "tree": ("y", {"algorithm": "cart"}, {"kind": "tree"}),
    "default": ("y", {}, {"kind": "tree"}),
    "three classes": ("z", {"algorithm": "cart"}, {"kind": "tree"}),
    "regression": ("n", {"algorithm": "cart"}, {"kind": "tree"}),
    "fractional": ("y", {"algorithm": "c45", "params": {"missing": "fractional"}}, {"kind": "tree"}),
    "oblique": ("y", {"algorithm": "oblique"}, {"kind": "tree"}),
    "model tree": ("n", {"algorithm": "model_tree"}, {"kind": "tree"}),
    "monotone": ("y", {"algorithm": "cart", "monotone": {"a": 1}}, {"kind": "tree"}),
    "rule list": ("y", {"algorithm": "c45", "params": {"pruning": "rule"}}, {"kind": "rules"}),
    "card": ("y", {"algorithm": "scorecard", "monotone": {"a": 1}}, {"kind": "scorecard"}),
    "card of a number": ("n", {"algorithm": "scorecard", "params": {"max_rules": 5}}, {"kind": "scorecard"}),
    "average": ("y", {"algorithm": "bagging", "params": FEW | {"voting": "soft"}}, {"combine": "average"}),
    "vote": ("y", {"algorithm": "bagging", "params": FEW | {"voting": "hard"}}, {"combine": "vote"}),
    "weighted vote": ("y", {"algorithm": "adaboost", "params": FEW}, {"combine": "weighted_vote"}),
    "median": ("n", {"algorithm": "adaboost", "params": FEW}, {"combine": "median"}),
    "sum": ("y", {"algorithm": "gradient_boosting", "params": FEW}, {"kind": "ensemble", "combine": "sum"}),
}


def table(n_rows, seed):
    """`y`, `z` and `n` follow a slanted line through `a` and `b`."""
    draw = Random(seed).random
    points = [(round(draw(), 4), round(draw(), 4)) for _ in range(n_rows)]
    return [
        {"a": a, "b": b, "y": a + b > 1, "z": "pqr"[int(1.5 * (a + b))], "n": round(a + b + draw() / 50, 4)}
        for a, b in points
    ]


def asked_to_prune(client, version, method):
    return client.post("/prune", json={"model": version["model"], "version": 1, "method": method})


def check(client, console, version):
    name, offered = version["model"], version["capabilities"]
    address = f"/models/{name}/versions/1"
    assert client.get(address).json()["capabilities"] == offered
    for part in PARTS:
        asked = {"model": name, "version": 1, "row": {"a": 0.8, "b": 0.7}, "explain": [part]}
        answer = client.post("/predict", json=asked)
        assert answer.status_code == (200 if part in offered["explain"] else 422), (part, answer.text)
        if part in offered["explain"] and part != "branches":  # only a row that is blended has those
            assert answer.json()["explanation"].get(part) is not None, part
    for format in FORMATS:
        answer = client.get(f"{address}/export", params={"format": format})
        assert answer.status_code == (200 if format in offered["export"] else 422), (format, answer.text)
    for method in METHODS:
        n_jobs = len(client.get("/jobs").json()["items"])
        answer = asked_to_prune(client, version, method)
        if method in offered["prune"]:
            assert succeeded(answer)["origin"] == "pruned"
        else:
            refused(answer)
            assert len(client.get("/jobs").json()["items"]) == n_jobs, method
    has_trees = bool({"tree", "ensemble"} & set(offered["views"]))
    assert client.get(f"{address}/tree").status_code == (200 if has_trees else 422)
    page = console.get(f"/console{address}").text
    assert ('id="points"' if "card" in offered["views"] else 'id="rules"') in page
    assert console.get(f"/console{address}/card").status_code == (200 if "card" in offered["views"] else 404)
    assert ('id="tree-card"' in page) == has_trees


@pytest.mark.parametrize("case", CASES)
def test_all_that_is_listed_works_and_all_else_is_a_422(client, service, case):
    target, fields, marks = CASES[case]
    fields = fields | {"dataset": store(client, table(90, seed=0)), "features": ["a", "b"]}
    alone = train(client, "alone", target, **fields)
    validated = train(client, "validated", target, validation=store(client, table(40, seed=1)), **fields)
    file = client.get("/models/validated/versions/1/export").json()
    assert file.items() >= marks.items()
    imported = client.post("/models/imported/import", json=file).json()
    assert [each["origin"] for each in (alone, validated, imported)] == ["trained", "trained", "imported"]
    for version in (alone, validated, imported):
        check(client, create_console(service).test_client(), version)


def test_the_cases_cover_every_kind():
    assert {marks.get("kind") for _, _, marks in CASES.values()} >= KINDS.keys()


def test_what_is_listed_depends_on_the_tests_and_leaves_and_rows_of_the_version(client):
    dataset = store(client, table(90, seed=0))
    offered = {
        case: train(client, case.replace(" ", "-"), target, dataset=dataset, features=["a", "b"], **fields)[
            "capabilities"
        ]
        for case, (target, fields, _) in CASES.items()
        if case in ("tree", "fractional", "oblique", "model tree", "monotone")
    }
    tree = offered["tree"]
    assert (tree["export"], tree["views"]) == (list(FORMATS), ["tree", "rules"])
    assert set(METHODS) - set(tree["prune"]) == {"reduced_error"}
    assert offered["fractional"]["export"] == ["json"]
    assert "shap" in set(tree["explain"]) - set(offered["oblique"]["explain"])
    assert offered["model tree"]["export"] == ["json", "sql"]
    assert set(tree["prune"]) - set(offered["monotone"]["prune"]) == {"rule", "pessimistic"}
    assert prune(client, "tree", method="rule")["capabilities"]["views"] == ["rules"]
