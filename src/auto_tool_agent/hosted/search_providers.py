"""How each search service is asked, and where its reply holds the results."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlsplit

from bs4 import BeautifulSoup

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
    settings: dict[str, str] = field(default_factory=dict)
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
        settings={"cx": "GOOGLE_CSE_ID"},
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
