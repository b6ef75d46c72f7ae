"""Tells which of a tool's tests a rewrite has dropped or changed."""

import ast

from auto_tool_agent.forge.scope import Scope
from auto_tool_agent.forge.statements import statements_of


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
