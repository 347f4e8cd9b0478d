"""Checks a training request against a dataset's column profiles, and settles all that it leaves open."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy.orm import Session

from whytree.engine.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from whytree.engine.constraints import Constraints
from whytree.engine.model.columns import ORDERED_TYPES, ColumnType, spell
from whytree.engine.parameters import Params
from whytree.engine.train import LearnerConfig
from whytree.operations.datasets.column_checks import check_magnitude, check_scorable, check_weight
from whytree.operations.datasets.groups import repeated_ids
from whytree.operations.datasets.storing import find_column, find_dataset, notation_of
from whytree.operations.registry.documents import VersionDocument, fields_of
from whytree.operations.training.dictionaries import Entries, merged_dictionary
from whytree.operations.training.policy_keeping import policy_to_keep
from whytree.operations.training.tasks import choose_task
from whytree.problems import Invalid, Notice, listing, notice, without_choices
from whytree.store.datasets import Dataset
from whytree.tables.inference.ids import looks_like_id
from whytree.tables.notation import Notation
from whytree.tables.table import Profile

Request = dict[str, Any]

# Fields that a version records as they were in force, and that `like` reuses.
_REUSED = ("target", "task", "algorithm", "weight", "weight_is_count", "group", "seed", "folds")
_LIMITS = ("max_depth", "max_leaves", "min_leaf")
_LEAST_SHARE_HELD_OUT, _MOST_SHARE_HELD_OUT = 0.1, 0.5


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    """Plain data, since it travels as the job's payload. `types` are those that `like` brings.

    Where `like` brings the `validation` set too, `fallback_fraction` is held out if that does not fit.
    """

    model: str
    dataset: str
    target: str
    task: str
    algorithm: str
    params: Params
    features: list[str]
    ignore: list[str]
    weight: str | None
    validation: str | None
    validation_fraction: float | None
    folds: int | None
    seed: int
    description: str | None
    like: int | None
    types: dict[str, ColumnType]
    read_as: dict[str, Any]
    steering: dict[str, Any]  # the `Constraints`, under the name that queued jobs have them by
    weight_is_count: bool | None = None
    group: str | None = None
    ordered: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    task_reason: str | None = None
    fallback_fraction: float | None = None
    is_new_data: bool = True
    dictionary: Entries | None = None
    policy_to_keep: dict[str, Any] | None = None

    @property
    def config(self) -> LearnerConfig:
        return LearnerConfig(self.algorithm, self.params, self.seed, Constraints(**self.steering))


def column_types(version: VersionDocument) -> dict[str, ColumnType]:
    types = {feature["name"]: feature["type"] for feature in version["features"]}
    return types | {version["target"]: version["target_type"]}


def given_params(version: VersionDocument) -> Params:
    """Without those that the learner chose for the version's own table."""
    return {name: value for name, value in version["params"].items() if name not in version["chosen_params"]}


def given_limits(version: VersionDocument, names: Sequence[str] = _LIMITS) -> Params:
    """The limits on a tree that were asked for, as against its learner's defaults."""
    if (algorithm := ALGORITHMS.get(version["algorithm"])) is None:
        return {}
    given = given_params(version)
    defaults = algorithm.resolve(version["task"], {})
    limits = {name: given[name] for name in names if given.get(name) not in (None, defaults.get(name))}
    # Boosting alone takes a `min_leaf` below 1.
    return {name: limit for name, limit in limits.items() if name != "min_leaf" or limit > 1}


