"""Handing a part of the job to other agents, or a long text to the model.

With `restart_chat=False` a call goes on from the last one of its kind. The solvers' files land in FILES.
"""

import io
import itertools
import json
import os
from typing import Any

from auto_tool_agent.tools.host import call_host
from auto_tool_agent.tools.toolbox.places import files_folder, find
from auto_tool_agent.tools.toolbox.text_files import load_string_from_file
from auto_tool_agent.tools.web import visit_webpage


def subassistant(task_str: str, restart_chat: bool = True) -> Any:
    """Delegate a task, told in full, to a sub-assistant (another agent), and give its answer."""
    return _delegate("subassistant", task_str, restart_chat)


def coder_subassistant(task_str: str, restart_chat: bool = True) -> Any:
    """Delegate a programming task, told in full, to a coder sub-assistant, and give its answer."""
    return _delegate("coder", task_str, restart_chat)


def internet_search_subassistant(task_str: str, restart_chat: bool = True) -> Any:
    """Delegate research on the internet to a sub-assistant, and give its answer."""
    return _delegate("researcher", task_str, restart_chat)


def summarize(text_str: str, restart_chat: bool = True) -> str:
    """Summarize a text of any length."""
    return _digest(text_str, "", restart_chat)


def summarize_url(url: str, restart_chat: bool = True) -> str:
    """Summarize the web page at a URL."""
    return _digest(visit_webpage(url), "", restart_chat)


def summarize_local_file(filename: str, restart_chat: bool = True) -> str:
    """Summarize a text file of any length."""
    return _digest(load_string_from_file(filename), "", restart_chat)


def get_relevant_info_from_file(relevant_about_str: str, filename: str, restart_chat: bool = True) -> str:
    """Give the information in a text file that is relevant to a topic."""
    return _digest(load_string_from_file(filename), relevant_about_str, restart_chat)


def get_relevant_info_from_url(relevant_about_str: str, url: str, restart_chat: bool = True) -> str:
    """Give the information in a web page that is relevant to a topic."""
    return _digest(visit_webpage(url), relevant_about_str, restart_chat)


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


def _delegate(kind: str, task: str, restart: bool) -> Any:
    answer = call_host("delegate", kind=kind, task=task, restart=bool(restart))
    items = [json.loads(line) for line in answer["lines"]]
    return items if answer["listed"] else items[0]


def _digest(text: str, topic: str, restart: bool) -> str:
    if not isinstance(text, str):
        raise TypeError(f"Only a str can be summarized, not a {type(text).__name__}. Make one with json.dumps or join.")
    body = io.BytesIO(text.encode(errors="backslashreplace"))
    return str(call_host("digest", body=body, topic=str(topic), restart=bool(restart)))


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
