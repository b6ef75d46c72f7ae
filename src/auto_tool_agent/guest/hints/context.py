"""What hints are made from: the failed expression with the values around it, and the phrases that show them.

No written code is run to find or show a value. Data is always short and in quotes.
"""

import ast
import difflib
import inspect
import itertools
import linecache
import re
import traceback
from collections.abc import Iterable, Iterator
from datetime import date
from types import MemberDescriptorType, TracebackType
from typing import Any

from auto_tool_agent.guest.preview import shape

UNKNOWN: Any = object()
"""The value of an expression that only running it would give."""
_CANDIDATES = 2000


class ErrorContext:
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


def nearest(word: str, names: Iterable[Any], cutoff: float = 0.6) -> list[str]:
    """The same word in another case or with other separators, or else up to three that are like it."""
    wanted = fold(word)
    folded = {name: fold(name) for name in itertools.islice(names, _CANDIDATES) if isinstance(name, str)}
    folded.pop(word, None)
    if same := [name for name, letters in folded.items() if letters == wanted]:
        return same[:3]
    scores = {name: _likeness(wanted, letters) for name, letters in folded.items()}
    least = max(cutoff, max(scores.values(), default=0) - 0.1)
    return sorted((name for name in scores if scores[name] >= least), key=lambda name: -scores[name])[:3]


def fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:80]).lower()


def did_you_mean(names: Iterable[str]) -> str:
    """A sentence with a space after it, or nothing."""
    choices = " or ".join(map(sample, names))
    return f"Did you mean {choices}? " if choices else ""


def listed(values: Iterable[Any], characters: int = 150) -> str:
    return _joined(map(sample, values), characters)


def sample(value: Any, depth: int = 2) -> str:
    """A short repr. That of any other class might be written code, and is not called."""
    if isinstance(value, dict):
        pairs = (f"{sample(key, 0)}: {sample(item, depth - 1)}" for key, item in value.items())
        return f"{{{_joined(pairs, 50) if depth > 0 else '...'}}}"
    if isinstance(value, list | tuple):
        items = _joined((sample(item, depth - 1) for item in value), 50) if depth > 0 else "..."
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, str | bytes):
        return repr(value[:60]) + "..." * (len(value) > 60)
    if isinstance(value, date):
        return repr(value.isoformat())
    return repr(value)[:40] if type(value) in (int, float, bool, type(None)) else f"<{type(value).__name__}>"


def code(node: ast.AST | None) -> str:
    """The expression as the model could write it again."""
    return text if node and len(text := ast.unparse(node)) <= 50 else "value"


def it_is(node: ast.AST | None, value: Any) -> str:
    """Such as "rows is a list of 2 dicts with keys 'a', 'b'."."""
    if value is None:
        return f"{code(node)} is None."
    if isinstance(value, list | tuple | dict) and not value:
        return f"{code(node)} is an empty {'dict' if isinstance(value, dict) else type(value).__name__}."
    if isinstance(value, dict):
        return f"{code(node)} is a dict with keys {listed(value)}."
    kind = shape(value).partition(" with keys ")[0]  # the keys are data, and so are quoted here
    start = f"{code(node)} is {'an' if kind[0] in 'aeiou' else 'a'} {kind}"
    if isinstance(value, list | tuple) and isinstance(value[0], dict):
        return f"{start} with keys {listed(value[0], 110)}."
    return f"{start}." if (shown := sample(value)).startswith("<") else f"{start}: {shown}."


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


def _joined(texts: Iterable[str], characters: int) -> str:
    shown: list[str] = []
    for text in texts:
        if shown and len(", ".join([*shown, text])) > characters:
            return ", ".join([*shown, "..."])
        shown.append(text)
    return ", ".join(shown)


def _likeness(wanted: str, letters: str) -> float:
    ratio = difflib.SequenceMatcher(None, wanted, letters).ratio()
    short, long = sorted((wanted, letters), key=len)
    is_part = (len(short) > 3 and short in long) or (len(short) > 1 and short == wanted and long.endswith(short))
    return max(ratio, 0.7 + ratio / 10) if is_part else ratio
