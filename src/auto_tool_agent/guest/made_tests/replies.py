"""Turns the replies that the broker recorded into sources, with the pages of each listing joined."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from auto_tool_agent.guest.made_tests.code import Code
from auto_tool_agent.guest.made_tests.data import NOW, Data, Source, leaves, slots, tables_in
from auto_tool_agent.guest.made_tests.documents import MOST_ROWS, read_body
from auto_tool_agent.guest.made_tests.world import PAGING_PARAMETER, operation_of

Reply = Mapping[str, Any]
"""The `function`, `arguments` and `value` of a call to the host."""

REGION = re.compile(r"\b([a-z]{2}(-gov)?-(north|south|east|west|central){1,2}-\d|aws-global)[a-f]?\b")
_OWN_VALUE = re.compile(
    r"Allow|Deny|tcp|udp|icmp|self|default|(en|dis)abled|20(08|12)-10-17|[a-z0-9-]+\.amazonaws\.com", re.I
)
_OWN_START = re.compile(r"arn:aws[\w-]*:(s3:|[\w-]+:[\w-]*:(aws)?(?=[\d:]))")
_RESOURCE_TYPE = re.compile(r"arn:[\w-]+:(?!s3:|sns:|sqs:)[\w-]+:[\w-]*:\w*:(root$|[a-z-]+(?=[/:]))")
_ID_PREFIX = re.compile(r"(i|vol|snap|ami|sg|vpc|subnet|eni|igw|nat|rtb|acl|eipalloc|fs|fsap|tgw|lt)(?=-[0-9a-f]{8,}$)")
_HOLDS_SETTINGS = re.compile(r"(Queue|Topic|Subscription|Endpoint)Attribute|[sS]ummaryMap")
_MOST_PLACES = 3
_DEEPEST_INVENTION = 5


class AwsReplies:
    """The sources, and what botocore's models say of their words."""

    def __init__(self, replies: Sequence[Reply], scope: Mapping[str, Any], code: Code) -> None:
        self.own_words: set[str] = set()
        self.data_keys: set[str] = set()
        self._code, self._seen = code, defaultdict[Any, list[Any]](list)
        listings = defaultdict[str, list[Reply]](list)
        for reply in replies:
            listings[repr(_call_of(reply["arguments"]))].append(reply)
        sources = [self._source(pages) for pages in listings.values()]
        places = self._places(sources)
        self.sources: Data = [one for one in sources if (one["profile"], one["region"]) in places]
        for source in self.sources:
            operation = operation_of(source["call"])
            self._learn(source["params"], operation.input_shape)
            self._learn(source.get("content"), None if "format" in source else operation.output_shape)
        self._invent()
        if replies:
            accounts = {reply["arguments"]["profile"]: reply["value"]["account"] for reply in replies}
            in_scope = [place for place in scope["scopes"] if tuple(place) in places] or scope["scopes"][:1]
            profiles = dict.fromkeys(["default", *(profile for profile, _ in [*in_scope, *places])])
            first = next(iter(accounts.values()))
            accounts = {one: {"region": scope["profiles"].get(one), **accounts.get(one, first)} for one in profiles}
            self.data_keys.update(profiles)
            told = {
                "places": in_scope,
                "accounts": accounts,
                **{key: scope[key] for key in ("asked", "is_organization")},
            }
            self.sources.append({"kind": "scope", **{key: value for key, value in told.items() if value}})
            self.own_words.update(["default"], (found[0] for found in REGION.finditer(repr([told, places]))))

    def _source(self, pages: Sequence[Reply]) -> Source:
        from auto_tool_agent.tools.aws.paging import merged_pages, paging_of

        source, value = _call_of(pages[0]["arguments"]), pages[0]["value"]
        if "error_class" in value:
            return source | {"error": value["response"].get("Error", {}).get("Code", "")}
        responses = iter([page["value"]["response"] for page in pages if "error_class" not in page["value"]])
        paging = paging_of(operation_of(source["call"]))
        whole = merged_pages(paging, lambda _: next(responses, {})) if paging and paging.results else next(responses)
        for holder, key, _ in list(slots(whole)) if paging else ():
            if paging and key in [path.rpartition(".")[2] for path in paging.outputs if "[" not in path]:
                del holder[key]
        if stream := next((key for key, part in whole.items() if hasattr(part, "read")), None):
            body = read_body(whole[stream].read(), source["params"].get("Key", ""), self._code.text)
            return source | {"stream": stream} | body
        return source | {"content": {key: part for key, part in whole.items() if key != "ResponseMetadata"}}

    def _places(self, sources: Data) -> list[tuple[str, str]]:
        """A few: those that the code names or that have most rows, and one for each operation."""
        ranked = sorted(sources, key=lambda one: (one["region"] not in self._code.text, -len(repr(one.get("content")))))
        best = list(dict.fromkeys((one["profile"], one["region"]) for one in ranked))[:_MOST_PLACES]
        for source in ranked:
            if not any(one["call"] == source["call"] and (one["profile"], one["region"]) in best for one in ranked):
                best.append((source["profile"], source["region"]))
        return best

    def _learn(self, value: Any, shape: Any) -> None:
        kind = getattr(shape, "type_name", "")
        if kind == "structure" and isinstance(value, dict):
            self._seen[shape.name].append((shape, value))
            for key, part in value.items():
                self._learn(part, shape.members.get(key))
        elif kind == "map" and isinstance(value, dict):
            if not (shape.key.enum or _HOLDS_SETTINGS.search(shape.name)):
                self.data_keys.update(value)
            for part in value.values():
                self._learn(part, shape.value)
        elif kind == "list" and isinstance(value, list):
            for part in value[:MOST_ROWS]:
                self._learn(part, shape.member)
        elif isinstance(value, str) and kind == "string" and value in shape.enum:
            self.own_words.add(value)

    def _invent(self) -> None:
        """What the code reads and this account has none of is made from the model, so that it is tested too."""
        from auto_tool_agent.tools.aws.layout import layouts_of

        operations = {operation_of(one["call"]) for one in self.sources}
        paths = {key for operation in operations for layout in layouts_of(operation) for key in layout.path}
        inputs = {operation.input_shape.name for operation in operations if operation.input_shape}
        for name in sorted(self._seen.keys() - inputs):
            shape, last = self._seen[name][-1]
            for key, member in shape.members.items():
                is_wanted = self._code.mentions(key) or (key in paths and member.type_name == "list" and key in last)
                if is_wanted and all(one.get(key) in (None, []) for _, one in self._seen[name]):
                    last.update(self._invented({key: member}, paths, 0))

    def _invented(self, members: Mapping[str, Any], paths: set[str], depth: int) -> dict[str, Any]:
        def of(shape: Any, key: str) -> Any:
            match shape.type_name:
                case "structure":
                    wanted = [one for one in shape.members if self._code.mentions(one) or one in paths]
                    wanted += [one for one in shape.members if re.search("(id|name|arn)$", one, re.I)][:2]
                    return self._invented({one: shape.members[one] for one in wanted}, paths, depth + 1)
                case "list":
                    return [of(shape.member, key)]
                case "string":
                    self.own_words.update(shape.enum[:1])
                    return shape.enum[0] if shape.enum else f"some{key}"
            return {"map": {}, "boolean": True, "timestamp": NOW, "blob": b""}.get(shape.type_name, 7)

        return {key: of(shape, key) for key, shape in members.items()} if depth < _DEEPEST_INVENTION else {}


