"""The expression that failed and the values around it, found without running any written code."""

import ast
import inspect
import itertools
import linecache
import traceback
from collections.abc import Iterator
from types import MemberDescriptorType, TracebackType
from typing import Any

UNKNOWN: Any = object()
"""The value of an expression that only running it would give."""


class Scene:
    def __init__(self, error: BaseException, written: list[TracebackType]) -> None:
        self.error, self.message = error, str(error)
        self.frame = written[-1].tb_frame
        self.is_in_written_code = written[-1].tb_next is None
        """Raised there, and not in a library that it called."""
        self._around = _nodes_around(written[-1])
        self.node = self._around[-1]
        self.variables: dict[str, Any] = {}
        for entry in reversed(written):  # a comprehension has a frame of its own, and sees that of its function
            self.variables = dict(entry.tb_frame.f_locals) | self.variables
            if not entry.tb_frame.f_code.co_name.endswith(("comp>", "<genexpr>")):
                break
        self.variables = self.frame.f_globals | self.variables
        if not self.frame.f_code.co_name.endswith(("comp>", "<lambda>")):
            self._restore_inlined_variables()

    def value(self, node: ast.AST | None) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return -number
            case ast.Name(name):
                return self.variables.get(name, self.frame.f_builtins.get(name, UNKNOWN))
            case ast.Attribute(owner, name):
                return _stored_attribute(self.value(owner), name)
            case ast.Subscript(owner, index):
                return _stored_item(self.value(owner), self.value(index))
        return UNKNOWN

    def parts(self) -> Iterator[tuple[ast.AST, Any]]:
        """The parts of the failed expression whose values are known, the largest first."""
        return ((node, value) for node in ast.walk(self.node) if (value := self.value(node)) is not UNKNOWN)

    def source_of(self, node: ast.AST | None) -> ast.expr | None:
        """What the loop goes over, if the node is a loop's variable."""
        name = node.id if isinstance(node, ast.Name) else ""
        return next((loop.iter for loop in self.loops() if getattr(loop.target, "id", None) == name), None)

    def loops(self) -> list[ast.For | ast.comprehension]:
        """Those that hold the failed expression, the innermost first."""
        outers = reversed(self._around)
        return [
            loop for one in outers for loop in ([one] if isinstance(one, ast.For) else getattr(one, "generators", []))
        ]

    def functions(self) -> list[str]:
        """The names of the functions in the traceback."""
        return [frame.f_code.co_name for frame, _ in traceback.walk_tb(self.error.__traceback__)]

    def local_of_library(self, kind: str) -> Any:
        """The innermost variable of the traceback whose class, or a base of it, has this name."""
        frames = [frame for frame, _ in traceback.walk_tb(self.error.__traceback__)]
        values = (value for frame in reversed(frames) for value in frame.f_locals.values())
        return next((value for value in values if is_a(value, kind)), None)

    def _restore_inlined_variables(self) -> None:
        """From Python 3.12 a comprehension's variables are gone once it has failed, so the first item stands in."""
        for outer in self._around[:-1]:
            for loop in outer.generators if isinstance(outer, ast.ListComp | ast.SetComp | ast.DictComp) else []:
                items = self.value(loop.iter)
                self.variables |= {node.id: UNKNOWN for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
                if isinstance(loop.target, ast.Name) and isinstance(items, list | tuple | dict):
                    self.variables[loop.target.id] = next(iter(items), UNKNOWN)


def is_a(value: Any, kind: str) -> bool:
    """By the class's name, so that no library is imported for the question."""
    return any(base.__name__ == kind for base in type(value).__mro__)


def _nodes_around(entry: TracebackType) -> list[ast.AST]:
    """From the module down to the smallest node that holds the failed instruction."""
    code = entry.tb_frame.f_code
    line, end_line, column, end_column = next(itertools.islice(code.co_positions(), entry.tb_lasti // 2, None))
    tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    holders = (
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt | ast.expr) and column is not None
        if (node.lineno, node.col_offset) <= (line, column)
        if (node.end_lineno, node.end_col_offset) >= (end_line, end_column)
    )
    return [tree, *holders]


def _stored_attribute(owner: Any, name: str) -> Any:
    found = UNKNOWN if owner is UNKNOWN else inspect.getattr_static(owner, name, UNKNOWN)
    if isinstance(found, MemberDescriptorType) and not isinstance(owner, type):
        return getattr(owner, name, UNKNOWN)
    is_computed = hasattr(type(found), "__get__") and not inspect.isfunction(found)
    return UNKNOWN if is_computed else found


def _stored_item(owner: Any, index: Any) -> Any:
    if isinstance(owner, dict) and type(index) in (str, int):
        return dict.get(owner, index, UNKNOWN)
    if type(owner) in (list, tuple, str) and type(index) is int and -len(owner) <= index < len(owner):
        return owner[index]
    return UNKNOWN
