"""A cell as top-level statements that know the names they bind, use and change, and so which cells need which."""

import ast
import symtable
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_CHANGING_METHODS = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear", "sort"}
_MAKERS = {
    *("client", "resource", "Session", "Client", "Config", "get_paginator", "Bucket", "Table", "getLogger", "getenv"),
    *("date", "datetime", "timedelta", "timezone", "ZoneInfo", "now", "utcnow", "today", "Decimal", "Path", "compile"),
    *("dict", "list", "set", "frozenset", "tuple", "range", "int", "float", "str", "split", "join", "format", "strip"),
    *("Counter", "defaultdict", "namedtuple", "TypeVar", "TypedDict", "ip_network"),
}


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    text: str

    @cached_property
    def binds(self) -> set[str]:
        return bound_names(self._symbols)

    @property
    def surely_binds(self) -> set[str]:
        """However it runs. A plain condition always does, as in `while (reply := poll()).is_running`."""
        if not isinstance(self.node, ast.If | ast.While):
            return self.binds if self.is_definition else set()
        nodes = list(ast.walk(self.node.test))
        may_skip = any(isinstance(node, ast.BoolOp | ast.IfExp | ast.Lambda | ast.comprehension) for node in nodes)
        return set() if may_skip else {node.target.id for node in nodes if isinstance(node, ast.NamedExpr)}

    @cached_property
    def uses(self) -> set[str]:
        return used_names(self._symbols)

    @cached_property
    def changes(self) -> set[str]:
        """The outer variables whose contents it alters."""
        changed: set[str] = set()
        for node in ast.walk(self.node):
            match node:
                case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del()):
                    changed.add(_root(node))
                case ast.Call(func=ast.Attribute(attr=method)) if method in _CHANGING_METHODS:
                    changed.add(_root(node.func))
                case ast.Global(names=names):
                    changed.update(names)
        return changed & self.uses

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, Definition) else ""

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef)

    @property
    def is_documented(self) -> bool:
        return isinstance(self.node, Definition) and bool(ast.get_docstring(self.node))

    @property
    def is_import(self) -> bool:
        body = self.node.body if isinstance(self.node, ast.Try) else [self.node]
        return all(isinstance(node, ast.Import | ast.ImportFrom) for node in body)

    @property
    def is_definition(self) -> bool:
        """An import, a function, a class or a plain assignment: what can be carried into a module."""
        return self.is_import or isinstance(self.node, Definition | ast.Assign | ast.AnnAssign)

    @property
    def is_repeatable(self) -> bool:
        """Whether it may run both in the cell and in a tool's module: it calls nothing that reads or acts."""
        if self.is_import or self.name:
            return True
        calls = [ast.unparse(node.func) for node in ast.walk(self.node) if isinstance(node, ast.Call)]
        return self.is_definition and all(
            call.rpartition(".")[2] in _MAKERS or call == "os.environ.get" for call in calls
        )

    @property
    def is_test(self) -> bool:
        if isinstance(self.node, ast.ClassDef) and any("TestCase" in ast.unparse(base) for base in self.node.bases):
            return True
        return self.name.startswith("test" if self.is_function else "Test") and not self.is_marked_as_tool

    @property
    def is_marked_as_tool(self) -> bool:
        decorators = self.node.decorator_list if isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef) else []
        called = [decorator.func if isinstance(decorator, ast.Call) else decorator for decorator in decorators]
        return any(ast.unparse(decorator).rpartition(".")[2] == "tool" for decorator in called)

    @cached_property
    def _symbols(self) -> symtable.SymbolTable:
        return symtable.symtable(self.text, "<cell>", "exec")


def statements_of(code: str) -> list[Statement]:
    """An `if __name__ == "__main__":` block counts as its statements, and an import as one for each name."""
    lines = code.split("\n")
    found = []
    for node in ast.parse(code).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            found += statements_of("\n".join(map(ast.unparse, node.body)))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            found += [Statement(single, ast.unparse(single)) for single in _single_imports(node)]
        elif isinstance(node, Definition):
            first = min(part.lineno for part in [node, *node.decorator_list])
            found.append(Statement(node, "\n".join(lines[first - 1 : node.end_lineno])))
        else:
            found.append(Statement(node, ast.get_source_segment(code, node) or ""))
    return found


def _root(node: ast.expr) -> str:
    """The `a` of `a.b[c].d`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _single_imports(node: ast.Import | ast.ImportFrom) -> Iterator[ast.stmt]:
    for alias in node.names:
        yield ast.Import([alias]) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, [alias], node.level)


def bound_names(module: symtable.SymbolTable) -> set[str]:
    return {symbol.get_name() for symbol in module.get_symbols() if symbol.is_assigned() or symbol.is_imported()}


def used_names(table: symtable.SymbolTable) -> set[str]:
    """The module-level names that the code reads, at any depth."""
    symbols = [symbol for symbol in table.get_symbols() if symbol.is_referenced() or symbol.is_declared_global()]
    here = {symbol.get_name() for symbol in symbols if table.get_type() == "module" or symbol.is_global()}
    return here.union(*map(used_names, table.get_children()))


def cells_behind(cells: Sequence[str]) -> list[int]:
    """The places of the last cell and of those whose variables reach it, directly or through each other."""
    places: list[int] = []
    wanted: set[str] = set()
    for place in reversed(range(len(cells))):
        statements = [one for one in statements_of(cells[place]) if not one.text.startswith("from sandbox.")]
        own = {name for one in statements if not one.is_import for name in one.binds | one.changes}
        if places and not own & wanted:
            continue
        places.insert(0, place)
        for statement in reversed(statements):
            wanted = (wanted - statement.surely_binds) | statement.uses
    return places
