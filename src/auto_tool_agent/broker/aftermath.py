"""What a cell's calls mean once it has ended: whether the run can go on, and what must not be done again."""

from collections import Counter
from collections.abc import Sequence

from auto_tool_agent.broker.ledger import Call
from auto_tool_agent.core.errors import NeedsGrant, UsageError

_CHANGES_SHOWN = 10


def stop_if_only_a_person_can_help(calls: Sequence[Call], error: str | None) -> None:
    for call in calls:
        if call.error == "login":
            raise UsageError(call.message)
        if call.kind != "aws" and call.flag and call.message in (error or ""):
            raise NeedsGrant(call.message, call.flag)


def changes_made(calls: Sequence[Call]) -> str:
    counts = Counter(call.target for call in calls if call.changed)
    changes = [target if count == 1 else f"{target} ({count} times)" for target, count in counts.items()]
    shown = ", ".join(changes[:_CHANGES_SHOWN]) + (" and more" if len(changes) > _CHANGES_SHOWN else "")
    if all(call.kind == "function" for call in calls if call.changed):
        return f"\nThese calls were made, so repeat only those that change nothing: {shown}" if changes else ""
    return f"\nThese changes were made, so do not repeat them: {shown}"
