"""Hints for a name or an import that is unknown, and for a call with the wrong arguments."""

import ast
import inspect
import re
import sys
import traceback
from typing import Any

from auto_tool_agent.guest.hints.scene import Scene
from auto_tool_agent.guest.hints.wording import did_you_mean, nearest
from auto_tool_agent.guest.known import IMPORTS
from auto_tool_agent.guest.wire import CallFailed

_ARGUMENTS = re.compile(r"(\w+)\(\) (missing \d+ required|takes .* positional|got an unexpected|got multiple values)")
_FROM_JSON = {"true": "True", "false": "False", "null": "None"}


def unknown_name(scene: Scene) -> str:
    if not (type(scene.error) is NameError and (name := scene.error.name)):
        return ""
    if name in _FROM_JSON:
        return f"Write {_FROM_JSON[name]}."
    names = [*scene.variables, *_tools_like(scene, name), *scene.frame.f_builtins, *IMPORTS]
    near = nearest(name, (one for one in names if not one.startswith(("_", ".", "@"))), cutoff=0.78)
    return did_you_mean(near).strip() or f"Nothing has set {name}. Define or import it before this line."


def unknown_import(scene: Scene) -> str:
    if not (isinstance(scene.error, ImportError) and (module := scene.error.name)):
        return ""
    if found := re.match(r"cannot import name '(\w+)'", scene.message):
        if statement := IMPORTS.get(found[1]):
            return f"Write: {statement}"
        names = [name for name in vars(sys.modules[module]) if not name.startswith("_")]
        return did_you_mean(nearest(found[1], names)).strip()
    if module.startswith("sandbox."):
        name = module.removeprefix("sandbox.")
        return f"There is no tool {name!r}. {did_you_mean(_tools_like(scene, name))}".strip()
    return did_you_mean(nearest(module, [*sys.stdlib_module_names, *IMPORTS], cutoff=0.85)).strip()


def wrong_arguments(scene: Scene) -> str:
    found = _ARGUMENTS.search(scene.message) if isinstance(scene.error, TypeError) else None
    if not found:
        return "Give each parameter by name, as in Name=value." if "only accepts keyword" in scene.message else ""
    name = found[1]
    called = [scene.value(node.func) for node in ast.walk(scene.node) if isinstance(node, ast.Call)]
    tool: Any = getattr(sys.modules.get(f"sandbox.{name}"), name, None)  # the cell may hold only a stand-in
    for function in [tool, *called]:
        if (inspect.isfunction(function) and function.__name__ == name) or _is_made_by(function, name):
            signature = inspect.signature(function)
            parameters = [one for one in signature.parameters.values() if one.name != "self"]
            shown = signature.replace(parameters=parameters, return_annotation=signature.empty)
            return f"Call it as {function.__name__}{shown}."
    return ""


def _is_made_by(value: Any, function: str) -> bool:
    return isinstance(value, type) and function in ("__init__", "__new__")


def _tools_like(scene: Scene, name: str) -> list[str]:
    """The jail has only the tools that cells have named, but the host's refusal of a name gives its nearest."""
    loaded = (module.removeprefix("sandbox.") for module in sys.modules if module.startswith("sandbox."))
    if near := nearest(name, loaded, cutoff=0.78):
        return near
    frames = (frame for frame, _ in traceback.walk_tb(scene.error.__traceback__))
    ask: Any = next(filter(None, (frame.f_globals.get("tool_source") for frame in frames)), None)
    if getattr(ask, "__module__", "") == "auto_tool_agent.guest.cells":
        try:
            ask(name)
        except CallFailed as refusal:
            return re.findall(r"Did you mean (\w+)\?", str(refusal))
    return []
