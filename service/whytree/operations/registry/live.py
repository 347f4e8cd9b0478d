"""The live version, which answers the requests that name none, and what may take its place.

It is `production`, or the latest version where that alias is not set.
"""

from collections.abc import Mapping
from typing import Any

import orjson
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.operations.registry.documents import read_version
from whytree.operations.registry.lookup import DEFAULT_ALIAS, aliases_of
from whytree.problems import Conflict, Notice, notice
from whytree.store.history import note
from whytree.store.models import Model
from whytree.store.versions import Alias, Version

# A version's document, or as much as is known yet of its `target`, `task` and `classes`.
Outputs = Mapping[str, Any]

_MOST_CLASSES_NAMED = 5
_CAUSE = "because the model records its decisions"


def latest_version(session: Session, model: Model, *, other_than: Version | None = None) -> Version | None:
    own = select(Version).where(Version.model_id == model.id)
    if other_than is not None:
        own = own.where(Version.id != other_than.id)
    return session.scalar(own.order_by(Version.number.desc()).limit(1))


def live_version(session: Session, model: Model) -> Version | None:
    alias = session.get(Alias, (model.id, DEFAULT_ALIAS))
    return latest_version(session, model) if alias is None else session.get_one(Version, alias.version_id)


def keep_live(session: Session, model: Model) -> list[Notice]:
    """Sets `production` if the model records decisions and lacks it, so no version goes live unasked."""
    needs_alias = model.record_decisions and DEFAULT_ALIAS not in aliases_of(session, model)
    if not needs_alias or (live := latest_version(session, model)) is None:
        return []
    session.add(Alias(model_id=model.id, name=DEFAULT_ALIAS, version_id=live.id))
    reason = f"Kept live, {_CAUSE}."
    note(session, model.name, "alias_moved", alias=DEFAULT_ALIAS, version=live.number, reason=reason)
    message = (
        f"Version {live.number} stays live as '{DEFAULT_ALIAS}', {_CAUSE}. To serve this version or a later "
        "one, move that alias."
    )
    return [notice("not_live", message)]


def check_addition(session: Session, name: str, outputs: Outputs, *, field: str = "model") -> None:
    """Refuses a version that would answer another question as the latest of a model with no `production`."""
    model = session.scalar(select(Model).where(Model.name == name))
    if model is not None and DEFAULT_ALIAS not in aliases_of(session, model):
        cure = "Give it another model name."
        check_successor(latest_version(session, model), outputs, "the new version", cure, field=field)


def check_successor(
    live: Version | None, outputs: Outputs, successor: str, cure: str, *, field: str | None = None
) -> None:
    """`successor` is what the message calls the version that would go live."""
    if live is not None and (difference := _difference(old := read_version(live), outputs)):
        detail = (
            f"Callers of '{old['model']}' get version {live.number}, which {difference[0]}. "
            f"They would get {successor}, which {difference[1]}. {cure}"
        )
        raise Conflict("incompatible_version", detail, field=field)


def _difference(old: Outputs, new: Outputs) -> tuple[str, str] | None:
    if old["target"] != new["target"]:
        return f"has the target '{old['target']}'", f"has the target '{new['target']}'"
    if old["task"] != new["task"]:
        return f"has the task {old['task']}", f"has the task {new['task']}"
    if not new.get("classes"):
        return None
    # As JSON, because 1, "1" and true are three different answers to a caller.
    ours, theirs = ([orjson.dumps(label).decode() for label in each["classes"]] for each in (old, new))
    changes = [
        f"{verb} {_some(labels)}"
        for verb, labels in (("adds", set(theirs) - set(ours)), ("lacks", set(ours) - set(theirs)))
        if labels
    ]
    return (f"has the classes {_some(set(ours))}", " and ".join(changes)) if changes else None


def _some(labels: set[str]) -> str:
    rest = len(labels) - _MOST_CLASSES_NAMED
    return ", ".join(sorted(labels)[:_MOST_CLASSES_NAMED]) + (f" and {rest} more" if rest > 0 else "")
