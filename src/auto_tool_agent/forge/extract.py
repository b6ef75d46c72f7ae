"""Takes a cell apart: each tool with the imports, constants and helpers that it needs, its tests, and the rest."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from auto_tool_agent.forge.checks import name_fault
from auto_tool_agent.forge.statements import Statement, statements_of
from auto_tool_agent.guest.known import CELL_FUNCTIONS
from auto_tool_agent.library.packages import HEADER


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


@dataclass(frozen=True)
class CellParts:
    drafts: list[Draft]
    rest: list[Statement]
    header: str = ""
    """The PEP 723 block, which goes with the tools and with the rest."""

    @property
    def code(self) -> str:
        """The rest, as it is run. A class that a tool took is imported from there, so that both mean the same one."""
        homes = {statement: draft.name for draft in self.drafts for statement in draft.carried}
        lines = [
            f"from sandbox.{homes[statement]} import {statement.name}"
            if statement in homes and isinstance(statement.node, ast.ClassDef)
            else statement.text
            for statement in self.rest
        ]
        return self.header + "\n".join([*lines, "final_answer(result)"] if _ends_with_result(self.rest) else lines)


def with_outdated_tools(code: str, drafts: Iterable[Draft]) -> str:
    """A cell that mends a helper or a constant of an earlier tool means that tool to change, so it is written again."""
    cell = statements_of(code)
    bound = {name: statement.text for statement in cell for name in statement.binds}
    outdated = [
        draft.text
        for draft in drafts
        if draft.name not in bound
        and any(bound.get(name, old.text) != old.text for old in draft.carried for name in old.binds)
    ]
    return "\n".join([*outdated, code])


def take_apart(code: str, earlier: Sequence[Statement], existing: Callable[[set[str]], Collection[str]]) -> CellParts:
    """`earlier` is what the run's earlier cells left in the jail. `existing` picks the tools out of some names."""
    cell = [statement for statement in statements_of(code) if not _is_provided(statement)]
    tools = _tools_in(cell, earlier)
    tests = [statement for statement in cell if statement.is_test]
    others = [statement for statement in cell if not statement.is_test and statement.name not in tools]
    scope = Scope([statement for statement in earlier if not statement.binds & tools.keys()], others)
    named = {test: scope.reach([test]) for test in tests}
    # A test that names one of the cell's tools is that tool's, whichever older tools it calls as well.
    subjects = {test: names & tools.keys() or set(existing(names - scope.names)) for test, names in named.items()}
    drafts = [
        scope.draft(name, tools.get(name), [test for test in tests if name in subjects[test]])
        for name in dict.fromkeys([*tools, *(name for test in tests for name in sorted(subjects[test]))])
    ]
    taken = [*tools.values(), *(test for test in tests if subjects[test])]
    header = f"{found[0]}\n" if (found := HEADER.search(code)) else ""
    drafts = [replace(draft, source=draft.source and header + draft.source) for draft in drafts]
    loading = statements_of("\n".join(f"from sandbox.{name} import {name}" for name in tools if not name_fault(name)))
    return CellParts(drafts, [*loading, *_rest(cell, taken, scope)], header)


def tools_defined_by(code: str, earlier: Sequence[Statement]) -> list[str]:
    return list(_tools_in([statement for statement in statements_of(code) if not _is_provided(statement)], earlier))


def _is_provided(statement: Statement) -> bool:
    """Models import or define `tool` and `final_answer` from memories of other agents. Ours are always there."""
    imported_or_defined = statement.is_import or (statement.is_function and not statement.is_marked_as_tool)
    return imported_or_defined and bool(statement.binds & {"tool", "final_answer"})


def _tools_in(cell: list[Statement], earlier: Sequence[Statement]) -> dict[str, Statement]:
    if marked := {statement.name: statement for statement in cell if statement.is_marked_as_tool}:
        return marked
    # Small models forget the decorator. A function is then taken for a tool if it is tested or documented like one.
    functions = [statement for statement in cell if statement.is_function and not statement.is_test]
    tested = {name for statement in cell if statement.is_test for name in statement.uses}
    helpers = {name for function in functions if function.name != "main" for name in function.uses - {function.name}}
    scope = Scope(earlier, cell)
    return {
        function.name: function
        for function in functions
        if function.name in tested or (function.is_documented and function.name not in helpers)
        if function.name != "main" and not name_fault(function.name) and not scope.faults(function)
        if not scope.reach([function]) & set(CELL_FUNCTIONS)
    }


def _rest(cell: list[Statement], taken: list[Statement], scope: Scope) -> list[Statement]:
    """Leaves out what the forge took, the calls that would run its tests on the real account, and their imports."""
    names = {statement.name for statement in taken}
    tests = [statement for statement in taken if statement.is_test]
    rest = [statement for statement in cell if statement.name not in names]
    if not tests:
        return rest
    rest = [kept for statement in rest for kept in _without_calls(statement, tests)]
    for_tests = {statement for statement in scope.carried(tests) if re.search(r"\b(pytest|moto|mock)", statement.text)}
    needed = scope.carried([statement for statement in rest if statement not in for_tests])
    return [statement for statement in rest if statement not in for_tests or statement in needed]


def _without_calls(statement: Statement, tests: list[Statement]) -> list[Statement]:
    runs_tests = re.compile("|".join([r"\b(pytest|unittest)\.main\(", *(rf"\b{test.name}\(" for test in tests)]))

    class Remover(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.stmt:
            return ast.Pass() if runs_tests.search(ast.unparse(node)) else node

    if not runs_tests.search(statement.text):
        return [statement]
    return [
        kept for kept in statements_of(ast.unparse(Remover().visit(ast.parse(statement.text)))) if kept.text != "pass"
    ]


def _ends_with_result(statements: list[Statement]) -> bool:
    """Printing a part of it, such as its keys or its length, is looking and not answering."""
    for statement in reversed(statements):
        if isinstance(statement.node, ast.Assign | ast.AnnAssign) and statement.binds == {"result"}:
            return True
        prints_it = statement.text.startswith("print(") and "result" in statement.uses
        if not prints_it or re.search(r"\bresult[.\[]|\b(len|type|dir)\(result", statement.text):
            return False
    return False
