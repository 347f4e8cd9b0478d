"""The one reader of stored versions. It fills in the fields that an earlier release did not store."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, cast

from whytree.engine.measure.metrics import leading_metric
from whytree.engine.model.columns import ColumnType, Label
from whytree.engine.model.models import Size
from whytree.engine.parameters import Params
from whytree.problems import Notice
from whytree.store.versions import Version

# For a field that a stored version or an exported file lacks. Every field that is added needs an entry here,
# or in `read_version` if it follows from other fields.
DEFAULTS: dict[str, Any] = {
    "task_reason": "No reason was recorded.",
    "ordered": None,
    "group": None,
    "weight_is_count": None,
    "validation_left_out": 0,
    "policy": None,
    "policy_columns": [],
    "dictionary": None,
    "edits": [],
    "editing": None,
    "has_imported_scores": False,
    "has_teacher_columns": False,
}
# The parts of `metrics` from rows that were held out, the most trustworthy first.
HELD_OUT = ("validation", "cross_validation", "out_of_bag")
# What a version holds beside its model, and hands on to those that are made from it.
BESIDE_MODEL = ("policy", "policy_columns", "dictionary")


class VersionDocument(TypedDict):
    """The fields that operations read by name. The API's `VersionSchema` describes these and the rest."""

    model: str
    version: int
    task: str
    task_reason: str
    target: str
    target_type: ColumnType
    classes: list[Label] | None
    positive_class: Label | None
    features: list[dict[str, Any]]
    ordered: dict[str, list[str]] | None
    fingerprint: str
    size: Size
    algorithm: str
    params: Params
    chosen_params: list[str]
    monotone: dict[str, int] | None
    seed: int
    dataset: str | None
    validation: str | None
    validation_fraction: float | None
    folds: int | None
    weight: str | None
    read_as: dict[str, Any]
    tuned_on: list[str]
    metrics: dict[str, Any]
    headline: dict[str, Any] | None
    warnings: list[Notice]
    policy: dict[str, Any] | None
    policy_columns: list[dict[str, Any]]
    dictionary: dict[str, dict[str, Any]] | None
    edits: list[dict[str, Any]]
    has_teacher_columns: bool


def read_version(row: Version) -> VersionDocument:
    stored = row.document
    metrics = {rows: each and _filled(each, {"intervals": {}}) for rows, each in stored["metrics"].items()}
    shares = {name: share for name, share in stored["importances"].items() if share > 0}
    origin = "pruned" if stored["parent"] else "trained" if stored["dataset"] else "imported"
    derived = {
        "origin": "distilled" if stored["distillation"] else origin,
        "headline": headline(stored),
        "drivers": [{"feature": name, "importance": shares[name], "direction": None} for name in shares],
    }
    return cast(VersionDocument, _filled(stored, DEFAULTS | derived) | {"metrics": metrics})


def _filled(stored: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return stored | {name: value for name, value in defaults.items() if name not in stored}


def fields_of(version: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: version[name] for name in names}


def headline(version: dict[str, Any]) -> dict[str, Any] | None:
    """From the most trustworthy held-out rows. None where all the version's figures are from training."""
    metric = leading_metric(len(version["classes"] or ()))
    is_tuned = any(each["code"] == "tuned_on_this_data" for each in version["warnings"])
    for scored_on in HELD_OUT[1:] + HELD_OUT[:1] if is_tuned else HELD_OUT:
        if (metrics := version["metrics"].get(scored_on)) and metrics[metric] is not None:
            return {
                "metric": metric,
                "value": metrics[metric],
                "interval": metrics.get("intervals", {}).get(metric),
                "scored_on": scored_on,
                "rows": metrics["rows"],
            }
    return None
