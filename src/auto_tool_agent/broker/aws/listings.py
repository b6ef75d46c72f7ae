"""Whether each listing that the code read is whole: all its pages, and no rows that a default hid or added.

`read_aws` sees to that. Plain boto3 keeps AWS's meaning, so where a call may have fallen short, the same listing is
read as `read_aws` would read it, and the rows are counted.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from botocore import xform_name
from botocore.exceptions import ClientError

from auto_tool_agent.broker.aws.request import Request
from auto_tool_agent.broker.aws.transport import Reply
from auto_tool_agent.broker.base import Shortfall, some_of
from auto_tool_agent.broker.call_log import Call, Page
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.tools.aws.layout import failure_lists, layouts_of
from auto_tool_agent.tools.aws.paging import MOST_ITEMS, pages_of, paging_of
from auto_tool_agent.tools.aws.parameters import missing_owner, parent_to_walk, widened
from auto_tool_agent.tools.aws.places import Place, Scope
from auto_tool_agent.tools.aws.quirks import quirks_of
from auto_tool_agent.tools.aws.reading import Reader, side_by_side

_ORDERING = re.compile(r"(sort|order)(by|order|criteria)?|descending|reverseorder|scanindexforward", re.I)
_COPIES_ROWS = re.compile(r"[{,]\s*\*\*\w+\s*[,}]|\bdict\(\w+[,)]|DataFrame\(|json_normalize\(|json\.loads\(")
Probe = Callable[[Request], Reply]


@dataclass
class _Listing:
    """The pages of one listing in one place. It is judged by its latest page, so reading it again mends it."""

    call: Call
    last: Page
    rows: int = 0
    filled: frozenset[str] = frozenset()

    @property
    def is_finished(self) -> bool:
        return self.last.next_token in ("", self.last.token)

    @property
    def lacks_parameters(self) -> bool:
        operation, params = self.last.request.operation, self.last.request.params
        is_narrow = [whole for whole, _, _ in widened(operation, params)] != [params]
        starts_late = not params.keys() >= quirks_of(operation).tokens.set.keys()
        return is_narrow or starts_late or bool(parent_to_walk(operation, params) or missing_owner(operation, params))


def page_of(request: Request, response: dict[str, Any]) -> Page:
    operation, params = request.operation, request.params
    items = [item for layout in layouts_of(operation) for item in layout.items_in(response)]
    rows, identity = len(items), quirks_of(operation).home.identity
    identities = tuple(item[identity] for item in items if identity and identity in item)
    failures = next((name for name in failure_lists(operation) if response.get(name)), "")
    filled = _filled_in(items if quirks_of(operation).hides else ())
    if not (paging := paging_of(operation)):
        return Page(request, rows, failures=failures, identities=identities, filled=filled)
    limit, token, next_token = paging.limit_in(params), paging.token_in(params), paging.token_after(response)
    listing = {name: value for name, value in params.items() if name != limit and name not in paging.inputs}
    return Page(
        replace(request, params=listing),
        rows,
        token=repr(token) if token else "",
        next_token=repr(next_token) if next_token else "",
        token_name=paging.inputs[0],
        limit_name=limit,
        is_probe=bool(limit) and str(params[limit]) == "1" and not token,
        has_paginator=bool(paging.results),
        failures=failures,
        identities=identities,
        filled=filled,
    )


def _filled_in(rows: Iterable[Any]) -> frozenset[str]:
    return frozenset(key for row in rows if isinstance(row, dict) for key, value in row.items() if value)


def short_listings(calls: Sequence[Call], intent: Intent, code: str, probe: Probe) -> Iterator[Shortfall]:
    by_operation: dict[str, list[_Listing]] = {}
    for listing in _listings(calls):
        by_operation.setdefault(listing.call.target, []).append(listing)
    operations = [listings[0].last.request.operation for listings in by_operation.values()]
    for listings in by_operation.values():
        left = [one for one in listings if not one.is_finished and not _is_enough(one, intent)]
        if left and not quirks_of(left[0].last.request.operation).tokens.token_after_last:
            yield _pages_left(left)
        else:
            yield from _miscounted(listings, left, code, probe)
        yield from _omitted_fields(listings[0], code, operations)
        failed = [one for one in listings if one.last.failures and one.last.failures not in code]
        if failed and not intent.asks_whether_there:
            described = some_of(one.call.description for one in failed)
            remedy = f"Look at {failed[0].last.failures!r} in its reply, and mend the call."
            yield Shortfall(f"A reply names things that it could not read: {described}.", remedy)


def _listings(calls: Sequence[Call]) -> list[_Listing]:
    found: dict[object, _Listing] = {}
    awaiting: dict[tuple[str, ...], _Listing] = {}
    for call in calls:
        if (page := call.page) and not page.is_probe:
            place = page.request.key[:3]
            # Some operations take the token in place of the other parameters.
            earlier = page.token and (found.get(page.request.key) or awaiting.get((*place, page.token)))
            if not (listing := earlier):
                listing = found[page.request.key] = _Listing(call, page)
            listing.last, listing.rows = replace(page, request=listing.last.request), listing.rows + page.rows
            listing.filled |= page.filled
            awaiting[(*place, page.next_token)] = listing
    return list(found.values())


def _is_enough(listing: _Listing, intent: Intent) -> bool:
    return intent.is_met_by_a_start(is_ordered=any(map(_ORDERING.fullmatch, listing.last.request.params)))


def _pages_left(left: Sequence[_Listing]) -> Shortfall:
    text = f"A listing has pages left that were not read: {some_of(one.call.description for one in left)}."
    return Shortfall(text, _remedy(left[0].call.target, left[0].last))


def _remedy(target: str, page: Page) -> str:
    if not page.has_paginator:
        return f"Call {target} again with the reply's {page.token_name}, until a reply has none."
    if page.limit_name:
        return f"Call {target} with no {page.limit_name}, PaginationConfig or break: one plain call gives every page."
    return (
        f"Read every page of the paginator of {target}, with no break and no MaxItems. "
        f"A plain call gives every page too, up to {MOST_ITEMS:,} items."
    )


def _miscounted(listings: list[_Listing], left: list[_Listing], code: str, probe: Probe) -> Iterator[Shortfall]:
    """`left` holds those that ended on a token, of an operation whose last page has one too."""
    operation = listings[0].last.request.operation
    done_right = {one.last.request.key[:3] for one in listings if not one.lacks_parameters}
    narrow = [one for one in listings if one.is_finished and one.lacks_parameters]
    doubtful = [*left, *(one for one in narrow if one.last.request.key[:3] not in done_right)]
    strangers = quirks_of(operation).strangers
    sorts_owners = strangers and re.search(
        rf"""{strangers.owner_field}["'][\])]+\s*([=!]=|(not )?in |\.starts)""", code
    )
    for listing, outcome in side_by_side(lambda one: _rows_due(one, probe), doubtful):
        whole, empty = (None, []) if outcome.exception() else outcome.result()
        needed = [name for name in empty if _reads_key(code, name)]
        if not needed and (whole == listing.rows or (whole is not None and whole < listing.rows and sorts_owners)):
            continue
        if whole is None:
            fault = "may leave rows out"
        elif whole == listing.rows:
            fault = f"leaves {needed[0]} empty"
        elif whole > listing.rows:
            fault = f"gave {listing.rows:,} of {whole:,} rows"
        else:
            fault = f"gave {listing.rows:,} rows, of which only {whole:,} are the account's own"
        remedy = f"Use {_reading(operation)}, which gives each of the account's rows once."
        if owner := missing_owner(operation, listing.last.request.params):
            remedy = f"Add {', '.join(f'{name}={value!r}' for name, value in owner.items())} to the call."
        yield Shortfall(f"As it was called, {listing.call.description} {fault}.", remedy)
        return


