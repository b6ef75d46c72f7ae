"""Hosts in one spelling, and those that a request names. A missed one costs a question, so a doubtful one is left."""

import contextlib
import ipaddress
import os
import re
from dataclasses import dataclass
from pathlib import Path

ANY_PUBLIC_HOST = "*"

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[0-9A-Fa-f:.]+)\]|(?P<name>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
_NAME = re.compile(r"(?!-)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Clouds serve a machine's metadata from these, and `ipaddress` takes them for global.
_PROVIDERS_OWN = [ipaddress.ip_network("192.0.0.0/24"), ipaddress.ip_network("168.63.129.16/32")]
# These are compiled when first used, since most replays look for no host.
# Not all top-level domains: many are also file endings or attributes (main.py, notes.md, data.zip, user.id, df.info).
_DOMAIN_ENDING = (
    r"com|org|net|edu|gov|mil|io|dev|ai|co|biz|xyz|cloud|tech|internal|xn--.+"
    r"|at|au|be|br|ca|ch|cn|cz|de|dk|eu|fi|fr|gr|hk|ie|it|jp|kr|mx|nl|no|nz|pt|ru|se|sg|tw|tv|ua|uk|us|za"
)
_WORD = r"(?:\[[0-9A-Fa-f.]*:[0-9A-Fa-f:.]+\]|[^\s\[\](){}<>\"'`|,;\u2014\u2018-\u201f\u3001\u3002\uff0c])+"
_URL = r"(?i)(?<![a-z0-9])([a-z][a-z0-9+]{0,30})://(?:[^/?#\\]*@)?([^/?#\\]*)"
_IPV4 = r"[0-9]{1,3}(\.[0-9]{1,3}){3}"
_ADDRESS_RANGE = r"[0-9.]+/[0-9]{1,2}"
_TRAILING_MARKS = ".:!?*_\u2026\u00bb"


@dataclass(frozen=True)
class Host:
    name: str
    """In lower-case ASCII, with no final dot and no brackets."""
    port: int | None = None
    """None stands for every port."""

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Reads HOST[:PORT], or raises ValueError."""
        parts = _HOST_AND_PORT.fullmatch(text)
        if not parts or not 0 < int(parts["port"] or 1) < 2**16:
            raise ValueError(f'"{text}" is not HOST[:PORT]')
        name = str(ipaddress.IPv6Address(parts["ipv6"])) if parts["ipv6"] else _ascii_name(parts["name"])
        return cls(name, int(parts["port"]) if parts["port"] else None)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    def covers(self, other: "Host") -> bool:
        return self.name == other.name and self.port in (None, other.port)

    @property
    def is_plainly_private(self) -> bool:
        """Whether the name itself shows that the host is not public."""
        try:
            return not is_public(self.name)
        except ValueError:
            return self.name == "localhost"


def is_public(text: str) -> bool:
    """Whether an address is on the internet. An IPv6 address that wraps an IPv4 one is judged as that one."""
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if wrapped := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(wrapped))
        if address.is_site_local:
            return False
    special = address.is_multicast or address.is_reserved or any(address in network for network in _PROVIDERS_OWN)
    return address.is_global and not special


def _ascii_name(text: str) -> str:
    if not text.isascii():
        import idna  # Python's own codec has the rules of 2003, by which faß.de is another owner's fass.de

        text = idna.encode(text, uts46=True).decode()
    name = text.lower().removesuffix(".")
    if not _NAME.fullmatch(name):
        raise ValueError(f'"{text}" is not a host name')
    return name


def hosts_named_in(request: str, working_dir: Path) -> set[Host]:
    hosts = set()
    for word in re.findall(_WORD, request):
        with contextlib.suppress(ValueError):
            if host := _host_in(word.lstrip("*_\u00ab").rstrip(_TRAILING_MARKS), working_dir):
                hosts.add(host)
    return hosts


def _host_in(word: str, working_dir: Path) -> Host | None:
    if url := re.search(_URL, word):
        return Host.parse(url[2]) if url[1].lower() in ("http", "https") else None
    first_part = word.partition("/")[0]
    host = Host.parse(first_part)  # which takes no "@", so a mail address names no host
    # Unlike Path.exists, lexists does not raise for a name that is too long.
    if (
        not _looks_like_a_host(host.name)
        or re.fullmatch(_ADDRESS_RANGE, word)
        or os.path.lexists(working_dir / first_part)
    ):
        return None
    return host


def _looks_like_a_host(name: str) -> bool:
    if name == "localhost" or ":" in name or re.fullmatch(_IPV4, name):
        return True
    domain, _, ending = name.rpartition(".")
    return bool(domain and "_" not in name and re.fullmatch(_DOMAIN_ENDING, ending))
