"""Whether a dataset's columns can serve as a target, a weight or features, told from their profiles."""

from collections.abc import Mapping, Sequence
from typing import Any

from whytree.engine.learn.growth import LARGEST_TARGET
from whytree.operations.datasets.model_columns import profiles_as
from whytree.problems import Invalid, listing, nearest
from whytree.store.datasets import Dataset
from whytree.tables.table import Profile

_LARGEST_WEIGHT = 1e12


def check_scorable(
    dataset: Dataset, features: list[str], labels: Mapping[str, Any], field: str, untested: Sequence[str] = ()
) -> None:
    """Refuses the dataset in the request's `field` if a model with these columns cannot be scored on it.

    `labels` has the `target`, `task` and `weight`, if the rows need any. `untested` features may be absent.
    """
    target, weight = labels.get("target"), labels.get("weight")
    needed = features if target is None else [target, *features]
    profiles = profiles_as(dataset, [*needed, *untested, *filter(None, [weight])])
    if lacking := [name for name in needed if name not in profiles]:
        match = nearest(lacking[0], {column["name"] for column in dataset.columns}.difference(needed))
        hint = f" Is '{match}' meant to be '{lacking[0]}'?" if match else ""
        detail = (
            f"Dataset '{dataset.name or dataset.id}' lacks {listing(lacking, most=20)}. To be scored it "
            f"needs {'the target and ' if target else ''}every column that the model may test, under the "
            f"same names.{hint}"
        )
        raise Invalid("missing_column", detail, field=field)
    if target is None:
        return
    if profiles[target]["missing"] == dataset.n_rows:
        detail = (
            f"No row of dataset '{dataset.name or dataset.id}' has a value for '{target}' to score against."
        )
        raise Invalid("no_rows", detail, field=field)
    if labels["task"] == "regression":
        check_magnitude(profiles[target], field)
    if weight is not None and weight in profiles:
        check_weight(profiles[weight], profiles[target], field)


def check_magnitude(target: Profile, field: str) -> None:
    if target["type"] == "numeric" and max(map(abs, _range(target))) > LARGEST_TARGET:
        detail = (
            f"'{target['name']}' has values beyond ±{LARGEST_TARGET:g}, the limit for a target. Rescale it."
        )
        raise Invalid("target_too_large", detail, field=field)


def check_weight(weight: Profile, target: Profile, field: str) -> None:
    if weight["name"] == target["name"]:
        fault = "is the target"
    elif weight["missing"]:
        fault = f"is missing in {weight['missing']:,} rows"
    elif weight["type"] != "numeric":
        fault = f"is {weight['type']}"
    elif _range(weight)[0] < 0 or not 0 < _range(weight)[1] <= _LARGEST_WEIGHT:
        fault = f"runs from {weight['min']} to {weight['max']}"
    else:
        return
    raise Invalid(
        "invalid_weight",
        f"'{weight['name']}' {fault}. Weights are numbers from 0 to {_LARGEST_WEIGHT:g} in a column of their "
        "own, one in every row and not all 0.",
        field=field,
    )


def _range(column: Profile) -> tuple[float, float]:
    return float(column["min"] or 0), float(column["max"] or 0)
