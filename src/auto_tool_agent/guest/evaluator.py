"""Runs an evaluator, in a process of its own inside the jail. Its arguments come as JSON on stdin."""

import ast
import json
import linecache
import os
import sys
import traceback
import warnings
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

_KEY = "combined_score"
_VALUE_CHARACTERS = 200


def verdict_on(source: str, origin: str, candidate: str | None) -> tuple[float | None, str]:
    """With no candidate, it only loads the evaluator."""
    module = sys.modules["evaluator"] = ModuleType("evaluator")
    module.__file__ = origin
    sys.path.insert(0, str(Path(origin).parent))  # as OpenEvolve does
    linecache.cache[origin] = (len(source), None, source.splitlines(keepends=True), origin)
    try:
        exec(compile(source, origin, "exec"), vars(module))
        if not callable(evaluate := getattr(module, "evaluate", None)):
            return None, "It has no function evaluate(program_path). Add one."
        return _score_of(evaluate(candidate)) if candidate else (0.0, "")
    except BaseException as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        return None, "".join(traceback.format_exception(type(error), error, frames, limit=-3))


def main() -> None:
    arguments = json.load(sys.stdin)
    result = Path(arguments.pop("result"))
    result.write_text(json.dumps(verdict_on(**arguments)))
    os._exit(0)  # a candidate's threads and exit handlers get no turn


def run_tests(program_path: str, before: str, after: str, tests: list[str]) -> dict[str, Any]:
    """The evaluator of a task's tests, which run after the candidate and in its namespace.

    The score is 1 if every test ran to its end, else 0. It raises if the candidate does, or exits.
    """
    warnings.simplefilter("ignore")
    module = sys.modules["candidate"] = ModuleType("candidate")
    namespace = vars(module)
    exec(before, namespace)
    exec(compile(Path(program_path).read_bytes(), program_path, "exec"), namespace)
    exec(after, namespace)
    for test in tests:
        if problem := _failure_of(test, namespace):
            return {"combined_score": 0, "failed": problem}
    return {"combined_score": 1}


def _score_of(result: Any) -> tuple[float | None, str]:
    """A dict, or an object with the `metrics` and `artifacts` of OpenEvolve's EvaluationResult."""
    metrics = getattr(result, "metrics", result)
    if not isinstance(metrics, Mapping):
        return None, f"evaluate gave a {type(result).__name__}. It must give a dict with {_KEY}."
    others = {**metrics, **getattr(result, "artifacts", {})}
    output = [f"{name}: {value}" for name, value in others.items() if name != _KEY]
    if not hasattr(score := metrics.get(_KEY), "__float__"):
        return None, "\n".join([*output, f"evaluate gave no number under {_KEY}."])
    return float(score), "\n".join(output)  # type: ignore[arg-type]


def _failure_of(test: str, namespace: dict[str, Any]) -> str:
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


if __name__ == "__main__":
    main()
