from math import inf, nextafter
from random import Random

import onnx

from tests.api.calls import SUNNY, noisy_rows, refused, rules_of, store, train, train_tennis
from tests.onnx_runs import assert_onnx_answers_as_the_service


def test_awkward_names_and_values_give_the_answers_of_predict(client):
    names = ["a (b)", "a-b", 'say "x", y', "prediction", "prediction_", "v0", "größe\\名"]
    values, choose = ["it's", 'a,"b"', "名", "x\ny", "x\x00y", "x"], Random(0).choice
    rows = [{name: choose(values) for name in [*names, "y"]} for _ in range(300)]
    train(client, dataset=store(client, rows), algorithm="cart", params={"pruning": "none"})
    rows += [rows[0] | {name: value} for name in names for value in (None, "never seen")]
    assert set(assert_onnx_answers_as_the_service(client, rows)["prediction"]) == set(values)


def test_values_on_a_threshold_and_one_bit_from_it_give_the_answers_of_predict(client):
    rows = [{"x": 1 + step * 1e-12, "y": step % 2 == 0} for step in range(40)]
    train(client, dataset=store(client, rows), algorithm="cart", params={"pruning": "none"})
    cuts = [rule["conditions"][0]["value"][1] for rule in rules_of(client)[1:-1]]
    edges = [{"x": x} for cut in cuts for x in (nextafter(cut, -inf), cut, nextafter(cut, inf))]
    assert len(set(assert_onnx_answers_as_the_service(client, edges)["rule"])) == 39


def test_boosting_with_a_cutoff_gives_the_answers_of_predict(client):
    rows = noisy_rows(200, seed=0)
    train(
        client, dataset=store(client, rows), algorithm="gradient_boosting", params={"n_trees": 20}, cutoff=0.3
    )
    assert_onnx_answers_as_the_service(client, [*rows, {"a": None, "b": 0.5}])


def test_a_tree_that_blends_is_exported_only_as_an_approximation_that_says_so(client):
    train_tennis(client)
    path = "/models/tennis/versions/1/export?format=onnx"
    assert refused(client.get(path))["code"] == "fractional_missing"
    assert (
        "heaviest branch" in onnx.load_from_string(client.get(f"{path}&approximate=true").content).doc_string
    )
    assert_onnx_answers_as_the_service(client, [SUNNY], "tennis", approximate=True)


def test_a_model_tree_is_refused_with_what_is_offered(client):
    train(client, dataset=store(client, [{"x": x, "y": x * 1.5} for x in range(50)]), algorithm="model_tree")
    problem = refused(client.get("/models/m/versions/1/export?format=onnx"))
    assert (problem["code"], "sql" in problem["detail"]) == ("not_exportable", True)
