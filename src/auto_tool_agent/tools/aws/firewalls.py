"""What the rules of a security group or a network ACL let through."""

import ipaddress
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Ports = int | str | Iterable[int | str] | None

_ANY, _WITH_PORTS = "-1", ("6", "17")
_PROTOCOLS = {"all": _ANY, "icmp": "1", "tcp": "6", "udp": "17", "icmpv6": "58"}
_EVERY_PORT = range(65536)
_INTERNET = (ipaddress.ip_network("0.0.0.0/0"), ipaddress.ip_network("2000::/3"))
_PEER_LISTS = ("IpRanges", "Ipv6Ranges", "UserIdGroupPairs", "PrefixListIds")
_BLOCKS = ("CidrIp", "CidrIpv4", "CidrIpv6", "CidrBlock", "Ipv6CidrBlock")


@dataclass(frozen=True)
class Rule:
    protocol: str
    ports: range
    networks: Sequence[Network]
    ids: Collection[str]
    """The security groups and prefix lists that it names."""
    is_egress: bool | None
    """None for a group's permission, whose direction is that of the list that holds it."""
    is_allow: bool
    number: int

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Rule":
        protocol = _protocol(_first(row, "IpProtocol", "Protocol"))
        span = _first(row, "PortRange") or row
        low, high = _first(span, "FromPort", "From"), _first(span, "ToPort", "To")
        # Other protocols ignore the range, and ICMP keeps a type and a code there.
        has_range = protocol in _WITH_PORTS and low not in (None, -1) and high not in (None, -1)
        peers = [row, *(peer for key in _PEER_LISTS for peer in _first(row, key) or ())]
        blocks = [block for peer in peers if (block := _first(peer, *_BLOCKS))]
        groups = [*peers[1:], _first(row, "ReferencedGroupInfo") or {}]  # a rule's own GroupId is its owner's
        ids = [*(_first(one, "GroupId") for one in groups), *(_first(one, "PrefixListId") for one in peers)]
        return cls(
            protocol,
            range(low, high + 1) if has_range else _EVERY_PORT,
            [ipaddress.ip_network(block, strict=False) for block in blocks],
            set(filter(None, ids)),
            is_egress=_first(row, "IsEgress", "Egress"),
            is_allow=_first(row, "RuleAction") != "deny",
            number=_first(row, "RuleNumber") or 0,
        )


class Firewall:
    """The first rule that matches decides, as in an ACL. A group's rules all allow, so their order is moot."""

    def __init__(self, inbound: Iterable[Mapping[str, Any]], outbound: Iterable[Mapping[str, Any]]) -> None:
        self._inbound, self._outbound = inbound, outbound

    def allows(
        self, port: Ports = None, address: str | None = None, *, protocol: str | None = None, egress: bool = False
    ) -> bool:
        choices = self._matching(port, protocol, egress)
        if address is None:
            return any(_allows_someone(rules) for rules in choices)
        if str(address).startswith(("sg-", "pl-")):
            return any(address in rule.ids for rules in choices for rule in rules)
        block = ipaddress.ip_network(str(address), strict=False)
        return any(_count_allowed(rules, block) == block.num_addresses for rules in choices)

    def is_public(self, port: Ports = None, *, protocol: str | None = None, egress: bool = False) -> bool:
        """Half of the internet is enough, so neither a few denied addresses nor 0.0.0.0/1 hide an open port."""
        choices = self._matching(port, protocol, egress)
        return any(2 * _count_allowed(rules, block) >= block.num_addresses for rules in choices for block in _INTERNET)

    def _matching(self, port: Ports, protocol: str | None, egress: bool) -> Iterator[list[Rule]]:
        """For each kind of traffic that is asked about, the rules that apply to it, in their order."""
        every = map(Rule.of, self._outbound if egress else self._inbound)
        rules = sorted((rule for rule in every if rule.is_egress in (None, egress)), key=lambda rule: rule.number)
        protocols = {rule.protocol for rule in rules} | {*_WITH_PORTS} if protocol is None else {_protocol(protocol)}
        if port is None:  # the verdict changes only where a range starts or ends
            ports = {edge for rule in rules for edge in (0, rule.ports.start, rule.ports.stop) if edge in _EVERY_PORT}
        else:
            ports = set(map(_port, [port] if isinstance(port, int | str) else port))
            protocols &= {*_WITH_PORTS, _ANY}
        for one, number in itertools.product(protocols, ports):
            yield [rule for rule in rules if rule.protocol in (_ANY, one) and number in rule.ports]


def is_rule(keys: Collection[str]) -> bool:
    return "IpProtocol" in keys or ("RuleAction" in keys and "PortRange" in keys)


def firewall_in(row: Mapping[str, Any], keys: Collection[str]) -> Firewall | None:
    """Of a rule, a security group or a network ACL. `keys` are all that such a row can have."""
    if is_rule(keys):
        return Firewall([row], [row])
    if "IpPermissions" in keys:
        return Firewall(row["IpPermissions"], _first(row, "IpPermissionsEgress") or ())
    if "NetworkAclId" in keys and "Entries" in keys:
        return Firewall(row["Entries"], row["Entries"])
    return None


def _allows_someone(rules: Sequence[Rule]) -> bool:
    allowing = [rule for rule in rules if rule.is_allow]
    return any(rule.ids or any(_count_allowed(rules, block) for block in rule.networks) for rule in allowing)


def _count_allowed(rules: Sequence[Rule], block: Network) -> int:
    whole = _addresses(block)
    spans = [
        (_addresses(one), rule.is_allow) for rule in rules for one in rule.networks if one.version == block.version
    ]
    inner = {edge for span, _ in spans for edge in (span.start, span.stop) if edge in whole}
    return sum(
        stop - start
        for start, stop in itertools.pairwise(sorted({whole.start, *inner, whole.stop}))
        if next((is_allow for span, is_allow in spans if start in span), False)
    )


def _addresses(block: Network) -> range:
    return range(int(block.network_address), int(block.broadcast_address) + 1)


def _port(port: int | str) -> int:
    if not str(port).isdecimal() or int(port) not in _EVERY_PORT:
        raise ValueError(f"{port!r} is no port. Give a number, as in allows(443, '10.0.0.5') or is_public(443).")
    return int(port)


def _protocol(name: object) -> str:
    number = _PROTOCOLS.get(str(name).lower(), str(name))
    if number != _ANY and not number.isdecimal():
        raise ValueError(f"{name!r} is no protocol. Give its number, or one of {', '.join(_PROTOCOLS)}.")
    return number


def _first(row: Mapping[str, Any], *keys: str) -> Any:
    """A row's `get` raises for a key of another kind of rule."""
    return next((row[key] for key in keys if key in row), None)
