"""What a tool's code says of its data, and the same code with its conditions watched."""

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from auto_tool_agent.guest.made_tests.data import WORD, letters, words_in
from auto_tool_agent.guest.made_tests.values import meaning

WATCHER = "_made_tests_watcher"
_QUERY = re.compile(r"\bselect\b.*\bfrom\b", re.I | re.S)
_CLAUSE = re.compile(r"\b(?:select|from|where|or|and(?! +['\d])|group by|order by|having|when|then|limit)\b", re.I)
_DECIDES = re.compile(r"[<>=]|\b(like|in|is|between)\b", re.I)
_IN_A_QUERY = re.compile(r"'([^']*)'|\"([^\"]*)\"|(?<![\w.])(\d+(?:\.\d+)?)\b|(\w+)")
_NO_ORDER = re.compile(r"\b(set|frozenset|listdir|scandir|walk|r?glob|iterdir|as_completed)\(")
_SORTS = re.compile(r"\b(sorted|sort|sort_values|most_common|nlargest|nsmallest)\(|\border\s+by\b", re.I)
_READERS = ("read_aws", "read_table", "sql", "open")
_MOST_OPERANDS = 5000


class Code:
    """A tool with the tools that it imports."""

    def __init__(self, sources: Iterable[str]) -> None:
        self.text = "\n".join(sources := list(sources))
        self.words = words_in(self.text)
        self.fields: set[str] = set()
        """The letters of each name that may be a field's."""
        self.conditions: list[tuple[set[str], list[Any]]] = []
        """The fields and the constants of each."""
        self.numbers: list[float] = []
        self.has_query = self._has_set = False
        nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
        self._values: dict[str, list[ast.expr]] = {}
        """What is assigned to each variable."""
        for node in nodes:
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self._values.setdefault(node.targets[0].id, []).append(node.value)
        for node in nodes:
            self._note(node)

    @property
    def keeps_order(self) -> bool:
        """False if the order of its rows may be a set's, a folder's or a query's, which differ from run to run."""
        return bool(_SORTS.search(self.text)) or not (self._has_set or self.has_query or _NO_ORDER.search(self.text))

    def mentions(self, field: object) -> bool:
        return letters(field) in self.fields

    def decides_by(self, field: str) -> bool:
        return any(letters(field) in fields for fields, _ in self.conditions)

    def constants_for(self, field: str) -> list[Any]:
        found = (one for fields, constants in self.conditions if letters(field) in fields for one in constants)
        return list(dict.fromkeys(found))

    def _note(self, node: ast.AST) -> None:
        self._has_set |= isinstance(node, ast.Set | ast.SetComp)
        if isinstance(node, ast.JoinedStr):
            text = " ".join(str(part.value) for part in node.values if isinstance(part, ast.Constant))
            if _QUERY.search(text):
                self._note_query(text)
        elif isinstance(node, ast.Attribute | ast.keyword):
            self.fields.add(letters(node.attr if isinstance(node, ast.Attribute) else node.arg))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            self.fields.add(letters(node.value))
            if _QUERY.search(node.value):
                self._note_query(node.value)
            elif " " not in node.value:  # a path of keys, perhaps
                self.fields.update(WORD.findall(node.value.lower()))
        elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
            self.numbers.append(node.value)  # type: ignore[arg-type]
        for test in _tests_of(node):
            if not isinstance(test, ast.BoolOp):
                self._note_condition(test)

    def _note_condition(self, test: ast.expr) -> None:
        names = [node.id for node in ast.walk(test) if isinstance(node, ast.Name)]
        values = [one for name in names for one in self._values.get(name, ()) if not isinstance(one, ast.ListComp)]
        values = [one for one in values if getattr(getattr(one, "func", None), "id", "") not in _READERS]
        nodes = [node for part in (test, *values) for node in ast.walk(part)]
        keys = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
        keys += [one.args[0] for one in nodes if isinstance(one, ast.Call) and one.args and _takes_a_key(one)]
        constants = [node for node in nodes if isinstance(node, ast.Constant) and type(node.value) in (str, int, float)]
        self.conditions.append(
            ({letters(one.value) for one in constants}, [one.value for one in constants if one not in keys])
        )

    def _note_query(self, query: str) -> None:
        self.has_query = True
        for clause in _CLAUSE.split(query):
            parts = _IN_A_QUERY.findall(clause)
            self.fields |= (fields := {letters(quoted or bare) for _, quoted, _, bare in parts})
            numbers = [float(number) for _, _, number, _ in parts if number]
            self.numbers += numbers
            if _DECIDES.search(clause):
                self.conditions.append((fields, [*(text.strip("%") for text, *_ in parts if text), *numbers]))


def _takes_a_key(call: ast.Call) -> bool:
    return getattr(call.func, "attr", "") in ("get", "days_since", "days_until")


def _tests_of(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        return [node.test]
    if isinstance(node, ast.Compare):
        return [node]
    return node.values if isinstance(node, ast.BoolOp) else node.ifs if isinstance(node, ast.comprehension) else []


class Watcher:
    """How each condition came out in one call."""

    def __init__(self) -> None:
        self.outcomes = Counter[tuple[str, object]]()
        self.operands: list[tuple[Any, Any]] = []
        self._left: dict[str, Any] = {}

    def truth(self, site: str, value: Any) -> Any:
        if value is None or isinstance(value, int | float | str | list | dict | set | tuple):
            self.outcomes[site, None if value is None else bool(value)] += 1
        else:
            self.outcomes[site, True] += 1
        return value

    def left(self, site: str, value: Any) -> Any:
        self._left[site] = value
        return value

    def right(self, site: str, value: Any) -> Any:
        left, self._left[site] = self._left.get(site), value
        if len(self.operands) < _MOST_OPERANDS:
            self.operands.append((left, value))
            self.outcomes[site, _relation(left, value)] += 1
        return value


def _relation(left: Any, right: Any) -> object:
    """The side of the edge, and whether it is next to it."""
    one, other = meaning(left), meaning(right)
    if isinstance(one, datetime) and isinstance(other, datetime):
        one, other = one.timestamp() / 86_400, other.timestamp() / 86_400
    if isinstance(one, float) and isinstance(other, float):
        return (one > other) - (one < other), abs(one - other) <= 1
    if isinstance(one, str) and isinstance(other, str):
        return (one > other) - (one < other), one in other
    with contextlib.suppress(TypeError):
        if isinstance(right, list | tuple | set | dict) and left in right:
            return left if isinstance(left, str) and isinstance(right, list | tuple) and len(right) < 5 else "in"
    return type(left).__name__, left is True


class Watched(ast.NodeTransformer):
    """Passes operands and truth values through the `Watcher`, which changes none of them."""

    def __init__(self, name: str) -> None:
        self._name = name

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.Compare):
            node.left = self._through("left", node, node.left)
            node.comparators = [self._through("right", node, one) for one in node.comparators]
        elif isinstance(node, ast.If | ast.IfExp | ast.While):
            node.test = self._through("truth", node.test, node.test)
        elif isinstance(node, ast.BoolOp | ast.comprehension):
            _tests_of(node)[:] = [self._through("truth", one, one) for one in _tests_of(node)]
        return node

    def _through(self, method: str, at: ast.expr, value: ast.expr) -> ast.expr:
        site = f"{self._name}:{at.lineno}:{at.col_offset}:{at.end_col_offset}:{method == 'truth'}"
        function = ast.Attribute(ast.Name(WATCHER, ast.Load()), method, ast.Load())
        return ast.copy_location(ast.Call(function, [ast.Constant(site), value], []), value)
