"""The OpenAPI file lists the codes of errors."""

import ast
from pathlib import Path

import whytree
from whytree import problems
from whytree.api.common.error_codes import ERROR_CODES

# These stop a command, a start or a page of the console, and never reach a caller of the API.
NOT_OF_THE_API = {
    "invalid_setting",
    "backup_failed",
    "cannot_listen",
    "file_exists",
    "database_not_found",
    "no_card",
    "home_unusable",
    "database_too_new",
}


def test_every_code_that_the_source_raises_is_described(client):
    kinds = {each.__name__: each.status for each in problems.Problem.__subclasses__()}
    raised = {
        (kinds[call.func.id], call.args[0].value)
        for source in Path(whytree.__file__).parent.rglob("*.py")
        for call in ast.walk(ast.parse(source.read_text()))
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) in kinds
        if call.args and isinstance(call.args[0], ast.Constant)
    }
    assert len(raised) > 100
    assert {code for status, code in raised if code not in ERROR_CODES[status]} == NOT_OF_THE_API
    described = client.get("/openapi.json").json()["components"]["schemas"]["Problem"]["properties"]["code"]
    assert described["x-codes"] == {str(status): codes for status, codes in ERROR_CODES.items()}
