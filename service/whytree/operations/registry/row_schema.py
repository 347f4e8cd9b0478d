"""What a version accepts as a row, in JSON Schema. The service also reads looser spellings, such as "12"."""

from typing import Any

from whytree.engine.model.columns import DAY, Column, spell
from whytree.operations.core.withholding import may_see_data
from whytree.operations.registry.catalog import LoadedVersion
from whytree.tables.number_spelling import to_number

_MOST_EXAMPLES = 100
_TYPES = {"numeric": "number", "boolean": "boolean"}


def row_schema(version: LoadedVersion) -> dict[str, Any]:
    dictionary = version.document["dictionary"] or {}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A row for version {version.number} of {version.model_name}",
        "description": "Null is a missing value. Other columns are ignored.",
        "type": "object",
        "properties": {
            each.name: _property(each, dictionary.get(each.name, {})) for each in version.inputs.columns
        },
        "required": [each.name for each in version.inputs.needed],
    }


def _property(column: Column, entry: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {"type": [_TYPES.get(column.type, "string"), "null"]}
    if column.type == "date":
        found["format"] = "date" if column.step == DAY else "date-time"
    elif column.type == "time":
        found["examples"] = ["18:30", "1:05:30"]
    elif column.type == "categorical":
        labels = column.categories[:_MOST_EXAMPLES]
        if any(to_number(spell(label)) is not None for label in labels):
            found["type"].insert(1, "number")
        # No `enum`: a category that training never saw is answered, with a warning.
        if labels and (column.is_ordinal or may_see_data.get()):
            found["examples"] = list(labels)
    described = {"title": entry.get("label"), "description": entry.get("unit") and f"In {entry['unit']}."}
    return found | {key: text for key, text in described.items() if text}
