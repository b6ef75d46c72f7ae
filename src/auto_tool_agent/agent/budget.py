"""A run's limits on iterations, steps, tokens, cost and time, checked before each model request."""

import time

from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.report import Report
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.models.seam import Reply


class Budget:
    """What has been spent is kept in the report, so that it is known however the run ends."""

    def __init__(self, settings: Settings, report: Report, deadline: float) -> None:
        self._settings, self._report, self._deadline = settings, report, deadline
        self._iterations = 0

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def reply_tokens(self) -> int | None:
        return self._settings.max_tokens

    def start_step(self, last_error: str | None) -> int:
        """Gives the step's number, or ends the run if a limit has been reached."""
        limits, spent = self._settings, self._report
        for used, limit, unit, flag in [
            (self._iterations, limits.max_iterations, "iterations", "--max_iterations"),
            (spent.steps, limits.max_steps, "steps", "--max-steps"),
            (spent.input_tokens + spent.output_tokens, limits.token_budget, "tokens", "--token-budget"),
            (spent.cost_usd or 0, limits.max_cost, "USD", "--max-cost"),
            (limits.deadline - self.seconds_left, limits.deadline, "seconds", "--deadline"),
        ]:
            if used >= limit and used:
                cause = f"\nThe last error was:\n{last_error}" if last_error else ""
                raise GaveUp(f"No answer within the limit of {limit:,.10g} {unit}. Raise it with {flag}.{cause}")
        spent.steps += 1
        return spent.steps

    def end_iteration(self) -> None:
        self._iterations += 1

    def charge(self, reply: Reply) -> None:
        spent = self._report
        spent.input_tokens += reply.input_tokens
        spent.output_tokens += reply.output_tokens
        spent.cost_usd = None if spent.cost_usd is None or reply.cost_usd is None else spent.cost_usd + reply.cost_usd
