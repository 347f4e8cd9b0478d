"""Storing how recorded decisions turned out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import polars as pl
from sqlalchemy import select

from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.monitoring.matching import Match, by_id, by_reference, in_parts
from whytree.operations.monitoring.recorded import Period
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.serving.answering import MOST_CHARACTERS_QUOTED
from whytree.operations.serving.recording import json_text
from whytree.problems import FieldError, Invalid, Notice, listing, notice, suggestion
from whytree.store.base import utc_now
from whytree.store.history import acting_key
from whytree.store.outcomes import PUT_OUTCOME, Outcome
from whytree.tables.binding.faults import MOST_NAMED, Faults, together
from whytree.tables.binding.frames import bind_frame
from whytree.tables.conventions import ParseContext
from whytree.tables.names import match_names
from whytree.tables.parsing import column_of, to_text
from whytree.tables.table import Cells, ReadOptions
from whytree.workload import US, admit

_OF_OUTCOME = 40 * US


class _Reading(NamedTuple):
    """The outcomes as one version reads them: by row, in JSON, and None where there is none."""

    actuals: list[str | None]
    faults: Mapping[int, Invalid]
    warnings: list[Notice]


def add_outcomes(service: Service, period: Period, cells: Cells, options: ReadOptions) -> Document:
    """Nothing is stored unless every outcome can be read."""
    n_rows, most = cells.frame.height, service.settings.max_work_seconds
    admit(
        n_rows * _OF_OUTCOME,
        most,
        f"Storing {n_rows:,} outcomes",
        f"Send at most {most / _OF_OUTCOME:,.0f} at a time",
    )
    catalog = service.part(Catalog)
    live = catalog.get(period.model, None)
    sent_as = _columns(cells, live.model.target.name)
    names, matches = _matched(service, period, cells, sent_as)
    n_decisions = sum(map(len, matches))
    admit(
        n_decisions * _OF_OUTCOME,
        most,
        f"Storing outcomes for {n_decisions:,} decisions",
        "Send fewer at a time",
    )
    numbers = {live.number, *(each.version for each in chain.from_iterable(matches))}
    readings = {
        each: _read(catalog.get(period.model, str(each)), cells, sent_as["actual"], options)
        for each in numbers
    }
    if faults := list(islice(_faults(names, matches, readings, live.number), MOST_NAMED)):
        raise together(faults)
    outcomes, unmatched, n_matched, n_blank, n_contradicted = dict[str, str](), [], 0, 0, 0
    for row, (name, own) in enumerate(zip(names, matches, strict=True)):
        actuals = {each.decision_id: readings[each.version].actuals[row] for each in own}
        if known := {key: actual for key, actual in actuals.items() if actual is not None}:
            n_contradicted += any(outcomes.get(key, actual) != actual for key, actual in known.items())
            outcomes |= known
            n_matched += 1
        elif own or readings[live.number].actuals[row] is None:
            n_blank += 1
        else:
            unmatched.append(name)
    counted = {
        "no_outcome": (n_blank, "Rows with no outcome were passed over: {:,}."),
        "repeated_outcome": (n_contradicted, "Rows that contradict an earlier one took its place: {:,}."),
        "several_decisions": (
            sum(len(own) > 1 for own in matches),
            "References that name several decisions gave their outcome to all of them: {:,}. To choose "
            "among those, send 'since' and 'until', or the decisions' ids.",
        ),
    }
    return {
        "matched": n_matched,
        "unmatched": list(dict.fromkeys(unmatched)),
        "changed": sum(_store(service, period, dict(part)) for part in in_parts(outcomes.items())),
        "warnings": [
            *(each for each in cells.warnings if each["code"] != "absent_key"),
            *readings[live.number].warnings,
            *(notice(code, text.format(count)) for code, (count, text) in counted.items() if count),
        ],
    }


def _columns(cells: Cells, target: str) -> dict[str, str]:
    """The name that each was sent under. The target's own name will do for `actual`."""
    sent = cells.frame.columns
    found = match_names(["reference", "decision_id", "actual"], sent)
    if as_target := match_names([target], sent).get(target):
        found.setdefault("actual", as_target)
    if "actual" not in found or len(found) == 1:
        detail = (
            f"Outcomes need a column 'reference' or 'decision_id', and one named 'actual' or '{target}'. "
            f"These have {listing(sent, most=20)}."
        )
        raise Invalid("missing_column", detail, field="outcomes")
    return found


