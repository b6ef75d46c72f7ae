"""Questions typed at a terminal. Each is asked on stderr until its answer is good; Ctrl-D raises EOFError."""

import getpass
import sys
from collections.abc import Callable, Mapping

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.output.cells import harmless

_LONGEST = 1000


def say(text: str = "") -> None:
    print(harmless(text), file=sys.stderr)


def ask_text(question: str, check: Callable[[str], str], *, unseen: bool = False) -> str:
    """`check` gives the answer as it is to be kept, or raises a UsageError."""
    while True:
        try:
            return check(_line(f"{harmless(question)}: ", unseen))
        except UnicodeError:
            say("That is not UTF-8 text.")
        except UsageError as error:
            say(str(error))


def ask_choice(title: str, choices: Mapping[str, str], default: str, check: Callable[[str], object] = str) -> str:
    """`choices` maps each name to what it means. Takes a number or a name."""
    say(f"\n{title}")
    numbered = {str(number): name for number, name in enumerate(choices, 1)}
    width = max(map(len, choices))
    for number, name in numbered.items():
        say(f"{number:>3}  {name:{width}}  {choices[name]}")

    def chosen(typed: str) -> str:
        names = {name.lower().removesuffix(".md"): name for name in choices} | numbered
        name = names.get(typed.lower().removesuffix(".md")) if typed else default
        if name is None:
            raise UsageError(f"Type a number from 1 to {len(choices)}, or a name from the list.")
        check(name)
        return name

    return ask_text(f"Choice [{default}]", chosen)


def _line(prompt: str, unseen: bool) -> str:
    if unseen:
        return getpass.getpass(prompt, sys.stderr).strip()
    print(prompt, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    if len(line) > _LONGEST or not line.strip().isprintable():
        raise UsageError(f"Type at most {_LONGEST:,} characters, and no control keys.")
    return line.strip()