def plan_training(
    session: Session, request: Request, dataset: Dataset, like: VersionDocument | None
) -> TrainingPlan:
    """`like` is the document of the version whose settings fill in what the request leaves out."""
    settings = _reused(request, like) | request
    settings.setdefault("weight", _own_weight(settings, dataset))
    target = find_column(dataset, settings["target"], field="target")
    types = column_types(like) if like else {}
    types = {name: kind for name, kind in types.items() if name not in dataset.read_as["types"]}
    target_type = types.get(target["name"], target["type"])
    task, task_reason = settings.get("task"), "The request asked for it."
    if task is None:
        task, task_reason = choose_task(session, dataset, target, target_type, settings)
    elif like and "task" not in request:
        task_reason = f"Version {like['version']} has this task."
    if task is None:
        detail = f"{task_reason} Set 'task' to 'classification' or 'regression'."
        raise Invalid("ambiguous_task", detail, field="task")
    _check_target(dataset, target, target_type, task)
    if (weight := settings.get("weight")) is not None:
        check_weight(find_column(dataset, weight, field="weight"), target, "weight")
    algorithm = settings.get("algorithm") or DEFAULT_ALGORITHM
    inherited = _inherited_params(like, algorithm, task) if like else None
    if (group := settings.get("group")) is not None:
        _check_group(find_column(dataset, group, field="group"), (target["name"], weight))
    features, warnings = _features(settings, dataset)
    known = like["ordered"] if like else None
    levels = {name: each for name, each in (known or {}).items() if name in features}
    ordered = settings.get("ordered", levels) or {}
    types |= _level_types(ordered, features, dataset)
    warnings += repeated_ids(dataset, {target["name"], weight}) if group is None else []
    notation = notation_of(dataset)
    if like and (lapsed := sorted(Notation.of(like["read_as"]).markers() - notation.markers())):
        message = (
            f"Version {like['version']} reads {listing(lapsed)} as missing, but this dataset was stored "
            "without that, so this version does not. To keep it, upload the table again with `missing`."
        )
        warnings.append(notice("different_markers", message))
    if like and like["edits"]:
        message = (
            f"The tree of version {like['version']} was edited by hand. This one is learnt without the edits."
        )
        warnings.append(notice("edits_not_kept", message))
    validation, fallback_fraction = None, None
    if settings.get("validation") is not None:
        validation = find_dataset(session, settings["validation"])
        if like and "validation" not in request:
            share = validation.n_rows / (
                validation.n_rows + find_dataset(session, like["dataset"] or dataset.id).n_rows
            )
            fallback_fraction = min(max(round(share, 2), _LEAST_SHARE_HELD_OUT), _MOST_SHARE_HELD_OUT)
        else:
            check_scorable(validation, features, settings | {"task": task}, "validation")
    if weight is None:  # counts may make a few rows into many, which only the job can tell
        _check_enough_rows(settings, dataset.n_rows - target["missing"])
    plan = TrainingPlan(
        model=settings["model"],
        dataset=dataset.id,
        target=target["name"],
        task=task,
        algorithm=algorithm,
        params=ALGORITHMS[algorithm].resolve(task, settings.get("params", {}), inherited),
        features=features,
        ignore=settings.get("ignore", []),
        weight=weight,
        validation=validation.id if validation else None,
        validation_fraction=settings.get("validation_fraction"),
        folds=settings.get("folds"),
        seed=settings.get("seed", 0),
        description=settings.get("description"),
        like=like["version"] if like else None,
        types=types,
        read_as=notation.read_as(),
        steering=asdict(Constraints.among(settings)),
        weight_is_count=settings.get("weight_is_count"),
        group=group,
        ordered=ordered,
        warnings=warnings,
        task_reason=task_reason,
        fallback_fraction=fallback_fraction,
        is_new_data=not like or like["dataset"] != dataset.id,
        dictionary=merged_dictionary(
            like["dictionary"] if like else None,
            request.get("dictionary"),
            [each["name"] for each in dataset.columns],
        ),
        policy_to_keep=policy_to_keep(like),
    )
    _check_constraints(plan, dataset, target)
    plan.config.check(has_validation=validation is not None or plan.validation_fraction is not None)
    return plan


def _own_weight(settings: Request, dataset: Dataset) -> str | None:
    """The dataset's column of counts or weights, unless the request has another use for it."""
    named = {
        settings["target"],
        settings.get("group"),
        *settings.get("features", ()),
        *settings.get("ignore", ()),
    }
    weight: str | None = dataset.read_as.get("weight")
    return None if weight in named else weight


