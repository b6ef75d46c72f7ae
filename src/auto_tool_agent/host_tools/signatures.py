"""Turns a JSON description of a function, an MCP tool's or a plug-in's, into Python names, a signature and calls."""

import contextlib
import json
import keyword
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import simplejson

from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.forge.checks import name_fault
from auto_tool_agent.guest.plain import plain
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.library.built_ins import built_ins

Schema = Mapping[str, Any]

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None", "object": "dict"}
_DEPTH, _MEMBERS_SHOWN = 5, 8
_ADDED_LATER = {"give_up", "sql"}  # a user's function that had such a name before we did keeps it


def python_name(text: str, taken: Collection[str] = ()) -> str:
    """`s3.list` gives `s3_list`, and `from` gives `from_`. One that is taken gets a number."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", text).strip("_")
    stem = stem + "_" * keyword.iskeyword(stem) if stem[:1].isalpha() else f"x{stem}"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def is_reserved(name: str) -> bool:
    """Whether a function of this name would hide something that a cell needs."""
    return bool(name_fault(name)) or name in built_ins().keys() - _ADDED_LATER


def function_from_schema(
    name: str, summary: str, schema: Schema, send: Callable[[dict[str, Any]], Any], returns: str = "", **fields: Any
) -> HostFunction:
    """`send` gets JSON values, under the schema's own names. `fields` go to the `HostFunction`."""
    required = schema.get("required") or []
    properties = dict.fromkeys(required, True) | dict(schema.get("properties") or {})
    key_of: dict[str, str] = {}
    for key in sorted(properties, key=lambda key: key not in required):
        key_of[python_name(key, key_of)] = key
    signature = ", ".join(_parameter(alias, properties[key], key in required, schema) for alias, key in key_of.items())
    takes_others = bool(schema.get("additionalProperties", "properties" not in schema))
    # The signature gives these the default None, which to the function means that they were left out.
    optional = {key for key, part in properties.items() if key not in required and _default(part) is None}

    def call(**named: Any) -> Any:
        arguments = {key_of.get(alias, alias): value for alias, value in named.items()}
        # A server may ignore a misspelt filter, and answer as if none were meant.
        faults = [f"has no parameter {key}" for key in arguments if key not in properties and not takes_others]
        if faults := faults + [f"needs {key}" for key in required if key not in arguments]:
            raise CallFailed("parameters", f"{name} {' and '.join(faults)}. Call it as {name}({signature})")
        sent = {key: value for key, value in arguments.items() if value is not None or key not in optional}
        return send(json.loads(simplejson.dumps(plain(sent))))

    renamed = {
        **schema,
        "properties": {alias: properties[key] for alias, key in key_of.items()},
        "required": [alias for alias, key in key_of.items() if key in required],
    }
    heading = f"{name}({signature})" + (f" -> {returns}" if returns else "")
    return HostFunction(name, heading, summary, call, schema=renamed, **fields)


def type_of(part: Any, root: Schema, depth: int = _DEPTH) -> str:
    """For a model to read, so an object shows its keys. Empty if the schema does not say."""
    if not isinstance(part, Mapping) or not depth:
        return ""
    if reference := part.get("$ref"):
        return type_of(root.get("$defs", {}).get(str(reference).rpartition("/")[2]), root, depth - 1)
    if 0 < len(choices := part.get("enum") or []) <= _MEMBERS_SHOWN:
        return f"Literal{choices!r}"
    kind = part.get("type")
    either = [{**part, "type": one} for one in kind] if isinstance(kind, list) else part.get("anyOf", part.get("oneOf"))
    if either:
        return " | ".join(dict.fromkeys(type_of(one, root, depth - 1) or "Any" for one in either))
    if kind == "array":
        return f"list[{item}]" if (item := type_of(part.get("items"), root, depth - 1)) else "list"
    if keys := list(part.get("properties") or {}):
        return f"{{{', '.join([*map(repr, keys[:_MEMBERS_SHOWN]), *['...'] * (len(keys) > _MEMBERS_SHOWN)])}}}"
    return _TYPES.get(str(kind), "")


def json_or_text(text: str) -> Any:
    """A JSON object or array as data. Any other text stays text: "007" and "1.10" are not numbers."""
    with contextlib.suppress(ValueError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text)
    return text


def _parameter(name: str, part: Any, is_required: bool, root: Schema) -> str:
    kind = type_of(part, root)
    typed = f"{name}: {kind}" if kind else name
    return typed if is_required else f"{typed}{' = ' if kind else '='}{_default(part)!r}"


def _default(part: Any) -> Any:
    return part.get("default") if isinstance(part, Mapping) else None
