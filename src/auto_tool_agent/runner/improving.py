"""Puts the parts together to improve a live tool: `fix` mends a fault, and `evolve_tool` makes it cheaper."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from auto_tool_agent.agent.mending import mend
from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import mending_text
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, GaveUp, UsageError
from auto_tool_agent.core.events import ToolSaved
from auto_tool_agent.forge.changes import Change, basis_of, make_live
from auto_tool_agent.forge.rewriting import names_of_tests
from auto_tool_agent.library.archive import Archive
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.version import Version
from auto_tool_agent.recipes.moving import follow, moves_after_mending, tell_of
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runner.solving import config_from
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers.evolve import evolve
from auto_tool_agent.solvers.fitness import Scorer
from auto_tool_agent.solvers.problem import Problem
from auto_tool_agent.solvers.tool_fitness import ToolFitness


def fix(run: Run, name: str, complaint: str = "", system_prompt: str = "") -> Answer:
    """Gives a text that says what has changed. With no complaint, it mends what the made tests found."""

    def work(runtime: Runtime, model_pool: ModelPool) -> Answer:
        forge = runtime.forge
        tool, basis = _live_tool(run, runtime, name)
        if not complaint.strip() and not (tool.made and tool.made.findings):
            raise UsageError(
                f'Its made tests have found nothing, so say what is wrong: auto_tool_agent tools fix {name} "..."'
            )
        mended = mend(tool, complaint.strip(), system_prompt, model_pool, runtime.interpreter)
        mended = replace(mended, request=run.intent.request)
        moves = moves_after_mending([tool], mended, forge)
        change = _make_live(runtime, mended, basis, lambda: follow(moves, forge.sandbox))
        added = ", ".join(sorted(names_of_tests(mended.tests) - names_of_tests(tool.tests)))
        proof = f"It passes {added}, which failed before." if added else "Its made tests now find nothing."
        pins = [f"  {one}" for one in change.result.changes]
        lines = [
            f"{name} is mended, and version {change.number} is live. {proof}",
            *["Pinned results that changed:"] * bool(pins),
            *pins,
        ]
        return Answer.of("\n".join([*lines, *tell_of(moves, runtime.emit)]) + "\n")

    return _in_runtime(run, work)


def evolve_tool(run: Run, name: str, given: Mapping[str, Any], system_prompt: str = "") -> Answer:
    """Gives a text with the figures before and after. `given` holds the evolutive solver's options."""
    config = config_from(given, run.options.max_steps)

    def work(runtime: Runtime, model_pool: ModelPool) -> Answer:
        forge = runtime.forge
        tool, basis = _live_tool(run, runtime, name)
        fitness = ToolFitness(tool, forge)
        scorer = Scorer(function=fitness.score)
        problem = Problem(mending_text("evolve", name=name), ".py", scorer, tool.source, system_prompt)
        with tempfile.TemporaryDirectory(prefix="auto_tool_agent-solver-") as folder:
            result = evolve(model_pool, runtime, problem, Path(folder), config)
        remedy = "Try more --generations, or another --model."
        if not (winner := fitness.version_of(result.text)):
            raise GaveUp(f"{name} is unchanged: no candidate both passed its tests and was cheaper. {remedy}")
        before, after = fitness.compare(winner)
        if not after.beats(before):
            figures = f"it takes {before}, and the best candidate {after}"
            raise GaveUp(f"{name} is unchanged: {figures}, which is no sure gain. {remedy}")
        model = next(one.origin.model for one in result.candidates if one.text == result.text)
        change = _make_live(runtime, replace(winner, request=run.intent.request, model=model), basis)
        lines = [
            f"Version {change.number} of {name} is live. On made-up data:",
            f"  before: {before}",
            f"  after:  {after}",
        ]
        for recipe in forge.sandbox.recipes.users_of(name):
            lines.append(f'To use it for "{recipe.one_line}": auto_tool_agent recipes update {recipe.id}')
        return Answer.of("\n".join(lines) + "\n")

    return _in_runtime(run, work)


def _in_runtime(run: Run, work: Callable[[Runtime, ModelPool], Answer]) -> Answer:
    options = run.options
    for flag in (flag for flag in ("repo", "dry_run", "replay_only") if getattr(options, flag)):
        raise UsageError(f"A model changes a tool here, so --{flag.replace('_', '-')} cannot hold. Leave it out.")
    return run.in_runtime(work)


def _live_tool(run: Run, runtime: Runtime, name: str) -> tuple[Version, str]:
    """With its `basis_of`."""
    sandbox = runtime.forge.sandbox
    catalog, basis = Catalog(sandbox, Archive(run.options.data_dir)), basis_of(sandbox, name)
    tool = catalog.live(name)
    if name in sandbox.faults():  # a new version would replace a person's unfinished edit
        raise catalog.absence(name)
    return tool, basis


def _make_live(runtime: Runtime, version: Version, basis: str, along: Callable[[], None] = lambda: None) -> Change:
    name, forge = version.name, runtime.forge
    change = make_live(forge, version, None, basis, along)
    if change.result.faults:
        raise AgentError(
            "\n".join([f"{name} is unchanged, since the forge turned the new version down.", *change.result.faults])
        )
    runtime.emit(ToolSaved(name, forge.sandbox.folder.paths(name)[0], change.result.version.verdict))
    return change
