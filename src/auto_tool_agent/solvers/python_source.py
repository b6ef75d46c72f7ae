"""Finds the program in a cell, for an agent that writes its solution in place of handing it in."""

import ast
import symtable
import warnings

from auto_tool_agent.forge.statements import Definition, bound_names, used_names
from auto_tool_agent.guest.known import import_for

_DECLARATIONS = Definition | ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign


def defines_something(code: str) -> bool:
    return any(isinstance(node, Definition) for node in _statements(code))


def only_defines(code: str) -> bool:
    """Running it would show nothing, so it is no trial."""
    is_quiet = all(isinstance(node, _DECLARATIONS) or _is_text(node) or _is_main(node) for node in _statements(code))
    return is_quiet and defines_something(code) and "final_answer" not in code


def is_source(text: str) -> bool:
    """As against a result, such as "42" or "done", which may parse too."""
    nodes = [node for statement in _statements(text) for node in ast.walk(statement)]
    return any(isinstance(node, _DECLARATIONS | ast.Call) for node in nodes)


def program_in(cell: str, known: str = "") -> str:
    """Without its trials and `@tool`, and with the imports that neither it nor `known` has. Comments stay."""
    statements = _statements(cell)
    dropped = _trials(statements)
    kept = [node for node in statements if node not in dropped]
    marks = [mark for node in kept if isinstance(node, Definition) for mark in node.decorator_list if _is_tool(mark)]
    gone = _lines_of([*dropped, *marks]) - _lines_of([node for node in kept if not isinstance(node, Definition)])
    code = "\n".join(line for number, line in enumerate(cell.split("\n"), 1) if number not in gone).strip("\n") + "\n"
    (used, bound), (_, given) = _names(code), _names(known)
    wanted = (import_for(name, code) for name in sorted(used - bound - given))
    imports = [line for line in wanted if line and "auto_tool_agent" not in line]
    return "\n".join([*imports, "", code]) if imports and "__future__" not in code else code


def _trials(statements: list[ast.stmt]) -> list[ast.stmt]:
    """A cell that answers with a result is a trial but for its definitions. Any other may be a script."""
    answers = [node for node in statements if "final_answer" in _mentions(node)]
    ours = [node for node in statements if isinstance(node, ast.ImportFrom) and "tool" in _mentions(node)]
    if not answers:
        return [*ours, *(node for node in statements if isinstance(node, ast.Assert))]
    others = [node for node in statements if node not in answers + ours]
    kept: list[ast.stmt] = [node for node in others if isinstance(node, Definition | ast.Import | ast.ImportFrom)]
    defined = {node.name for node in kept if isinstance(node, Definition)}
    for node in reversed(others):
        needed = {name for one in kept for name in _names(ast.unparse(one))[0]} - defined
        if node not in kept and _names(ast.unparse(node))[1] & needed:
            kept.append(node)
    return [node for node in statements if node not in kept]


def _statements(code: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _names(code: str) -> tuple[set[str], set[str]]:
    """Those that it uses, and those that it binds."""
    try:
        with warnings.catch_warnings(action="ignore"):
            table = symtable.symtable(code, "<cell>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set(), set()
    return used_names(table), bound_names(table)


def _mentions(statement: ast.stmt) -> set[str]:
    nodes = list(ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name)} | {
        node.name for node in nodes if isinstance(node, ast.alias)
    }


def _lines_of(nodes: list[ast.stmt | ast.expr]) -> set[int]:
    lines: set[int] = set()
    for node in nodes:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        lines.update(range(first, (node.end_lineno or first) + 1))
    return lines


def _is_tool(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).partition("(")[0] == "tool"


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_main(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