def _check_group(group: Profile, taken: tuple[str | None, ...]) -> None:
    if group["name"] in taken:
        detail = f"'{group['name']}' is the target or the weight. Group by a column such as a customer's id."
    elif group["distinct"] + group["missing"] < 2:
        detail = f"Every row has the same '{group['name']}', so none can be held out. Choose another column."
    else:
        return
    raise Invalid("invalid_group", detail, field="group")


def _level_types(
    ordered: dict[str, list[str]], features: list[str], dataset: Dataset
) -> dict[str, ColumnType]:
    """Levels are categories, even where they are written as numbers."""
    for name in ordered:
        find_column(dataset, name, field="ordered")
        if name not in features:
            detail = f"'{name}' is not among the features. Add it there, or take it out of 'ordered'."
            raise Invalid("invalid_ordered", detail, field="ordered")
    return dict.fromkeys(ordered, "categorical")


def _check_enough_rows(settings: Request, n_rows: int) -> None:
    if (fraction := settings.get("validation_fraction")) is not None:
        n_held = round(n_rows * fraction)
        if not 0 < n_held < n_rows:
            detail = (
                f"Holding out {fraction:g} of {n_rows:,} rows leaves none to "
                f"{'train' if n_held else 'validate'} on. Choose another share, or send more rows."
            )
            raise Invalid("too_few_rows", detail, field="validation_fraction")
        n_rows -= n_held
    if (settings.get("folds") or 0) > n_rows:
        detail = f"{n_rows:,} training rows cannot fill {settings['folds']} folds. Ask for fewer."
        raise Invalid("too_many_folds", detail, field="folds")


def _reused(request: Request, like: VersionDocument | None) -> Request:
    if like is None:
        return {}
    reused = fields_of(like, _REUSED)
    if like["algorithm"] not in ALGORITHMS:
        del reused["algorithm"]
    if request.get("weight", like["weight"]) != like["weight"]:
        del reused["weight_is_count"]
    if not request.keys() & {"validation", "validation_fraction"}:
        # A share is taken afresh from the new data.
        held_out = "validation" if like["validation_fraction"] is None else "validation_fraction"
        reused |= fields_of(like, [held_out])
    task = "regression" if request.get("algorithm") == "model_tree" else like["task"]
    if request.get("target", like["target"]) != like["target"]:
        del reused["task"]
    elif request.get("task", task) == like["task"]:
        reused |= asdict(Constraints.among(like))
    else:
        del reused["task"]
        # In regression `monotone` is about the target's value, which rises with the second class.
        sign = -1 if like["classes"] and like["positive_class"] == like["classes"][0] else 1
        reused["monotone"] = like["monotone"] and {name: sign * way for name, way in like["monotone"].items()}
    if "ignore" not in request:
        taken = (request.get("target"), request.get("weight"), request.get("group"))
        reused["features"] = [feature["name"] for feature in like["features"] if feature["name"] not in taken]
    return reused


def _inherited_params(like: VersionDocument, algorithm: str, task: str) -> Params:
    """Another learner or task takes over only the limits. Depth and leaves mean less in an ensemble."""
    if (like["algorithm"], like["task"]) == (algorithm, task):
        return given_params(like)
    learner = ALGORITHMS[algorithm]
    is_alike = learner.takes(task, "n_trees") == ("n_trees" in like["params"])
    limits = given_limits(like, _LIMITS if is_alike else ["min_leaf"])
    return {name: limit for name, limit in limits.items() if learner.takes(task, name)}


def _check_target(dataset: Dataset, target: Profile, target_type: ColumnType, task: str) -> None:
    name = target["name"]
    if target["missing"] == dataset.n_rows:
        raise Invalid("no_rows", f"No row has a value for '{name}'. Choose another target.", field="target")
    if task == "regression" and target_type != "numeric":
        detail = f"Regression needs a numeric target, and '{name}' is {target_type}. Choose classification."
        raise Invalid("unsupported_task", detail, field="task")
    if task == "regression":
        check_magnitude(target, "target")