def _omitted_fields(listing: _Listing, code: str, operations: Sequence[Any]) -> Iterator[Shortfall]:
    """A row of `read_aws` fetches such a field when code reads it. From a plain dict it is simply missing.

    The code's text does not show whose field it reads, so one that another of its `operations` gives is not suspect.
    """
    operation, has_resources = listing.last.request.operation, ".resource(" in code
    is_plain = has_resources or called_plainly(operation.name, code) or _COPIES_ROWS.search(code)
    for omission in quirks_of(operation).omits if is_plain and listing.rows else ():
        if called_plainly(omission.call, code):
            continue
        for name in omission.fields:
            as_an_attribute = has_resources and re.search(rf"\.{xform_name(name)}\b", code)
            if (_reads_key(code, name) or as_an_attribute) and not any(_gives(other, name) for other in operations):
                method = xform_name(omission.call)
                remedy = f"Read it from the rows of {_reading(operation)} themselves, or call {method}."
                yield Shortfall(f"The code reads {name}, which {listing.call.target} never gives.", remedy)
                break


def _reads_key(code: str, name: str) -> bool:
    return bool(re.search(rf"""(\[|get\()["']{name}["']|["']{name}["'] (not )?in""", code))


def _gives(operation: Any, name: str) -> bool:
    if any(name in omission.fields for omission in quirks_of(operation).omits):
        return False
    in_rows = any(name in layout.members for layout in layouts_of(operation))
    return in_rows or name in getattr(operation.output_shape, "members", {})


def called_plainly(operation: str, code: str) -> bool:
    """Whether the code makes the call through a client or a paginator of its own."""
    method = xform_name(operation)
    return bool(re.search(rf"""\.{method}\(|paginator\(\s*["']{method}["']""", code))


def _reading(operation: Any) -> str:
    return f'read_aws("{operation.service_model.service_name}", "{xform_name(operation.name)}")'


def _rows_due(listing: _Listing, probe: Probe) -> tuple[int, list[str]]:
    """How many rows it should have had, and the fields that it left empty.

    Rows that came or went since, as by the code's own writes, do not count.
    """
    operation, params = listing.last.request.operation, listing.last.request.params
    place = Place(listing.last.request.profile, listing.last.request.region)
    gateway = _ProbingGateway(probe, Scope([place]))
    rows = Reader(gateway).read_in(operation, [(place, {**params, **missing_owner(operation, params)})])[0]
    whole, fields = len(rows), {name for layout in layouts_of(operation) for name in layout.members}
    empty = sorted(_filled_in(rows) & fields - listing.filled) if quirks_of(operation).hides else []
    if (whole == listing.rows and not empty) or not listing.is_finished:
        return whole, []
    paging = paging_of(operation)
    as_called = {**(paging.page_size if paging else {}), **params}
    pages = pages_of(paging, lambda token: gateway.call(place, operation, as_called | token))
    now = [item for page in pages for layout in layouts_of(operation) for item in layout.items_in(page)]
    return max(listing.rows + whole - len(now), 0), [name for name in empty if name not in _filled_in(now)]


@dataclass(frozen=True, eq=False)
class _ProbingGateway:
    """Lets the reader run on the host, in one place."""

    probe: Probe
    scope: Scope

    def account(self, profile: str) -> Mapping[str, str | None]:
        return {}

    def call(self, place: Place, operation: Any, params: dict[str, Any]) -> dict[str, Any]:
        reply = self.probe(Request(operation, params, place.region, place.profile))
        if "error_class" in reply:
            raise ClientError(reply["response"], operation.name)
        return dict(reply["response"])

    def regions(self, profile: str) -> list[str]:
        return [place.region for place in self.scope.places]
