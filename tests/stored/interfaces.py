"""What programs are written against, as plain data. Run as a module, it rewrites docs/openapi.json."""

import ast
import inspect
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import click

import whytree
from whytree import problems
from whytree.api.app import create_app
from whytree.api.core.reference import openapi_document
from whytree.cli import main
from whytree.client.connection import Routes
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.prune.methods import METHODS
from whytree.operations.core.context import Service
from whytree.settings import Settings

OPENAPI_FILE = Path(__file__).parents[2] / "docs" / "openapi.json"


def openapi():
    with TemporaryDirectory() as home:
        return openapi_document(create_app(Service(Settings(home=Path(home)))))


def write_openapi():
    OPENAPI_FILE.write_text(json.dumps(openapi(), indent=1, sort_keys=True, ensure_ascii=False) + "\n")


def signatures():
    """For each name that a program can reach, its arguments in order and what is promised of each."""
    return _client() | _commands(main, "whytree") | _learners() | {"codes": {code: {} for code in _codes()}}


def _client():
    found = {}
    for name in whytree.__all__:
        found |= _members(getattr(whytree, name), name)
        found[f"{name} is a"] = {base.__name__: {} for base in getattr(whytree, name).__mro__[1:]}
    with whytree.Client("http://localhost", "") as client:
        for name, group in vars(client).items():
            if isinstance(group, Routes):
                found |= _members(type(group), f"Client.{name}")
    found["Client"] = arguments(whytree.Client.__init__)
    instances = (
        whytree.Version(None, {"model": "m", "version": 1}),
        whytree.ServiceError({"status": 404, "code": "", "detail": ""}),
        whytree.Unreachable("", False),
    )
    return found | {
        f"{type(each).__name__}.{name}": {} for each in instances for name in vars(each) if name[0] != "_"
    }


def _members(owner, prefix):
    methods = inspect.getmembers(owner, inspect.isfunction)
    public = [(name, each) for name, each in methods if name[0] != "_" or name in ("__enter__", "__exit__")]
    return {f"{prefix}.{name}": arguments(method) for name, method in public}


def arguments(method):
    found = {}
    for place, each in enumerate(list(inspect.signature(method).parameters.values())[1:]):
        if each.kind is each.VAR_KEYWORD:
            (options,) = get_args(each.annotation)  # Unpack[SomeTypedDict]
            found |= {name: {} for name in options.__annotations__}
        elif each.kind is each.VAR_POSITIONAL:
            found["*"] = {"place": place}
        else:
            facts = {} if each.kind is each.KEYWORD_ONLY else {"place": place}
            is_required = each.default is each.empty
            found[each.name] = facts | (
                {"required": True} if is_required else {"default": repr(each.default)}
            )
    return found


def _commands(command, name):
    found = {name: flags(command)}
    for word, inner in getattr(command, "commands", {}).items():
        found |= _commands(inner, f"{name} {word}")
    return found


def flags(command):
    found = {}
    places = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        facts = {"required": True} if each.required else {}
        if isinstance(each.default, str | int):
            facts["default"] = each.default
        if each.multiple:
            facts["repeatable"] = True
        facts |= {f"choice {choice}": True for choice in getattr(each.type, "choices", ())}
        if each in places:
            found[f"argument {places.index(each)}"] = facts
        else:
            found |= dict.fromkeys(each.opts + each.secondary_opts, facts | {"takes_value": not each.is_flag})
    return found


def _learners():
    """The OpenAPI file has `params` as any object. Their defaults may improve, so they are not promised."""
    offers = {
        f"algorithm {name} for {task}": each.parameters_for(task)
        for name, each in ALGORITHMS.items()
        for task in each.tasks
    }
    offers |= {f"pruning {name}": each.parameters for name, each in METHODS.items()}
    return {
        name: {each.name: {f"choice {choice}": True for choice in each.choices or ()} for each in parameters}
        for name, parameters in offers.items()
    }


def _codes():
    """Those of errors and warnings, where the source spells them out."""
    makers = {"notice", "Problem", *(kind.__name__ for kind in problems.Problem.__subclasses__())}
    return sorted(
        {
            call.args[0].value
            for file in Path(whytree.__file__).parent.rglob("*.py")
            for call in ast.walk(ast.parse(file.read_bytes()))
            if isinstance(call, ast.Call)
            and getattr(call.func, "id", None) in makers
            and isinstance(call.args[0], ast.Constant)
        }
    )


if __name__ == "__main__":
    write_openapi()
