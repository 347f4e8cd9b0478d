"""The optional fields of requests, for type checkers and editors. The service checks their values."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict

Document = dict[str, Any]
Ref = int | str
Label = str | int | float | bool


class ReadOptions(TypedDict, total=False):
    format: str
    encoding: str
    delimiter: str
    quote: str
    header_row: int
    header_rows: int
    keep_all: bool
    sheet: str
    decimal: str
    date_order: Literal["dmy", "mdy"]
    last_year: int
    missing: list[str]
    type: list[str]


class LearningOptions(ReadOptions, total=False):
    task: Literal["classification", "regression"]
    features: list[str]
    ignore: list[str]
    weight: str | None
    weight_is_count: bool | None
    group: str | None
    ordered: Mapping[str, Sequence[Label]] | None
    validation: str | None
    validation_fraction: float | None
    class_weights: Literal["balanced"] | Mapping[Any, float] | None
    costs: Mapping[Any, Mapping[Any, float]] | None
    monotone: Mapping[str, int] | None
    positive_class: Label | None
    cutoff: float | None
    seed: int


class TrainOptions(LearningOptions, total=False):
    target: str
    like: Ref
    algorithm: str
    params: Mapping[str, Any]
    folds: int | None
    description: str
    dictionary: Mapping[str, Mapping[str, Any] | None]


class CompareOptions(LearningOptions, total=False):
    folds: int
    metric: str


class PruneOptions(TypedDict, total=False):
    method: str
    validation: str | None
    params: Mapping[str, Any]
    description: str


class ImportOptions(TypedDict, total=False):
    format: str
    target: str
    classes: Sequence[Any]
    positive_class: str | float | bool
    features: Sequence[str]
    categories: Mapping[str, Sequence[Any]]
    missing: float
    rounds: int
    description: str


class DistillOptions(TypedDict, total=False):
    dataset: str
    algorithm: str
    params: Mapping[str, Any]
    max_leaves: int | None
    validation: str | None
    description: str


class PolicyOptions(TypedDict, total=False):
    rules: Sequence[Mapping[str, Any]]
    bands: Sequence[Mapping[str, Any]]
    on: Literal["probability", "score", "prediction"] | None
    columns: Mapping[str, str]
    remove: bool
    dictionary: Mapping[str, Mapping[str, Any] | None]
    description: str


class LocalOptions(TypedDict, total=False):
    explain: bool | list[str]
    allow_absent: bool
    desired: Label
    fixed: list[str]
    rename: Mapping[str, str]
    on_error: Literal["fail", "row"]


class AnswerOptions(LocalOptions, total=False):
    fingerprint: str
    reference: str


class PredictOptions(AnswerOptions, ReadOptions, total=False):
    references: Sequence[str | None]


class RuleFilters(TypedDict, total=False):
    tree: int
    prediction: Label
    feature: str
    min_support: float
    sort: Literal["support", "confidence", "lift", "rate"]


class ExportOptions(TypedDict, total=False):
    approximate: bool
    dialect: Literal["sqlite", "postgresql", "duckdb", "spark", "snowflake", "bigquery", "sqlserver"]
    table: str
    probabilities: bool


class AliasOptions(TypedDict, total=False):
    expected: int | None
    reason: str
    force: bool


class Period(TypedDict, total=False):
    since: datetime | str | None
    until: datetime | str | None


class AnswerFilters(TypedDict, total=False):
    version: int | None
    prediction: object
    action: str | None
    rule: str | None


class DecisionFilters(AnswerFilters, Period, total=False):
    reference: str | None


class OutcomeOptions(Period, ReadOptions, total=False):
    pass


class MonitorOptions(Period, total=False):
    version: Ref | None
    baseline: str | None


class ModelChanges(TypedDict, total=False):
    description: str | None
    record_decisions: bool
    monitor: Mapping[str, Any] | None
    reason: str


def given(**fields: Any) -> Document:
    return {name: value for name, value in fields.items() if value is not None}