def own_words_of_aws(value: Any) -> Iterator[str]:
    """Words that AWS chose and its models do not list: regions, the start of an ARN or id, a policy's actions."""
    for holder, key, field in slots(value):
        if isinstance(text := holder[key], str):
            if _OWN_VALUE.fullmatch(text) or (field.endswith("Action") and re.fullmatch(r"[a-z0-9-]+:[\w*]+", text)):
                yield text
            starts = (pattern.match(text) for pattern in (_OWN_START, _ID_PREFIX))
            yield from (found[0] for found in (*starts, REGION.search(text)) if found)
            yield from _RESOURCE_TYPE.findall(text)
            yield "amazonaws"


def _call_of(arguments: Mapping[str, Any]) -> Source:
    from auto_tool_agent.tools.aws.paging import paging_of

    call = f"{arguments['service']}:{arguments['operation']}"
    paging = paging_of(operation_of(call))
    left_out = {*paging.inputs, paging.limit, *paging.page_size} if paging else set()
    params = {key: value for key, value in arguments["params"].items() if key not in left_out}
    return {
        "kind": "aws",
        "call": call,
        "profile": arguments["profile"],
        "region": arguments["region"],
        "params": params,
    }


def web_sources(replies: Sequence[Reply], code: Code) -> Data:
    """A listing is one source, which says how it is cut into pages."""
    sources: dict[object, Source] = {}
    followed: dict[str, object] = {}
    for reply in replies:
        url, method, value = reply["arguments"]["url"], reply["arguments"]["method"], reply["value"]
        headers = {name.lower(): text for name, text in value["headers"]}
        query = parse_qsl(urlsplit(url).query)
        key = method, urlsplit(url).path, *(pair for pair in query if not PAGING_PARAMETER.fullmatch(pair[0]))
        key = followed.get(url, key)  # type: ignore[assignment]
        page = {"kind": "web", "method": method, "url": url, "status": value["status"]}
        page |= {"location": headers["location"]} if "location" in headers else {}
        page |= _document(value["body"].read(), url, headers, code)
        source = sources.setdefault(key, page)
        if page["format"] == source["format"] == "json":
            if source is not page:
                for rows, more in zip(tables_in(source["content"]), tables_in(page["content"]), strict=False):
                    rows += more
            if link := _note_paging(source, page, headers):
                followed[urljoin(url, link)] = key
    return list(sources.values())


