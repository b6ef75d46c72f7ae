"""Finds the hosts that a request names. A host that is missed costs a question, so a doubtful word is left out."""

import contextlib
import os
import re
from pathlib import Path

from auto_tool_agent.core.hosts import Host

# Not all top-level domains: many are also file endings or attributes (main.py, notes.md, data.zip, user.id, df.info).
_DOMAIN_ENDING = re.compile(
    r"com|org|net|edu|gov|mil|io|dev|ai|co|biz|xyz|cloud|tech|internal|xn--.+"
    r"|at|au|be|br|ca|ch|cn|cz|de|dk|eu|fi|fr|gr|hk|ie|it|jp|kr|mx|nl|no|nz|pt|ru|se|sg|tw|tv|ua|uk|us|za"
)
_WORD = re.compile(r"(?:\[[0-9A-Fa-f.]*:[0-9A-Fa-f:.]+\]|[^\s\[\](){}<>\"'`|,;\u2014\u2018-\u201f\u3001\u3002\uff0c])+")
_URL = re.compile(r"(?<![a-z0-9])([a-z][a-z0-9+]{0,30})://(?:[^/?#\\]*@)?([^/?#\\]*)", re.IGNORECASE)
_IPV4 = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){3}")
_ADDRESS_RANGE = re.compile(r"[0-9.]+/[0-9]{1,2}")
_TRAILING_MARKS = ".:!?*_\u2026\u00bb"


def hosts_named_in(request: str, working_dir: Path) -> set[Host]:
    hosts = set()
    for word in _WORD.findall(request):
        with contextlib.suppress(ValueError):
            if host := _host_in(word.lstrip("*_\u00ab").rstrip(_TRAILING_MARKS), working_dir):
                hosts.add(host)
    return hosts


def _host_in(word: str, working_dir: Path) -> Host | None:
    if url := _URL.search(word):
        return Host.parse(url[2]) if url[1].lower() in ("http", "https") else None
    first_part = word.partition("/")[0]
    host = Host.parse(first_part)  # which takes no "@", so a mail address names no host
    # Unlike Path.exists, lexists does not raise for a name that is too long.
    if not _looks_like_a_host(host.name) or _ADDRESS_RANGE.fullmatch(word) or os.path.lexists(working_dir / first_part):
        return None
    return host


def _looks_like_a_host(name: str) -> bool:
    if name == "localhost" or ":" in name or _IPV4.fullmatch(name):
        return True
    domain, _, ending = name.rpartition(".")
    return bool(domain and "_" not in name and _DOMAIN_ENDING.fullmatch(ending))
