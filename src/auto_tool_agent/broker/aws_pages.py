"""What the ledger keeps of one page of an AWS listing, and which listings were left unfinished."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from auto_tool_agent.broker.ledger import Call, Page
from auto_tool_agent.broker.shortfall import Shortfall, some_of
from auto_tool_agent.broker.wanted import Wanted
from auto_tool_agent.guest.paging import MOST_ITEMS, Paging

_ORDERING = re.compile(r"(sort|order)(by|order|criteria)?|descending|reverseorder|scanindexforward", re.I)


def page_of(paging: Paging, params: Mapping[str, Any], response: dict[str, Any]) -> Page:
    limit = paging.limit_in(params)
    listing = {name: value for name, value in params.items() if name != limit and name not in paging.inputs}
    token, next_token = paging.token_in(params), paging.token_after(response)
    return Page(
        listing=hash(repr(sorted(listing.items()))),
        token=repr(token) if token else "",
        next_token=repr(next_token) if next_token else "",
        token_name=paging.inputs[0],
        limit_name=limit,
        is_probe=bool(limit) and str(params[limit]) == "1" and not token,
        is_ordered=any(map(_ORDERING.fullmatch, params)),
        has_paginator=bool(paging.results),
    )


def unfinished_listings(calls: Sequence[Call], wanted: Wanted) -> list[Shortfall]:
    """A listing is judged by its latest page, so reading it again in full mends it."""
    latest: dict[tuple[str, str, str, int], tuple[Call, Page]] = {}
    awaiting: dict[tuple[str, str, str, str], tuple[str, str, str, int]] = {}
    for call in calls:
        if (page := call.page) and not page.is_probe:
            place = call.target, call.account, call.region
            key = (*place, page.listing)
            if key not in latest and (earlier := awaiting.get((*place, page.token))):
                latest.pop(earlier, None)  # some operations take the token in place of the other parameters
            latest[key] = call, page
            if page.next_token:
                awaiting[(*place, page.next_token)] = key
    by_operation: dict[str, list[tuple[Call, Page]]] = {}
    for call, page in latest.values():
        if page.next_token and not wanted.is_met_by_a_start(page.is_ordered):
            by_operation.setdefault(call.target, []).append((call, page))
    return [
        Shortfall(
            f"A listing has pages left that were not read: {some_of(call.description for call, _ in left)}.",
            _remedy(target, left[0][1]),
        )
        for target, left in by_operation.items()
    ]


def _remedy(target: str, page: Page) -> str:
    if not page.has_paginator:
        return f"Call {target} again with the reply's {page.token_name}, until a reply has none."
    if page.limit_name:
        return f"Call {target} with no {page.limit_name}, PaginationConfig or break: one plain call gives every page."
    return (
        f"Read every page of the paginator of {target}, with no break and no MaxItems. "
        f"A plain call gives every page too, up to {MOST_ITEMS:,} items."
    )
