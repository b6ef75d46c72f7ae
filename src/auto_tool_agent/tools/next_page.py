"""Finds the sign that a web reply is one page of several."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["header", "url", "token", "number", "offset", "flag"]
_Path = tuple[str | int, ...]
_Fields = dict[str, tuple[_Path, Any]]
"""An object's fields by the bare letters of their keys, so that next_page and nextPage are one."""

_DEPTH, _OBJECTS, _KEYS, _HEADER_CHARACTERS = 6, 200, 200, 8000

_NEXT = re.compile(
    r"(odata)?next(page|records)?(token|cursor|url|uri|link|href|marker|offset|key|number)|nextpage|continuationtoken"
)
# These mean other things too, so they count only at the top of a listing or in a part that is about paging.
_PERHAPS_NEXT = re.compile(r"next|cursor|endcursor|after|continuation")
_ABOUT_PAGING = re.compile(r"links?|(response)?meta(data)?|pag(e|es|er|ing|ination)|(page|result)?info|cursors?|data")
_MORE = re.compile(r"has(more|next)(pages?|results|items)?|more(results|available)?|istruncated")
_LAST = re.compile(r"(is)?last(page)?")
_PAGE = re.compile(r"(current)?page(number|num|no)?")
_PAGES = re.compile(r"(total|num|nb)?pages|(total)?pagecount|lastpage")
_OFFSET = re.compile(r"offset|skip|startat")
_TOTAL = re.compile(r"total(count|results|items|records)?")
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_REL_NEXT = re.compile(r"""\brel\s*=\s*(["'][^"']*)?\bnext\b(?!-)""", re.I)


@dataclass(frozen=True)
class NextPage:
    path: _Path
    """The keys that lead to it in the reply, or ("Link",) for the header."""
    value: Any
    kind: Kind

    @property
    def is_link(self) -> bool:
        return self.kind in ("header", "url")

    @property
    def key(self) -> str:
        """As code would reach it."""
        if self.kind == "header":
            return 'response.links["next"]["url"]'
        return "reply" + "".join(f"[{key!r:.60}]" for key in self.path)

    @property
    def remedy(self) -> str:
        """How to get the other pages."""
        return {
            "header": f"request {self.key} until response.links has no next",
            "url": f"request urljoin(url, {self.key}) until that key is empty or missing",
            "token": f"send {self.key} back as the query's cursor or page token, until it is empty or missing",
            "number": f"ask for page 2, 3 and so on, as far as {self.key} says",
            "offset": f"raise the query's offset by the rows that came, until it reaches {self.key}",
            "flag": f"ask for the next page (by its number, or after the last row's id) while {self.key} is true",
        }[self.kind]


def next_page(value: Any, headers: Mapping[str, str] | Iterable[Iterable[str]] = ()) -> NextPage | None:
    """`value` is the parsed JSON, or None. `headers` is a mapping or pairs."""
    for name, text in headers.items() if hasattr(headers, "items") else headers:
        for url, parameters in _LINK.findall(text[:_HEADER_CHARACTERS]) if name.lower() == "link" else []:
            if _REL_NEXT.search(parameters):
                return NextPage(("Link",), url, "header")
    objects = list(itertools.islice(_objects(value, ()), _OBJECTS))
    paging = [fields for path, fields in objects if _is_about_paging(path)]
    if any(map(_says_last, paging)):
        return None
    rows = rows_in(value)
    signs = itertools.chain(
        (_pointer(fields, _NEXT) for _, fields in objects),
        (_linked(fields) for fields in paging),
        (_pointer(fields, _PERHAPS_NEXT, only_queries=rows is None) for fields in paging),
        (_counted(fields, rows or 0) for fields in paging),
        (_flagged(fields) for fields in paging),
    )
    return next(filter(None, signs), None)


def rows_in(value: Any) -> int | None:
    """The length of the reply's longest list, or None if it has none."""
    objects = itertools.islice(_objects(value, ()), _OBJECTS)
    parts = [part for _, fields in objects for name, (_, part) in fields.items() if name != "links"]
    parts.append(value[1] if _has_a_head(value) else value)
    return max((len(part) for part in parts if isinstance(part, list)), default=None)


