"""What a release stored or exported opens in this one. Fields may have been added, but none changed."""

import lzma
import sqlite3
from contextlib import closing
from typing import get_args

import orjson
import pytest

from tests.api.calls import evaluate, monitor, predict, prune, train
from tests.servers import Server
from tests.stored.answers import answer_breaks
from tests.stored.record import FOLDER, MODELS, observe, recorded, releases
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.kinds.documents import read_array
from whytree.engine.kinds.table import KINDS
from whytree.engine.model import tree
from whytree.engine.model.ensemble import Combine


@pytest.mark.parametrize("name", releases())
def test_a_stored_database_opens_predicts_the_same_and_can_be_built_on(name, tmp_path):
    with closing(sqlite3.connect(tmp_path / "whytree.db")) as database:
        database.executescript(lzma.decompress((FOLDER / f"{name}.sql.xz").read_bytes()).decode())
    server, then = Server(tmp_path, workers=1, job_workers=1), recorded(name)
    try:
        client = server.client
        assert list(answer_breaks(then["seen"], observe(client, then["rows"]), name)) == []
        for decision in then["seen"]["/decisions"]["items"]:
            assert client.post(f"/decisions/{decision['id']}/replay").json()["same"]
        assert evaluate(client, "penguins", "forest")["metrics"]["accuracy"] > 0.9
        assert prune(client, "c45", version=1)["parent"] == 1
        assert train(client, "c45", "species", like=1, dataset="penguins")["like"] == 1
        outcome = {"decision_id": decision["id"], "actual": decision["prediction"]}
        client.post("/outcomes", json={"model": decision["model"], "outcomes": [outcome]}).raise_for_status()
        assert monitor(client, decision["model"], version=decision["version"])["outcomes"] == 1
        assert monitor(client, "forest", dataset="penguins")["alerts"] == []
        assert all(client.get(f"/models/{each}/versions/1/report").is_success for each in ("c45", "forest"))
    finally:
        server.stop()


@pytest.mark.parametrize("name", releases())
def test_an_exported_model_imports_and_predicts_the_same(name, client):
    then = recorded(name)
    for path, file in then["exports"].items():
        answers = then["seen"][path]
        imported = client.post(f"/models/{answers['model']}/import", content=file)
        assert imported.status_code == 201, imported.text
        assert list(answer_breaks(answers, predict(client, answers["model"], rows=then["rows"]), path)) == []


def test_every_kind_of_model_has_been_recorded_and_exported():
    versions = [
        version
        for then in map(recorded, releases())
        for path, page in then["seen"].items()
        if path.endswith("/versions")
        for version in page["items"]
        if f"/predict {version['model']} {version['version']}" in then["exports"]
    ]
    assert {each["model"] for each in versions} >= MODELS.keys()
    assert {each["algorithm"] for each in versions} >= ALGORITHMS.keys()
    assert {each["kind"] for each in versions} == KINDS.keys()
    assert any(each["parent"] for each in versions)
    assert any(each["distillation"] for each in versions)
    assert any(each.get("policy") and each["policy_columns"] for each in versions)
    assert any(each.get("edits") for each in versions)
    assert any(each.get("ordered") for each in versions)
    assert any(each.get("group") and each["weight_is_count"] for each in versions)

    exports = [orjson.loads(file) for then in map(recorded, releases()) for file in then["exports"].values()]
    for name, kind in KINDS.items():  # a tree's optional field is its formulas
        fields = {field for each in exports if each["kind"] == name for field in each}
        assert fields >= kind.fields | kind.optional_fields, name
    assert {each["combine"] for each in exports if "combine" in each} == set(get_args(Combine))
    trees = [each["tree"] for each in exports if "tree" in each]
    trees += [member for each in exports for member in each.get("trees", ())]
    assert {tree.Test(code) for each in trees for code in read_array(each["test"])} == set(tree.Test)
