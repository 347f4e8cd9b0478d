"""What a validator's report says of a version. None of it is a row of anyone's."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.model.rules import Document
from whytree.operations.core.context import Service
from whytree.operations.core.withholding import QUOTING_CELLS, without_small_groups
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.documents import read_version
from whytree.operations.registry.lookup import aliases_of, find_model
from whytree.problems import Notice
from whytree.store.datasets import Dataset
from whytree.store.history import Event
from whytree.store.monitorings import Monitoring
from whytree.store.versions import Evaluation, Version

_MOST_EVALUATIONS, _MOST_ANCESTORS = 10, 50


def facts_of(service: Service, version: LoadedVersion) -> dict[str, Any]:
    document, name = version.document, version.model_name
    with service.database.read() as session:
        model = find_model(session, name)
        newest = (
            select(Evaluation.document)
            .where(Evaluation.version_id == version.id)
            .order_by(Evaluation.id.desc())
        )
        evaluations: dict[tuple[str, str | None], Document] = {}
        for each in session.scalars(newest.limit(10 * _MOST_EVALUATIONS)):
            evaluations.setdefault((each["dataset"], each.get("by")), each)
        shown = list(evaluations.values())[:_MOST_EVALUATIONS]
        monitored = select(Monitoring.document).where(Monitoring.version_id == version.id)
        monitoring = session.scalar(monitored.order_by(Monitoring.id.desc()).limit(1))
        named = [
            document["dataset"],
            document["validation"],
            *(each["dataset"] for each in [*shown, monitoring] if each),
        ]
        datasets = session.scalars(select(Dataset).where(Dataset.id.in_(list(filter(None, named)))))
        own = (Event.version == version.number) | (Event.previous == version.number)
        return {
            "version": _unquoted(dict(document)),
            "description": model.description,
            "aliases": [
                alias for alias, number in aliases_of(session, model).items() if number == version.number
            ],
            "datasets": {each.id: _described(each) for each in datasets},
            "evaluations": [
                _unquoted(without_small_groups(each)) | {"n_groups": len(each.get("groups", ()))}
                for each in shown
            ],
            "lineage": _lineage(session, model.id, version.number),
            "events": session.scalars(
                select(Event).where(Event.model_name == name, own).order_by(Event.id)
            ).all(),
            "monitoring": monitoring,
        }


def _described(dataset: Dataset) -> Document:
    """Without its columns' least, greatest and commonest values, which are cells."""
    columns = {
        each["name"]: {name: each[name] for name in ("missing", "distinct")} for each in dataset.columns
    }
    facts = {"title": dataset.name or dataset.id, "rows": dataset.n_rows, "sha256": dataset.sha256}
    return _unquoted(
        facts | {"created_at": dataset.created_at, "columns": columns, "warnings": dataset.warnings}
    )


def _unquoted(document: Document) -> Document:
    return document | {"warnings": list(map(_without_cells, document["warnings"]))}


def _without_cells(warning: Notice) -> Notice:
    if warning["code"] not in QUOTING_CELLS:
        return warning
    place = f" in '{warning['column']}'" if "column" in warning else ""
    subject = warning["code"].replace("_", " ").capitalize()
    return {**warning, "message": f"{subject}{place}. The warning itself quotes cells, so it is left out."}


def _lineage(session: Session, model_id: int, number: int | None) -> list[Document]:
    """From the version back through those that it was made from, as far as they still exist."""
    found: list[Document] = []
    while number is not None and len(found) < _MOST_ANCESTORS:
        row = session.scalar(select(Version).where(Version.model_id == model_id, Version.number == number))
        found.append({"version": number} if row is None else dict(read_version(row)))
        number = found[-1].get("parent") or found[-1].get("like")
    return found
