"""Puts the parts together for a solver's run: the command's, or one from Python."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from auto_tool_agent.agent.prompts import read_prompt
from auto_tool_agent.agent.team import Team
from auto_tool_agent.api import Run
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, UsageError, did_you_mean
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.core.report import Report
from auto_tool_agent.core.settings import Settings, find_data_dir
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.history.recorder import Recorder
from auto_tool_agent.output.delivery import check_destination, deliver
from auto_tool_agent.solvers.evolve import evolve
from auto_tool_agent.solvers.executors import open_executor
from auto_tool_agent.solvers.fast import solve_fast
from auto_tool_agent.solvers.fitness import Measure
from auto_tool_agent.solvers.lineage import latest_folder
from auto_tool_agent.solvers.problem import Effort, Problem, Result

_SETTINGS = {field.name: str(field.type) for field in fields(Settings)}
_EFFORT = [field.name for field in fields(Effort) if field.name != "models"]
_OTHERS = ["evaluator", "test", "eval_timeout", "initial", "cluster", "report", "strict"]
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
    known = {*_SETTINGS, *_EFFORT, *_OTHERS} - set(_ONLY_FOR_EVOLVE if solver == "fast" else ())
    for name in options.keys() - known:
        raise UsageError(f'There is no option "{name}".{did_you_mean(name, known)} See: auto_tool_agent solve --help')
    models = _several(options.get("model") or ())
    settings, report = _settings({**options, "model": next(iter(models), None)}), Report()
    report_file = options.get("report") and Path(options["report"])
    for destination in filter(None, [settings.output, report_file]):
        check_destination(destination)
    recorder = Recorder(report, lambda _: None)
    run = Run(Problem(task).task, settings, Environment.load(settings.working_dir, settings.data_dir), report, recorder)
    try:
        recorder.start(task, settings.data_dir)
        result = solve(run, solver, {**options, "ext": ext, "models": models})
        if options.get("strict") and report.status == "incomplete":
            raise AgentError("The answer is incomplete, and strict was given.")
        if settings.output:
            deliver(Answer.of(result.text), "text", settings.output)
        return result
    except BaseException as error:
        report.status, report.error = "usage" if isinstance(error, UsageError) else "failed", str(error)
        report.status = "interrupted" if isinstance(error, KeyboardInterrupt) else report.status
        raise
    finally:
        report.seconds = round(time.monotonic() - run.started, 3)
        recorder.finish()
        if report_file:
            deliver(Answer.of(report), "json", report_file)


def _settings(options: Mapping[str, Any]) -> Settings:
    """A path may be a text, and an option that may be repeated takes one value or several."""
    values: dict[str, Any] = {}
    for name, kind in _SETTINGS.items():
        if (value := options.get(name)) is not None:
            items = _several(value) if kind.startswith("tuple") else (value,)
            items = tuple(Path(item).expanduser().absolute() if "Path" in kind else item for item in items)
            values[name] = items if kind.startswith("tuple") else items[0]
    values["data_dir"] = find_data_dir(values.get("data_dir"))
    return Settings(**values)


def _several(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str | Path) else tuple(value)
