"""Web requests as a connector, and the secrets that `--allow-secret` lends to their hosts."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auto_tool_agent.broker.base import Connector, Context, Shortfall
from auto_tool_agent.broker.call_log import Call, Repeats
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.grants import check_allowed_host
from auto_tool_agent.intent.hosts import ANY_PUBLIC_HOST, Host, hosts_named_in
from auto_tool_agent.intent.reading import Intent

if TYPE_CHECKING:
    from auto_tool_agent.broker.http.client import HttpClient

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Secret:
    variable: str
    host: Host
    value: str = field(repr=False)

    @property
    def placeholder(self) -> str:
        """The same in every run, so that a replay sends the same request. No URL, form or JSON encoding alters it."""
        return f"PLACEHOLDER_FOR_{self.variable}_VALUE"


class HttpConnector(Connector):
    """Imports urllib3 only when the first request is made."""

    def __init__(self, context: Context) -> None:
        for host in context.options.allow_host:
            check_allowed_host(host)
        self._context = context
        self._secrets = [read_secret(option, context.environment) for option in context.options.allow_secret]

    @property
    def functions(self) -> Mapping[str, Callable[..., Any]]:
        return {"http": lambda **call: self.client.call(**call)}

    @property
    def variables(self) -> Mapping[str, str]:
        return {secret.variable: secret.placeholder for secret in self._secrets}

    def may_change(self) -> list[str]:
        writing = [right for right in self._context.grants.held if right.kind == "host" and right.use in ("", "write")]
        return [right.subject for right in writing if right.subject != ANY_PUBLIC_HOST]

    def rights_used(self, calls: Sequence[Call]) -> Mapping[str, Iterable[str]]:
        hosts = hosts_named_in(" ".join(call.target for call in calls if call.kind == "http"), Path(os.devnull))
        names, secrets = {host.name for host in hosts}, self._context.options.allow_secret
        sent = (one for one in secrets if Host.parse(one.partition("@")[2]).name in names)
        return {"hosts": map(str, hosts), "secrets": sent}

    def shortfalls(self, cells: Collection[int], code: str, intent: Intent) -> list[Shortfall]:
        if not any(call.kind == "http" for call in self._context.call_log.calls):
            return []
        from auto_tool_agent.broker.http.paging import unfollowed_links

        return unfollowed_links(self._context.cassette, cells, intent)

    @cached_property
    def client(self) -> "HttpClient":
        from auto_tool_agent.broker.http.client import HttpClient
        from auto_tool_agent.broker.http.policy import HostPolicy
        from auto_tool_agent.broker.http.transport import Transport

        context, options = self._context, self._context.options
        granting = [] if options.relayed else context.intents
        named = {host for intent in granting for host in intent.hosts(options.working_dir)}
        policy = HostPolicy(frozenset(named | {secret.host for secret in self._secrets}), context.grants)
        repeats = Repeats(context.call_log, context.grants)
        return HttpClient(
            policy, self._secrets, Transport(context.environment), repeats, context.call_log, context.writes
        )


def read_secret(option: str, environment: Environment) -> Secret:
    variable, _, host = option.partition("@")
    try:
        if not _VARIABLE.fullmatch(variable):
            raise ValueError
        secret = Secret(variable, Host.parse(host), (environment.get(variable) or "").strip())
    except ValueError:
        # The option is not shown: a common slip is to give the secret itself, as in "$TOKEN@host".
        raise UsageError(
            "--allow-secret takes VARIABLE@HOST[:PORT], such as GITHUB_TOKEN@api.github.com: "
            "the variable's name, not its value, and one host with no scheme or path."
        ) from None
    if not secret.value:
        shown = variable if variable.isupper() else "its variable"
        raise UsageError(
            f"--allow-secret for {secret.host}: {shown} is not set. "
            "Export it, or put it in the data folder's .env. Give the name, not the value."
        )
    return secret
