"""The routes for models, their versions and their aliases."""

import re
from typing import Any

from flask import Response
from marshmallow import fields, validate

from whytree.api.common.bodies import json_response
from whytree.api.common.idempotency import sent_idempotency, takes_key
from whytree.api.common.routing import READERS, Blueprint, current_service
from whytree.api.common.schemas import (
    NAME_PATTERN,
    NAME_RULE,
    Boolean,
    Integer,
    Moment,
    Name,
    Number,
    PageQuery,
    Schema,
    Text,
    Time,
    VersionRef,
    about,
    page_schema,
)
from whytree.api.registry.model_schemas import OfVersionSchema, nullable
from whytree.api.registry.version_schemas import VersionSchema
from whytree.operations.registry import history, models, versions
from whytree.operations.registry.lookup import LATEST
from whytree.problems import Invalid
from whytree.store.history import EVENTS, Event
from whytree.store.paging import Page

blueprint = Blueprint(
    "Models",
    "A model is a name with numbered versions, which never change. `ref` is a number, `latest` or an alias.",
)


class ScheduleSchema(Schema):
    """Monitoring of the live version's recorded decisions. The first starts within a minute."""

    every_days = Number(required=True, validate=validate.Range(0.04, 366))
    window_days = Number(
        validate=validate.Range(0.04, 3660),
        metadata=about("How far each looks back. By default 90, or `every_days` if that is more."),
    )
    baseline = Name(metadata=about("As in POST /monitor."))


class ModelSchema(Schema):
    name = fields.String(required=True)
    description = fields.String(required=True, allow_none=True)
    latest = nullable(fields.Integer, "The highest version number.")
    aliases = fields.Dict(values=fields.Integer(), required=True)
    record_decisions = fields.Boolean(required=True)
    monitor = fields.Nested(ScheduleSchema, required=True, allow_none=True)
    created_at = Time(required=True)


class ModelChangeSchema(Schema):
    description = Text(allow_none=True)
    record_decisions = Boolean(metadata=about("Commit each prediction before answering it."))
    monitor = fields.Nested(ScheduleSchema, allow_none=True)
    reason = Text(allow_none=True, metadata=about("Why `record_decisions` changes, for the history."))


class AliasMoveSchema(Schema):
    version = VersionRef("The version to point at.", required=True)
    expected = Integer(
        allow_none=True, metadata=about("Move only if it points here now; null if it is unset.")
    )
    reason = Text(allow_none=True, metadata=about("Why, for the history."))
    force = Boolean(metadata=about("Move `production` even to another target, task or classes."))


class AliasQuery(Schema):
    at = Moment("Where it pointed at this time, instead of now.")


class AliasSchema(OfVersionSchema):
    alias = fields.String(required=True)
    previous = fields.Integer(allow_none=True, metadata=about("After a move, where it pointed before."))
    since = Time(metadata=about("With `at`, when it had been moved there."))


class EventSchema(Schema):
    event = fields.String(required=True, validate=validate.OneOf(EVENTS))
    at = Time(required=True)
    caller = nullable(fields.String, "The name of the key; null while the service is open.")
    version = nullable(fields.Integer, "The version added, deleted or pointed at.")
    alias = nullable(fields.String, "The alias moved or deleted.")
    previous = nullable(fields.Integer, "Where the alias pointed before.")
    record_decisions = nullable(fields.Boolean, "What it was changed to.")
    reason = nullable(fields.String, "The request's `reason`, or a new version's `description`.")


@blueprint.get("/models", role=READERS)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_schema(ModelSchema))
def list_models(query: dict[str, Any]) -> Page[dict[str, Any]]:
    """List models by name"""
    return models.list_models(current_service(), **query)


@blueprint.get("/models/<name>", role=READERS)
@blueprint.response(200, ModelSchema)
def get_model(name: str) -> dict[str, Any]:
    """Look at a model's latest version and aliases"""
    return models.get_model(current_service(), name)


@blueprint.patch("/models/<name>", role="admin")
@blueprint.arguments(ModelChangeSchema)
@blueprint.response(200, ModelSchema)
def change_model(changes: dict[str, Any], name: str) -> dict[str, Any]:
    """Describe a model, or turn the recording of its decisions on or off

    Turning it on points `production` at the live version, if that alias is not set.
    """
    return models.change_model(current_service(), name, **changes)


@blueprint.delete("/models/<name>", role="admin")
@blueprint.response(204)
def delete_model(name: str) -> None:
    """Delete a model with all its versions

    The answer is 409 while it has aliases or recorded decisions. Its version numbers are never reused.
    """
    models.delete_model(current_service(), name)


@blueprint.get("/models/<name>/history", role=READERS)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_schema(EventSchema))
def list_history(query: dict[str, Any], name: str) -> Page[Event]:
    """List what happened to a model, oldest first

    The history is only ever added to, and outlives the model.
    """
    return history.list_history(current_service(), name, **query)


@blueprint.get("/models/<name>/versions", role=READERS)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_schema(VersionSchema))
def list_versions(query: dict[str, Any], name: str) -> Response:
    """List a model's versions, oldest first"""
    return json_response(versions.list_versions(current_service(), name, **query))


@blueprint.get("/models/<name>/versions/<ref>", role=READERS)
@blueprint.response(200, VersionSchema)
def get_version(name: str, ref: str) -> Response:
    """Look at how a version was made and how it scored"""
    return json_response(versions.get_version(current_service(), name, ref))


@blueprint.delete("/models/<name>/versions/<ref>", role="admin")
@blueprint.response(204)
def delete_version(name: str, ref: str) -> None:
    """Delete a version

    The answer is 409 while an alias or a recorded decision points at it, or if the version that would go
    live in its place has another target, task or classes.
    """
    versions.delete_version(current_service(), name, ref)


@blueprint.get("/models/<name>/aliases/<alias>", role=READERS)
@blueprint.arguments(AliasQuery, location="query")
@blueprint.response(200, AliasSchema)
def get_alias(query: dict[str, Any], name: str, alias: str) -> dict[str, Any]:
    """See which version an alias points at, or pointed at"""
    if "at" in query:
        return history.alias_at(current_service(), name, alias, query["at"])
    return models.get_alias(current_service(), name, alias)


@blueprint.put("/models/<name>/aliases/<alias>", role="admin")
@takes_key(blueprint)
@blueprint.arguments(AliasMoveSchema)
@blueprint.response(200, AliasSchema)
def move_alias(move: dict[str, Any], name: str, alias: str) -> dict[str, Any]:
    """Point an alias at a version

    Once this has answered, every web worker serves that version under the alias. Requests that name no
    version use the alias `production`. Moving that to another target, task or classes is a 409.
    """
    if not re.fullmatch(NAME_PATTERN, alias) or alias == LATEST or alias.isdigit():
        detail = f"An alias is neither '{LATEST}' nor all digits. {NAME_RULE}"
        raise Invalid("invalid_alias", detail, field="alias")
    return models.move_alias(current_service(), name, alias, idempotency=sent_idempotency(), **move)


@blueprint.delete("/models/<name>/aliases/<alias>", role="admin")
@blueprint.response(204)
def delete_alias(name: str, alias: str) -> None:
    """Remove an alias

    Without `production` the latest version is live. The answer is 409 if that changes the target, the task
    or the classes, or the live version of a model that records its decisions.
    """
    models.delete_alias(current_service(), name, alias)
