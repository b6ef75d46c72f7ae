"""Decides whether a solution passes its task's tests."""

from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.solvers.fitness import bounded
from auto_tool_agent.solvers.task_sets import Suite
from auto_tool_agent.solvers.trial import Rights, Trial, run_trial


def grade(workshop: Workshop, solution: str, suite: Suite, seconds: float) -> tuple[bool, str]:
    """Gives what was said too. Only its own jail gets the tests, and the run's deadline is no limit."""
    origin = str(workshop.settings.working_dir / "tests.py")
    arguments = {"text": solution, "ext": ".py", "source": suite.evaluator, "origin": origin, "seconds": seconds}
    value, said = run_trial(Trial(Rights.of(workshop), "evaluate", arguments, seconds))
    return value == 1, bounded(said)
