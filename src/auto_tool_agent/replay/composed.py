"""Tells an answer that the model wrote out from one that its code computed."""

import ast
from collections import defaultdict
from collections.abc import Iterable

from auto_tool_agent.core.answer import Answer

_PROSE_CHARACTERS = 60
_KEEP_CONSTANT = {"strip", "lstrip", "rstrip", "join", "format", "dedent", "dumps", "str", "list", "dict", "sorted"}


def is_typed(cells: list[str]) -> bool:
    """Whether every `final_answer` of the last cell gets a constant, directly or through variables, unconditionally."""
    tree = ast.parse("\n".join(cells))
    values: dict[str, list[ast.expr | None]] = defaultdict(list)
    assigned = {id(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()):
                values[name].append(assigned.get(id(node)))
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                values[name].append(None)
            case ast.Attribute(value=ast.Name(id=name), attr=method) if method not in _KEEP_CONSTANT:
                values[name].append(None)

    def is_constant(node: ast.AST | None, seen: frozenset[str] = frozenset()) -> bool:
        match node:
            case None:
                return False
            case ast.Name(id=name):
                # An empty container is there to be filled.
                filled = [value for value in values[name] if value is None or ast.unparse(value) not in ("[]", "{}")]
                return name not in seen and bool(filled) and all(is_constant(value, seen | {name}) for value in filled)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="json" | "textwrap"), attr=name)):
                return name in _KEEP_CONSTANT and all(is_constant(part, seen) for part in [*node.args, *node.keywords])
            case ast.BinOp(op=operator) if not isinstance(operator, ast.Add):
                return False
        return all(is_constant(child, seen) for child in ast.iter_child_nodes(node))

    last = ast.parse(cells[-1])
    calls = [node for node in ast.walk(last) if isinstance(node, ast.Call) and ast.unparse(node.func) == "final_answer"]
    unconditional = [node.value for node in last.body if isinstance(node, ast.Expr) and node.value in calls]
    return len(calls) == len(unconditional) == 1 and all(map(is_constant, [*calls[0].args, *calls[0].keywords]))


def is_mostly_written(answer: Answer, literals: Iterable[object]) -> bool:
    """Whether it is a text of which most stands in the code, as an essay or a program does."""
    if answer.listed or not isinstance(text := answer.value, str):
        return False
    lines = {line.strip() for literal in literals if isinstance(literal, str) for line in literal.split("\n")}
    written = sum(len(line) for line in lines if len(line) > 3 and line in text)
    return written >= max(_PROSE_CHARACTERS, len("".join(text.split())) / 2)
