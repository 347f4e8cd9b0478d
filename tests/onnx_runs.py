"""Runs an ONNX export in onnxruntime, knowing only what the file and the manual say."""

import json

import numpy as np
import onnx
import onnxruntime

from tests.api.calls import answers_for
from tests.exported import milliseconds


def run_onnx(content, rows):
    """The outputs by name, for rows as the API writes them."""
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    facts = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    feed = {
        name: _column([row.get(each["feature"]) for row in rows], each["type"])
        for name, each in facts["inputs"].items()
    }
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True)) | {"classes": facts["classes"]}


def assert_onnx_answers_as_the_service(client, rows, model="m", **params):
    exported = client.get(f"/models/{model}/versions/latest/export", params={"format": "onnx", **params})
    assert exported.status_code == 200, exported.text
    found, served = run_onnx(exported.content, rows), answers_for(client, rows, model)
    predictions = [each["prediction"] for each in served]
    if classes := found["classes"]:
        predictions = list(map(_text, predictions))
        probabilities = [[each["probabilities"][key] for key in classes] for each in served]
        np.testing.assert_allclose(found["probabilities"], probabilities, rtol=0, atol=1e-14)
    assert found["prediction"].tolist() == predictions
    if "rule" in found:
        assert found["rule"].tolist() == [each["explanation"]["rule"]["id"] for each in served]
    return found


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)


def _column(values, kind):
    if kind in ("categorical", "boolean"):
        return np.array(["" if value is None else _text(value) for value in values], dtype=object)
    if kind in ("date", "time"):
        values = [value and milliseconds(kind, value) for value in values]
    return np.array(values, dtype=np.float64)
