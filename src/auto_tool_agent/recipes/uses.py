"""Follows a value through a recipe's code, to learn what another value may be without changing what the code does."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from auto_tool_agent.forge.lifting import arguments_of
from auto_tool_agent.forge.sites import TAKE_A_COUNT

Use = Literal["bound", "compared", "count", "quoted", "pasted", "run", "lower", "upper", "folded", "other"]
"""`cost > bound`, `team == compared`, `rows[:count]`, `f"'{quoted}'"`, `f"{pasted}"` or a pattern, `sql(run)`,
`team.lower() == lower`, `team.upper() == upper` and `folded.lower()`."""

_RUNS = re.compile(
    r"sql|eval|exec\w*|compile|query\w*|read_sql\w*|system|Popen|check_(output|call)|run(_\w+)?|getattr|__import__"
)
_PASTES = re.compile(r"format|join|replace|substitute|contains|(full)?match|search|findall|finditer|sub|split")
_FOLDS = {"lower", "casefold", "upper"}
_HANDS_ON = {"str", "int", "float", "Path", "list", "set", "tuple", "sorted", "expanduser", "abspath", "fspath"}
_QUERY_KEYWORDS = {"query", "sql", "expr", "QueryString", "queryString", "Expression", "Statement"}


class Uses:
    def __init__(self, modules: Sequence[ast.Module]) -> None:
        nodes = [node for module in modules for node in ast.walk(module)]
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
        self._reads = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]

    def of(self, node: ast.AST) -> frozenset[Use]:
        return frozenset(self._of(node, set()))

    def of_parameter(self, function: ast.AST, name: str) -> frozenset[Use]:
        """Empty if the function never reads it."""
        return frozenset(self._of_name(name, function, set()))

    def _of_name(self, name: str, scope: ast.AST | None, seen: set[ast.AST]) -> Iterator[Use]:
        for read in self._reads:
            if read.id == name and read not in seen and (scope is None or scope in self._holders(read)):
                seen.add(read)
                yield from self._of(read, seen)

    def _of(self, node: ast.AST, seen: set[ast.AST]) -> Iterator[Use]:
        match parent := self._parents[node]:
            case ast.Compare(ops=operators):
                is_ordered = all(isinstance(one, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for one in operators)
                yield "bound" if is_ordered else "compared"
                methods = {getattr(one, "attr", "") for one in ast.walk(parent)}
                if methods & _FOLDS:
                    yield "upper" if "upper" in methods else "lower"
            case ast.Attribute(attr=method) if method in _FOLDS:
                yield "folded"
                yield from self._of(parent, seen)
            case ast.Slice():
                yield "count"
            case ast.FormattedValue():
                text = self._parents[parent]
                assert isinstance(text, ast.JoinedStr)
                before = "".join(
                    str(getattr(one, "value", ""))
                    for one in text.values[: text.values.index(parent)]
                    if isinstance(one, ast.Constant)
                )
                yield "quoted" if before.count("'") % 2 or before.count('"') % 2 else "pasted"
            case ast.BinOp(op=ast.Add() | ast.Mod()):
                yield "pasted"
                yield from (use for use in self._of(parent, seen) if use != "run")
            case ast.Call(func) if func is not node:
                yield from self._as_argument(node, parent, seen)
            case ast.keyword() if isinstance(call := self._parents[parent], ast.Call):
                yield from self._as_argument(node, call, seen)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() | ast.For() | ast.comprehension():
                if isinstance(parent, ast.AugAssign):
                    yield "pasted"
                scope = next((one for one in self._holders(parent) if isinstance(one, ast.FunctionDef)), None)
                for target in getattr(parent, "targets", None) or [getattr(parent, "target", parent)]:
                    for name in (one.id for one in ast.walk(target) if isinstance(one, ast.Name)):
                        yield from self._of_name(name, scope, seen)
            case ast.BoolOp() | ast.IfExp():  # where a zero or an empty text takes another way
                yield "other"
                yield from self._of(parent, seen)
            case ast.expr():  # as in `name.lower()`, `gigabytes * 1024` or `[name]`
                yield from self._of(parent, seen)
            case _:
                yield "other"

    def _as_argument(self, node: ast.AST, call: ast.Call, seen: set[ast.AST]) -> Iterator[Use]:
        callee = str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))
        keyword = getattr(self._parents[node], "arg", None)
        if functions := [one for one in self._functions if one.name == callee]:
            for function in functions:
                names = [name for name, one in (arguments_of(function, call) or {}).items() if one is node]
                if names:
                    yield from self._of_name(names[0], function, seen)
                else:  # it is spread, and cannot be followed
                    yield "pasted"
        elif keyword in _QUERY_KEYWORDS or (_RUNS.fullmatch(callee) and node in call.args[:1]):
            yield "pasted" if ast.unparse(call.func) == "re.compile" else "run"
        elif callee in ("sql", "execute", "timedelta", "relativedelta", "DateOffset"):  # bound to a query, or a span
            yield "compared"
        elif _PASTES.fullmatch(callee):
            yield "pasted"
        elif callee in _HANDS_ON:
            yield from self._of(call, seen)
        else:
            yield "count" if callee in TAKE_A_COUNT else "other"

    def _holders(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node
