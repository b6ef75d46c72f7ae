"""What the calls of a run show to be missing from its answer."""

from collections.abc import Collection

from auto_tool_agent.broker.aws_pages import unfinished_listings
from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.broker.shortfall import Shortfall
from auto_tool_agent.broker.swallowed import swallowed_failures
from auto_tool_agent.broker.wanted import Wanted
from auto_tool_agent.broker.web_pages import unfollowed_links

__all__ = ["Shortfall", "shortfalls_of"]


def shortfalls_of(broker: Broker, cells: Collection[int], code: str, request: str = "") -> list[Shortfall]:
    """`cells` holds the numbers of the cells that the answer rests on, and `code` their text and their tools'."""
    calls = [call for call in broker.ledger.calls if call.cell in cells]
    delegated = [call for call in broker.ledger.calls if call.part_of and call.part_of in cells]
    wanted = Wanted.of(request or broker.grants.request)
    return [
        *swallowed_failures(calls, wanted),
        *unfinished_listings(calls, wanted),
        *unfollowed_links(broker.tape, cells, wanted),
        *broker.scope_shortfalls(calls + delegated, cells, code),
    ]
