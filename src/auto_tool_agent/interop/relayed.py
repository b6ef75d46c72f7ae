"""A run that another program asks for. Its words grant nothing, and nobody is asked a question."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace

from auto_tool_agent.api import Run
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.report import Report
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.history.recorder import Recorder


@contextlib.contextmanager
def relayed_run(request: str, settings: Settings, environment: Environment, listener: Emit) -> Iterator[Run]:
    """However it ends, its report says so and the history has it."""
    recorder = Recorder(report := Report(), listener)
    run = Run(request, replace(settings, relayed=True), environment, report, recorder)
    try:
        recorder.start(request, settings.data_dir)
        yield run
    except BaseException as error:
        report.status, report.error = "usage" if isinstance(error, UsageError) else "failed", str(error)
        report.status = "interrupted" if isinstance(error, KeyboardInterrupt) else report.status
        raise
    finally:
        report.seconds = round(time.monotonic() - run.started, 3)
        recorder.finish()
