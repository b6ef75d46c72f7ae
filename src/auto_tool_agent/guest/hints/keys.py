"""Hints for a key, a column or an index that is not there."""

import ast
import re
from typing import Any

from auto_tool_agent.guest.hints.scene import UNKNOWN, Scene, is_a
from auto_tool_agent.guest.hints.wording import code, did_you_mean, fold, it_is, listed, nearest, sample

_PLACES = 500


def missing_key(scene: Scene) -> str:
    # A row type that explains itself raises from its own code, and with a sentence in place of the key.
    if not (isinstance(scene.error, KeyError) and scene.is_in_written_code and isinstance(scene.node, ast.Subscript)):
        return ""
    key, owner = scene.error.args[0], scene.node.value
    value, name = scene.value(owner), code(owner)
    if value is UNKNOWN:
        return f"Print {name} to see which keys it has."
    siblings = scene.value(scene.source_of(owner))
    if isinstance(siblings, list) and any(isinstance(row, dict) and key in row for row in siblings[:_PLACES]):
        return f"Only some rows have {sample(key)}. Write {name}.get({sample(key)}), which gives None for the others."
    if not isinstance(value, dict) or key in value:
        return ""
    if not isinstance(key, str):
        return f"{it_is(owner, value)} Use a key, not a position." if type(key) is int and value else ""
    near = nearest(key, value)
    if near and fold(near[0]) == fold(key):
        return did_you_mean(near) + it_is(owner, value)
    return (_nested_place(key, value, name) or did_you_mean(near)) + it_is(owner, value)


def missing_column(scene: Scene) -> str:
    error = scene.error
    if isinstance(error, AttributeError) and is_a(error.obj, "DataFrame"):
        frame: Any = error.obj
        near = nearest(error.name or "", frame.columns)
        return f"{did_you_mean(near)}The columns are {listed(frame.columns)}." if near else ""
    if not isinstance(error, KeyError) or scene.is_in_written_code:
        return ""
    key = str(error.args[0]).removeprefix("Column not found: ") if error.args else ""
    key = quoted[1] if (quoted := re.search(r"\['(.*?)'", key)) else key
    for _, value in scene.parts():
        if is_a(value, "DataFrame") and key not in value.columns:
            return f"{did_you_mean(nearest(key, value.columns))}The columns are {listed(value.columns)}."
        if is_a(value, "Series") and key not in value.index:
            return f"{did_you_mean(nearest(key, value.index))}Its labels are {listed(value.index)}."
    return ""


def missing_index(scene: Scene) -> str:
    if not (isinstance(scene.error, IndexError) and isinstance(scene.node, ast.Subscript)):
        return ""
    owner = scene.node.value
    value = _split_parts(scene, owner) if isinstance(owner, ast.Call) else scene.value(owner)
    if type(value).__module__ == "sqlite3":
        return f"The row's columns are {listed(value.keys())}."
    if not isinstance(value, list | tuple):
        return ""
    if not value:
        return f"{code(owner)} is empty. Check for that before you take an item."
    parts = ", ".join(f"[{index}] {sample(part, 1)}" for index, part in enumerate(value[:12]))
    return f"{code(owner)} has only {len(value):,} item{'s' * (len(value) > 1)}: {parts}"


def _split_parts(scene: Scene, call: ast.Call) -> Any:
    """What `line.split(...)` or `line.strip().split(...)` gave, worked out from the text."""
    match call:
        case ast.Call(ast.Attribute(ast.Call(ast.Attribute(source, "strip"), []), "split"), _, []):
            stripped = True
        case ast.Call(ast.Attribute(source, "split"), _, []):
            stripped = False
        case _:
            return UNKNOWN
    text, arguments = scene.value(source), [scene.value(argument) for argument in call.args]
    if type(text) is not str or any(argument is UNKNOWN for argument in arguments):
        return UNKNOWN
    return (text.strip() if stripped else text).split(*arguments)


def _nested_place(key: str, value: dict[Any, Any], name: str) -> str:
    """Looks at the nearest levels first. AWS's lists of Key and Value pairs count as places too."""
    places: list[tuple[str, Any]] = [(name, value)]
    for path, inner in places:
        if len(places) > _PLACES:
            break
        if isinstance(inner, dict):
            if real := [one for one in list(inner)[:_PLACES] if isinstance(one, str) and fold(one) == fold(key)]:
                loop = " Loop over each list in place of [0]." if "[0]" in path.removeprefix(name) else ""
                return f"{sample(real[0])} is inside {path}.{loop} "
            nested = [(one, item) for one, item in inner.items() if isinstance(item, dict | list)]
            places += [(f"{path}[{sample(one)}]", item) for one, item in nested[:50] if one != "ResponseMetadata"]
        elif any(isinstance(tag, dict) and tag.get("Key") == key for tag in inner[:50]):
            return f"{sample(key)} is a tag. Write {{t['Key']: t['Value'] for t in {path}}}.get({sample(key)}). "
        elif inner and isinstance(inner[0], dict | list):
            places.append((f"{path}[0]", inner[0]))
    return ""