def _document(body: bytes, url: str, headers: Mapping[str, str], code: Code) -> Source:
    if packing := headers.get("content-encoding"):
        import io

        from urllib3 import HTTPResponse

        body = HTTPResponse(io.BytesIO(body), {"content-encoding": packing}).data
    return read_body(body, "body.csv" if "csv" in headers.get("content-type", "") else urlsplit(url).path, code.text)


def _note_paging(source: Source, page: Source, headers: Mapping[str, str]) -> str | None:
    """Gives the link to the next page. A `next` that is null shows how a longer listing would be cut."""
    from auto_tool_agent.tools.next_page import next_page

    found, content = next_page(page["content"], headers), page["content"]
    if found and found.kind in ("header", "url", "token"):
        source.setdefault("next", {"kind": found.kind, "path": list(found.path)})
        if found.kind != "header" and source is page:
            holder = content
            for key in found.path[:-1]:
                holder = holder[key]
            holder[found.path[-1]] = None
        return found.value if found.is_link else None
    if isinstance(content, dict) and content.get("next", "") is None:
        source.setdefault("next", {"kind": "url", "path": ["next"]})
    return None


def other_sources(replies: Sequence[Reply]) -> Iterator[Source]:
    """Of databases, and of the host's functions."""
    from auto_tool_agent.tools.databases import load_batches, load_values

    for reply in replies:
        arguments, value = dict(reply["arguments"]), reply["value"]
        if reply["function"] == "sql":
            batch = next(load_batches([value["first"]]))
            asked, rows = [arguments["query"], *leaves(load_values(arguments["params"]))], batch.rows()[:MOST_ROWS]
            yield {"kind": "database", "params": asked, "columns": list(batch.names), "content": rows}
        elif reply["function"] in ("host", "function"):
            yield {"kind": "function", "call": arguments.pop("name"), "params": arguments, "content": value}
