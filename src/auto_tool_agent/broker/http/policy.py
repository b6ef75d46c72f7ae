"""Decides whether a request may go to its host, and to which addresses."""

import socket
from dataclasses import dataclass

from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.core.grants import Grants, Right, ToolCallCounts
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.intent.hosts import Host, is_public

_REASONS = {
    "read": "the request does not name {}",
    "write": "it would change something at {}",
    "private": "{} is on this machine or a private network, and the request does not name it",
}


@dataclass(frozen=True)
class HostPolicy:
    named: frozenset[Host]
    """The hosts in the request, and those that have a secret."""
    grants: Grants
    asks: bool = True
    """Whether a missing right is worth a question."""

    def admit(self, host: Host, writes: bool, call: Call, tool: str, fingerprint: str = "") -> list[str]:
        """Gives the addresses that were checked, none if the name has none, or refuses."""
        is_named = any(named.covers(host) for named in self.named)
        if writes:
            self._require("write", host, call, tool, fingerprint)
        elif not is_named:
            self._require("private" if host.is_plainly_private else "read", host, call, tool)
        addresses = resolve(host)  # only now, since a lookup alone can carry data out in the name
        # A yes to a name that looked public says nothing about what lies behind it.
        if not is_named and not host.is_plainly_private and not all(map(is_public, addresses)):
            self._require("private", host, call, tool)
        return addresses

    def _require(self, use: ToolCallCounts, host: Host, call: Call, tool: str, fingerprint: str = "") -> None:
        if self.grants.holds(Right("host", str(host), use=use)):
            return
        right = right_to(use, host)
        if not (self.asks and self.grants.obtain(right, call.target, tool, fingerprint)):
            call.flag = right.flag
            reason = _REASONS[use].format(right.subject)
            if self.grants.relayed and use != "write":
                reason = "another program cannot grant a host by naming it"
            elif self.grants.intent.own_words == "" and use != "write":
                reason = "an imported recipe grants no host by naming it"
            raise CallFailed("refused", f"{call.target} was refused: {reason}. The user can allow it: {right.flag}")


def right_to(use: ToolCallCounts, host: Host) -> Right:
    """The one to ask for. It has no usual port, so that it serves both sides of a redirect from http to https."""
    is_usual = host.port in (80, 443) and use != "private" and not host.is_plainly_private
    return Right("host", str(Host(host.name) if is_usual else host), use=use)


def resolve(host: Host) -> list[str]:
    try:
        found = socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []  # not yet a failure: behind a proxy, often only the proxy knows names
    return list(dict.fromkeys(str(address[0]) for *_, address in found))
