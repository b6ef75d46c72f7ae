"""Answers a tool's calls to AWS, the web and databases from made-up data, in the broker's place."""

import functools
import io
import math
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from auto_tool_agent.guest.made_tests.data import Data, Source, address_of, emptied, leaves, slots, tables_in, words_in
from auto_tool_agent.guest.made_tests.documents import bytes_of, served
from auto_tool_agent.guest.made_tests.values import is_made_up
from auto_tool_agent.guest.wire import CallFailed

_NUMBER, _OFFSET = r"page(_?(number|num|no))?", r"offset|skip|start(_?at)?"
_SIZE = r"limit|per_?page|page_?size|size|count|max_?results"
PAGING_PARAMETER = re.compile(rf"{_NUMBER}|{_OFFSET}|{_SIZE}|.*(cursor|token|after|marker)|next", re.I)
_READS = ("Get", "List", "Describe", "Head", "Batch", "Search", "Lookup", "Query", "Scan", "Select", "Filter")
_CONTENT_TYPES = {"json": "application/json", "json lines": "application/x-ndjson", "delimited": "text/csv"}
_MOST_CALLS = 20_000

_Sources = dict[frozenset[str], Source]
"""By the words of their addresses."""


@functools.cache
def operation_of(call: str) -> Any:
    from auto_tool_agent.tools.aws.layout import service_model

    service, _, name = call.partition(":")
    return service_model(service).operation_model(name)


