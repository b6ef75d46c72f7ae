"""The table of functions that a jail may call."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from auto_tool_agent.broker.aws_options import ALL
from auto_tool_agent.broker.given import Given
from auto_tool_agent.broker.ledger import Call, Ledger
from auto_tool_agent.broker.repeats import Repeats
from auto_tool_agent.broker.secrets import read_secret
from auto_tool_agent.broker.shortfall import Shortfall
from auto_tool_agent.broker.tape import Tape
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.core.rights import check_allowed_host
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.guest.wire import CallFailed

if TYPE_CHECKING:
    from auto_tool_agent.broker.aws import Aws
    from auto_tool_agent.broker.aws_sessions import Sessions
    from auto_tool_agent.broker.web import Web


class Broker:
    """Imports botocore and urllib3 only when the jail first needs them."""

    def __init__(self, settings: Settings, environment: Environment, grants: Grants, emit: Emit) -> None:
        self.ledger, self.grants = Ledger(), grants
        self.tape, self.given = Tape(self.ledger), Given(self.ledger, grants)
        for host in settings.allow_host:
            check_allowed_host(host)
        self._secrets = [read_secret(option, environment) for option in settings.allow_secret]
        self.placeholders = {secret.variable: secret.placeholder for secret in self._secrets}
        """The variables that the jail gets in place of secrets."""
        self.hosted: dict[str, Callable[..., Any]] = {}
        """The host functions that built-in tools call, by name."""
        self._settings, self._environment, self._emit = settings, environment, emit
        self.requests = [grants.request]
        """Those of all the turns so far, which name the hosts that may be read."""

    def start_turn(self, request: str, settings: Settings) -> None:
        """The scope may be another, and a write of an earlier turn may be meant again."""
        self.grants.start_run(settings, request)
        self._renew(settings, [*self.requests, request])

    def follow(self, parent: "Broker", settings: Settings) -> None:
        """A child's catches up with its parent's turn. Their grants are shared already."""
        self.grants.request = parent.grants.request
        if (settings.region, parent.requests) != (self._settings.region, self.requests):
            self._renew(settings, parent.requests)

    def _renew(self, settings: Settings, requests: list[str]) -> None:
        self._settings, self.requests = settings, requests
        for name in ("_sessions", "_aws", "web"):
            vars(self).pop(name, None)

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        live: dict[str, Callable[..., Any]] = {
            "aws_scope": lambda: self._aws.scope(),
            "aws": lambda **call: self._aws.call(**call),
            "http": lambda **call: self.web.call(**call),
            "host": lambda name, arguments: self.hosted[name](**arguments),
            "function": self.given.call,
        }
        return {name: self.tape.recording(name, serve) for name, serve in live.items()} | {"socket": _refuse_socket}

    @property
    def playback(self) -> dict[str, Callable[..., Any]]:
        """The same functions, answered from the tape: nothing leaves the host."""
        return self.functions | {name: self.tape.player(name) for name in ("aws", "http", "host", "function")}

    def is_aws_word(self, text: str) -> bool:
        """Whether it is an enum's value in a service that the run has called."""
        services = {call.target.partition(":")[0] for call in self.ledger.calls if call.kind == "aws" and call.account}
        return any(text in self._aws.enum_values(service) for service in services)

    def scope_shortfalls(self, calls: Sequence[Call], cells: Collection[int], code: str) -> list[Shortfall]:
        """With no region and only one profile named, the code may read where it likes."""
        regions, profiles = self._settings.region, self._settings.profile
        if not (regions or len(profiles) > 1 or ALL in profiles) or not any(call.account for call in calls):
            return []
        from auto_tool_agent.broker.coverage import unread_scopes, unsorted_buckets

        buckets = unsorted_buckets(self.tape, cells, code, regions) if regions and ALL not in regions else []
        return unread_scopes(calls, self._sessions) + buckets

    @cached_property
    def _sessions(self) -> "Sessions":
        from auto_tool_agent.broker.aws_sessions import Sessions

        return Sessions(self._settings, self._environment)

    @cached_property
    def _aws(self) -> "Aws":
        from auto_tool_agent.broker.aws import Aws

        return Aws(self._sessions, self.ledger, self.grants, self._emit)

    @cached_property
    def web(self) -> "Web":
        from auto_tool_agent.broker.host_policy import HostPolicy
        from auto_tool_agent.broker.named_hosts import hosts_named_in
        from auto_tool_agent.broker.transport import Transport
        from auto_tool_agent.broker.web import Web

        granting = [] if self._settings.relayed else self.requests
        named = {host for request in granting for host in hosts_named_in(request, self._settings.working_dir)}
        policy = HostPolicy(frozenset(named | {secret.host for secret in self._secrets}), self.grants)
        return Web(policy, self._secrets, Transport(self._environment), Repeats(self.ledger, self.grants), self.ledger)


def _refuse_socket() -> NoReturn:
    raise CallFailed("refused", "There are no sockets here. Use boto3, requests, urllib.request or httpx.")
