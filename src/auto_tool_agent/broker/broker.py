"""The table of functions that a jail may call."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from auto_tool_agent.broker.aws.connector import ALL
from auto_tool_agent.broker.base import Shortfall
from auto_tool_agent.broker.call_log import Call, CallLog, Repeats
from auto_tool_agent.broker.cassette import Cassette
from auto_tool_agent.broker.host_functions import HostFunctions
from auto_tool_agent.broker.http.connector import read_secret
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.grants import Grants, check_allowed_host
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CallFailed

if TYPE_CHECKING:
    from auto_tool_agent.broker.aws.calls import Aws
    from auto_tool_agent.broker.aws.sessions import Sessions
    from auto_tool_agent.broker.http.client import Web


class Broker:
    """Imports botocore and urllib3 only when the jail first needs them."""

    def __init__(self, options: Options, environment: Environment, grants: Grants, emit: Emit) -> None:
        self.call_log, self.grants = CallLog(), grants
        self.cassette, self.host_functions = Cassette(self.call_log), HostFunctions(self.call_log, grants)
        for host in options.allow_host:
            check_allowed_host(host)
        self._secrets = [read_secret(option, environment) for option in options.allow_secret]
        self.placeholders = {secret.variable: secret.placeholder for secret in self._secrets}
        """The variables that the jail gets in place of secrets."""
        self.host_tools: dict[str, Callable[..., Any]] = {}
        """The host functions that built-in tools call, by name."""
        self._options, self._environment, self._emit = options, environment, emit
        self.requests = [grants.request]
        """Those of all the turns so far, which name the hosts that may be read."""

    def start_turn(self, request: str, options: Options) -> None:
        """The scope may be another, and a write of an earlier turn may be meant again."""
        self.grants.start_run(options, request)
        self._renew(options, [*self.requests, request])

    def follow(self, parent: "Broker", options: Options) -> None:
        """A child's catches up with its parent's turn. Their grants are shared already."""
        self.grants.request = parent.grants.request
        if (options.region, parent.requests) != (self._options.region, self.requests):
            self._renew(options, parent.requests)

    def _renew(self, options: Options, requests: list[str]) -> None:
        self._options, self.requests = options, requests
        for name in ("_sessions", "_aws", "web"):
            vars(self).pop(name, None)

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        live: dict[str, Callable[..., Any]] = {
            "aws_scope": lambda: self._aws.scope(),
            "aws": lambda **call: self._aws.call(**call),
            "http": lambda **call: self.web.call(**call),
            "host": lambda name, arguments: self.host_tools[name](**arguments),
            "function": self.host_functions.call,
        }
        return {name: self.cassette.recording(name, serve) for name, serve in live.items()} | {"socket": _refuse_socket}

    @property
    def playback(self) -> dict[str, Callable[..., Any]]:
        """The same functions, answered from the tape: nothing leaves the host."""
        return self.functions | {name: self.cassette.player(name) for name in ("aws", "http", "host", "function")}

    def is_aws_word(self, text: str) -> bool:
        """Whether it is an enum's value in a service that the run has called."""
        services = {
            call.target.partition(":")[0] for call in self.call_log.calls if call.kind == "aws" and call.account
        }
        return any(text in self._aws.enum_values(service) for service in services)

    def scope_shortfalls(self, calls: Sequence[Call], cells: Collection[int], code: str) -> list[Shortfall]:
        """With no region and only one profile named, the code may read where it likes."""
        regions, profiles = self._options.region, self._options.profile
        if not (regions or len(profiles) > 1 or ALL in profiles) or not any(call.account for call in calls):
            return []
        from auto_tool_agent.broker.aws.coverage import unread_scopes, unsorted_buckets

        buckets = unsorted_buckets(self.cassette, cells, code, regions) if regions and ALL not in regions else []
        return unread_scopes(calls, self._sessions) + buckets

    @cached_property
    def _sessions(self) -> "Sessions":
        from auto_tool_agent.broker.aws.sessions import Sessions

        return Sessions(self._options, self._environment)

    @cached_property
    def _aws(self) -> "Aws":
        from auto_tool_agent.broker.aws.calls import Aws

        return Aws(self._sessions, self.call_log, self.grants, self._emit)

    @cached_property
    def web(self) -> "Web":
        from auto_tool_agent.broker.http.client import Web
        from auto_tool_agent.broker.http.policy import HostPolicy
        from auto_tool_agent.broker.http.transport import Transport
        from auto_tool_agent.intent.hosts import hosts_named_in

        granting = [] if self._options.relayed else self.requests
        named = {host for request in granting for host in hosts_named_in(request, self._options.working_dir)}
        policy = HostPolicy(frozenset(named | {secret.host for secret in self._secrets}), self.grants)
        return Web(
            policy, self._secrets, Transport(self._environment), Repeats(self.call_log, self.grants), self.call_log
        )


def _refuse_socket() -> NoReturn:
    raise CallFailed("refused", "There are no sockets here. Use boto3, requests, urllib.request or httpx.")
