"""What the calls of a run show to be missing from its answer."""

from collections.abc import Collection

from auto_tool_agent.broker.aws.coverage import unfinished_listings
from auto_tool_agent.broker.base import Shortfall
from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.broker.failures import swallowed_failures
from auto_tool_agent.broker.http.paging import unfollowed_links
from auto_tool_agent.intent.extent import Extent

__all__ = ["Shortfall", "shortfalls_of"]


def shortfalls_of(broker: Broker, cells: Collection[int], code: str, request: str = "") -> list[Shortfall]:
    """`cells` holds the numbers of the cells that the answer rests on, and `code` their text and their tools'."""
    calls = [call for call in broker.call_log.calls if call.cell in cells]
    delegated = [call for call in broker.call_log.calls if call.part_of and call.part_of in cells]
    extent = Extent.of(request or broker.grants.request)
    return [
        *swallowed_failures(calls, extent),
        *unfinished_listings(calls, extent),
        *unfollowed_links(broker.cassette, cells, extent),
        *broker.scope_shortfalls(calls + delegated, cells, code),
    ]
