"""Takes a cell apart: each tool with what it uses, its tests, and the rest, which then runs."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from auto_tool_agent.forge.checks import name_fault
from auto_tool_agent.forge.scope import Draft, Scope
from auto_tool_agent.forge.statements import Statement, statements_of
from auto_tool_agent.guest.known import CELL_FUNCTIONS
from auto_tool_agent.library.packages import HEADER


@dataclass(frozen=True)
class Parts:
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


def take_apart(code: str, earlier: Sequence[Statement], existing: Callable[[set[str]], Collection[str]]) -> Parts:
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
    return Parts(drafts, [*loading, *_rest(cell, taken, scope)], header)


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
