"""The Open Inference Protocol's REST routes. An inference is `/predict`, with columns in place of rows."""

import importlib.metadata
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from flask import Response, request

from whytree.api.common.bodies import body_bytes, json_bytes, json_object
from whytree.api.common.idempotency import HEADER, KEY_PARAMETER
from whytree.api.common.routing import READERS, Blueprint, View, current_service
from whytree.api.common.schemas import load
from whytree.api.serving import tensors
from whytree.api.serving.open_inference_schemas import (
    InferenceRequestSchema,
    InferenceSchema,
    ModelMetadataSchema,
    ReadinessSchema,
    ServerMetadataSchema,
)
from whytree.api.serving.prediction import answer_rows, check_row_count
from whytree.api.serving.tensors import TEXT, Tensor
from whytree.engine.kinds.table import views_of
from whytree.engine.model.rules import Document
from whytree.operations.core.readiness import check_ready
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.serving.recording import is_recording, json_text
from whytree.problems import Invalid, Malformed, suggestion
from whytree.workload import US, admit

blueprint = Blueprint("Inference", "The Open Inference Protocol, which KServe, Seldon and Triton speak.")

_JSON_LENGTH = "Inference-Header-Content-Length"
_OPTIONS = ("fingerprint", "allow_absent", "reference", "desired")
_DATATYPES = {"numeric": "FP64", "boolean": "BOOL"}
_REQUEST = InferenceRequestSchema()


class _Output(NamedTuple):
    """`of_answer` gives one row's values, of which there are several where it has a `width`."""

    datatype: str
    of_answer: Callable[[Document], Iterable[Any]]
    width: tuple[int, ...] = ()


@blueprint.get("/v2", role="anyone")
@blueprint.response(200, ServerMetadataSchema)
def server_metadata() -> dict[str, Any]:
    """Describe the server"""
    version = importlib.metadata.version("whytree")
    return {"name": "whytree", "version": version, "extensions": ["binary_tensor_data"]}


@blueprint.get("/v2/health/live", role="anyone")
@blueprint.response(200, ReadinessSchema)
def server_live() -> dict[str, Any]:
    """Check that the service is alive, as /health does"""
    return {"live": True}


@blueprint.get("/v2/health/ready", role="anyone")
@blueprint.response(200, ReadinessSchema)
def server_ready() -> dict[str, Any]:
    """Check that the service can work, as /ready does"""
    check_ready(current_service())
    return {"live": True, "ready": True}


def _of_a_model(method: str, ending: str, role: Any) -> Callable[[View], View]:
    """Two routes, of which one names a version."""

    def register(view: View) -> View:
        for middle, suffix in (("", ""), ("/versions/<ref>", "_of_version")):
            rule, endpoint = f"/v2/models/<name>{middle}{ending}", view.__name__ + suffix
            blueprint.add_url_rule(rule, endpoint, view, methods=[method], role=role)
        return view

    return register


@_of_a_model("GET", "/ready", READERS)
@blueprint.response(200, ReadinessSchema)
def model_ready(name: str, ref: str | None = None) -> dict[str, Any]:
    """Load a version, and say that it can answer"""
    current_service().part(Catalog).get(name, ref)
    return {"name": name, "live": True, "ready": True}


@_of_a_model("GET", "", READERS)
@blueprint.response(200, ModelMetadataSchema)
def model_metadata(name: str, ref: str | None = None) -> dict[str, Any]:
    """Describe a version's inputs and outputs"""
    version = current_service().part(Catalog).get(name, ref)
    return {
        "name": name,
        "versions": [str(version.number)],
        "platform": "whytree",
        "inputs": [
            {"name": each.name, "datatype": _DATATYPES.get(each.type, TEXT), "shape": [-1]}
            for each in version.inputs.columns
        ],
        "outputs": [
            _described(version, *each, -1)
            for each in _outputs(version, is_recording(current_service(), name)).items()
        ],
        "parameters": {"fingerprint": version.fingerprint},
    }


