"""Finds the imports, constants and helpers that a tool or a test needs: for its module, and to compare rewrites."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from auto_tool_agent.forge.statements import Statement, statements_of


@dataclass(frozen=True)
class Draft:
    name: str
    source: str | None
    """None if the cell holds only new tests for a tool that exists."""
    tests: str
    faults: tuple[str, ...] = ()
    text: str = ""
    """The function as it was written."""
    carried: tuple[Statement, ...] = ()
    """The constants, helpers and classes that went into its module."""


class Scope:
    """The statements that give names their values. A cell's own hide those of earlier cells."""

    def __init__(self, earlier: Sequence[Statement], cell: Sequence[Statement]) -> None:
        self._order = [*earlier, *cell]
        self._cell = cell
        self._sources: dict[str, list[Statement]] = {}
        for statement in earlier:
            self._sources |= {name: [statement] for name in statement.binds}
            self._sources |= {
                name: [*self._sources[name], statement] for name in _altered_by(statement) & self._sources.keys()
            }
        rebound = {name for statement in cell for name in statement.binds}
        self._sources = {name: found for name, found in self._sources.items() if name not in rebound}
        for statement in cell:
            for name in statement.binds | _altered_by(statement) & self._sources.keys():
                self._sources.setdefault(name, []).append(statement)
        self.names = {name for name, found in self._sources.items() if "sandbox" not in found[-1].text}

    def carried(self, roots: Iterable[Statement]) -> list[Statement]:
        """The definitions that the roots need, directly or through each other, in their order."""
        found: set[Statement] = set()
        waiting = [name for root in roots for name in _wanted_by(root)]
        while waiting:
            for statement in self._sources.get(waiting.pop(), []):
                if statement.is_definition and statement.binds and statement not in found:
                    found.add(statement)
                    waiting += _wanted_by(statement)
        return [statement for statement in self._order if statement in found or _applies_to_all(statement)]

    def reach(self, roots: list[Statement]) -> set[str]:
        return {name for statement in [*roots, *self.carried(roots)] for name in statement.uses}

    def faults(self, tool: Statement) -> list[str]:
        """A module would hold its own copy of a variable, so one that the cell or the tool changes cannot be shared."""
        module = [tool, *self.carried([tool])]
        outside = {name for statement in self._cell if statement not in module for name in statement.uses}
        shared = {name for statement in module for name in statement.changes} & outside
        variables = {name for name in self.reach([tool]) if not _is_constant(self._sources.get(name, []))}
        return [
            f"`{name}` is a variable of the cell, which a tool cannot share. Pass it as a parameter, or return it."
            for name in sorted(
                variables | {name for name in shared & self.names if not self._sources[name][0].is_import}
            )
        ]

    def draft(self, name: str, tool: Statement | None, tests: list[Statement]) -> Draft:
        if tool is None:
            return Draft(name, None, _module([*self.carried(tests), *tests]))
        module = self.carried([tool])
        shared = [statement for statement in module if not statement.is_import]
        own = [statement for statement in self.carried(tests) if statement not in shared]
        imports = [f"from sandbox.{name} import {helper}\n" for statement in shared for helper in statement.binds]
        # `patch("__main__.x")` must reach the tool's new home.
        test_source = re.sub(r"""(?<=["'])__main__\.""", f"sandbox.{name}.", _module([*own, *tests], imports))
        marked = Statement(tool.node, tool.text if tool.is_marked_as_tool else f"@tool\n{tool.text}")
        after = [statement for statement in shared if not statement.name and name in statement.uses]
        source = _module([*(statement for statement in module if statement not in after), marked, *after])
        return Draft(name, source, test_source if tests else "", tuple(self.faults(tool)), marked.text, tuple(shared))


def _wanted_by(statement: Statement) -> set[str]:
    """A test or a fixture names the fixtures that it wants as parameters."""
    if statement.is_test or "pytest.fixture" in statement.text:
        return statement.uses | {node.arg for node in ast.walk(statement.node) if isinstance(node, ast.arg)}
    return statement.uses


def _altered_by(statement: Statement) -> set[str]:
    return set() if statement.name else statement.changes


def _is_constant(sources: list[Statement]) -> bool:
    if all(statement.is_import or statement.name for statement in sources) or sources[0].is_import:
        return True
    return len(sources) == 1 and sources[0].is_repeatable


def _applies_to_all(statement: Statement) -> bool:
    return statement.is_import and statement.text.endswith("import *")


def _module(statements: list[Statement], imports: Sequence[str] = ()) -> str:
    head = [f"{statement.text}\n" for statement in statements if statement.is_import]
    body = [f"\n\n{statement.text}\n" for statement in statements if not statement.is_import]
    return "".join([*head, *imports, *body]).lstrip()


def lost_tests(name: str, before: str, after: str) -> str:
    """A warning, or nothing if each test is still there, under whichever name."""
    old, new = _tests_in(before), _tests_in(after)
    lost = [test for test, tree in old.items() if tree not in new.values()]
    kinds = {"changed": [test for test in lost if test in new], "dropped": [test for test in lost if test not in new]}
    what = " and ".join(f"{kind} {', '.join(tests)}" for kind, tests in kinds.items() if tests)
    return f"The model rewrote the tests of {name}: it {what}." if lost else ""


def _tests_in(source: str) -> dict[str, list[str]]:
    """Each test's syntax tree, with those of the constants, helpers and fixtures that it uses."""
    statements = statements_of(source)
    scope = Scope([], [statement for statement in statements if not statement.is_test])
    tests: dict[str, list[str]] = {}
    for test in (statement for statement in statements if statement.is_test):
        used = sorted(_tree(statement.node) for statement in scope.carried([test]) if not statement.is_import)
        if isinstance(test.node, ast.ClassDef):
            methods = {name: node for node in test.node.body if (name := getattr(node, "name", "")).startswith("test")}
            used += [_tree(node) for node in test.node.decorator_list]
            used += [_tree(node) for node in _undocumented(test.node) if node not in methods.values()]
            tests |= {f"{test.name}.{name}": [_tree(node), *used] for name, node in methods.items()}
        else:
            tests[test.name] = [_tree(test.node), *used]
    return tests


def _tree(node: ast.AST) -> str:
    """A function's name and docstring have no bearing on what it checks."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return " ".join(ast.dump(part) for part in [*node.decorator_list, node.args, *_undocumented(node)])
    return ast.dump(node)


def _undocumented(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> list[ast.stmt]:
    return node.body if ast.get_docstring(node) is None else node.body[1:]
