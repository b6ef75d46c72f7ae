"""Writes the made part of a test file, and runs such a text."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from auto_tool_agent.guest import made_tests
from auto_tool_agent.guest.made_tests.code import Code
from auto_tool_agent.guest.made_tests.data import (
    IDENTIFIER,
    NOW,
    WORD,
    Data,
    emptied,
    mapped,
    slots,
    tables_in,
    without,
)
from auto_tool_agent.guest.made_tests.runner import Raised, Runner, Trial, in_brief

_WIDTH, _LONGEST_RESULT, _LONGEST_VARIANT, _MOST_FIELDS, _SHOWN = 120, 8000, 400, 4, 200
_HEAD = """\
# They run {name} on made-up data, with the clock at {now:%Y-%m-%d %H:%M} UTC.
# They pin what it does and show that it is sturdy. They cannot show that it does what was meant.
from auto_tool_agent.guest import made_tests  # noqa: E402

made_result = made_tests.Runner("{name}", __file__{order})

MADE_UP = {data}
"""
_PAGES = """\
def test_made_page_breaks_do_not_matter():
    assert made_result(MADE_UP, page_size=1) == made_result(MADE_UP)
"""


def write_tests(runner: Runner, data: Data, base: Trial, code: Code) -> str:
    order = "" if runner.in_order else ", in_order=False"
    head = _HEAD.format(name=runner.name, now=NOW, order=order, data=literal(data, 0, len("MADE_UP = ")))
    return "\n\n".join([head, *_tests(runner, data, base, code)])


def _tests(runner: Runner, data: Data, base: Trial, code: Code) -> Iterator[str]:
    yield _test("result_is_as_pinned", "MADE_UP", base.result, longest=_LONGEST_RESULT)
    if base.world.could_page:
        if (paged := runner(data, page_size=1)) == base.result:
            yield _PAGES
        else:
            found = "Its result changes when the rows come in several pages, so it may read only the first."
            yield _test("with_one_row_on_a_page", "MADE_UP, page_size=1", paged, found)
    if (empty := emptied(data)) != data:
        result = runner(empty)
        yield _test("with_no_rows", "made_tests.emptied(MADE_UP)", result, _finding("With no rows", result))
    names = set[str]()
    for field in _optional_fields(data, code)[: 2 if code.has_query else _MOST_FIELDS]:
        name = "_".join(
            WORD.findall(re.sub("(?<=[a-z])(?=[A-Z])", " ", field).lower().encode("ascii", "ignore").decode())
        )
        if name not in names:
            names.add(name)
            result, given = runner(without(data, field)), f"made_tests.without(MADE_UP, {literal(field)})"
            yield _test(f"without_{name}", given, result, _finding(f"When a row has no {literal(field)}", result))
    for number, (name, value) in enumerate(_other_arguments(data, code), 1):
        varied = mapped(data)
        varied[0]["content"][name] = value
        given = f'[{{"kind": "arguments", "content": {literal(varied[0]["content"], 4)}}}]'
        yield _test(f"with_other_arguments_{number}", given, runner(varied))


def _optional_fields(data: Data, code: Code) -> list[str]:
    """Those that the code reads, its conditions' first. A row is not expected to lack its own name."""
    fields: list[str] = []
    for source in data[1:]:
        tables = list(tables_in(source.get("content")))
        # A reply of AWS may be one row, and leaves out whatever is not set.
        for holder, key, _ in slots(source.get("content") if source["kind"] == "aws" else tables):
            if isinstance(key, str) and all(holder[key] is not table for table in tables):
                fields.append(key)
    named = [field for field in dict.fromkeys(fields) if code.mentions(field) and not IDENTIFIER.search(field)]
    return sorted(named, key=lambda field: not code.decides_by(field))


def _other_arguments(data: Data, code: Code) -> list[tuple[str, Any]]:
    """A tool that reads nothing has only its arguments to vary."""
    given = (
        data[0]["content"].items()
        if len(data) == 1 and not any(isinstance(one, list) for one in data[0]["content"].values())
        else ()
    )
    edges = [
        one + step
        for _, constants in code.conditions
        for one in constants
        if type(one) is int and one < 1000
        for step in (0, 1, -1)
    ]
    others: list[tuple[str, Any]] = [
        (name, other)
        for name, value in given
        if type(value) in (int, float)
        for other in (0, 3, *edges)
        if other != value
    ]
    others += [(name, not value) for name, value in given if isinstance(value, bool)]
    others += [(name, "") for name, value in given if isinstance(value, str) and value]
    return list(dict.fromkeys(others))[:6]


