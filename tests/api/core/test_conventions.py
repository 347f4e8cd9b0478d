"""What holds on one route holds on its neighbours."""

import pytest

from tests.api.calls import PENGUINS, SUNNY, WEATHER, refused, succeeded, train, train_tennis, upload
from whytree.operations.core.keys import create_key


def test_the_algorithms_are_paged_like_any_list(client):
    whole = client.get("/algorithms").json()
    first = client.get("/algorithms?limit=4").json()
    rest = client.get("/algorithms", params={"cursor": first["next"]}).json()
    assert (len(first["items"]), first["items"] + rest["items"], rest["next"]) == (4, whole["items"], None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_detected_encoding_is_named_as_people_write_it(client, encoding):
    assert upload(client, WEATHER.decode().encode(encoding)).json()["read_as"]["encoding"] == encoding


def test_an_export_is_json_by_default_and_refuses_options_of_another_format(client):
    train_tennis(client, algorithm="cart")
    export = "/models/tennis/versions/1/export"
    assert client.get(export).content == client.get(f"{export}?format=json").content
    for name, value in (("dialect", "sqlite"), ("table", "days")):
        assert refused(client.get(f"{export}?format=pmml&{name}={value}"))["errors"][0]["field"] == name


def test_a_query_names_parts_to_explain_as_it_gives_any_list(client):
    train_tennis(client)

    def parts(query):
        answer = client.post(f"/predict?model=tennis&{query}", content=WEATHER).json()["predictions"][0]
        return set(answer.get("explanation", ()))

    assert parts("explain=shap") == parts('explain=["shap"]') == {"path", "rule", "shap"}
    assert parts("explain=shap&explain=reason") == {"path", "rule", "shap", "reason"}
    assert parts("explain=False") == set()
    misplaced = client.post("/predict?explain=false", json={"model": "tennis", "row": SUNNY})
    assert "put the options in the body" in refused(misplaced)["detail"]


def test_whoever_may_read_rules_may_compare_them_but_not_on_a_dataset(client, service):
    train_tennis(client)
    client.headers["Authorization"] = f"Bearer {create_key(service, 'reader', 'predict')['key']}"
    assert client.get("/models/tennis/diff?from=1&to=1").json()["rules"]["unchanged"] == 5
    refused(client.get("/models/tennis/diff?from=1&to=1&dataset=weather"), 403)


def test_cross_validation_counts_each_row_once_in_its_confusion_matrix(client):
    version = train_tennis(client, folds=14, algorithm="stump", params={"min_split": 100})
    folded = version["metrics"]["cross_validation"]
    # Every fold's tree is one leaf, which says Yes.
    assert (folded["rows"], folded["confusion"]["matrix"]) == (14, [[0, 5], [0, 9]])
    assert folded["per_class"]["Yes"] == {"precision": 9 / 14, "recall": 1, "f1": 18 / 23, "support": 9}
    assert [version[report] for report in ("pruning", "distillation", "fidelity")] == [None, None, None]


def test_a_null_validation_set_means_none_in_distilling_as_in_pruning(client):
    upload(client, PENGUINS, name="penguins")
    forest = {"algorithm": "bagging", "params": {"n_trees": 2}, "validation_fraction": 0.7, "folds": 2}
    train(client, "m", "species", dataset="penguins", **forest)
    asked = {"model": "m", "into": "small", "max_leaves": 2, "validation": None}
    student = succeeded(client.post("/distill", json=asked))
    assert (student["validation"], student["distillation"]["scored_on"]) == (None, "cross_validation")
