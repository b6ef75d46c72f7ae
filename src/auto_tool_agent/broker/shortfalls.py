"""What the calls of a run show to be missing from its answer."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.broker.ledger import Call

# AWS says "this bucket has no tags" with an error. A 404 is an answer too.
_MEANS_NONE = re.compile(r"NoSuch\w+|[\w.]*Not_?Found\w*|\w*(NotExist|NonExistent|NotEnabled|NotInUse)\w*|304|404|410")
_SHOWN = 3


@dataclass(frozen=True)
class Shortfall:
    text: str
    remedy: str = ""
    """What the model can do about it, if anything."""


def shortfalls_of(broker: Broker, cells: Collection[int]) -> list[Shortfall]:
    """`cells` holds the numbers of the cells that the answer rests on."""
    return _swallowed([call for call in broker.ledger.calls if call.cell in cells])


def _swallowed(calls: list[Call]) -> list[Shortfall]:
    """A call that failed, and that never succeeded later."""
    failed: dict[tuple[str, str, str], Call] = {}
    for call in calls:
        key = (call.target, call.region, call.subject)
        if not call.error:
            failed.pop(key, None)
        elif not _MEANS_NONE.fullmatch(call.error):
            failed[key] = call
    named = [f"{call.description} ({call.message or call.error})" for call in failed.values()]
    more = f" and {len(named) - _SHOWN} more" if len(named) > _SHOWN else ""
    text = (
        f"The answer may be incomplete, since the code went on after a call failed: {'; '.join(named[:_SHOWN])}{more}"
    )
    return [Shortfall(text)] if named else []
