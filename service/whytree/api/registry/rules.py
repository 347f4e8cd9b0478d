"""The routes that read a version: as rules, as a tree, and as the row that it takes."""

from typing import Any

from flask import Response
from marshmallow import fields, validate

from whytree.api.common.bodies import LONG_LIST, json_pieces, json_response
from whytree.api.common.routing import READERS, Blueprint, also_answers, current_service
from whytree.api.common.schemas import PageQuery, Schema, about
from whytree.api.registry.model_schemas import CategorySetSchema, RulesSchema, TreeSchema
from whytree.engine.export.dot import tree_dot
from whytree.engine.export.outline import node_documents, tree_lines
from whytree.engine.export.svg import tree_svg
from whytree.operations.registry import rules
from whytree.operations.registry.catalog import Catalog
from whytree.operations.registry.row_schema import row_schema
from whytree.operations.registry.selection import select_tree

blueprint = Blueprint("Rules", "What a version has learned, in forms that people can read.")

_DRAWINGS = {"dot": (tree_dot, "text/vnd.graphviz"), "svg": (tree_svg, "image/svg+xml")}


class MemberQuery(Schema):
    tree = fields.Integer(
        load_default=None,
        validate=validate.Range(min=0),
        metadata=about("Which tree of an ensemble, from 0. By default the first."),
    )


class RulesQuery(PageQuery, MemberQuery):
    format = fields.String(
        load_default="json",
        validate=validate.OneOf(["json", "text", "csv", "risks", "sets"]),
        metadata=about(
            "`text` and `csv` give every rule at once. As CSV, `risks` is a card's risk by score, and `sets` "
            "has the categories of the long sets that the rules name."
        ),
    )
    prediction = fields.String(metadata=about("Only rules that predict this class, or on a card favour it."))
    feature = fields.String(metadata=about("Only rules with a condition on this feature."))
    min_support = fields.Float(metadata=about("Only rules with at least this many training rows."))
    sort = fields.String(validate=validate.OneOf(rules.SORTS), metadata=about("The highest first."))


class TreeQuery(MemberQuery):
    format = fields.String(load_default="json", validate=validate.OneOf(["json", "text", *_DRAWINGS]))


@blueprint.get("/models/<name>/versions/<ref>/rules", role=READERS)
@blueprint.doc(**also_answers("text/plain", "text/csv"))
@blueprint.arguments(RulesQuery, location="query")
@blueprint.response(200, RulesSchema)
def get_rules(query: dict[str, Any], name: str, ref: str) -> Response:
    """Read a version's rules"""
    return _rules(name, ref, query)


@blueprint.get("/models/<name>/rules", role=READERS)
@blueprint.doc(**also_answers("text/plain", "text/csv"))
@blueprint.arguments(RulesQuery, location="query")
@blueprint.response(200, RulesSchema)
def get_default_rules(query: dict[str, Any], name: str) -> Response:
    """Read the rules of the `production` version, or else the latest"""
    return _rules(name, None, query)


@blueprint.get("/models/<name>/versions/<ref>/tree", role=READERS)
@blueprint.doc(**also_answers("text/plain", *(media_type for _, media_type in _DRAWINGS.values())))
@blueprint.arguments(TreeQuery, location="query")
@blueprint.response(200, TreeSchema)
def get_tree(query: dict[str, Any], name: str, ref: str) -> Response:
    """Read a version's tree, as a flat list of nodes, as text or as a drawing"""
    service = current_service()
    selection = select_tree(service.part(Catalog).get(name, ref), query["tree"])
    model = selection.tree_model()
    selection.admit_listing(service)
    if query["format"] == "text":
        return Response(selection.as_text(tree_lines(model)), mimetype="text/plain")
    if query["format"] in _DRAWINGS:
        draw, media_type = _DRAWINGS[query["format"]]
        return Response(draw(model, selection.title()), mimetype=media_type)
    document = {**selection.heading(), "impurity": model.impurity, "nodes": LONG_LIST}
    nodes = ([node] for node in node_documents(model))
    return Response(json_pieces(document, nodes), mimetype="application/json")


@blueprint.get("/models/<name>/versions/<ref>/sets/<set_id>", role=READERS)
@blueprint.arguments(MemberQuery, location="query")
@blueprint.response(200, CategorySetSchema)
def get_set(query: dict[str, Any], name: str, ref: str, set_id: str) -> Response:
    """Read the categories of a long set that a rule or a path names"""
    selection = select_tree(current_service().part(Catalog).get(name, ref), query["tree"])
    return json_response(rules.get_set(selection, set_id))


@blueprint.get("/models/<name>/versions/<ref>/schema", role=READERS)
@blueprint.response(200, {"type": "object"})
def get_schema(name: str, ref: str) -> Response:
    """Read what a version accepts as a row, in JSON Schema"""
    return json_response(row_schema(current_service().part(Catalog).get(name, ref)))


def _rules(name: str, ref: str | None, query: dict[str, Any]) -> Response:
    tree, format, limit, cursor = map(query.pop, ("tree", "format", "limit", "cursor"))
    service = current_service()
    selection, wanted = select_tree(service.part(Catalog).get(name, ref), tree), rules.RuleFilter(**query)
    if format == "text":
        return Response(rules.rules_as_text(service, selection, wanted), mimetype="text/plain")
    if format == "csv":
        return Response(rules.rules_as_csv(service, selection, wanted), mimetype="text/csv")
    if format == "sets":
        return Response(rules.sets_as_csv(service, selection, wanted), mimetype="text/csv")
    if format == "risks":
        return Response(rules.risks_as_csv(selection), mimetype="text/csv")
    return json_response(rules.page_of_rules(service, selection, wanted, limit=limit, cursor=cursor))