def _has_a_head(value: Any) -> bool:
    """Whether it has the form [{"page": 1, ...}, [rows]]."""
    return isinstance(value, list) and len(value) == 2 and isinstance(value[0], dict) and isinstance(value[1], list)


def _objects(value: Any, path: _Path) -> Iterator[tuple[_Path, _Fields]]:
    """The objects outside the rows: a row's own "next" is data."""
    if not path and _has_a_head(value):
        yield from _objects(value[0], (0,))
    if isinstance(value, dict) and len(path) < _DEPTH:
        items = list(itertools.islice(value.items(), _KEYS))
        yield path, {_letters(key): ((*path, key), part) for key, part in items}
        for key, part in sorted(items, key=lambda item: not _is_about_paging((item[0],))):
            yield from _objects(part, (*path, key))


def _letters(key: object) -> str:
    return re.sub("[^a-z0-9]", "", str(key)[:60].lower())


def _is_about_paging(path: _Path) -> bool:
    return path in ((), (0,)) or bool(_ABOUT_PAGING.fullmatch(_letters(path[-1])))


def _matching(fields: _Fields, names: re.Pattern[str]) -> list[tuple[_Path, Any]]:
    return [field for name, field in fields.items() if names.fullmatch(name)]


def _number(fields: _Fields, names: re.Pattern[str]) -> tuple[_Path, int] | None:
    for path, value in _matching(fields, names):
        if isinstance(value, int | str) and re.fullmatch("[0-9]{1,15}", str(value)):
            return path, int(value)
    return None


def _pages_left(fields: _Fields) -> int | None:
    page, pages = _number(fields, _PAGE), _number(fields, _PAGES)
    if not (page and pages):
        return None
    counts_from_zero = page[1] == 0 or "nbpages" in fields
    return max(pages[1] - page[1] - counts_from_zero, 0)


def _says_last(fields: _Fields) -> bool:
    """Many APIs give a cursor on the last page too."""
    no_more = any(value is False for _, value in _matching(fields, _MORE))
    return no_more or any(value is True for _, value in _matching(fields, _LAST)) or _pages_left(fields) == 0


def _pointer(fields: _Fields, names: re.Pattern[str], only_queries: bool = False) -> NextPage | None:
    for path, value in _matching(fields, names):
        if isinstance(value, dict):
            inner = next((key for key in ("href", "url", "link", "uri", "cursor", "after", "page") if key in value), "")
            path, value = (*path, inner), value.get(inner)
        if not value or not isinstance(value, str | int) or (only_queries and "?" not in str(value)):
            continue
        return NextPage(path, value, _kind_of(_letters(path[-1]), value))
    return None


def _kind_of(name: str, value: str | int) -> Kind:
    if value is True:
        return "flag"
    if re.match(r"https?://|[/?]|[\w./-]{1,200}\?", str(value)) or name.endswith(("url", "uri", "link", "href")):
        return "url"
    return "number" if str(value).isdigit() and name.endswith(("page", "number", "next")) else "token"


def _linked(fields: _Fields) -> NextPage | None:
    """The form "links": [{"rel": "next", "href": ...}]."""
    path, links = fields.get("links", ((), None))
    for place, link in enumerate(links[:_KEYS] if isinstance(links, list) else []):
        if isinstance(link, dict) and link.get("rel") == "next" and isinstance(link.get("href"), str):
            return NextPage((*path, place, "href"), link["href"], "url")
    return None


def _counted(fields: _Fields, rows: int) -> NextPage | None:
    if _pages_left(fields) and (pages := _number(fields, _PAGES)):
        return NextPage(*pages, "number")
    offset, total = _number(fields, _OFFSET), _number(fields, _TOTAL)
    return NextPage(*total, "offset") if offset and total and rows and offset[1] + rows < total[1] else None


def _flagged(fields: _Fields) -> NextPage | None:
    return next((NextPage(path, True, "flag") for path, value in _matching(fields, _MORE) if value is True), None)
