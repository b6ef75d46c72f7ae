"""All that a jail may ask of the host: the connectors' calls, and host functions."""

import contextlib
import copy
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from auto_tool_agent.broker.aws.connector import AwsConnector
from auto_tool_agent.broker.base import Connector, Context, RecipeScope, Shortfall
from auto_tool_agent.broker.call_log import Call, CallLog
from auto_tool_agent.broker.cassette import Cassette
from auto_tool_agent.broker.failures import swallowed_failures
from auto_tool_agent.broker.host_functions import HostFunctions
from auto_tool_agent.broker.http.connector import HttpConnector
from auto_tool_agent.broker.sql.connector import SqlConnector
from auto_tool_agent.broker.writes import WriteLog
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.intent.reading import Intent

if TYPE_CHECKING:
    from auto_tool_agent.broker.http.client import HttpClient

CONNECTORS: Sequence[type[Connector]] = (HttpConnector, AwsConnector, SqlConnector)
Functions = dict[str, Callable[..., Any]]


def scope_key(options: Options, environment: Environment) -> list[object]:
    """The connectors' part of a recipe's key."""
    return [part for kind in CONNECTORS for part in kind.recipe_key(options, environment)]


def recipe_scopes() -> list[RecipeScope]:
    return [scope for kind in CONNECTORS if (scope := kind.recipe_scope())]


