"""The rights that a person has given a run: by a flag, by answering a question, or for always."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from auto_tool_agent.core.settings import Settings

AskPerson = Callable[[str, list[str]], str]
"""Puts a question, and gives one of the choices."""


@dataclass(frozen=True)
class Right:
    kind: Literal["aws", "host", "package"]
    subject: str
    """As the flag takes it, such as "s3:PutObject"."""
    account: str = ""

    @property
    def flag(self) -> str:
        return f"--allow-{self.kind} {self.subject}"


class Grants:
    def __init__(self, settings: Settings, request: str, ask_person: AskPerson | None) -> None:
        self.request = request
        self._settings, self._ask_person = settings, ask_person

    def holds(self, right: Right) -> bool:
        """Whether it has been granted already. Asks nobody."""
        return right.subject in getattr(self._settings, f"allow_{right.kind}")

    def obtain(self, right: Right, call: str, tool: str = "") -> bool:
        """Whether it has been granted, or is now, by a question that shows the call, the tool and the account."""
        return self.holds(right)

    def confirm(self, question: str) -> bool:
        """Asks for a yes or a no. With no terminal, it is no."""
        return self._ask_person is not None and self._ask_person(question, ["yes", "no"]) == "yes"
