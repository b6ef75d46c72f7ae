"""Having several agents attempt a hard task. Their files land in FILES."""

import itertools
import os
from typing import Any

from auto_tool_agent.tools.host import call_host
from auto_tool_agent.tools.toolbox.places import files_folder, find


def fast_solver(
    task: str,
    ext: str = ".py",
    evaluator: str | None = None,
    test: str | None = None,
    candidates: int = 3,
    keep_as: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Have several agents solve a hard task at once, and give the best as a dict of text, score, verdict and files.

    evaluator: a Python file whose evaluate(program_path) gives {"combined_score": number}. test: a command with
    {candidate}. keep_as: a function of the winner to keep as a tool. Options: agent_steps, refinements, target,
    eval_timeout.
    """
    return _solve("fast", task, ext, evaluator, None, test=test, candidates=candidates, keep_as=keep_as, **options)


def evolutive_problem_solver(
    task: str,
    ext: str = ".py",
    evaluator: str | None = None,
    test: str | None = None,
    initial: str | None = None,
    generations: int = 5,
    **options: Any,
) -> dict[str, Any]:
    """Evolve ever better solutions to a hard task, and give the best as a dict of text, score, verdict and files.

    initial: a file to start from. It takes plateau, and all that fast_solver takes.
    """
    return _solve("evolve", task, ext, evaluator, initial, test=test, generations=generations, **options)


def _solve(
    solver: str, task: str, ext: str, evaluator: str | None, initial: str | None, **options: Any
) -> dict[str, Any]:
    """Files are read and written here, with the jail's rights: the host is given no path to open."""
    if evaluator:
        options |= {"evaluator": str(find(evaluator).resolve()), "source": _read(evaluator)}
    result = call_host("solve", solver=solver, task=task, ext=ext, initial=initial and _read(initial), **options)
    folders = itertools.chain([files_folder()], (files_folder() / f"solver-{number}" for number in itertools.count(2)))
    folder = next(one for one in folders if not any(os.path.lexists(one / name) for name in result["files"]))
    folder.mkdir(exist_ok=True)
    for name, text in result["files"].items():
        (folder / name).write_bytes(text.encode())
    return {**result, "files": [str(folder / name) for name in result["files"]]}


def _read(name: str) -> str:
    return find(name).read_text(encoding="utf-8-sig")
