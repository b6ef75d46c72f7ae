"""Puts the parts together for a solver's run: the command's, or one from Python."""

import contextlib
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from auto_tool_agent.agent.prompts import read_prompt
from auto_tool_agent.agent.team import Team
from auto_tool_agent.api import Run
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.keywords import hand_in, run_from_python, settings_of, several
from auto_tool_agent.solvers.evolve import evolve
from auto_tool_agent.solvers.executors import open_executor
from auto_tool_agent.solvers.fast import solve_fast
from auto_tool_agent.solvers.fitness import Measure
from auto_tool_agent.solvers.lineage import latest_folder
from auto_tool_agent.solvers.problem import Effort, Problem, Result

_EFFORT = [field.name for field in fields(Effort) if field.name != "models"]
_OTHERS = ["evaluator", "test", "eval_timeout", "initial", "cluster"]
_ONLY_FOR_EVOLVE = ["initial", "generations", "plateau"]


def fast_solver(task: str, ext: str | None = None, **options: Any) -> Result:
    """Has several agents solve the task at once, and merges their work. The options are those of `solve fast`."""
    return _from_python("fast", task, ext, options)


def evolutive_problem_solver(task: str, ext: str | None = None, **options: Any) -> Result:
    """Breeds ever better solutions to the task. The options are those of `solve evolve`."""
    return _from_python("evolve", task, ext, options)


def solve(run: Run, solver: str, options: Mapping[str, Any]) -> Result:
    """An option that is None keeps its default."""
    given, settings = {name: value for name, value in options.items() if value is not None}, run.settings
    if settings.repo:
        raise UsageError("A solver makes one file, so it takes no --repo. Name the folder in the task.")
    problem, outputs = _problem(run, given), settings.working_dir / "outputs"
    steps = {"agent_steps": given["max_steps"]} if "max_steps" in given else {}
    effort = Effort(
        models=tuple(given.get("models", ())), **steps | {key: given[key] for key in _EFFORT if key in given}
    )
    # Its final place from the start, so that a kill leaves the best so far there.
    folder = settings.files_dir or (
        latest_folder(outputs, solver, problem.task) if effort.resume else outputs / run.report.run_id
    )
    results: list[Result] = []

    def work(workshop: Workshop, team: Team) -> Answer:
        run.emit(Notice(f"Files go to {folder}."))
        with open_executor(given.get("cluster")) as executor:
            method = solve_fast if solver == "fast" else evolve
            results.append(method(team, workshop, problem, folder.resolve(), effort, executor))
        if (score := results[0].score).value is None:
            run.emit(Warned(f"Every candidate fails. The one that is given says:\n{score.feedback}", incomplete=True))
        return Answer.of(None)

    had_outputs = outputs.exists()
    try:
        replace(run, settings=replace(settings, files_dir=folder)).in_workshop(work)
    finally:
        if not had_outputs:
            with contextlib.suppress(OSError):
                outputs.rmdir()
    return results[0]


def _problem(run: Run, given: Mapping[str, Any]) -> Problem:
    settings = run.settings
    evaluator, initial = (given.get(name) and settings.working_dir / given[name] for name in ("evaluator", "initial"))
    try:
        text = initial and initial.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read the initial solution: {error}. --initial takes a UTF-8 text file.") from error
    ext = given.get("ext") or next((path.suffix for path in (initial, settings.output) if path and path.suffix), ".py")
    advice = read_prompt(settings.system_prompt, settings.data_dir) if "system_prompt" in given else ""
    measure = Measure(evaluator, given.get("test"), given.get("eval_timeout", Measure.seconds))
    return Problem(run.request, ext, measure, text, advice)


def _from_python(solver: str, task: str, ext: str | None, options: dict[str, Any]) -> Result:
    first, *others = several(options.get("model") or [None])
    if not all(isinstance(model, str) for model in others):
        raise UsageError('Only the first model may be a LangChain chat model. Name the others as "PROVIDER/NAME".')
    known = {*_EFFORT, *_OTHERS} - set(_ONLY_FOR_EVOLVE if solver == "fast" else ())
    settings = settings_of({**options, "model": first}, known)
    models = [settings.model, *others] if settings.model else []
    with run_from_python(Problem(task).task, settings, options, lambda _: None) as run:
        result = solve(run, solver, {**options, "ext": ext, "models": models})
        hand_in(Answer.of(result.text), run, options, "text")
    return result
