"""The Flask application."""

from importlib.metadata import version

import flask_smorest
from flask import Flask, request

from whytree.api.analysis import comparing, diffs, evaluation, policies
from whytree.api.common.access import CALLER, guard
from whytree.api.common.bodies import OrjsonProvider, WholeRequest, body_bytes
from whytree.api.common.errors import PROBLEM_TYPE, handle_errors
from whytree.api.common.schemas import ProblemSchema
from whytree.api.core import health, jobs, keys, metrics, reference
from whytree.api.core.proxies import BehindProxy
from whytree.api.core.telemetry import Monitor
from whytree.api.datasets import datasets
from whytree.api.monitoring import monitoring
from whytree.api.monitoring.schemas import StoredDecisionsSchema
from whytree.api.registry import models, rules, transfer
from whytree.api.serving import decisions, open_inference, prediction, scoring
from whytree.api.serving.shortcut import Shortcut
from whytree.api.training import algorithms, descendants, editing, training
from whytree.operations.core.context import Service
from whytree.problems import Invalid

# In the order of the reference at /docs.
BLUEPRINTS = [
    datasets.blueprint,
    training.blueprint,
    algorithms.blueprint,
    comparing.blueprint,
    descendants.pruning_routes,
    descendants.distilling_routes,
    editing.blueprint,
    policies.blueprint,
    evaluation.blueprint,
    models.blueprint,
    rules.blueprint,
    diffs.blueprint,
    transfer.imports,
    transfer.exports,
    prediction.blueprint,
    decisions.blueprint,
    scoring.blueprint,
    open_inference.blueprint,
    monitoring.blueprint,
    jobs.blueprint,
    keys.blueprint,
    health.blueprint,
    metrics.blueprint,
    reference.blueprint,
]


class _Api(flask_smorest.Api):  # type: ignore[misc]
    """flask-smorest, with problems in place of its own error format."""

    def _register_error_handlers(self) -> None:
        handle_errors(self._app)

    def _register_responses(self) -> None:
        meanings = {
            "UNPROCESSABLE_ENTITY": "The request is not valid; `errors` names the fields.",
            "UNPROCESSABLE_CONTENT": "The request is not valid; `errors` names the fields.",  # Python 3.13
            self.DEFAULT_ERROR_RESPONSE_NAME: "Any other error.",
        }
        for name, meaning in meanings.items():
            response = {"description": meaning, "content": {PROBLEM_TYPE: {"schema": ProblemSchema}}}
            self.spec.components.response(name, response, lazy=True)


def create_app(service: Service) -> Flask:
    app = Flask("whytree.api", static_folder=None)
    app.request_class = WholeRequest
    app.json = OrjsonProvider(app)
    app.url_map.merge_slashes = False  # or a doubled slash is answered with an HTML redirect
    app.extensions["whytree"] = service
    max_body = service.settings.max_body_mb * 2**20
    app.config.update(MAX_CONTENT_LENGTH=max_body, MAX_FORM_MEMORY_SIZE=max_body)
    api = _Api(
        app,
        spec_kwargs={
            "title": "Whytree",
            "version": version("whytree"),
            "openapi_version": "3.1.0",
            "info": {"description": "Turns a table into a decision that can be explained."},
        },
    )
    api.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    # Only a job's `result` has these shapes, so no route brings them in.
    api.spec.components.schema("StoredDecisions", schema=StoredDecisionsSchema)
    api.spec.components.schema("Comparison", schema=comparing.ComparisonSchema)
    for blueprint in BLUEPRINTS:
        api.register_blueprint(blueprint)
    guard(app, service, BLUEPRINTS)
    app.extensions["openapi"] = api.spec
    _hold_to_description(app, api)
    app.wsgi_app = app.extensions["monitor"] = Monitor(Shortcut(app, service), service.settings)  # type: ignore[method-assign]
    if service.settings.url_prefix or service.settings.trusted_proxies:
        own_roots = {"console", *(rule.rule.split("/")[1] for rule in app.url_map.iter_rules())}
        app.wsgi_app = BehindProxy(app.wsgi_app, service.settings, own_roots)  # type: ignore[method-assign]
    return app


def _hold_to_description(app: Flask, api: _Api) -> None:
    """Deals with a query or a body that is sent to a route whose OpenAPI description has none."""
    paths = api.spec.to_dict()["paths"]
    operations = {
        (rule.endpoint, method.upper()): operation
        for rule in app.url_map.iter_rules()
        for method, operation in paths[api.flask_plugin.flaskpath2openapi(rule.rule)].items()
        if method.upper() in (rule.methods or ())
    }

    @app.before_request
    def check() -> None:
        if (operation := operations.get((request.endpoint or "", request.method))) is None:
            return
        # `DELETE /models/m?version=2` must not delete the model.
        if request.args and not any(each["in"] == "query" for each in operation.get("parameters", ())):
            name = next(iter(request.args))
            detail = f"This route takes no query parameters. Remove '{name}', or see /docs for another route."
            raise Invalid("unknown_field", detail, field=name)
        # Reading the body shows whether the request broke off. Routes open to anyone do not wait for it.
        if "requestBody" not in operation and CALLER in request.environ:
            body_bytes()
