"""What the server offers besides the live tools. Clients see these signatures and docstrings.

None takes a path: the host would open it, with more rights than the jail has.
"""

import inspect
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.library.version import Version
from auto_tool_agent.runner.run import Run

_REQUEST_BYTES = 200_000


@dataclass(frozen=True)
class Work:
    request: str
    do: Callable[[Run], Answer]


def ask(request: str, fresh: bool = False) -> Work:
    """Answer a request about AWS, files or web data. If no tool fits, one is written, tested and added to this server.

    Args:
        request: What is wanted, in plain words. Name files from the server's working folder.
        fresh: Ask the model anew, even if the code that answered this request before could be run again.
    """
    return Work(_checked(request), lambda run: replace(run, options=replace(run.options, fresh=fresh)).answer())


def fast_solver(
    task: str, ext: str = ".py", evaluator: str | None = None, test: str | None = None, candidates: int = 3
) -> Work:
    """Have several agents write a program or a text at once, and give the best. Slow, and costs many model calls.

    Args:
        task: What is to be made, in full.
        ext: The ending of the solution's file.
        evaluator: Python source whose evaluate(program_path) returns {"combined_score": number}. Higher is better.
        test: Or a command that scores the file {candidate}, by a number on its last line or else its exit status.
        candidates: How many agents work at once.
    """
    return _solving("fast", task, {"evaluator": evaluator}, ext=ext, test=test, candidates=candidates)


def evolutive_problem_solver(
    task: str,
    ext: str = ".py",
    evaluator: str | None = None,
    test: str | None = None,
    initial: str | None = None,
    candidates: int = 3,
    generations: int = 5,
    target: float | None = None,
) -> Work:
    """Breed ever better solutions to a task, and give the best. Slow, and costs many model calls.

    Args:
        task: What is to be made, in full.
        ext: The ending of the solution's file.
        evaluator: Python source whose evaluate(program_path) returns {"combined_score": number}. Higher is better.
        test: Or a command that scores the file {candidate}, by a number on its last line or else its exit status.
        initial: The text of a solution to start from.
        candidates: How many agents work in each generation.
        generations: How many follow the first.
        target: Stop once a solution scores this.
    """
    config = {"candidates": candidates, "generations": generations, "target": target}
    return _solving("evolve", task, {"evaluator": evaluator, "initial": initial}, ext=ext, test=test, **config)


OWN_TOOLS: dict[str, Callable[..., Work]] = {one.__name__: one for one in (ask, fast_solver, evolutive_problem_solver)}


def own_version(name: str) -> Version:
    return Version(name, inspect.getsource(OWN_TOOLS[name]))


def _solving(solver: str, task: str, texts: dict[str, str | None], **keywords: Any) -> Work:
    def do(run: Run) -> Answer:
        from auto_tool_agent.runner.solving import solve
        from auto_tool_agent.solvers.problem import SolverConfig

        with tempfile.TemporaryDirectory(prefix="auto_tool_agent-") as folder:
            for name, text in texts.items():
                if text:
                    keywords[name] = Path(folder, f"{name}.py")
                    keywords[name].write_bytes(text.encode(errors="replace"))
            result = solve(
                run, solver, keywords | {"agent_steps": min(SolverConfig.agent_steps, run.options.max_steps)}
            )
        return Answer.of({"solution": result.text, "verdict": result.verdict, "stopped": result.stopped})

    return Work(_checked(task), do)


def _checked(request: str) -> str:
    data = request.strip().encode(errors="replace")
    if not 0 < len(data) <= _REQUEST_BYTES:
        raise UsageError(f"Say what is wanted, in at most {_REQUEST_BYTES:,} bytes. Put data in a file, and name it.")
    return data.decode()
