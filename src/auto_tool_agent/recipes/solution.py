"""How a model came to its answer: all that is needed to decide whether the work may be replayed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.intent.reading import Intent


@dataclass(frozen=True)
class ExecutedCell:
    written: str
    """As the model wrote it, with its tools and tests."""
    code: str
    """As it ran."""
    shown: str
    """The data that the model then saw."""
    succeeded: bool
    stopped_the_jail: bool = False
    answered: bool = False
    number: int = 0
    """Its cell's number in the call log."""
    wrote_files: bool = False
    """It is no cell, but the files that a reply held in tags."""


@dataclass(frozen=True)
class Solution:
    intent: Intent
    answer: Answer
    executed: Sequence[ExecutedCell]
    is_prose: bool
    shown_first: str
    """The data that the model saw before its first cell."""
    called_a_model: bool = False
    """Whether a cell has had a model work for it."""

    @cached_property
    def cells(self) -> list[str]:
        """Every cell that succeeded since the jail last started, less answers that were sent back and then not used."""
        executed = [cell for cell in since_last_start(self.executed) if cell.succeeded and cell.code]
        behind = cells_behind([cell.code for cell in executed])
        return [cell.code for place, cell in enumerate(executed) if place in behind or not cell.answered]


def since_last_start(executed: Sequence[ExecutedCell]) -> Sequence[ExecutedCell]:
    return executed[max((place + 1 for place, cell in enumerate(executed) if cell.stopped_the_jail), default=0) :]
