"""The solvers, as a cell calls them."""

import tempfile
from pathlib import Path
from typing import Any

from auto_tool_agent.agent.prompts import solver_text
from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.events import Warned
from auto_tool_agent.forge.checks import name_fault
from auto_tool_agent.forge.extract import take_apart
from auto_tool_agent.forge.statements import statements_of
from auto_tool_agent.host_tools.registry import Caller
from auto_tool_agent.solvers.evolve import evolve
from auto_tool_agent.solvers.fast import solve_fast
from auto_tool_agent.solvers.fitness import Scorer
from auto_tool_agent.solvers.problem import Problem, Result, SolverConfig

_CONFIG_NAMES = [
    "candidates",
    "generations",
    "agent_steps",
    "refinements",
    "target",
    "plateau",
]  # a person chooses models


def solve(
    caller: Caller,
    solver: str,
    task: str,
    ext: str,
    initial: str | None,
    test: str | None,
    evaluator: str | None = None,
    source: str | None = None,
    eval_timeout: float = Scorer.seconds,
    keep_as: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """`source` is the evaluator's text. The work is done in a private folder, since a cell can plant links in FILES."""
    for name in options.keys() - _CONFIG_NAMES:
        raise UsageError(f'A solver in a cell has no option "{name}".{did_you_mean(name, _CONFIG_NAMES)}')
    if keep_as and (fault := name_fault(keep_as) or (ext not in (".py", "py") and "Only Python can be a tool.")):
        raise UsageError(f"keep_as cannot be used. {fault}")
    scorer = Scorer(Path(evaluator) if evaluator else None, test, float(eval_timeout), source or "")
    problem = Problem(f"{task}\n{solver_text('as_tool', name=keep_as)}" if keep_as else task, ext, scorer, initial)
    caller.model_pool.has_worked_for_a_cell = True
    with tempfile.TemporaryDirectory(prefix="auto_tool_agent-solver-") as folder:
        method = solve_fast if solver == "fast" else evolve
        result = method(caller.model_pool, caller.runtime, problem, Path(folder), SolverConfig(**options))
        files = {path.name: path.read_bytes().decode() for path in result.files}
    if result.score.value is None:
        caller.runtime.emit(Warned("Every candidate of a solver fails."))
    return {
        "text": result.text,
        "score": result.score.value if result.score.measured else None,
        "verdict": result.verdict,
        "stopped": result.stopped,
        "files": files,
        **({"tool": _keep(caller, result, keep_as, task)} if keep_as else {}),
    }


def _keep(caller: Caller, result: Result, name: str, task: str) -> str:
    """Says how it went, for the model."""
    if result.score.value is None:
        return f"Not kept: it fails. {result.score.feedback}"
    forge = caller.runtime.forge
    try:
        statements = statements_of(result.text)
    except SyntaxError as error:
        return f"Not kept: {error}"
    if not any(one.is_function and one.name == name for one in statements):
        return f"Not kept: it has no function {name}."
    marked = [
        f"@tool\n{one.text}" if one.name == name and not one.is_marked_as_tool else one.text for one in statements
    ]
    drafts = [draft for draft in take_apart("\n".join(marked), [], forge.latest).drafts if draft.name == name]
    [checked] = forge.submit(drafts, task, caller.model_pool.report.model or "")
    if checked.faults:
        return "\n".join(["Not kept: the forge rejected it.", *checked.faults])
    return f"{name} is loaded for later cells." + " It is saved once a call has returned." * (not checked.tests.passed)
