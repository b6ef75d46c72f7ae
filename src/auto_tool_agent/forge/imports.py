"""A tool's imports: adding those that it lacks, and refusing those that `--imports` leaves out."""

import ast
import re
import symtable
from collections.abc import Callable, Collection

from auto_tool_agent.forge.statements import bound_names, used_names
from auto_tool_agent.guest.known import import_for

_FOREIGN_TOOL = re.compile(r"^from (?:langchain|smolagents|strands)[\w.]* import ([\w, ]*\btool\b[\w, ]*)", re.M)
_PACKAGE_IMPORT = re.compile(r"^(\s*)from sandbox import (\w+)$", re.M)
_ALWAYS = {"auto_tool_agent", "sandbox", "pytest", "typing", "__future__"}


def with_imports(
    source: str, tools_among: Callable[[set[str]], Collection[str]], functions: Collection[str] = ()
) -> str:
    """Source that does not parse is returned as it is, for the linter to report."""
    source = _FOREIGN_TOOL.sub(_our_tool, source)
    source = _PACKAGE_IMPORT.sub(r"\1from sandbox.\2 import \2", source)
    try:
        symbols = symtable.symtable(source, "<tool>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two: it is nested too deeply
        return source
    missing = used_names(symbols) - bound_names(symbols)
    given = [f"from auto_tool_agent.tools.functions import {name}" for name in missing if name in functions]
    missing -= set(functions)
    tools = tools_among(missing)
    wanted = [f"from sandbox.{name} import {name}" if name in tools else import_for(name, source) for name in missing]
    lines = source.split("\n")
    place = _place_for_imports(source)
    return "\n".join([*lines[:place], *sorted(filter(None, [*given, *wanted])), *lines[place:]])


def _our_tool(found: re.Match[str]) -> str:
    others = [name for name in map(str.strip, found[1].split(",")) if name != "tool"]
    theirs = [found[0].removesuffix(found[1]) + ", ".join(others)] if others else []
    return "\n".join([*theirs, "from auto_tool_agent.tools import tool"])


def _place_for_imports(source: str) -> int:
    """The number of lines before the first statement that is neither the docstring nor a `__future__` import."""
    for node in ast.parse(source).body:
        match node:
            case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__"):
                continue
        return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1
    return 0


def import_fault(code: str, allowed: Collection[str], earlier: Collection[str]) -> str | None:
    """A guide for the model, not a boundary. Imports that the cell would get unasked count too."""
    if not allowed:
        return None
    symbols = symtable.symtable(code, "<cell>", "exec")
    implied = [import_for(name, code) or "" for name in used_names(symbols) - bound_names(symbols) - set(earlier)]
    modules = set()
    for node in ast.walk(ast.parse("\n".join([code, *implied]))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module or "")
    refused = sorted(
        name for name in modules if not any(f"{name}.".startswith(f"{ok}.") for ok in {*allowed, *_ALWAYS})
    )
    return (
        f"{', '.join(refused)} may not be imported. Use only: {', '.join(allowed)}. Nothing ran." if refused else None
    )
