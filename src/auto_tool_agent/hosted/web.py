"""Reads a URL as text, under the run's network policy."""

import string
from urllib.parse import quote, urljoin

from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.hosted.page_text import text_of
from auto_tool_agent.hosted.table import Caller

MOST_MEGABYTES = 5
# Wikipedia, among others, turns away a client that does not say what it is.
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; auto_tool_agent)", "Accept-Encoding": "gzip, deflate"}

_MOST_REDIRECTS = 10
_REDIRECTS = {301, 302, 303, 307, 308}


def visit_webpage(caller: Caller, url: str) -> str:
    """HTML as Markdown, and other text as it is. Raises `CallFailed` rather than give a part or an error's page."""
    url = with_scheme(url)
    for _ in range(_MOST_REDIRECTS + 1):
        reply = caller.workshop.broker.web.fetch("GET", url, HEADERS, b"", MOST_MEGABYTES, "visit_webpage")
        if reply.status in _REDIRECTS and (location := reply.headers.get("Location")):
            url = urljoin(reply.url, quote(location, safe=string.punctuation, encoding="latin-1"))
        elif reply.status >= 300:
            raise CallFailed("invalid", f"{reply.url} answered {reply.status} {reply.reason}. Check the URL.")
        else:
            return text_of(reply)
    raise CallFailed("connection", f"{url} is still a redirect after {_MOST_REDIRECTS}. Try browser_open(url).")


def with_scheme(url: object) -> str:
    if not isinstance(url, str):
        raise CallFailed("invalid", f"A URL is a str, not a {type(url).__name__}.")
    return url.strip() if "://" in url.partition("?")[0] else f"https://{url.strip()}"
