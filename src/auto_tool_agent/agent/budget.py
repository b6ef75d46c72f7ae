"""A run's limits on iterations, steps, tokens, cost and time, checked before each model request."""

import threading
import time
from typing import TYPE_CHECKING

from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report

if TYPE_CHECKING:
    from auto_tool_agent.models.base import Reply


class Spending:
    """Tokens, cost and time, which all of a run's agents share. The report holds the sums, however the run ends."""

    def __init__(self, options: Options, report: Report, deadline: float) -> None:
        self.reply_tokens = options.max_tokens
        self._options, self._report, self._deadline = options, report, deadline
        self._lock = threading.Lock()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def tokens_left(self) -> int:
        return self._options.token_budget - self._report.input_tokens - self._report.output_tokens

    def check(self, last_error: str | None = None) -> None:
        limits = self._options
        _check(limits.token_budget - self.tokens_left, limits.token_budget, "tokens", "--token-budget", last_error)
        _check(self._report.cost_usd or 0, limits.max_cost, "USD", "--max-cost", last_error)
        _check(limits.deadline - self.seconds_left, limits.deadline, "seconds", "--deadline", last_error)

    def charge(self, reply: "Reply") -> None:
        spent, cost = self._report, reply.cost_usd
        with self._lock:
            spent.input_tokens += reply.input_tokens
            spent.output_tokens += reply.output_tokens
            spent.cost_usd = None if spent.cost_usd is None or cost is None else spent.cost_usd + cost


class Budget:
    """One agent's steps and iterations for one request."""

    def __init__(self, spending: Spending, max_steps: int, max_iterations: int | None) -> None:
        self.spending = spending
        self._max_steps, self._max_iterations = max_steps, max_iterations
        self._steps = self._iterations = 0

    def start_step(self, last_error: str | None) -> int:
        """Gives the step's number, or gives up if a limit has been reached."""
        if self._max_iterations is not None:
            _check(self._iterations, self._max_iterations, "iterations", "--max_iterations", last_error)
        _check(self._steps, self._max_steps, "steps", "--max-steps", last_error)
        self.spending.check(last_error)
        self._steps += 1
        return self._steps

    def end_iteration(self) -> None:
        self._iterations += 1


def _check(used: float, limit: float, unit: str, flag: str, last_error: str | None) -> None:
    if used >= limit and used:
        cause = f"\nThe last error was:\n{last_error}" if last_error else ""
        raise GaveUp(f"No answer within the limit of {limit:,.10g} {unit}. Raise it with {flag}.{cause}")
