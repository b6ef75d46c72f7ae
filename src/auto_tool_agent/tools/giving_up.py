"""Lets written code end a run with no answer, which is better than a wrong one."""

from typing import NoReturn

reasons: list[str] = []
"""Those given in the current cell. The jail looks here, since a bare `except:` or a thread can swallow the exit."""


class GivenUp(SystemExit):
    """`except Exception` lets it through. Outside a run, as in an exported skill, it prints the reason and exits 1."""


def give_up(reason: str) -> NoReturn:
    """End the run with no answer, and tell the user why the request cannot be met."""
    reasons.append(text := str(reason).strip() or "No reason was given.")
    raise GivenUp(text)