@_of_a_model("POST", "/infer", "predict")
@blueprint.doc(
    parameters=[KEY_PARAMETER],
    requestBody={"required": True, "content": {"application/json": {"schema": InferenceRequestSchema}}},
)
@blueprint.alt_response(200, schema=InferenceSchema, description="One tensor for each output.")
def infer(name: str, ref: str | None = None) -> Response:
    """Predict, with the same policy and the same record as POST /predict"""
    service, (asked, binary) = current_service(), _request()
    wanted = {each["name"]: each.get("parameters", {}) for each in asked.get("outputs", ())}
    body = {"model": name, "version": ref, "rows": _rows(asked["inputs"], binary)}
    body |= _options(asked.get("parameters", {}), "explanation" in wanted)
    blocks, commit = answer_rows(service, body, request.headers.get(HEADER))
    version, explain = blocks.version, blocks.options.explain is not False
    offered = _outputs(version, commit is not None)
    for unknown in wanted.keys() - offered.keys():
        detail = f"This version has no output '{unknown}'. {suggestion(unknown, offered)}"
        raise Invalid("unknown_output", detail, field="outputs")
    cells: dict[str, list[Any]] = {each: [] for each in wanted or offered if each != "explanation" or explain}
    recorded = commit() if commit else None
    for documents in (
        (recorded.documents(span, explain=explain) for span in blocks.spans)
        if recorded
        else (answers.documents() for _, answers in blocks)
    ):
        for output, own in cells.items():
            own += (cell for each in documents for cell in offered[output].of_answer(each))
    if not wanted and set(cells["warnings"]) == {"[]"}:
        del cells["warnings"]
    n_rows = len(blocks.rows.sent)
    outputs = [_described(version, each, offered[each], n_rows) | {"data": cells[each]} for each in cells]
    all_binary = asked.get("parameters", {}).get("binary_data_output")
    as_binary = [
        each for each in outputs if wanted.get(each["name"], {}).get("binary_data", all_binary) is True
    ]
    answer = {
        "model_name": name,
        "model_version": str(version.number),
        **({} if asked.get("id") is None else {"id": asked["id"]}),
        "parameters": {"fingerprint": version.fingerprint},
        "outputs": outputs,
    }
    return _response(answer, as_binary)


def _request() -> tuple[dict[str, Any], bytes]:
    """The request, and the bytes that follow its JSON."""
    raw = body_bytes()
    length = request.headers.get(_JSON_LENGTH, len(raw), type=int)
    if not 0 <= length <= len(raw):
        raise Malformed("malformed_json", f"{_JSON_LENGTH} must be the length of the body's JSON part.")
    body = json_object(raw[:length], settings := current_service().settings)
    n_tensors = sum(len(each) for each in map(body.get, ("inputs", "outputs")) if type(each) is list)
    admit(n_tensors * 100 * US, settings.max_work_seconds, "Reading these tensors", "Send fewer")
    return load(_REQUEST, body), raw[length:]


def _rows(inputs: list[Tensor], binary: bytes) -> list[dict[str, Any]]:
    service, n_rows = current_service(), tensors.n_rows_of(inputs)
    if n_rows < 1:
        raise Invalid("invalid_tensor", "The tensors have no rows. Send at least one.", field="inputs")
    check_row_count(service, n_rows)
    seconds = n_rows * len(inputs) * 0.5 * US
    admit(seconds, service.settings.max_work_seconds, "Reading these tensors", "Send fewer rows")
    columns = tensors.columns_of(inputs, binary)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _options(parameters: dict[str, Any], is_explained: bool) -> dict[str, Any]:
    """The protocol has no lists among its parameters."""
    parts = parameters.get("explain", is_explained)
    explain = parts.replace(",", " ").split() if isinstance(parts, str) else parts
    return {name: parameters[name] for name in _OPTIONS if name in parameters} | {
        "explain": explain or is_explained
    }


def _outputs(version: LoadedVersion, is_recorded: bool) -> dict[str, _Output]:
    model = version.model
    outputs = {"prediction": _Output(tensors.datatype_of(model.target.categories), _field("prediction"))}
    if n_classes := len(model.class_keys):
        outputs["probabilities"] = _Output("FP64", lambda each: each["probabilities"].values(), (n_classes,))
    if views_of(model).card:
        outputs["score"] = _Output("FP64", _field("score"))
    if version.policy:
        outputs["action"] = _Output(TEXT, lambda each: [each["action"]["name"]])
        outputs["action_rule"] = _Output(TEXT, lambda each: [each["action"].get("rule", "")])
    if is_recorded:
        outputs["decision_id"] = _Output(TEXT, _field("decision_id"))
    return outputs | {name: _Output(TEXT, _field(name, json_text)) for name in ("warnings", "explanation")}


def _field(name: str, written: Callable[[Any], Any] = lambda value: value) -> Callable[[Document], list[Any]]:
    return lambda answer: [written(answer[name])]


def _described(version: LoadedVersion, name: str, output: _Output, n_rows: int) -> Tensor:
    classes = {"parameters": {"classes": json_text(version.model.target.categories)}} if output.width else {}
    return {"name": name, "datatype": output.datatype, "shape": [n_rows, *output.width], **classes}


def _response(answer: dict[str, Any], as_binary: list[Tensor]) -> Response:
    pieces = list(map(tensors.packed, as_binary))
    for tensor, piece in zip(as_binary, pieces, strict=True):
        del tensor["data"]
        tensor.setdefault("parameters", {})["binary_data_size"] = len(piece)
    head = json_bytes(answer)
    if not pieces:
        return Response(head, content_type="application/json")
    headers = {_JSON_LENGTH: str(len(head))}
    return Response([head, *pieces], headers=headers, content_type="application/octet-stream")
