"""One thing that written code may be allowed to do."""

import re
import shlex
from dataclasses import dataclass
from typing import Literal

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.hosts import ANY_PUBLIC_HOST, Host

Kind = Literal["aws", "host", "package", "tool"]
Use = Literal["", "read", "write", "private"]

_ACTIONS = {
    "aws": "calling",
    "package": "installing",
    "tool": "calling",
    "host": "all requests to",
    "read": "reading from",
    "write": "making changes at",
    "private": "reaching the private host",
}


@dataclass(frozen=True)
class Right:
    kind: Kind
    subject: str
    """As the flag takes it, such as "s3:PutObject"."""
    account: str = ""
    use: Use = ""
    """A flag allows every use of a host. A yes allows only the use that the question showed."""

    def __str__(self) -> str:
        if self.kind == "host" and self.subject == ANY_PUBLIC_HOST:
            return "reading from any public host"
        return f"{_ACTIONS[self.use or self.kind]} {self.subject}"

    @property
    def flag(self) -> str:
        """The option that grants it, ready for a shell."""
        return f"--allow-{self.kind} {shlex.quote(self.subject)}"

    def covers(self, wanted: "Right") -> bool:
        """Whether to have this right is to have that one. A right with no account holds in all."""
        if self.kind != wanted.kind or self.account not in ("", wanted.account):
            return False
        if self.kind == "package":
            return _package_name(self.subject) == _package_name(wanted.subject)
        if self.kind in ("aws", "tool"):
            return self.subject == wanted.subject
        if self.subject == ANY_PUBLIC_HOST:
            return wanted.use == "read"
        same_use = self.use in ("", wanted.use) or (self.use, wanted.use) == ("write", "read")
        return same_use and Host.parse(self.subject).covers(Host.parse(wanted.subject))


def check_allowed_host(text: str) -> None:
    try:
        if text != ANY_PUBLIC_HOST:
            Host.parse(text)
    except ValueError:
        raise UsageError(
            f'--allow-host cannot take "{text}". Give HOST[:PORT] with no scheme or path, '
            "such as api.github.com or [::1]:8080, or '*' to read from any public host."
        ) from None


def _package_name(text: str) -> str:
    return re.sub(r"[-_.]+", "-", text).lower()
