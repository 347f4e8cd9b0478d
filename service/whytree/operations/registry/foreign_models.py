"""Importing a model that LightGBM, XGBoost or scikit-learn made."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import orjson

from whytree.engine.constraints import Constraints
from whytree.engine.importers.building import build, lacking_names
from whytree.engine.importers.foreign import ForeignModel, admit_categories, need, quoted, unsupported
from whytree.engine.importers.makers import MAKERS, Maker, damaged, refusing_damage
from whytree.engine.kinds import stored
from whytree.engine.model.columns import Label, show_number, spell
from whytree.engine.model.models import Model
from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency
from whytree.operations.registry.documents import DEFAULTS, fields_of
from whytree.operations.registry.importing import CARRIED, add_imported, check_size
from whytree.problems import Invalid, Notice, listing, notice, suggestion
from whytree.settings import Settings
from whytree.tables.notation import Notation
from whytree.tables.number_spelling import to_number
from whytree.tables.spelling import BOOLEANS, plain_spelling, tidy
from whytree.workload import admit

DEFAULT_TARGET = "target"

Options = Mapping[str, Any]


def import_foreign(
    service: Service,
    name: str,
    format: str,
    content: bytes,
    options: Options,
    idempotency: Idempotency | None = None,
) -> dict[str, Any]:
    """`options` name what the file does not."""
    return add_imported(service, name, *read_foreign(service.settings, format, content, options), idempotency)


def read_foreign(
    settings: Settings, format: str, content: bytes, options: Options
) -> tuple[Model, dict[str, Any]]:
    """The model, and what its version will say of how it was made."""
    maker = MAKERS[format]
    admit(
        maker.seconds_for(content), settings.max_work_seconds, "Importing this model", "Import a smaller one"
    )
    with refusing_damage(maker):
        foreign = maker.read(content)
        check_size(settings, len(foreign.features), foreign.n_classes)
        admit_categories(n_distinct=sum(len(each.categories or ()) for each in foreign.features))
        target = tidy(options.get("target", DEFAULT_TARGET))
        _name_features(foreign, target, options)
        warnings = [_imported(maker, foreign, options), *_keep_rounds(foreign, options.get("rounds"))]
        model = build(foreign, target, _classes(foreign, options), options.get("positive_class"))
        document = orjson.loads(stored.dumps(model))
    try:
        model = stored.sound_model(document, most_bytes=settings.max_body_mb * 2**20)
    except Invalid as fault:
        raise damaged(maker, f"its figures in '{fault.errors[0]['field']}' are out of bounds") from None
    making = {
        **dict.fromkeys(CARRIED),
        **fields_of(DEFAULTS, DEFAULTS.keys() & CARRIED),
        **asdict(Constraints()),
        "algorithm": format,
        "task_reason": f"{maker.title} fitted it as {quoted(foreign.objective)}.",
        "params": {},
        "chosen_params": [],
        "ignore": [],
        "tuned_on": [],
        "seed": 0,
        "description": options.get("description"),
        "read_as": _notation(foreign, model, options.get("missing")).read_as(),
        "warnings": [*warnings, *_of_codes(foreign, model)],
    }
    return model, making


def _name_features(foreign: ForeignModel, target: str, options: Options) -> None:
    """In place, and spelt as a table's cells are once read."""
    names = [_text(each) for each in options.get("features") or (each.name for each in foreign.features)]
    if len(names) != len(foreign.features):
        detail = f"The model has {len(foreign.features):,} features, and {len(names):,} are named. Name each."
        raise Invalid("invalid_features", detail, field="features")
    if (repeated := _repeated([*names, target, ""])) is not None:
        detail = f"Two columns would be named '{repeated}'." if repeated else "A column has no name."
        field = "target" if repeated == target else "features"
        raise Invalid("invalid_features", f"{detail} Give other names in '{field}'.", field=field)
    given = options.get("categories", {})
    for name in given.keys() - set(names):
        detail = f"The model has no feature '{name}'. {suggestion(name, names)}"
        raise Invalid("unknown_feature", detail, field="categories")
    for place, cause in foreign.lost_names.items():
        if not (given if place is None else names[place] in given):
            raise lacking_names(None if place is None else names[place], cause)
    for feature, name in zip(foreign.features, names, strict=True):
        feature.name = name
        if (labels := given.get(name, feature.categories)) is not None:
            feature.categories = list(texts := [_text(each) for each in labels])
            if (repeated := _repeated(texts)) is not None:
                raise lacking_names(name, f"Two of them are '{repeated}', but for spaces around them")


