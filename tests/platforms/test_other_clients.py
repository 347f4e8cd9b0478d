"""Clients that others wrote: Triton's, and what openapi-python-client makes from docs/openapi.json."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton

from tests.api.calls import SUNNY, answers_for, set_policy, train, upload
from tests.exported import mixed
from whytree.api.common.uploads import ARROW

KEY = "other-clients-admin-key-0123456789"
AS_ADMIN = {"Authorization": f"Bearer {KEY}"}
DOCUMENT = Path(__file__).parents[2] / "docs/openapi.json"
GENERATOR = Path(sys.prefix, "generator/bin/openapi-python-client")  # `make test-platforms` installs it


@pytest.fixture
def server(start_server):
    server = start_server(admin_key=KEY)
    server.client.headers.update(AS_ADMIN)
    return server


def test_tritons_client_gets_the_answers_of_predict(server):
    train(server.client, rows=mixed(2), algorithm="gradient_boosting", params={"n_trees": 9})
    set_policy(server.client, bands=[{"action": "accept", "below": 0.4}, {"action": "décliné"}])
    client = triton.InferenceServerClient(server.url.removeprefix("http://"))
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("m", headers=AS_ADMIN)
    assert not client.is_model_ready("other", headers=AS_ADMIN)
    described = client.get_model_metadata("m", headers=AS_ADMIN)["inputs"]
    assert {each["datatype"] for each in described} == {"FP64", "BYTES", "BOOL"}
    flags = [each["name"] for each in described if each["datatype"] == "BOOL"]
    with_gaps = [row for row in mixed(2) if all(row[name] is not None for name in flags)]
    whole = [row for row in with_gaps if None not in row.values()]

    # Its JSON has no way to write a gap.
    for is_binary, rows in ((True, with_gaps), (False, whole)):
        inputs = [triton.InferInput(each["name"], [len(rows)], each["datatype"]) for each in described]
        for tensor in inputs:
            cells, kind = (
                [row[tensor.name()] for row in rows],
                {"FP64": float, "BOOL": bool}.get(tensor.datatype()),
            )
            cells = np.array(cells, kind) if kind else np.array([each or "" for each in cells], object)
            tensor.set_data_from_numpy(cells, binary_data=is_binary)
        names = ("prediction", "probabilities", "action", "explanation")
        wanted = [triton.InferRequestedOutput(name, binary_data=is_binary) for name in names]
        result = client.infer("m", inputs, outputs=wanted, headers=dict(AS_ADMIN))  # which it adds to
        predictions, probabilities, actions, explanations = (result.as_numpy(name).tolist() for name in names)
        expected = answers_for(server.client, rows)
        assert predictions == [each["prediction"] for each in expected]
        assert probabilities == [list(each["probabilities"].values()) for each in expected]
        actions = [each.decode() if is_binary else each for each in actions]
        assert actions == [each["action"]["name"] for each in expected]
        assert list(map(json.loads, explanations)) == [each["explanation"] for each in expected]
    with pytest.raises(triton.InferenceServerException, match="key"):
        client.infer("m", inputs)


def test_a_generated_client_trains_predicts_and_fetches_rules(server, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = ["--meta=none", "--output-path=generated", "--config=config.json"]
    made = subprocess.run(
        [GENERATOR, "generate", "--path", DOCUMENT, *options], cwd=tmp_path, capture_output=True, text=True
    )
    # It knows no body in CSV or Arrow. Those routes take JSON or a form as well.
    said = (made.stdout + made.stderr).split("\n\n")
    faults = {
        said[place + 1].strip() for place, part in enumerate(said) if part.strip().startswith("WARNING")
    }
    assert made.returncode == 0
    assert faults == {f"Unsupported content type {each}" for each in ("text/csv", ARROW)}
    assert "Unable to" not in made.stdout + made.stderr
    monkeypatch.syspath_prepend(tmp_path)
    client = import_module("generated").AuthenticatedClient(server.url, token=KEY)
    models = import_module("generated.models")

    def call(name, *arguments, **fields):
        (module,) = tmp_path.glob(f"generated/api/*/{name}.py")
        return import_module(f"generated.api.{module.parent.name}.{name}").sync(
            *arguments, client=client, **fields
        )

    upload(server.client, name="weather")
    asked = models.Train(
        model="tennis", dataset="weather", target="Play", algorithm=models.TrainAlgorithm.C45
    )
    assert call("train", body=asked).state == "succeeded"
    answer = call("predict", body=models.Predict.from_dict({"model": "tennis", "row": SUNNY}))
    assert answer.prediction == "No"
    rules = call("get_rules", "tennis", "latest").items
    assert len(rules) == 5
    assert answer.explanation.rule.text in [each.text for each in rules]
    assert (
        call("predict", body=models.Predict.from_dict({"model": "x", "row": SUNNY})).code == "model_not_found"
    )
