"""Keeps a cell that is tried again from making a write that its first try has made already."""

from collections.abc import Hashable

from auto_tool_agent.broker.ledger import Ledger
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.guest.wire import CallFailed


class Repeats:
    """A fingerprint is equal for two writes only if their target, parameters and body are."""

    def __init__(self, ledger: Ledger, grants: Grants) -> None:
        self._ledger, self._grants = ledger, grants
        self._last_cell: dict[Hashable, int] = {}

    def check(self, fingerprint: Hashable, description: str) -> None:
        """Refuses a write of an earlier cell, unless a person agrees. Within one cell, a repeat is meant."""
        if self._last_cell.get(fingerprint, self._ledger.cell) == self._ledger.cell:
            return
        done = f"{description} has already succeeded in an earlier cell"
        if not self._grants.confirm(f"{done}. Do it again?"):
            raise CallFailed("refused", f"{done}, so it was not done again. Leave it out, and go on from there.")

    def record(self, fingerprint: Hashable) -> None:
        """Notes a write that has succeeded."""
        self._last_cell[fingerprint] = self._ledger.cell