def _finding(when: str, result: Any) -> str:
    if not isinstance(result, Raised) or result.is_clear:
        return ""
    return f"{when}, it fails with {result.kind}: {' '.join(result.message.split())[:_SHOWN]}".removesuffix(": ")


def _test(name: str, given: str, result: Any, found: str = "", longest: int = _LONGEST_VARIANT) -> str:
    call = f"made_result({given})"
    if len(repr(result)) > longest:
        call, result = f"made_tests.in_brief({call})", in_brief(result)
    start = f"    assert {call} == "
    return (
        f"def test_made_{name}():\n"
        + f"    # Found: {found}\n" * bool(found)
        + f"{start}{literal(result, 4, len(start) - 4)}\n"
    )


def literal(value: Any, indent: int = 0, taken: int = 0) -> str:
    """Python for the value, on one line if that fits."""
    if not isinstance(value, dict | list):
        return _plain_literal(value)
    start, end = "{}" if isinstance(value, dict) else "[]"
    labels = [f"{literal(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
    items = zip(labels, value.values() if isinstance(value, dict) else value, strict=True)
    parts = [label + literal(item, indent + 4, len(label)) for label, item in items]
    line = start + ", ".join(parts) + end
    if not parts or ("\n" not in line and indent + taken + len(line) < _WIDTH):
        return line
    return start + "".join(f"\n{' ' * (indent + 4)}{part}," for part in parts) + f"\n{' ' * indent}{end}"


def read_literal(text: str) -> Any:
    return eval(text, {"made_tests": made_tests})


def _plain_literal(value: Any) -> str:
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(str(value))
        case date():
            return f'made_tests.time("{value.isoformat()}")'
        case Decimal():
            return f'made_tests.Decimal("{value}")'
        case Raised():
            return f'made_tests.Raised("{value.kind}")'
    return repr(value)


class WrittenTests:
    """The text of made tests, pointed at a tool that need not be the one that it was made for."""

    def __init__(self, text: str, name: str, sources: Mapping[str, str]) -> None:
        self._tree = ast.parse(text)
        self._names: dict[str, Any] = {"__file__": f"test_{name}.py"}
        exec(compile(self._tree, f"test_{name}.py", "exec"), self._names)
        self.runner: Runner = self._names["made_result"]
        self.runner.name, self.runner.sources = name, dict(sources)
        self.data: Data = self._names["MADE_UP"]
        self._tests = [node for node in self._tree.body if isinstance(node, ast.FunctionDef)]

    def passed(self) -> int | None:
        """How many there are, or None if one fails."""
        try:
            for test in self._tests:
                self._names[test.name]()
        except AssertionError:
            return None
        return len(self._tests)

    def changes(self) -> Iterator[tuple[str, str, str]]:
        """Each test that fails, with what it pins and what the tool now gives."""
        for test in self._tests:
            [check] = [node for node in ast.walk(test) if isinstance(node, ast.Compare)]
            now, pinned = (
                eval(compile(ast.Expression(side), "", "eval"), self._names)
                for side in (check.left, *check.comparators)
            )
            if now != pinned:
                yield test.name, *_difference(pinned, now)


def _difference(pinned: Any, now: Any) -> tuple[str, str]:
    if isinstance(pinned, list) and isinstance(now, list):
        gone, new = ([row for row in one if row not in other] for one, other in ((pinned, now), (now, pinned)))
        if (gone or new) and len(repr([pinned, now])) > _SHOWN:
            return _with_rows(pinned, gone), _with_rows(now, new)
    return _shown(pinned), _shown(now)


def _with_rows(rows: list[Any], own: list[Any]) -> str:
    return f"a list of {len(rows)}" + (f" with {_shown(own)}" if own else "")


def _shown(value: Any) -> str:
    text = f"an error ({value.kind})" if isinstance(value, Raised) else repr(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
