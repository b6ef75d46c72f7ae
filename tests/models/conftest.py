from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from scripted import ScriptedModel

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Notice, TextStreamed
from auto_tool_agent.models.base import Message
from auto_tool_agent.models.choice import choose_model
from auto_tool_agent.models.opening import open_model

MESSAGES = (Message("system", "Be brief."), Message("user", "Say hello."))


class Caller:
    """Opens a model as the product does, and keeps the events."""

    def __init__(self, stack):
        self._stack = stack
        self.events = []

    def open(self, process=(), flag=None, **files):
        environment = Environment(dict(process), **files)
        self.model = self._stack.enter_context(
            open_model(choose_model(flag, environment), environment, self.events.append)
        )
        return self

    def close(self):
        self._stack.close()

    def ask(self, messages=MESSAGES, seconds=20, **options):
        return self.model.reply(messages, emit=self.events.append, seconds=seconds, **options)

    @property
    def notices(self):
        return [event.text for event in self.events if isinstance(event, Notice)]

    @property
    def streamed(self):
        return [event.text for event in self.events if isinstance(event, TextStreamed)]


@pytest.fixture
def server():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def caller(server, waits):
    with ExitStack() as stack:
        yield Caller(stack)


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, recorded instead of slept."""
    recorded = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=recorded.append))
    return recorded