def _matched(
    service: Service, period: Period, cells: Cells, sent_as: Mapping[str, str]
) -> tuple[list[str | None], list[list[Match]]]:
    """What names each row's decisions, and those. An id comes before a reference."""

    def texts(frame: pl.DataFrame, name: str) -> list[str | None]:
        return (
            to_text(column_of(frame, sent_as[name])).to_list() if name in sent_as else [None] * frame.height
        )

    ids, references = texts(cells.frame, "decision_id"), texts(cells.frame, "reference")
    untrimmed = texts(cells.sent, "reference")  # a reference is recorded with any spaces around it
    wanted = {
        each
        for key, *own in zip(ids, references, untrimmed, strict=True)
        if key is None
        for each in own
        if each
    }
    with service.database.read() as session:
        of_ids, of_references = (
            by_id(session, period, set(filter(None, ids))),
            by_reference(session, period, wanted),
        )
    rows = list(zip(ids, references, untrimmed, strict=True))
    matches = [
        of_ids.get(key, [])
        if key
        else of_references.get(as_sent or "") or of_references.get(reference or "", [])
        for key, reference, as_sent in rows
    ]
    return [key or reference for key, reference, _ in rows], matches


def _read(version: LoadedVersion, cells: Cells, name: str, options: ReadOptions) -> _Reading:
    column, found = replace(version.model.target, name=name), Faults(is_by_row=True)
    notation = version.notation.renamed({version.model.target.name: name})
    bound = bind_frame(cells.frame, [column], ParseContext.of(cells, options, notation), faults=found)
    faults, hints = {row: own[0] for row, own in found.by_row.items()}, dict[str, str]()
    for row, _ in bound.unseen:
        text = str(bound.unseen[row, 0])[:MOST_CHARACTERS_QUOTED]
        if text not in hints and len(hints) < 20:
            hints[text] = suggestion(text, version.model.class_keys)
        message = f"'{text}' is no class of '{version.model.target.name}'. {hints.get(text, '')}".strip()
        errors: list[FieldError] = [{"field": name, "row": row, "message": message}]
        faults[row] = Invalid("unknown_class", f"Row {row}: {message}", errors=errors)
    shown = map(column.show, bound.values[0].tolist())
    return _Reading(
        [None if each is None else json_text(each) for each in shown], faults, list(bound.read_warnings)
    )


def _faults(
    names: list[str | None], matches: list[list[Match]], readings: Mapping[int, _Reading], live: int
) -> Iterator[Invalid]:
    """An outcome is read by the version that decided, or by the live one if it matches nothing."""
    for row, (name, own) in enumerate(zip(names, matches, strict=True)):
        for number in {each.version for each in own} or [live]:
            if fault := readings[number].faults.get(row):
                yield fault
        if name is None and readings[live].actuals[row] is not None:
            message = f"Row {row} has an outcome, but neither a reference nor a decision's id."
            yield Invalid(
                "invalid_request", message, errors=[{"field": "reference", "row": row, "message": message}]
            )


def _store(service: Service, period: Period, outcomes: dict[str, str]) -> int:
    """Returns how many were new or different. Each write is brief, so that decisions go on being recorded."""
    with service.database.write() as session:
        unerased = by_id(session, period, outcomes)
        stored = select(Outcome.decision_id, Outcome.actual).where(Outcome.decision_id.in_(outcomes))
        known, stamp = (
            dict(session.execute(stored).all()),
            {"caller": acting_key.get(), "created_at": utc_now()},
        )
        changed = [
            {"decision_id": key, "actual": outcomes[key], **stamp}
            for key in unerased
            if known.get(key) != outcomes[key]
        ]
        if changed:
            session.connection().execute(PUT_OUTCOME, changed)
    return len(changed)
