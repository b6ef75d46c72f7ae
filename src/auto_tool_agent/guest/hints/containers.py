"""Hints for a value that is not of the kind that the code took it for."""

import ast
import re
from datetime import date
from types import ModuleType
from typing import Any

from auto_tool_agent.guest.hints.scene import UNKNOWN, Scene, is_a
from auto_tool_agent.guest.hints.wording import code, did_you_mean, fold, it_is, nearest, sample

_SUBSCRIPT = re.compile(r"indices must be integers|object is not subscriptable")
_DICT_METHODS = ("get", "items", "keys", "values")
_NONE = "Check for None first, or mend what gave None."


def wrong_subscript(scene: Scene) -> str:
    if not (isinstance(scene.error, TypeError) and _SUBSCRIPT.search(scene.message)):
        return ""
    if not isinstance(scene.node, ast.Subscript):
        return ""
    owner, key = scene.node.value, scene.value(scene.node.slice)
    value = scene.value(owner)
    if value is UNKNOWN:
        is_none = "NoneType' object" in scene.message
        return f"{it_is(owner, None)} {_NONE}" if is_none else f"Print {code(owner)} to see what it holds."
    if isinstance(value, list | tuple | str) and not isinstance(key, str):
        return "" if key is UNKNOWN else f"{it_is(scene.node.slice, key)} An index must be a whole number."
    return _taken_for_dict(scene, owner, value)


def not_iterable(scene: Scene) -> str:
    kind = re.search(r"'(\w+)' (?:object )?(?:is not iterable|has no len)", scene.message)
    if not (isinstance(scene.error, TypeError) and kind and scene.is_in_written_code):
        return ""
    node = scene.node
    # Python 3.11 points at the whole loop, and later ones at what it goes over.
    loops = [one for one in scene.loops() if node in (one, one.iter) or one in getattr(node, "generators", [])]
    suspects = [loop.iter for loop in loops] or getattr(node, "args", None) or getattr(node, "comparators", [node])
    known = [one for one in suspects if type(scene.value(one)).__name__ == kind[1]]
    suspects = known or [one for one in suspects if scene.value(one) is UNKNOWN and isinstance(one, ast.Call)]
    if kind[1] == "NoneType" and (known or len(suspects) == 1):
        return f"{it_is(suspects[0], None)} If that means no items, write ({code(suspects[0])} or [])."
    return f"{it_is(known[0], scene.value(known[0]))} It is not a list." if known else ""


def wrong_attribute(scene: Scene) -> str:
    if not (isinstance(scene.error, AttributeError) and (name := scene.error.name)):
        return ""
    value: Any = scene.error.obj
    owner = next(
        (one.value for one in ast.walk(scene.node) if isinstance(one, ast.Attribute) and one.attr == name), None
    )
    if owner is None:
        return ""
    if isinstance(value, dict):
        if near := nearest(name, value, cutoff=0.8):
            return f"{code(owner)} is a dict, so write {code(owner)}[{sample(near[0])}]."
        return f"{it_is(owner, value)} Take one with [ ]."
    if value is None or (name in _DICT_METHODS and isinstance(value, str | list | tuple | int | float)):
        return _taken_for_dict(scene, owner, value)
    if isinstance(value, date) and (hasattr(str, name) or name == "date"):
        return f"{it_is(owner, value)} Use .year, .month or .day, or .isoformat() for a text."
    if isinstance(value, str) and hasattr(date, name):
        return f"{it_is(owner, value)} Make it a date first, with datetime.fromisoformat or datetime.strptime."
    if isinstance(value, ModuleType | type) and value.__name__ == "datetime":
        return "Write: from datetime import date, datetime, timedelta, timezone. Then use them with no prefix."
    stored = [*getattr(value, "__dict__", ()), *dir(type(value))]
    near = nearest(name, (one for one in stored if not one.startswith("_")), cutoff=0.75)
    is_data = isinstance(value, str | bytes | list | tuple | set | int | float)
    return (did_you_mean(near) + (it_is(owner, value) if is_data else "")).strip()


def _taken_for_dict(scene: Scene, owner: ast.expr, value: Any) -> str:
    name, source = code(owner), scene.source_of(owner)
    looped = scene.value(source)
    if isinstance(looped, dict) and isinstance(value, str):
        instead = _loop(name, source, looped)
        return f"A loop over the dict {code(source)} gives its keys, such as {sample(value)}. {instead}"
    if is_a(looped, "DataFrame"):
        return f"A loop over a DataFrame gives its column names. Write: for {name} in {code(source)}.to_dict('records')"
    return f"{it_is(owner, value)} {_instead(name, value)}".strip()


def _loop(name: str, source: ast.expr | None, looped: dict[Any, Any]) -> str:
    lists = [key for key, item in looped.items() if isinstance(item, list)]
    of_rows = [key for key in lists if looped[key] and isinstance(looped[key][0], dict)]
    # Beside an id or a name, a list such as Tags is a part of one row and not the rows.
    if lists and not (lists == ["Tags"] or any(fold(str(key)) in ("id", "name") for key in looped)):
        return f"Write: for {name} in {code(source)}[{sample((of_rows or lists)[0])}]"
    if all(isinstance(item, dict) for item in looped.values()):
        return f"Write: for {name} in {code(source)}.values()"
    return f"Use {code(source)} itself, with no loop."


def _instead(name: str, value: Any) -> str:
    if value is None:
        return _NONE
    if isinstance(value, str):
        is_json = value.lstrip().startswith(("{", "["))
        return f"Parse it first: json.loads({name})." if is_json else "It has no keys: use it as it is."
    if isinstance(value, list | tuple):
        is_row = value and not isinstance(value[0], dict | list | tuple)
        return f"It has no keys: use positions, as in {name}[0]." if is_row else f"Loop over it: for item in {name}"
    if is_a(value, "generator") or is_a(value, "PageIterator"):
        return f"Loop over it: for item in {name}"
    if is_a(value, "Response"):
        return f"Use {name}.json()."
    return "Call it first, with ( )." if callable(value) else ""
