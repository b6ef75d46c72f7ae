"""A run that another thread can call off, in mid-cell or in mid-reply."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.core.errors import Interrupted
from auto_tool_agent.core.events import Emit, Event, Progress, StepFinished
from auto_tool_agent.models.base import Model
from auto_tool_agent.models.opening import Stoppable
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runtime.runtime import Runtime


@dataclass(frozen=True, kw_only=True)
class StoppableRun(Run):
    is_stopped: Callable[[], bool]

    @classmethod
    def of(cls, run: Run, is_stopped: Callable[[], bool]) -> Self:
        return cls(**vars(run), is_stopped=is_stopped)

    @contextmanager
    def opened(self, files: Path, emit: Emit) -> Iterator[tuple[Runtime, ModelPool]]:
        def emit_or_stop(event: Event) -> None:
            emit(event)
            if isinstance(event, StepFinished | Progress) and self.is_stopped():  # or a stopped cell seems faulty
                raise Interrupted

        with super().opened(files, emit_or_stop) as (runtime, model_pool):
            runtime.jail.is_called_off = self.is_stopped
            model_pool.around = lambda model: cast(Model, Stoppable(model, self.is_stopped))
            yield runtime, model_pool
