"""Puts the parts together for a solver's run: the command's, or one from Python."""

import contextlib
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers.evolve import evolve
from auto_tool_agent.solvers.executors import open_executor
from auto_tool_agent.solvers.fast import solve_fast
from auto_tool_agent.solvers.fitness import Scorer
from auto_tool_agent.solvers.lineage import latest_folder
from auto_tool_agent.solvers.problem import Problem, Result, SolverConfig

SOLVER_OPTIONS = [field.name for field in fields(SolverConfig) if field.name != "models"]


def solve(run: Run, solver: str, keywords: Mapping[str, Any]) -> Result:
    """An option that is None keeps its default."""
    given, options = {name: value for name, value in keywords.items() if value is not None}, run.options
    if options.repo:
        raise UsageError("A solver makes one file, so it takes no --repo. Name the folder in the task.")
    if options.dry_run:
        raise UsageError("A solver cannot score its candidates on stand-ins, so it takes no --dry-run. Leave it out.")
    problem, outputs = _problem(run, given), options.working_dir / "outputs"
    steps: dict[str, Any] = {"agent_steps": options.max_steps} if "max_steps" in given else {}
    config = SolverConfig(
        models=tuple(given.get("models", ())), **steps | {key: given[key] for key in SOLVER_OPTIONS if key in given}
    )
    # Its final place from the start, so that a kill leaves the best so far there.
    folder = options.files_dir or (
        latest_folder(outputs, solver, problem.task) if config.resume else outputs / run.report.run_id
    )
    results: list[Result] = []

    def work(runtime: Runtime, model_pool: ModelPool) -> Answer:
        run.emit(Notice(f"Files go to {folder}."))
        with open_executor(given.get("cluster")) as executor:
            method = solve_fast if solver == "fast" else evolve
            results.append(method(model_pool, runtime, problem, folder.resolve(), config, executor))
        if (score := results[0].score).value is None:
            run.emit(Warned(f"Every candidate fails. The one that is given says:\n{score.feedback}", incomplete=True))
        return Answer.of(None)

    had_outputs = outputs.exists()
    try:
        replace(run, options=replace(options, files_dir=folder)).in_runtime(work)
    finally:
        if not had_outputs:
            with contextlib.suppress(OSError):
                outputs.rmdir()
    return results[0]


def _problem(run: Run, given: Mapping[str, Any]) -> Problem:
    options = run.options
    evaluator, initial = (given.get(name) and options.working_dir / given[name] for name in ("evaluator", "initial"))
    try:
        text = initial and initial.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read the initial solution: {error}. --initial takes a UTF-8 text file.") from error
    ext = given.get("ext") or next((path.suffix for path in (initial, options.output) if path and path.suffix), ".py")
    system_prompt = run.system_prompt if "system_prompt" in given else ""
    scorer = Scorer(evaluator, given.get("test"), given.get("eval_timeout", Scorer.seconds))
    return Problem(run.intent.request, ext, scorer, text, system_prompt)
