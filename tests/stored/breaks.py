"""Finds the changes from a release's interfaces that would break a program written against them."""

import operator

_METHODS = ("get", "post", "put", "patch", "delete")
_ROLES = ("predict", "train", "admin")
_EVERY_TYPE = ("null", "boolean", "number", "string", "array", "object")
_NARROWER = {
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"), operator.gt),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"), operator.lt),
    "pattern": operator.ne,
}


def signature_breaks(old, new):
    """Both are as `interfaces.signatures` gives them. An argument may be added or become optional."""
    for name, arguments in old.items():
        if name not in new:
            yield f"{name}: removed"
            continue
        for argument in arguments.keys() - new[name].keys():
            yield f"{name} > {argument}: removed"
        for argument, facts in new[name].items():
            before = arguments.get(argument, {})
            if "required" in facts and "required" not in before:
                yield f"{name} > {argument}: newly required"
            for fact in before.keys() - {"required"}:
                if facts.get(fact) != before[fact]:
                    yield f"{name} > {argument}: {fact} changed"


def openapi_breaks(old, new):
    before, after = _operations(_inlined(old["paths"], old)), _operations(_inlined(new["paths"], new))
    for route, operation in before.items():
        if route in after:
            yield from _operation_breaks(operation, after[route], route)
        else:
            yield f"{route}: removed"


def _inlined(value, document):
    """With each reference replaced by what it names. No shape contains itself."""
    if isinstance(value, list):
        return [_inlined(each, document) for each in value]
    if not isinstance(value, dict):
        return value
    if "$ref" in value:
        _, _, kind, name = value["$ref"].split("/")
        return _inlined(document["components"][kind][name], document)
    return {key: _inlined(each, document) for key, each in value.items()}


def _operations(paths):
    return {
        f"{method.upper()} {path}": {
            **item[method],
            "parameters": [*item.get("parameters", ()), *item[method].get("parameters", ())],
        }
        for path, item in paths.items()
        for method in _METHODS
        if method in item
    }


def _operation_breaks(old, new, where):
    if old["operationId"] != new["operationId"]:
        yield f"{where}: operationId changed"
    if _rank(new) > _rank(old):
        yield f"{where}: needs a higher role"
    yield from _schema_breaks(_parameters(old), _parameters(new), where, is_request=True)
    before, after = old.get("requestBody", {}), new.get("requestBody", {})
    if after.get("required") and not before.get("required"):
        yield f"{where} > body: newly required"
    yield from _content_breaks(before, after, f"{where} > body", is_request=True)
    for status, answer in old["responses"].items():
        if status in new["responses"]:
            yield from _content_breaks(
                answer, new["responses"][status], f"{where} > {status}", is_request=False
            )
        else:
            yield f"{where} > {status}: removed"


def _rank(operation):
    """Of the least role that will do. An auditor is beside these, and was once an admin."""
    roles = [role for each in operation["security"] for role in each["key"]]
    return min((_ROLES.index("admin" if role == "audit" else role) for role in roles), default=-1)


def _parameters(operation):
    """As the fields of one object."""
    named = {f"{each['in']} {each['name']}": each for each in operation["parameters"]}
    return {
        "type": "object",
        "properties": {name: each["schema"] for name, each in named.items()},
        "required": [name for name, each in named.items() if each.get("required")],
    }


def _content_breaks(old, new, where, *, is_request):
    for media_type, content in old.get("content", {}).items():
        if (now := new.get("content", {}).get(media_type)) is None:
            yield f"{where} > {media_type}: removed"
        else:
            yield from _schema_breaks(content["schema"], now["schema"], where, is_request=is_request)


def _schema_breaks(old, new, where, *, is_request):
    """Each form that may be sent must be one that the other side expects."""
    sent, expected = (_forms(old), _forms(new)) if is_request else (_forms(new), _forms(old))
    if not is_request and len(_objects(expected)) > 1 and _objects(sent):
        # Such as a job's result. Callers already tell its shapes apart, and a new kind of job adds one.
        for shape in _objects(expected):
            pair = max(((shape, each) for each in _objects(sent)), key=_n_shared_fields)
            yield from _form_breaks(*pair, where, is_request=False)
        sent = [form for form in sent if form["type"] != "object"]
    for form in sent:
        fitting = [each for each in expected if _fits(form["type"], each["type"])]
        pairs = [(form, each) if is_request else (each, form) for each in fitting]
        if pairs:
            yield from _form_breaks(*max(pairs, key=_n_shared_fields), where, is_request=is_request)
        else:
            yield f"{where}: {'no longer takes' if is_request else 'may now be'} {form['type']}"


def _objects(forms):
    return [form for form in forms if form["type"] == "object"]


def _n_shared_fields(pair):
    old, new = (form.get("properties", {}) for form in pair)
    return len(old.keys() & new.keys())


def _forms(schema):
    """The schema's alternatives, each of one type."""
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [form for choice in choices for form in _forms(choice)]
    types = schema.get("type", _EVERY_TYPE)
    return [{**schema, "type": each} for each in ([types] if isinstance(types, str) else types)]


def _fits(sent, expected):
    return sent == expected or (sent, expected) == ("integer", "number")


def _form_breaks(old, new, where, *, is_request):
    if "enum" in new and ("enum" in old or is_request):
        for value in old.get("enum", ["any other value"]):
            if value not in new["enum"]:
                yield f"{where}: {value} removed"
    if is_request:
        for limit, is_narrower in _NARROWER.items():
            if limit in new and (limit not in old or is_narrower(new[limit], old[limit])):
                yield f"{where}: {limit} narrowed"
    for promise in ("default",) if is_request else ("format",):
        if promise in old and new.get(promise) != old[promise]:
            yield f"{where}: {promise} changed"
    if old["type"] == "array" and ("items" in old or "items" in new):
        yield from _schema_breaks(old.get("items", {}), new.get("items", {}), where, is_request=is_request)
    if old["type"] == "object":
        yield from _object_breaks(old, new, where, is_request=is_request)


def _object_breaks(old, new, where, *, is_request):
    for name, field in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from _schema_breaks(
                field, new["properties"][name], f"{where} > {name}", is_request=is_request
            )
        else:
            yield f"{where} > {name}: removed"
    before, after = set(old.get("required", ())), set(new.get("required", ()))
    for name in after - before if is_request else (before - after) & new.get("properties", {}).keys():
        yield f"{where} > {name}: {'newly required' if is_request else 'no longer guaranteed'}"
    others = [each.get("additionalProperties", True) for each in (old, new)]
    if False not in others and any(isinstance(each, dict) for each in others):
        values = [{} if each is True else each for each in others]
        yield from _schema_breaks(*values, f"{where} > *", is_request=is_request)
    elif is_request and others[1] is False and others[0] is not False:
        yield f"{where}: no longer takes other fields"
