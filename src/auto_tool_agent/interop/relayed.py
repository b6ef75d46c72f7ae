"""A run that another program asks for. Its words grant nothing, and nobody is asked a question."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report
from auto_tool_agent.history.recorder import recorded
from auto_tool_agent.runner.run import Run


@contextlib.contextmanager
def relayed_run(request: str, options: Options, environment: Environment, listener: Emit) -> Iterator[Run]:
    """However it ends, its report says so and the history has it."""
    with recorded(report := Report(), listener) as recorder:
        recorder.start(request, options.data_dir)
        yield Run(request, replace(options, relayed=True), environment, report, recorder)
