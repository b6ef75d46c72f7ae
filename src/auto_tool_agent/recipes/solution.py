"""How a model came to its answer: all that is needed to decide whether the work may be replayed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.forge.statements import cells_behind


@dataclass(frozen=True)
class Turn:
    """One cell."""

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
    """Its cell's number in the broker's ledger."""
    wrote_files: bool = False
    """It is no cell, but the files that a reply held in tags."""


@dataclass(frozen=True)
class Solution:
    answer: Answer
    turns: Sequence[Turn]
    is_prose: bool
    shown_first: str
    """The data that the model saw before its first cell."""

    @cached_property
    def cells(self) -> list[str]:
        """Every cell that succeeded since the jail last started, less answers that were sent back and then not used."""
        turns = [turn for turn in since_last_start(self.turns) if turn.succeeded and turn.code]
        behind = cells_behind([turn.code for turn in turns])
        return [turn.code for place, turn in enumerate(turns) if place in behind or not turn.answered]


def since_last_start(turns: Sequence[Turn]) -> Sequence[Turn]:
    return turns[max((place + 1 for place, turn in enumerate(turns) if turn.stopped_the_jail), default=0) :]
