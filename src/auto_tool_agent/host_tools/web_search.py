"""Searches the web or Wikipedia. The service's host is judged like any other, and its key stays in the broker."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from bs4 import BeautifulSoup

from auto_tool_agent.broker.http.client import WholeReply
from auto_tool_agent.broker.http.connector import Secret
from auto_tool_agent.broker.http.request import Request
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.registry import Caller
from auto_tool_agent.host_tools.web import HEADERS, MOST_MEGABYTES

Results = list[dict[str, str]]


@dataclass(frozen=True)
class Provider:
    name: str
    method: str
    """A POST sends the parameters as JSON."""
    url: str
    query_name: str
    read: Callable[[bytes], Results]
    """Raises LookupError, TypeError, AttributeError or ValueError for a reply of another shape."""
    parameters: dict[str, Any] = field(default_factory=dict)
    key: str = ""
    """The variable that holds it."""
    headers: dict[str, str] = field(default_factory=dict)
    """The key goes here, in place of {key}, and never in the URL, which is recorded."""
    options: dict[str, str] = field(default_factory=dict)
    """Further parameters, each with the variable that holds it."""


def _rows(items: list[dict[str, Any]], url: str, snippet: str) -> Results:
    return [{"title": item.get("title") or "", "url": item[url], "snippet": item.get(snippet) or ""} for item in items]


def _from_duckduckgo(body: bytes) -> Results:
    page = BeautifulSoup(body.decode(errors="replace"), "html.parser")
    rows = []
    for result in page.find_all(class_="result"):
        if "result--ad" not in result["class"] and (link := result.find("a", class_="result__a", href=True)):
            url = parse_qs(urlsplit(str(link["href"])).query).get("uddg", [str(link["href"])])[0]
            snippet = " ".join(part.get_text().split()) if (part := result.find(class_="result__snippet")) else ""
            rows.append({"title": link.get_text().strip(), "url": url, "snippet": snippet})
    if not rows and not page.find(class_=["no-results", "result--no-result"]):
        raise ValueError("neither results nor word that there are none")
    return rows


def _from_wikipedia(body: bytes) -> Results:
    reply = json.loads(body)
    if "error" in reply:
        raise ValueError(reply["error"])
    pages = reply.get("query", {}).get("pages", [])
    return _rows(sorted(pages, key=lambda page: page["index"]), "fullurl", "extract")


KEYED = [
    Provider(
        "Serper",
        "POST",
        "https://google.serper.dev/search",
        "q",
        lambda body: _rows(json.loads(body)["organic"], "link", "snippet"),
        key="SERPER_API_KEY",
        headers={"X-API-KEY": "{key}"},
    ),
    Provider(
        "Tavily",
        "POST",
        "https://api.tavily.com/search",
        "query",
        lambda body: _rows(json.loads(body)["results"], "url", "content"),
        {"max_results": 10},
        key="TAVILY_API_KEY",
        headers={"Authorization": "Bearer {key}"},
    ),
    Provider(
        "Jina",
        "GET",
        "https://s.jina.ai/",
        "q",
        lambda body: _rows(json.loads(body)["data"], "url", "description"),
        key="JINA_API_KEY",
        headers={"Authorization": "Bearer {key}", "Accept": "application/json", "X-Respond-With": "no-content"},
    ),
    Provider(
        "Google",
        "GET",
        "https://www.googleapis.com/customsearch/v1",
        "q",
        lambda body: _rows(json.loads(body).get("items", []), "link", "snippet"),
        key="GOOGLE_CSE_API_KEY",
        headers={"X-Goog-Api-Key": "{key}"},
        options={"cx": "GOOGLE_CSE_ID"},
    ),
]
KEYLESS = Provider("DuckDuckGo", "GET", "https://html.duckduckgo.com/html/", "q", _from_duckduckgo)
WIKIPEDIA = Provider(
    "Wikipedia",
    "GET",
    "https://en.wikipedia.org/w/api.php",
    "gsrsearch",
    _from_wikipedia,
    {"action": "query", "format": "json", "formatversion": 2, "generator": "search", "gsrlimit": 5}
    | {"prop": "extracts|info", "exintro": 1, "explaintext": 1, "inprop": "url"},
)


def web_search(caller: Caller, query: str) -> Results:
    keyed = (provider for provider in KEYED if caller.environment.get(provider.key))
    return _search(caller, next(keyed, KEYLESS), query, "web_search")


def search_wikipedia(caller: Caller, query: str) -> Results:
    return _search(caller, WIKIPEDIA, query, "search_wikipedia")


def _search(caller: Caller, provider: Provider, query: str, tool: str) -> Results:
    if not isinstance(query, str) or not query.strip():
        raise CallFailed("invalid", f"{tool} takes the words to look for, as one str.")
    reply = _ask(caller, provider, query, tool)
    if reply.status != 200:
        said = clip(" ".join(reply.body.decode(errors="replace").split()), 200)
        raise CallFailed("connection", f"{provider.name} answered {reply.status}. {_remedy(provider)} It said: {said}")
    try:
        return provider.read(reply.body)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise CallFailed(
            "connection", f"{provider.name}'s reply cannot be read: {error!r:.200}. {_remedy(provider)}"
        ) from None


def _ask(caller: Caller, provider: Provider, query: str, tool: str) -> WholeReply:
    options = {name: _setting(caller, provider, variable) for name, variable in provider.options.items()}
    parameters = {provider.query_name: query} | provider.parameters | options
    headers, secrets = dict(HEADERS), []
    if provider.key:
        host = Request.parse(provider.method, provider.url, [], None).host
        secrets.append(key := Secret(provider.key, host, _setting(caller, provider, provider.key)))
        if key.placeholder in str(parameters):  # the broker would fill it in, and the results could give it away
            raise CallFailed("refused", f"A search cannot hold {key.placeholder}. Leave it out.")
        headers |= {name: value.format(key=key.placeholder) for name, value in provider.headers.items()}
    web = replace(caller.runtime.broker.web, secrets=secrets, only_reads=True)
    if provider.method == "GET":
        return web.fetch("GET", f"{provider.url}?{urlencode(parameters)}", headers, b"", MOST_MEGABYTES, tool)
    headers["Content-Type"] = "application/json"
    return web.fetch("POST", provider.url, headers, json.dumps(parameters).encode(), MOST_MEGABYTES, tool)


def _setting(caller: Caller, provider: Provider, variable: str) -> str:
    if value := (caller.environment.get(variable) or "").strip():
        return value
    raise CallFailed("invalid", f"Searching with {provider.name} needs {variable}. The user can set it in .env.")


def _remedy(provider: Provider) -> str:
    if provider is KEYLESS:
        keys = ", ".join(keyed.key for keyed in KEYED)
        return f"It may be turning programs away. The user can set one of {keys}."
    return f"The user can check {provider.key} and its quota." if provider.key else "Try other words, or later."
