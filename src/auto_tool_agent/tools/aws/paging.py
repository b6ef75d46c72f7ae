"""How an AWS operation pages, by botocore's models, and the merging of its pages into one reply."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from auto_tool_agent.tools.aws.layout import paginators
from auto_tool_agent.tools.aws.quirks import quirks_of

MOST_ITEMS, MOST_PAGES = 100_000, 5_000

Response = dict[str, Any]

_LIMIT = re.compile(r"limit|pagesize|max(results|items|records|keys)", re.I)
_TOKEN = re.compile(r"(next|continuation|pagination)_?(page)?(token|marker)|(page)?(token|marker)", re.I)


@dataclass(frozen=True)
class Paging:
    """The inputs and the limit are names of parameters. The rest are JMESPath expressions."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    results: tuple[str, ...] = ()
    """Empty if botocore has no paginator. Such pages are not merged."""
    more: str = ""
    limit: str = ""
    page_size: Mapping[str, Any] = field(default_factory=dict)
    """Parameters without which AWS cuts the listing short, and sends no token."""

    def limit_in(self, params: Mapping[str, Any]) -> str:
        """The name of the parameter that limits this call, if any."""
        return next((name for name in params if name == self.limit or _LIMIT.fullmatch(name)), "")

    def token_in(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return {name: params[name] for name in self.inputs if params.get(name)}

    def token_after(self, page: Response) -> dict[str, Any]:
        """The parameters that ask for the next page. Empty after the last."""
        if self.more and not _search(self.more, page):
            return {}
        return self.token_in({name: _search(path, page) for name, path in zip(self.inputs, self.outputs, strict=True)})

    def can_merge(self, params: Mapping[str, Any]) -> bool:
        return bool(self.results) and not self.limit_in(params) and params.keys().isdisjoint(self.inputs)


@functools.cache
def paging_of(operation: Any) -> Paging | None:
    """By what we state of it, or else by botocore's paginator, or else by the names of its fields."""
    stated = quirks_of(operation).tokens
    config = paginators(operation.service_model.service_name).get(operation.name, {})
    inputs, outputs, results = (_as_tuple(config.get(key, ())) for key in ("input_token", "output_token", "result_key"))
    more = config.get("more_results", "")
    if stated.inputs:
        inputs, outputs, more = tuple(stated.inputs), tuple(stated.outputs), stated.more
    elif not config:
        inputs, outputs = _tokens_by_name(operation)
    results = tuple(stated.results) or results
    if stated.endless or not inputs:
        return None
    return Paging(inputs, outputs, results, more, config.get("limit_key", ""), stated.page_size)


def pages_of(paging: Paging | None, fetch: Callable[[dict[str, Any]], Response]) -> Iterator[Response]:
    """Every page. A token that comes a second time ends them, as it does a stream of log events."""
    token: dict[str, Any] = {}
    seen = set[str]()
    while True:
        yield (page := fetch(token))
        seen.add(repr(token))
        if not paging or not (token := paging.token_after(page)) or repr(token) in seen:
            return


def merged_pages(paging: Paging, fetch: Callable[[dict[str, Any]], Response]) -> Response:
    """One reply with the rows of every page. `fetch` gets a page's token, as parameters."""
    whole = fetch({})
    token, seen = paging.token_after(whole), set[str]()
    items = _size(paging, whole)
    counters = _counters(paging, whole) if token else []
    while token and items < MOST_ITEMS and len(seen) + 1 < MOST_PAGES:
        seen.add(repr(token))
        page = fetch(token)
        token = paging.token_after(page)
        if repr(token) in seen:  # it would never end, and this page may repeat one
            _take_token(paging, whole, {})
            break
        items += _size(paging, page)
        counters = [path for path in counters if _search(path, page) == _size(paging, page)]
        for path in (*paging.results, *counters):
            _add(whole, path, _search(path, page), joins_text=len(paging.results) == 1)
        _take_token(paging, whole, page)
    return whole


def notice_paginators(paginating: ContextVar[bool], paginate: Any) -> None:
    """Sets the variable while one of botocore's paginators asks for a page, which must stay one page."""
    request = paginate.PageIterator._make_request

    def request_one_page(pages: Any, params: dict[str, Any]) -> Any:
        before = paginating.set(True)
        try:
            return request(pages, params)
        finally:
            paginating.reset(before)

    paginate.PageIterator._make_request = request_one_page


def _tokens_by_name(operation: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A reply that has both echoes Marker, and gives the next page's as NextMarker."""
    takes, members = getattr(operation.input_shape, "members", {}), getattr(operation.output_shape, "members", {})
    gives = {name.lower(): name for name in members}
    if len(members) == 1:  # the whole page may be wrapped in one structure
        gives |= {name.lower(): f"{key}.{name}" for key in members for name in getattr(members[key], "members", {})}
    for name in filter(_TOKEN.fullmatch, takes):
        is_plain = name.lower() == "token"  # alone, that is more often a credential
        if given := gives.get(f"next{name.lower()}") or (not is_plain and gives.get(name.lower())):
            return (name,), (given,)
    return (), ()


def _as_tuple(names: str | list[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _search(path: str, response: Response) -> Any:
    import jmespath  # type: ignore[import-untyped]

    return jmespath.search(path, response)


def _size(paging: Paging, page: Response) -> int:
    parts = [_search(path, page) for path in paging.results]
    lines = parts[0].count("\n") if isinstance(parts[0], str) else 0
    return lines + sum(len(part) for part in parts if isinstance(part, list | dict))


def _counters(paging: Paging, page: Response) -> list[str]:
    """The fields beside the rows that count them, such as KeyCount, where the model does not name them."""
    parent, dot, _ = paging.results[0].rpartition(".")
    fields = (_search(parent, page) or {}) if parent else page
    paths = [parent + dot + name for name in fields if name.lower().endswith(("count", "quantity"))]
    counting = [path for path in paths if path not in paging.results and "total" not in path.lower()]
    return [path for path in counting if _search(path, page) == _size(paging, page)]


def _add(whole: Response, path: str, part: Any, joins_text: bool) -> None:
    if part is None:
        return
    holder, key = _place(whole, path)
    if holder.get(key) is None:
        holder[key] = part
    elif isinstance(part, dict):
        for name, value in part.items():
            holder[key][name] = holder[key].get(name, []) + value if isinstance(value, list) else value
    elif isinstance(part, list | int | float) or joins_text:
        holder[key] += part


def _take_token(paging: Paging, whole: Response, page: Response) -> None:
    """So a hand-written loop sees what the last page would have shown it."""
    for path in (output.partition(" ||")[0] for output in paging.outputs):
        if "[" not in path:  # else the token is the last row's own key
            holder, key = _place(whole, path)
            holder.pop(key, None)
            holder |= {key: token} if (token := _search(path, page)) is not None else {}
    if paging.more:
        holder, key = _place(whole, paging.more)
        holder[key] = bool(_search(paging.more, page))


def _place(response: Response, path: str) -> tuple[Response, str]:
    *parents, key = path.split(".")
    for parent in parents:
        response = response.setdefault(parent, {})
    return response, key
