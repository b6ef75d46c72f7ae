"""Puts the parts together for a solver's run: the command's, or one from Python."""

import contextlib
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.jail.repo_copy import PATCH
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers.evolve import evolve
from auto_tool_agent.solvers.executors import open_executor
from auto_tool_agent.solvers.fast import solve_fast
from auto_tool_agent.solvers.fitness import Scorer
from auto_tool_agent.solvers.lineage import latest_folder
from auto_tool_agent.solvers.problem import Problem, Result, SolverConfig
from auto_tool_agent.solvers.repository import BadPatch, Repository

SOLVER_OPTIONS = [field.name for field in fields(SolverConfig) if field.name != "models"]


def solve(run: Run, solver: str, keywords: Mapping[str, Any]) -> Result:
    """An option that is None keeps its default."""
    given, options = {name: value for name, value in keywords.items() if value is not None}, run.options
    if options.repo and (clashing := [name for name in ("cluster", "ext") if name in given]):
        raise UsageError(f"With --repo, a candidate is a patch to a copy on this machine. Leave out --{clashing[0]}.")
    if options.dry_run:
        raise UsageError("A solver cannot score its candidates on stand-ins, so it takes no --dry-run. Leave it out.")
    problem, outputs = _problem(run, given), options.working_dir / "outputs"
    config = config_from(given, options.max_steps)
    # Its final place from the start, so that a kill leaves the best so far there.
    folder = options.files_dir or (
        latest_folder(outputs, solver, problem.task) if config.resume else outputs / run.report.run_id
    )
    results: list[Result] = []

    def work(runtime: Runtime, model_pool: ModelPool) -> Answer:
        run.emit(Notice(f"Files go to {folder}."))
        repository = Repository(runtime.options.working_dir, given.get("test")) if options.repo else None
        posed = _about(repository, problem) if repository else problem
        enough = posed.scorer.best_possible
        with open_executor(given.get("cluster")) as executor:
            method = solve_fast if solver == "fast" else evolve
            # Only the evolutive solver would go on, for no gain, once all the tests pass.
            plan = replace(config, target=enough) if solver == "evolve" and config.target is None else config
            results.append(method(model_pool, runtime, posed, folder.resolve(), plan, executor))
        if (score := results[0].score).value is None:
            run.emit(Warned(f"Every candidate fails. The one that is given says:\n{score.feedback}", incomplete=True))
        elif enough and score.value < enough:
            run.emit(Warned(f"Some tests fail even with the best patch:\n{score.feedback}", incomplete=True))
        if repository:
            repository.apply(results[0].text)
        return Answer.of(None)

    had_outputs = outputs.exists()
    try:
        replace(run, options=replace(options, files_dir=folder)).in_runtime(work)
    finally:
        if not had_outputs:
            with contextlib.suppress(OSError):
                outputs.rmdir()
    return _with_patch(results[0], folder.resolve() / PATCH) if options.repo else results[0]


def config_from(given: Mapping[str, Any], max_steps: int) -> SolverConfig:
    steps: dict[str, Any] = {"agent_steps": max_steps} if "max_steps" in given else {}
    own = {key: given[key] for key in SOLVER_OPTIONS if key in given}
    return SolverConfig(models=tuple(given.get("models", ())), **steps | own)


def _about(repository: Repository, problem: Problem) -> Problem:
    if problem.initial is not None:
        try:
            repository.new_tests(problem.initial)
        except BadPatch as error:
            raise UsageError(f"With --repo, --initial takes a patch to that folder. {error}") from None
    return replace(problem, ext=".patch", scorer=replace(problem.scorer, repository=repository))


def _with_patch(result: Result, patch: Path) -> Result:
    """As the run has written it, with its paths from the top of the user's repository."""
    if not patch.exists():
        raise AgentError("The best patch changes only files that git ignores, so there is nothing to apply.")
    return replace(result, text=patch.read_bytes().decode(), files=(patch, *result.files))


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
