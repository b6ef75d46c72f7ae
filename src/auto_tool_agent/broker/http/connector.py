"""The secrets that `--allow-secret` lends to hosts. The jail knows each only by its placeholder."""

import re
from dataclasses import dataclass, field

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.intent.hosts import Host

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
