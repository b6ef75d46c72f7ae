"""`--imports`: which modules a cell may import."""

import ast
import symtable
from collections.abc import Collection

from auto_tool_agent.forge.statements import bound_names, used_names
from auto_tool_agent.guest.known import import_for

_ALWAYS = {"auto_tool_agent", "sandbox", "pytest", "typing", "__future__"}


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
