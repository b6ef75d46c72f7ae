"""The evaluator of a task's tests. It runs the candidate and then each test, in one namespace."""

import ast
import sys
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

_VALUE_CHARACTERS = 200


def run_tests(program_path: str, before: str, after: str, tests: list[str]) -> dict[str, Any]:
    """The score is 1 if every test ran to its end, else 0. It raises if the candidate does, or exits."""
    warnings.simplefilter("ignore")
    module = sys.modules["candidate"] = ModuleType("candidate")
    namespace = vars(module)
    exec(before, namespace)
    exec(compile(Path(program_path).read_bytes(), program_path, "exec"), namespace)
    exec(after, namespace)
    for test in tests:
        if fault := _fault_of(test, namespace):
            return {"combined_score": 0, "failed": fault}
    return {"combined_score": 1}


def _fault_of(test: str, namespace: dict[str, Any]) -> str:
    shown = test.strip().rpartition("\n")[2]
    try:
        match ast.parse(test).body:
            case [ast.Assert(ast.Compare(left, [ast.Eq()], [right]))]:
                sides = [compile(ast.Expression(side), "<test>", "eval") for side in (left, right)]
                given, wanted = [eval(side, namespace) for side in sides]
                return "" if given == wanted else f"{shown}\nIt gave {repr(given)[:_VALUE_CHARACTERS]}"
        exec(compile(test, "<test>", "exec"), namespace)
    except BaseException as error:
        return f"{shown}\n{type(error).__name__}: {error}".removesuffix(": ")
    return ""
