"""A model whose reply another thread can call off, even while its server is silent."""

import threading
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from typing import Any

from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import Interrupted
from auto_tool_agent.core.events import Emit, Event
from auto_tool_agent.models.seam import Model, Reply

_TICK_SECONDS = 0.05


class Stoppable:
    def __init__(self, model: Model, is_stopped: Callable[[], bool]) -> None:
        self._model, self._is_stopped = model, is_stopped

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def reply(self, *arguments: Any, emit: Emit, **options: Any) -> Reply:
        unwanted = threading.Event()

        def emit_if_wanted(event: Event) -> None:
            if unwanted.is_set():
                raise Interrupted
            emit(event)

        if not self._is_stopped():
            replying = in_background(partial(self._model.reply, *arguments, emit=emit_if_wanted, **options))
            while not self._is_stopped():
                if wait([replying], _TICK_SECONDS).done:
                    return replying.result()
        unwanted.set()
        raise Interrupted
