"""What a run's agent and all its children share: the open models, the spending, and their end."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from auto_tool_agent.agent.budget import Spending
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Event, ModelChosen, Notice
from auto_tool_agent.core.report import Report
from auto_tool_agent.runtime.runtime import Runtime

if TYPE_CHECKING:
    from auto_tool_agent.models.base import Message, Model, Reply
    from auto_tool_agent.models.choice import Choice

Equip = Callable[["ModelPool", Runtime, ExitStack], None]
"""Gives a workshop its host functions, and the stack whatever they open."""


class ModelPool:
    """Safe to use from several threads. It imports and opens nothing until a model is wanted."""

    def __init__(self, runtime: Runtime, report: Report, equip: Equip) -> None:
        self.report, self.equip = report, equip
        self.spending = Spending(runtime.options, report, runtime.deadline)
        self.around: Callable[[Model], Model] = lambda model: model
        """Wraps each model as it is opened."""
        self._runtime = runtime
        self._choices: dict[str | None, Choice] = {}
        self._models: dict[str, Model] = {}
        self._opening, self._ending = threading.RLock(), threading.RLock()
        self._exits = ExitStack()
        self._has_ended = False
        self._requests_before = 0

    def start_turn(self, report: Report) -> None:
        """A later turn of a conversation has its own report and limits, and the models that are open."""
        self._requests_before += self.report.model_requests
        self._choices.pop(None, None)  # it may have another model
        self.report, self.spending = report, Spending(self._runtime.options, report, self._runtime.deadline)

    def count_requests(self) -> None:
        self.report.model_requests = (
            sum(model.requests for model in list(self._models.values())) - self._requests_before
        )

    def choice(self, name: str | None = None) -> "Choice":
        """The model of that name, or else the run's own. It may ask a person about a download."""
        with self._opening:
            if name not in self._choices:
                self._choices[name] = _choose(name, self._runtime)
            return self._choices[name]

    def model(self, name: str | None = None) -> "Model":
        """Each is opened once, and stays open until the run ends."""
        from auto_tool_agent.models.opening import open_model

        emit = self._runtime.emit
        with self._opening:
            self.stop_if_ended()
            choice = self.choice(name)
            if choice.name not in self._models:
                exits = ExitStack()
                model = self.around(exits.enter_context(open_model(choice, self._runtime.environment, emit)))
                self.close_at_end(exits)
                self._models[choice.name] = model
                if self.report.model:
                    emit(Notice(f"Also using the model {model.name}."))
            model = self._models[choice.name]
            if not self.report.model:
                self.report.model = model.name
                emit(ModelChosen(model.name, choice.endpoint))
            return model

    def complete(self, messages: "Sequence[Message]", model: str | None = None, grammar: str = "") -> "Reply":
        """One reply in prose, without its reasoning. Nothing in it is run."""
        from auto_tool_agent.agent.reply import read_reply

        opened, spending = self.model(model), self.spending
        spending.check()
        self._runtime.called_a_model = True
        reply = opened.reply(
            messages, emit=self._tell, seconds=spending.seconds_left, max_tokens=spending.reply_tokens, grammar=grammar
        )
        spending.charge(reply)
        return replace(reply, text=read_reply(reply.text).said)

    def close_at_end(self, exits: ExitStack) -> None:
        """If the run has ended already, closes it now and raises."""
        with self._ending:
            if self._has_ended:
                exits.close()
            self.stop_if_ended()
            self._exits.callback(self.close_now, exits)

    def close_now(self, exits: ExitStack) -> None:
        """The run's end waits for it, so that no process is left half closed."""
        with self._ending:
            exits.close()

    def stop_if_ended(self) -> None:
        if self._has_ended:
            raise AgentError("The run has ended.")

    def close(self) -> None:
        """Ends every child's jail and every model. A child's thread stops at its next event."""
        self._has_ended = True
        self.count_requests()
        self.close_now(self._exits)

    def _tell(self, event: Event) -> None:
        self.stop_if_ended()
        if isinstance(event, Notice):
            self._runtime.emit(event)


def _choose(name: str | None, runtime: Runtime) -> "Choice":
    from auto_tool_agent.models.choice import Choice, choose_model
    from auto_tool_agent.models.local import pending_download

    if runtime.options.replay_only:
        raise UsageError("This needs a model, and --replay-only never calls one. Leave that option out.")
    if (chat := runtime.options.chat_model) is not None and name in (None, runtime.options.model):
        return Choice(str(runtime.options.model), explicit=True, provider="given", chat=chat)
    choice = choose_model(name or runtime.options.model, runtime.environment)
    download = choice.is_local and not choice.explicit and pending_download(choice.name)
    if download and not runtime.broker.grants.confirm(f"No model key is set. Download the embedded model, {download}?"):
        raise UsageError(
            "No model is set up. Run auto_tool_agent setup, set OPENAI_API_KEY or another provider's key, "
            f"or add --model local to download {download} and run it here."
        )
    return choice
