"""Runs an evaluator, in a process of its own inside the jail. Its orders come as JSON on stdin."""

import json
import linecache
import os
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

_KEY = "combined_score"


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
        return _read(evaluate(candidate)) if candidate else (0.0, "")
    except BaseException as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        return None, "".join(traceback.format_exception(type(error), error, frames, limit=-3))


def _read(result: Any) -> tuple[float | None, str]:
    """A dict, or an object with the `metrics` and `artifacts` of OpenEvolve's EvaluationResult."""
    metrics = getattr(result, "metrics", result)
    if not isinstance(metrics, Mapping):
        return None, f"evaluate gave a {type(result).__name__}. It must give a dict with {_KEY}."
    others = {**metrics, **getattr(result, "artifacts", {})}
    said = [f"{name}: {value}" for name, value in others.items() if name != _KEY]
    if not hasattr(score := metrics.get(_KEY), "__float__"):
        return None, "\n".join([*said, f"evaluate gave no number under {_KEY}."])
    return float(score), "\n".join(said)  # type: ignore[arg-type]


def main() -> None:
    orders = json.load(sys.stdin)
    result = Path(orders.pop("result"))
    result.write_text(json.dumps(verdict_on(**orders)))
    os._exit(0)  # a candidate's threads and exit handlers get no turn


if __name__ == "__main__":
    main()
