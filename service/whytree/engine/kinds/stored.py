"""The stored form of a model: one JSON document. docs/model-format.md describes it."""

import base64
import hashlib
import zlib
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import orjson
from numpy.typing import NDArray

from whytree.engine.kinds.documents import column_document, read_column
from whytree.engine.kinds.soundness import check_common
from whytree.engine.kinds.table import KINDS, kind_of
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.models import Model

FORMAT = "whytree-model"
FORMAT_VERSION = 1


def dumps(model: Model) -> bytes:
    return _serialised(model, lambda raw: base64.b64encode(zlib.compress(raw, 1)).decode())


def fingerprint(model: Model) -> str:
    """Arrays enter by their own hashes, because compressors differ in the bytes that they write."""
    return hashlib.sha256(_serialised(model, lambda raw: hashlib.sha256(raw).hexdigest())).hexdigest()


def loads(content: bytes) -> Model:
    return from_document(orjson.loads(content))


def from_document(document: dict[str, Any]) -> Model:
    """Trusts the document. One from elsewhere goes through `sound_model`."""
    common: dict[str, Any] = {
        "features": tuple(map(read_column, document["features"])),
        "target": read_column(document["target"]),
        "priors": tuple(document["priors"]),
        "decision_rule": _decision_rule(document["policy"]),
    }
    model: Model = KINDS[document["kind"]].read(document, common)
    return model


def sound_model(document: dict[str, Any], *, most_bytes: int) -> Model:
    """From a document that came from elsewhere. `most_bytes` bounds its arrays once unpacked."""
    features, target = list(map(read_column, document["features"])), read_column(document["target"])
    check_common(document, features, target, most_bytes)
    KINDS[document["kind"]].check(document, features, len(target.categories))
    return from_document(document)


def _serialised(model: Model, pack: Callable[[bytes], str]) -> bytes:
    def array_document(array: NDArray[Any]) -> dict[str, Any]:
        raw = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        return {"type": array.dtype.name, "shape": array.shape, "data": pack(raw)}

    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": model.kind,
        "features": list(map(column_document, model.features)),
        "target": column_document(model.target),
        "priors": model.priors,
        "policy": asdict(model.decision_rule),
        **kind_of(model).write(model),
    }
    return orjson.dumps(document, default=array_document)


def _decision_rule(document: dict[str, Any]) -> DecisionRule:
    weights, costs = document["class_weights"], document["costs"]
    return DecisionRule(
        weights and tuple(weights),
        costs and tuple(map(tuple, costs)),
        document["positive"],
        document["cutoff"],
    )
