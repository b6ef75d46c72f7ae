"""The rights that a person has given a run: by a flag, by answering a question, or for always."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from auto_tool_agent.core.lasting_grants import LastingGrants
from auto_tool_agent.core.rights import Right
from auto_tool_agent.core.settings import Settings

__all__ = ["AskPerson", "Grants", "Right"]

AskPerson = Callable[[str, list[str]], str]
"""Puts a question, and gives one of the choices."""

_SHOWN_CHARACTERS = 1000


class Grants:
    def __init__(self, settings: Settings, request: str, ask_person: AskPerson | None) -> None:
        self._ask_person = ask_person
        self._lasting = LastingGrants(settings.data_dir)
        self._held: list[Right] = []
        self._denied: set[Right] = set()
        self._asking = threading.Lock()
        self.start_run(settings, request)

    def start_run(self, settings: Settings, request: str) -> None:
        """Each turn of a conversation is a run, so no answer to a question outlasts it. Copies share the change."""
        self.request, self.relayed = request, settings.relayed
        self._denied.clear()
        self._held[:] = [
            *(Right("aws", operation) for operation in settings.allow_aws),
            *(Right("host", host) for host in settings.allow_host),
            *(Right("package", name) for name in settings.allow_package),
            *(Right("tool", name) for name in settings.allow_tool),
            *(grant.right for grant in self._lasting.for_request(request) if not settings.relayed),
        ]

    def holds(self, right: Right) -> bool:
        """Whether it has been granted already. Asks nobody."""
        return any(held.covers(right) for held in self._held)

    def obtain(self, right: Right, call: str, tool: str = "") -> bool:
        """Whether it has been granted, or is now, by a question that shows the call, the tool and the account."""
        if self.holds(right):
            return True
        with self._asking:
            if self.holds(right):  # another thread's question settled it while this one waited
                return True
            if self._ask_person is None or right in self._denied:
                return False
            return self._accept(right, self._ask_person(*_question(right, call, tool)))

    @contextlib.contextmanager
    def without_questions(self) -> Iterator[None]:
        """For the product's own looking around, which is not worth a person's attention."""
        ask_person, self._ask_person = self._ask_person, None
        try:
            yield
        finally:
            self._ask_person = ask_person

    def confirm(self, question: str) -> bool:
        """Asks for a yes or a no. With no terminal, it is no."""
        with self._asking:
            return self._ask_person is not None and self._ask_person(question, ["yes", "no"]) == "yes"

    def _accept(self, right: Right, answer: str) -> bool:
        if answer not in ("once", "run", "always"):
            self._denied.add(right)
            return False
        if answer != "once":
            self._held.append(right)
        if answer == "always":
            self._lasting.add(self.request, right)
        return True


def _question(right: Right, call: str, tool: str) -> tuple[str, list[str]]:
    facts = {"Call": call, "Tool": tool or "none; the cell's own code", "Account": right.account}
    lines = [f"Allow {right}?", *(f"  {label + ':':9}{_one_line(text)}" for label, text in facts.items() if text)]
    if right.kind == "aws" and not right.account:  # "always" must not spread to other accounts
        return "\n".join([*lines, "Once, or for this run?"]), ["once", "run", "no"]
    lines.append(f"Once, for this run, or always for this request{' in this account' if right.account else ''}?")
    return "\n".join(lines), ["once", "run", "always", "no"]


def _one_line(text: str) -> str:
    """Written code chose this text, so it must not forge a line of the question or push one off the screen."""
    line = " ".join(text.split())
    left_out = len(line) - _SHOWN_CHARACTERS
    return f"{line[:_SHOWN_CHARACTERS]}... ({left_out:,} more characters)" if left_out > 0 else line