def check_classes(plan: TrainingPlan, dataset: Dataset, most: int) -> None:
    target = find_column(dataset, plan.target, field="target")
    if plan.task == "classification" and target["distinct"] > most:
        cure = "Set 'task' to 'regression'" if target["type"] == "numeric" else "Group its values"
        detail = (
            f"'{plan.target}' has {target['distinct']:,} values, over the limit of {most:,} classes. "
            f"{cure}, or raise WHYTREE_MAX_CLASSES."
        )
        raise Invalid("too_many_classes", detail, field="target")


def _check_constraints(plan: TrainingPlan, dataset: Dataset, target: Profile) -> None:
    """As far as the profiles tell. The job checks the names of the classes where there are many."""
    constraints = plan.config.constraints
    types = {column["name"]: column["type"] for column in dataset.columns} | plan.types
    ordered = [name for name in plan.features if types[name] in ORDERED_TYPES or name in plan.ordered]
    constraints.check_features(ordered, list(set(plan.features).difference(ordered)))
    n_classes = target["distinct"] if plan.task == "classification" else 0
    ALGORITHMS[plan.algorithm].check_classes(n_classes)
    constraints.check_task(n_classes)
    classes = [spell(each["value"]) for each in target.get("top", ())]
    if target["type"] == "numeric" and target["distinct"] == 2:
        classes = [str(target["min"]), str(target["max"])]
    if plan.task == "classification" and len(classes) == target["distinct"]:
        constraints.decision_rule(classes, [1 / len(classes)] * len(classes))


def _features(settings: Request, dataset: Dataset) -> tuple[list[str], list[Notice]]:
    """In the dataset's order whatever the request's, since a tie goes to the first column."""
    taken = {settings["target"]: "target", settings.get("weight"): "weight", settings.get("group"): "group"}
    for listed in ("features", "ignore"):
        for name in settings.get(listed, ()):
            find_column(dataset, name, field=listed)
            if listed == "features" and name in taken:
                detail = (
                    f"'{name}' is the {taken[name]}, so it cannot be a feature. Take it out of 'features'."
                )
                raise Invalid("invalid_features", detail, field="features")
    ids: list[str] = []
    if "features" in settings:
        chosen = set(settings["features"])
    else:
        left_out = {*taken, *settings.get("ignore", ()), dataset.read_as.get("weight")}
        offered = [column for column in dataset.columns if column["name"] not in left_out]
        ids = [column["name"] for column in offered if looks_like_id(column, dataset.n_rows)]
        ids = [name for name in ids if name not in (settings.get("ordered") or ())]
        chosen = {column["name"] for column in offered} - set(ids)
    if not chosen:
        detail = (
            "No column is left to learn from. Name some in 'features', which may include id-like columns."
        )
        raise Invalid("no_features", detail, field="features")
    warnings = [
        notice(
            "id_column",
            f"'{name}' looks like an id and was left out. To use it, name it in 'features'.",
            name,
        )
        for name in ids
    ]
    # How the file was read matters to whoever trains on it, who may never look at the dataset.
    warnings += [
        without_choices(warning)
        for warning in dataset.warnings
        if warning.get("column") in {*chosen, settings["target"], settings.get("weight"), None}
        and not _is_settled(warning, settings, dataset)
    ]
    return [column["name"] for column in dataset.columns if column["name"] in chosen], warnings


def _is_settled(warning: Notice, settings: Request, dataset: Dataset) -> bool:
    """Whether the request has answered what the warning asks about a column in use."""
    name, is_weight = warning.get("column", ""), bool(warning.get("column") == settings["weight"])
    if warning["code"] == "weight_column":
        return not is_weight
    if warning["code"] == "possible_weight":
        return is_weight or name == settings["target"]
    # An id that is left out by default is in use only because the request named it.
    return warning["code"] == "id_column" and looks_like_id(
        find_column(dataset, name, field="features"), dataset.n_rows
    )