def _text(label: Label) -> str:
    need(isinstance(label, str | int | float), "a category is neither text nor a number")
    text = tidy(spell(show_number(label) if isinstance(label, float) else label))
    need(b"\0" not in text.encode(), "a name holds a NUL")  # encoding refuses half a character
    return text


def _repeated(texts: Sequence[str]) -> str | None:
    return next((text for text, count in Counter(texts).items() if count > 1), None)


def _classes(foreign: ForeignModel, options: Options) -> Sequence[Label]:
    """Typed as a column with these values would be."""
    need(foreign.n_classes == 0 or foreign.n_classes > 1, "it has only one class")
    texts = [_text(each) for each in options.get("classes") or range(foreign.n_classes)]
    if options.get("positive_class") is not None:
        Constraints(positive_class=options["positive_class"]).check_task(foreign.n_classes)
    if not len(texts) == len(set(texts) - {""}) == foreign.n_classes:
        detail = (
            f"The model has {foreign.n_classes} classes. Name each once, in its own order, by repeating "
            "'classes'."
            if foreign.n_classes
            else "The model predicts a number. Leave out 'classes'."
        )
        raise Invalid("invalid_classes", detail, field="classes")
    if sorted(map(str.lower, texts)) == sorted(BOOLEANS):
        return [BOOLEANS[text.lower()] for text in texts]
    numbers = [to_number(text) if plain_spelling(text) == text else None for text in texts]
    return texts if None in numbers else [show_number(each or 0) for each in numbers]


def _keep_rounds(foreign: ForeignModel, asked: int | None) -> list[Notice]:
    """Drops the later trees, in place."""
    need(foreign.trees_per_round > 0, "its rounds have no trees")
    n_rounds = len(foreign.trees) // foreign.trees_per_round
    if asked is not None and (foreign.combine != "sum" or asked > n_rounds):
        detail = f"The model has {n_rounds:,} rounds." if foreign.combine == "sum" else "It is not boosted."
        raise Invalid("invalid_request", f"{detail} Leave out 'rounds'.", field="rounds")
    if (kept := asked or foreign.best_rounds) is None or kept >= n_rounds:
        return []
    need(kept > 0, "its best iteration is negative")
    del foreign.trees[kept * foreign.trees_per_round :]
    message = (
        f"The first {kept:,} of {n_rounds:,} rounds were kept, up to the best iteration, as XGBClassifier "
        f"and XGBRegressor predict. To answer as Booster.predict does, import it with rounds={n_rounds}."
    )
    return [] if asked else [notice("best_iteration", message)]


def _notation(foreign: ForeignModel, model: Model, missing: float | None) -> Notation:
    markers = {each.name: ["0"] for each in foreign.features if each.is_zero_missing}
    for column in model.features if missing is not None else ():
        assert missing is not None
        if column.is_ordered:
            markers.setdefault(column.name, []).append(spell(show_number(missing)))
        elif missing in range(len(column.categories)):
            what = f"the missing value {show_number(missing)}, which is also a code of '{column.name}'"
            raise unsupported(what, "Train it with NaN for gaps.")
    return Notation(column_missing=markers)


def _imported(maker: Maker, foreign: ForeignModel, options: Options) -> Notice:
    message = f"This version was imported from {maker.title}, without its training rows or any score."
    if "target" not in options:
        classes = " and its classes are numbered" * bool(foreign.n_classes and "classes" not in options)
        message += (
            f" Its target is called '{DEFAULT_TARGET}'{classes}. To evaluate or distil it on a table that "
            "has other names, import it with 'target' and 'classes'."
        )
    return notice("imported", message)


def _of_codes(foreign: ForeignModel, model: Model) -> Iterator[Notice]:
    for place in sorted(model.used_features()):
        if (column := model.features[place]).categories and foreign.features[place].categories is None:
            message = (
                f"The file has no names for the categories of '{column.name}', so send their codes, such as "
                f"{listing(column.categories, most=3)}. To send names, import it with 'categories'."
            )
            yield notice("unnamed_categories", message, column.name)
