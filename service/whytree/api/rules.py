"""The routes that read a version: as rules, and as a tree."""

from typing import Any

from flask import Response
from marshmallow import fields, validate

from whytree.api.bodies import json_response
from whytree.api.model_schemas import RulesSchema, TreeSchema
from whytree.api.routing import Blueprint, also_answers, current_service
from whytree.api.schemas import PageQuery, Schema, about
from whytree.engine.export.outline import node_documents, tree_lines
from whytree.engine.model.models import TreeModel
from whytree.operations import rules
from whytree.problems import Invalid

blueprint = Blueprint("Rules", "What a version has learned, in forms that people can read.")


class RulesQuery(PageQuery):
    format = fields.String(
        load_default="json",
        validate=validate.OneOf(["json", "text", "csv"]),
        metadata=about("`text` and `csv` give every rule at once."),
    )
    prediction = fields.String(metadata=about("Only rules that predict this class."))
    feature = fields.String(metadata=about("Only rules with a condition on this feature."))
    min_support = fields.Float(metadata=about("Only rules with at least this many training rows."))
    sort = fields.String(validate=validate.OneOf(rules.FIGURES), metadata=about("The highest first."))


class TreeQuery(Schema):
    format = fields.String(load_default="json", validate=validate.OneOf(["json", "text"]))


@blueprint.get("/models/<name>/versions/<ref>/rules", role="predict")
@blueprint.doc(**also_answers("text/plain", "text/csv"))
@blueprint.arguments(RulesQuery, location="query")
@blueprint.response(200, RulesSchema)
def get_rules(query: dict[str, Any], name: str, ref: str) -> Response:
    """Read a version's rules"""
    return _rules(name, ref, **query)


@blueprint.get("/models/<name>/rules", role="predict")
@blueprint.doc(**also_answers("text/plain", "text/csv"))
@blueprint.arguments(RulesQuery, location="query")
@blueprint.response(200, RulesSchema)
def get_default_rules(query: dict[str, Any], name: str) -> Response:
    """Read the rules of the `production` version, or else the latest"""
    return _rules(name, None, **query)


@blueprint.get("/models/<name>/versions/<ref>/tree", role="predict")
@blueprint.doc(**also_answers("text/plain"))
@blueprint.arguments(TreeQuery, location="query")
@blueprint.response(200, TreeSchema)
def get_tree(query: dict[str, Any], name: str, ref: str) -> Response:
    """Read a version's tree, as a flat list of nodes or as text"""
    version = current_service().catalog.get(name, ref)
    if not isinstance(model := version.model, TreeModel):
        raise Invalid(
            "no_tree", f"Version {version.number} is a rule list, which has no tree. Read its rules."
        )
    if query["format"] == "text":
        return Response((line + "\n" for line in tree_lines(model)), mimetype="text/plain")
    nodes = list(node_documents(model))
    return json_response(
        {"model": name, "version": version.number, "impurity": model.impurity, "nodes": nodes}
    )


def _rules(
    name: str, ref: str | None, *, format: str, limit: int, cursor: str | None, **filters: Any
) -> Response:
    service = current_service()
    version, wanted = service.catalog.get(name, ref), rules.RuleFilter(**filters)
    if format == "text":
        return Response(rules.rules_as_text(service, version, wanted), mimetype="text/plain")
    if format == "csv":
        return Response(rules.rules_as_csv(service, version, wanted), mimetype="text/csv")
    return json_response(rules.page_of_rules(service, version, wanted, limit=limit, cursor=cursor))
