"""Which web listings have a next page that was never asked for."""

import json
import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from auto_tool_agent.broker.base import Shortfall, some_of
from auto_tool_agent.broker.cassette import Cassette, Entry
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.tools.next_page import NextPage, next_page, rows_in

MOST_BYTES = 5 * 2**20

_PAGING_PARAMETER = re.compile(
    r"page|cursor|token|marker|offset|skip|limit|continu|after|next|^\$?(p|pg|start(_?at|_?index)?|size|count|top)$",
    re.I,
)
_PAGE_IN_PATH = re.compile(r"(?<=/)page[/_-]?\d+", re.I)
_ORDERING = re.compile(r"sort|order", re.I)
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


@dataclass(frozen=True)
class _Address:
    place: str
    query: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, url: str, base: str = "") -> "_Address":
        try:
            parts = urlsplit(urljoin(base, url))
        except ValueError:
            return cls(url, frozenset())
        return cls(parts.netloc.rpartition("@")[2] + parts.path.rstrip("/"), frozenset(parse_qsl(parts.query)))

    @property
    def listing(self) -> "_Address":
        """What all of a listing's pages share."""
        query = frozenset(pair for pair in self.query if not _PAGING_PARAMETER.search(pair[0]))
        return _Address(_PAGE_IN_PATH.sub("", self.place).rstrip("/"), query)


def unfollowed_links(cassette: Cassette, cells: Collection[int], intent: Intent) -> list[Shortfall]:
    listings: dict[_Address, list[Entry]] = {}
    asked: dict[str, set[_Address]] = {}
    for entry in cassette.entries:
        if entry.function == "http" and entry.cell in cells and entry.arguments.get("method") != "HEAD":
            address = _Address.of(str(entry.arguments.get("url")))
            listings.setdefault(address.listing, []).append(entry)
            asked.setdefault(address.place, set()).add(address)
    left: dict[tuple[str, str], list[str]] = {}
    for listing, entries in listings.items():
        if intent.is_met_by_a_start(any(_ORDERING.search(name) for name, _ in listing.query)):
            continue
        url = str(entries[-1].arguments.get("url"))
        if (sign := _sign_after(cassette, entries)) and not _was_followed(sign, url, asked):
            left.setdefault((sign.key, sign.remedy), []).append(f"{listing.place:.200}")
    return [
        Shortfall(
            f"The reply of {some_of(places)} has a next page that was not read: see {key}.",
            f"Collect the rows of every page in a loop: {remedy}.",
        )
        for (key, remedy), places in left.items()
    ]


def _sign_after(cassette: Cassette, entries: Sequence[Entry]) -> NextPage | None:
    """None if the latest cell to read this listing came to its end. Threads may fetch the pages in any order."""
    last = None
    for entry in reversed(entries):
        if entry.cell != entries[-1].cell:
            break
        reply = cassette.reply_of(entry, MOST_BYTES + 1).get("value") if entry.reply[1] else None
        if reply and reply["status"] in (400, 404, 416, 422) and entry is entries[-1]:
            return None  # some APIs end so
        if not reply or reply["status"] >= 300:
            continue
        value = _parsed(reply)
        if not (sign := next_page(value, reply["headers"])) or rows_in(value) == 0:
            return None
        last = last or sign
    return last


def _parsed(reply: dict[str, Any]) -> Any:
    """None for a body that is not JSON, or is too large for the host to parse safely."""
    body = reply["body"].read()
    try:
        if any(name.lower() == "content-encoding" and value != "identity" for name, value in reply["headers"]):
            body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, MOST_BYTES + 1)
        return json.loads(body) if len(body) <= MOST_BYTES else None
    except (ValueError, RecursionError, zlib.error):
        return None


def _was_followed(sign: NextPage, url: str, asked: dict[str, set[_Address]]) -> bool:
    """Finds a next page whose address does not look like that of the same listing."""
    here = _Address.of(url)
    if sign.kind in ("header", "url"):
        there = _Address.of(str(sign.value), url)
        return any(there.query <= address.query for address in asked.get(there.place, ()))
    sent = {value for address in asked[here.place] for _, value in address.query}
    is_token = sign.kind == "token" and not str(sign.value).isdigit()  # another listing may have sent the same number
    return is_token and (sign.value in sent or f"{here.place}/{sign.value}" in asked)
