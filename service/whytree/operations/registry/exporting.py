"""A version as a file: how the file reads its cells, and what a caller who may only predict is given."""

import unicodedata
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from math import isnan
from typing import Any

from whytree.engine.export.categories import categories_of
from whytree.engine.export.formats import FORMATS, export
from whytree.engine.export.options import Options
from whytree.engine.export.readings import Reading
from whytree.engine.model.columns import NO_AND_YES, Column, spell
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.operations.core.context import Service
from whytree.operations.core.withholding import may_see_data
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.documents import fields_of
from whytree.operations.registry.importing import CARRIED, held_out_scores
from whytree.problems import Forbidden
from whytree.tables import spelling
from whytree.tables.binding.rows import CategoryCodes
from whytree.tables.notation import Notation
from whytree.workload import admit

# `x is present` names no value, but a file must list them all. So few are levels, not people's data.
_MOST_UNNAMED_LEVELS = 20
# White space that trimming leaves. Before a category, it keeps the spelling from being the exact one.
_INEXACT = "\u2003"
_TRUTH_ENDINGS = ("", ".", ".0", ".00", ".0.")


def export_version(service: Service, version: LoadedVersion, format: str, **options: Any) -> bytes:
    _admit(version.model, version.policy, format, service.settings.max_work_seconds)
    return file_of(version, format, **options)


def file_of(version: LoadedVersion, format: str, **options: Any) -> bytes:
    """For a caller who may only predict, the file holds no more of the training rows than the rules show."""
    model = version.model
    if not may_see_data.get():
        withheld = _without_training_values(model)
        model = withheld if format == "json" else model  # the others list only the categories that they need
    provenance = fields_of(version.document, CARRIED) | {"scores": held_out_scores(version.document)}
    read = partial(_reading, version.notation)
    named = Options(
        model_name=version.model_name,
        version=version.number,
        provenance=provenance,
        policy=version.policy,
        read=read,
    )
    return export(model, format, replace(named, **options))


def _admit(model: Model, policy: Policy | None, format: str, most: int) -> None:
    if FORMATS[format].writer_for(model, policy) is None:
        return  # the export says so
    seconds, cure = FORMATS[format].seconds_for(model), "Make the model smaller"
    offered = (
        [name for name, each in FORMATS.items() if each.writer_for(model, policy)] if seconds > most else []
    )
    if fitting := [name for name in offered if FORMATS[name].seconds_for(model) <= most]:
        cure = f"Ask for {' or '.join(fitting)}, {cure.lower()}"
    admit(seconds, most, f"Writing this version as {format}", cure)


def _reading(notation: Notation, column: Column, codes: Collection[int]) -> Reading:
    """Found by asking the very code that reads a row for /predict. Other categories count as missing."""
    notation = notation.of_column(column.name)
    if column.is_ordered:
        return Reading(
            padding=spelling.SPACES,
            markers=notation.missing,
            marker_words=(*spelling.NOT_AVAILABLE, *spelling.INFINITE),
            marker_numbers=notation.missing_numbers() if column.type == "numeric" else (),
        )
    known = CategoryCodes(column, notation)

    def find(text: str) -> int | None:
        code = known.find(text)
        return None if code is None or isnan(code) or int(code) not in codes else int(code)

    labels = list(map(spell, column.categories))
    others = [text for code in sorted(codes) for text in _respellings(labels[code])]
    others += [word + end for pair in sorted(NO_AND_YES) for word in pair for end in _TRUTH_ENDINGS]
    found = {spelling.fold(text): find(_INEXACT + text) for text in (*others, *labels)}
    loose = {form: code for text, code in found.items() if code is not None for form in _forms(text)}
    # `A.` is `A`, though `A` does not matter and `a.` is a spelling of a category that does.
    others += [
        text
        for label in labels
        for text in (*spelling.by_period(label), *spelling.by_width(label))
        if spelling.fold(text) in loose
    ]
    strict = {
        form: code
        for text in (*labels, *others, *notation.missing)
        if (code := find(text)) != loose.get(spelling.fold(text))
        for form in _forms(text)
    }
    return Reading(padding=spelling.SPACES, strict=strict, loose=loose)


def _respellings(label: str) -> list[str]:
    """What a program or a person may make of a category, beyond its case and its spaces."""
    whole, _, decimals = label.partition(".")
    padded = [f"{whole}.{decimals.ljust(n_places, '0')}" for n_places in (1, 2)]
    others = (*spelling.by_width(label), spelling.widen(label.casefold()), spelling.unquoted(label))
    return list(
        dict.fromkeys([*spelling.by_period(label), *padded, *others, spelling.plain_spelling(label) or label])
    )


def _forms(text: str) -> list[str]:
    """An accent may be part of its letter, or follow it."""
    return list(dict.fromkeys([text, unicodedata.normalize("NFD", text)]))


def _without_training_values(model: Model) -> Model:
    """It gives the same answers and rules. Refuses where no such model exists."""
    (needed, shown), used, features = categories_of(model), model.used_features(), []
    for place, column in enumerate(model.features):
        if column.type == "categorical" and not column.is_ordinal:
            if len(needed[place] - shown[place]) > _MOST_UNNAMED_LEVELS:
                detail = (
                    f"An export would have to list values of '{column.name}' that no rule shows. "
                    "That needs the role 'train'. Use another key."
                )
                raise Forbidden("role_too_low", detail)
            column = _withholding(column, needed[place] | shown[place])
        elif place not in used:
            column = replace(column, low=0.0, high=0.0, spread=0.0)
        features.append(column)
    return replace(model, features=tuple(features))


def _withholding(column: Column, kept: set[int]) -> Column:
    """Another spelling of a kept category stays too, or it would be taken for that one."""
    texts = list(map(spell, column.categories))

    def showing(codes: Collection[int]) -> Column:
        labels = [text if code in codes else f"(withheld {code})" for code, text in enumerate(texts)]
        return replace(column, categories=tuple(labels))

    find, shown = CategoryCodes(showing(kept)).find, {spelling.loosest(texts[code]) for code in kept}
    return showing(
        {code for code, text in enumerate(texts) if spelling.loosest(text) in shown or find(text) is not None}
    )
