"""A tool's JSON Schema, from its signature and docstring. None of its code runs."""

import ast
import contextlib
import json
from typing import Any

from auto_tool_agent.library.parameters import (
    JSON_TYPES,
    Parameter,
    alternatives,
    is_fixed_tuple,
    other_parameters_of,
    parameters_of,
)
from auto_tool_agent.library.version import Version

Schema = dict[str, Any]

_FORMATS = {"date": "date", "datetime": "date-time"}


def schema_of(tool: Version) -> Schema:
    """The tool's arguments, as one object. `Call.from_json` takes what it describes."""
    parameters, notes, others = parameters_of(tool), _descriptions_in(tool.description), other_parameters_of(tool)
    return {
        "type": "object",
        "properties": {name: _property(parameter, notes.get(name)) for name, parameter in parameters.items()},
        "required": [name for name, parameter in parameters.items() if parameter.is_required],
        "additionalProperties": (_schema(others.annotation) or True) if others else False,
    }


def schema_for(annotation: str) -> Schema:
    return _schema(ast.parse(annotation, mode="eval").body)


def _descriptions_in(docstring: str) -> dict[str, str]:
    """What it says of each parameter, in any of the usual styles."""
    if "\n" not in docstring:
        return {}
    from docstring_parser import parse

    try:
        described = parse(docstring).params
    except Exception:  # some odd docstrings raise more than its ParseError, and notes are not worth a failure
        return {}
    return {one.arg_name: " ".join(one.description.split()) for one in described if one.description}


def _property(parameter: Parameter, note: str | None) -> Schema:
    schema = _schema(parameter.annotation) | ({"description": note} if note else {})
    with contextlib.suppress(ValueError, TypeError):
        if parameter.default:
            schema["default"] = _as_json(parameter.default)
    return schema


def _schema(annotation: ast.expr | None) -> Schema:
    """A type that is not known, such as an alias, takes any value."""
    choices = [_alternative(kind, parts) for kind, parts in alternatives(annotation)]
    distinct = [choice for place, choice in enumerate(choices) if choice not in choices[:place]]
    if not distinct or {} in distinct:
        return {}
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _alternative(kind: str, parts: list[ast.expr]) -> Schema:
    if kind == "literal":
        return _enum(parts)
    if kind not in JSON_TYPES:
        return {}
    schema: Schema = {"type": JSON_TYPES[kind]}
    if is_fixed_tuple(kind, parts):  # with `items` too, since several clients refuse an array that has none
        schema |= {"prefixItems": [*map(_schema, parts)], "items": {}, "minItems": len(parts), "maxItems": len(parts)}
    elif schema["type"] == "array":
        schema["items"] = _schema(parts[0] if parts else None)
    elif schema["type"] == "object" and parts:
        schema["additionalProperties"] = _schema(parts[-1]) or True
    elif kind in _FORMATS:
        schema["format"] = _FORMATS[kind]
    return schema


def _enum(parts: list[ast.expr]) -> Schema:
    try:
        choices = [*map(_as_json, parts)]
    except (ValueError, TypeError):
        return {}
    kinds = {JSON_TYPES.get(type(choice).__name__) for choice in choices}
    return ({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}) | {"enum": choices}


def _as_json(literal: ast.expr) -> Any:
    return json.loads(json.dumps(ast.literal_eval(literal), allow_nan=False))