class Broker:
    def __init__(
        self, options: Options, environment: Environment, grants: Grants, emit: Emit, writes: WriteLog | None = None
    ) -> None:
        self.writes = writes or WriteLog(options.dry_run)
        self.call_log, self.grants = CallLog(), grants
        self.cassette, self.host_functions = Cassette(self.call_log), HostFunctions(self.call_log, grants, self.writes)
        self.host_tools: Functions = {}
        """What the built-in tools call, by name."""
        self._connectors: list[Connector] = []
        self._connect(
            Context(options, environment, [grants.intent], grants, self.call_log, self.cassette, emit, self.writes)
        )

    @property
    def options(self) -> Options:
        """Those of the present turn."""
        return self._context.options

    @property
    def intents(self) -> Sequence[Intent]:
        return self._context.intents

    @property
    def scope(self) -> list[object]:
        return [connector.scope for connector in self._connectors]

    @property
    def placeholders(self) -> dict[str, str]:
        """The variables that the jail gets in place of secrets."""
        return {name: value for connector in self._connectors for name, value in connector.variables.items()}

    @property
    def web(self) -> "HttpClient":
        """For host tools, whose requests are judged as the jail's are."""
        return next(one.client for one in self._connectors if isinstance(one, HttpConnector))

    @property
    def functions(self) -> Functions:
        """What a jail may call."""
        recorded = {name: self.cassette.recording(name, partial(self._serve, name)) for name in self._served}
        of_a_dry_run: Functions = {"withhold_file": self.writes.note_file, "lose_track": self.writes.lose_track}
        return recorded | {"socket": _refuse_socket} | (of_a_dry_run if self.writes.is_dry else {})

    @property
    def playback(self) -> Functions:
        """The same functions, answered from the cassette: nothing leaves the host."""
        return {name: self.cassette.player(name) for name in self._served} | {"socket": _refuse_socket}

    def check_options(self) -> None:
        for connector in self._connectors:
            connector.check_options()

    def check_logins(self) -> None:
        for connector in self._connectors:
            connector.check_login()

    def start_turn(self, intents: Sequence[Intent], options: Options) -> None:
        """`intents` ends with the new request. The scope may be another, and an earlier write may be meant again."""
        self.grants.start_run(options, intents[-1])
        self._connect(replace(self._context, options=options, intents=intents))

    def for_subagent(self, emit: Emit) -> "Broker":
        # A copy shares what has been granted and denied, but not the silence of a briefing.
        broker = Broker(self.options, self._context.environment, copy.copy(self.grants), emit, self.writes)
        broker.host_functions.add(self.host_functions.functions.values())
        broker.follow(self, ())
        return broker

    def for_dry_pass(self, emit: Emit) -> "Broker":
        """One that reads where this one does, withholds every write and asks nobody. It has no host tools."""
        broker = Broker(self.options, self._context.environment, self.grants.silent_copy(), emit, WriteLog(is_dry=True))
        broker.host_functions.add(self.host_functions.functions.values())
        broker._connect(replace(broker._context, intents=self.intents))
        return broker

    def may_change(self) -> list[str]:
        """With the rights that are held now."""
        return [*(one for kind in self._connectors for one in kind.may_change()), *self.host_functions.may_change()]

    def follow(self, parent: "Broker", tasks: Sequence[Intent]) -> None:
        """A subagent's catches up with its parent's turn. Their grants are shared already."""
        self.grants.intent, options = parent.grants.intent, parent.options
        for connector in parent._connectors:
            options = connector.narrowed(options, tasks)
        if (options, parent.intents) != (self.options, self.intents):
            self._connect(replace(self._context, options=options, intents=parent.intents))

    @contextlib.contextmanager
    def sampling(self) -> Iterator[list[Call]]:
        """For a briefing. Nobody is asked for a grant, and no answer rests on the calls, which end up in the list."""
        calls, first, sampled = self.call_log.calls, len(self.call_log.calls), list[Call]()
        self.call_log.is_sampling = True
        try:
            with self.grants.without_questions(), self.cassette.sampling():
                yield sampled
        finally:
            self.call_log.is_sampling = False
        sampled += calls[first:]
        del calls[first:]

    def end_cell(self) -> None:
        for connector in self._connectors:
            connector.end_cell()

    def close(self) -> None:
        for connector in self._connectors:
            connector.close()

    def rights_used(self, cells: Collection[int]) -> dict[str, list[str]]:
        """By the calls of these cells, for those who are given their recipe."""
        calls = [call for call in self.call_log.calls if call.cell in cells and not call.flag]
        functions = {call.target for call in calls if call.kind == "function"}
        used = {kind: subjects for one in self._connectors for kind, subjects in one.rights_used(calls).items()}
        used |= {"tools": functions & {right.subject for right in self.grants.held}, "functions": functions}
        return {kind: tidied for kind, subjects in used.items() if (tidied := sorted(set(subjects)))}

    def shortfalls(self, cells: Collection[int], code: str, intent: Intent) -> list[Shortfall]:
        """What an answer lacks. `cells` are those that it rests on, and `code` holds them and their tools."""
        failures = swallowed_failures([call for call in self.call_log.calls if call.cell in cells], intent)
        return [*failures, *(one for kind in self._connectors for one in kind.shortfalls(cells, code, intent))]

    def is_word_of_an_api(self, text: str) -> bool:
        return any(connector.is_own_word(text) for connector in self._connectors)

    def record_keys(self) -> list[Collection[str]]:
        return [keys for connector in self._connectors for keys in connector.record_keys()]

    def where_read(self) -> dict[str, object]:
        return {name: place for connector in self._connectors for name, place in connector.where_read().items()}

    def report(self, report: Report, since: int = 0, cells: Container[int] = ()) -> None:
        """Notes what was read by the calls from that place on, and by those that these cells made before it."""
        calls = [call for place, call in enumerate(self.call_log.calls) if place >= since or call.cell in cells]
        for connector in self._connectors:
            connector.report(report, calls)

    def _connect(self, context: Context) -> None:
        self.close()
        self._context, self._connectors = context, [kind(context) for kind in CONNECTORS]
        self._served: Functions = {
            "host": lambda name, arguments: self.host_tools[name](**arguments),
            "function": self.host_functions.call,
            **{name: serve for connector in self._connectors for name, serve in connector.functions.items()},
        }

    def _serve(self, name: str, /, **arguments: Any) -> Any:
        return self._served[name](**arguments)


def _refuse_socket() -> NoReturn:
    raise CallFailed("refused", "There are no sockets here. Use boto3, requests, urllib.request or httpx.")
