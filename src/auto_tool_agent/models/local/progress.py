"""Counting bytes as `Progress` events, few enough to draw."""

import time
from dataclasses import dataclass

from auto_tool_agent.core.events import Emit, Progress

_SECONDS_BETWEEN_EVENTS = 0.25


@dataclass
class Meter:
    emit: Emit
    task: str
    total: int
    done: int = 0
    _quiet_until: float = 0.0

    def update(self, count: int) -> None:
        """Named as tqdm's method, which is what `huggingface_hub` calls."""
        self.done += count
        if self.done < self.total and time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_EVENTS
            self.emit(Progress(self.task, self.done, self.total))

    def finish(self) -> None:
        self.emit(Progress(self.task, self.total, self.total))