class World:
    def __init__(self, data: Data, page_size: int | None) -> None:
        self._data, self._page_size = data, page_size
        self._groups: dict[object, _Sources] = {}
        self.calls = 0
        self.used: set[int] = set()
        """The `id` of each source that has been read."""
        self.opened: set[str] = set()
        self.writes: list[Any] = []
        self.could_page = False

    def __call__(self, function: str, /, **arguments: Any) -> Any:
        if function.startswith("aws_"):
            return self._about_aws(function, **arguments)
        self.calls += 1
        serve: Any = {"aws": self._aws, "http": self._web, "sql": self._database}.get(function, self._function)
        if self.calls > _MOST_CALLS or function == "socket":
            raise CallFailed("refused", "A made test has no network, and no end of replies.")
        return serve(**arguments)

    def _find(self, sources: _Sources, asked: Any, what: str) -> Source:
        """The call must have the source's own words. Of several such, it gets the one about its made-up names."""
        words, fitting = frozenset(words_in(asked)), list[tuple[int, int, int, Source]]()
        for own in [words] if words in sources else sources:  # a call for each of many rows must not scan them all
            if all(is_made_up(word) or any(map(str.isdigit, word)) for word in own - words):
                fitting.append((len(own - words), -len(own), len(fitting), sources[own]))
        if not fitting:
            raise CallFailed("refused", f"The made-up data has no reply to this call of {what}.")
        self.used.add(id(found := min(fitting)[-1]))
        return found

    def _of(self, kind: str, **wanted: Any) -> _Sources:
        if (key := (kind, *wanted.items())) not in self._groups:
            group = self._groups[key] = {}
            for one in self._data:
                if one["kind"] == kind and wanted.items() <= one.items():
                    group.setdefault(frozenset(words_in(address_of(one))), one)
        return self._groups[key]

    def _about_aws(self, function: str, profile: str = "default") -> Any:
        scope: Source = next(iter(self._of("scope").values()), {"places": [["default", "us-east-1"]], "accounts": {}})
        if function == "aws_account":
            account = scope["accounts"].get(profile, {"Account": "700000000000"})
            return {key: value for key, value in account.items() if key != "region"}
        if function == "aws_regions":
            regions = {one["region"] for one in self._data if one["kind"] == "aws"}
            regions |= {region for _, region in scope["places"]}
            return sorted(region for region in regions if "global" not in region)
        regions_of = {name: one["region"] or "us-east-1" for name, one in scope["accounts"].items()}
        told = {"scopes": scope["places"], "asked": scope.get("asked", []), "skipped": []}
        return told | {"profiles": {"default": "us-east-1"} | regions_of, "is_organization": "is_organization" in scope}

    def _aws(self, service: str, operation: str, params: dict[str, Any], region: str, profile: str) -> dict[str, Any]:
        call, account = f"{service}:{operation}", {"account": self._about_aws("aws_account", profile)}
        here = self._of("aws", call=call, region=region, profile=profile)
        source = self._find(here or self._of("aws", call=call), params, call)
        if not operation.startswith(_READS):
            self.writes.append({call: {key: one for key, one in params.items() if not hasattr(one, "read")}})
        metadata: dict[str, Any] = {
            "ResponseMetadata": {"HTTPStatusCode": 400 if "error" in source else 200, "HTTPHeaders": {}}
        }
        if "error" in source:
            shapes = {shape.error_code: shape.name for shape in operation_of(call).service_model.error_shapes}
            response = {"Error": {"Code": source["error"], "Message": source["error"]}, **metadata}
            return {"error_class": shapes.get(source["error"], "ClientError"), "response": response, **account}
        if "stream" in source:
            body = bytes_of(source)
            return {"response": {source["stream"]: io.BytesIO(body), "ContentLength": len(body), **metadata}, **account}
        content = served((source if here else emptied([source])[0])["content"])
        return {"response": self._aws_page(content, call, params) | metadata, **account}

    def _aws_page(self, content: dict[str, Any], call: str, params: dict[str, Any]) -> dict[str, Any]:
        from auto_tool_agent.tools.aws.paging import paging_of

        paging = paging_of(operation_of(call))
        if not (paging and paging.results) or any("[" in path for path in (*paging.results, paging.outputs[0])):
            return content
        if operation_of(call).input_shape.members[paging.inputs[0]].type_name != "string":
            return content
        self.could_page, size = True, self._page_size
        lists = [
            holder[key]
            for holder, key in (_place(content, path.split(".")) for path in paging.results)
            if key in holder
        ]
        lists, start = [one for one in lists if isinstance(one, list)], _start_in(params.get(paging.inputs[0]))
        has_more = bool(size) and any(len(rows) > start + (size or 0) for rows in lists)
        for rows in lists:
            rows[:] = rows[start:][:size]
        if has_more:
            holder, key = _place(content, paging.outputs[0].partition(" ||")[0].split("."))
            holder[key] = f"from-{start + (size or 0)}"
        if paging.more:
            holder, key = _place(content, paging.more.split("."))
            holder[key] = has_more
        return content

    def _web(self, method: str, url: str, body: Any = None, **_: Any) -> dict[str, Any]:
        source = self._find(self._of("web", method=method), url, "the web")
        if method not in ("GET", "HEAD"):
            self.writes.append({f"{method} {url}": body.read().decode(errors="replace") if body else ""})
        headers = [["Content-Type", _CONTENT_TYPES.get(source["format"], "text/plain") + "; charset=utf-8"]]
        headers += [["Location", source["location"]]] if "location" in source else []
        if source["format"] == "json":
            source = source | {"content": served(source["content"])}
            headers += self._web_page(source, url)
        data = bytes_of(source)
        headers.append(["Content-Length", str(len(data))])
        return {"status": source["status"], "reason": "", "headers": headers, "body": io.BytesIO(data)}

    def _web_page(self, source: Source, url: str) -> list[list[str]]:
        """Cuts the source's longest list to the page that is asked for, and gives the headers that go with it."""
        rows, link = max(tables_in(source["content"]), key=len, default=[]), source.get("next")
        query, first = (dict(parse_qsl(urlsplit(one).query)) for one in (url, source["url"]))
        total, size = len(rows), (self._page_size if link else _parameter(query, _SIZE)) or len(rows) or 1
        first_page = min(_parameter(first, _NUMBER, 1), 1)
        start = max(_parameter(query, _NUMBER, first_page) - first_page, 0) * size + _parameter(query, _OFFSET)
        start = max(map(_start_in, query.values()), default=0) or start
        rows[:], has_more = rows[start : start + size], start + size < total
        counts = {
            "(total|num|nb)_?pages|pages|page_?count|last_?page": math.ceil(total / size),
            "has_?(more|next)\\w*": has_more,
        }
        counts |= {
            "total(_?(count|results|items))?|count": total,
            "(current_?)?page": start // size + first_page,
            _OFFSET: start,
        }
        inside = {id(holder) for holder, _, _ in slots(rows)}
        for holder, key, _ in slots(source["content"]) if total or link else ():
            if id(holder) not in inside and isinstance(holder[key], int):
                holder[key] = next(
                    (one for name, one in counts.items() if re.fullmatch(name, str(key), re.I)), holder[key]
                )
        self.could_page |= bool(link)
        if not (link and has_more):
            return []
        token = f"from-{start + size}"
        following = urlsplit(url)._replace(query=urlencode(query | {"cursor": token})).geturl()
        if link["kind"] == "header":
            return [["Link", f'<{following}>; rel="next"']]
        holder, key = _place(source["content"], link["path"])
        holder[key] = token if link["kind"] == "token" else following
        return []

    def _database(self, query: str, params: str, **_: Any) -> dict[str, Any]:
        from auto_tool_agent.tools.databases import dump_batch, load_values

        source = self._find(self._of("database"), [query, *leaves(load_values(params))], "a database")
        rows = [[row.get(column) for column in source["columns"]] for row in served(source["content"])]
        return {"first": dump_batch(source["columns"], rows, is_last=True), "rest": None}

    def _function(self, name: str = "", **arguments: Any) -> Any:
        asked = {key: list(one) if isinstance(one, tuple) else one for key, one in arguments.items()}
        return served(self._find(self._of("function", call=name), asked, name)["content"])


def _place(content: Any, path: list[Any]) -> tuple[Any, Any]:
    for key in path[:-1]:
        content = content.setdefault(key, {}) if isinstance(content, dict) else content[key]
    return content, path[-1]


def _start_in(token: object) -> int:
    return int(found[1]) if (found := re.fullmatch(r"from-(\d+)", str(token))) else 0


def _parameter(query: Mapping[str, str], names: str, default: int = 0) -> int:
    return next((int(one) for name, one in query.items() if re.fullmatch(names, name, re.I) and one.isdigit()), default)
