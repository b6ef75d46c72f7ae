"""Reading what a person types, with completion and the lines typed before."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output

Completions = Callable[[str], Mapping[str, str]]
"""Given the command that is typed, or "" if there is none yet: each word that may follow, with its meaning."""


class Lines:
    def read(self, completions: Completions) -> str:
        """Raises EOFError on Ctrl-D."""
        return self._session.prompt([("bold", "> ")], completer=_Completer(completions)).strip()

    def edit(self, text: str) -> str:
        print("Enter keeps the change, Alt-Enter starts a line, Ctrl-C drops it.", file=sys.stderr)
        return self._session.prompt("", default=text, completer=_Completer(lambda _: {}))

    @cached_property
    def _session(self) -> PromptSession[str]:
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        return PromptSession(output=create_output(sys.stderr), key_bindings=keys, reserve_space_for_menu=4)


class _Completer(Completer):
    def __init__(self, completions: Completions) -> None:
        self._completions = completions

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        return self._starting(document.text_before_cursor) if document.text.startswith("/") else ()

    def _starting(self, typed: str) -> Iterator[Completion]:
        command, _, start = typed.partition(" ") if " " in typed else ("", "", typed)
        for word, meaning in self._completions(command).items():
            if word.startswith(start):
                yield Completion(word, -len(start), display_meta=meaning)
