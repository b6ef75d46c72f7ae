"""Reads a URL as text or Markdown, under the run's network policy."""

import contextlib
import re
import string
import warnings
from email.message import Message
from urllib.parse import quote, urljoin

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from auto_tool_agent.broker.http.client import WholeReply
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.registry import Caller

MOST_MEGABYTES = 5
# Wikipedia, among others, turns away a client that does not say what it is.
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; auto_tool_agent)", "Accept-Encoding": "gzip, deflate"}

_MOST_REDIRECTS = 10
_REDIRECTS = {301, 302, 303, 307, 308}
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/(?!svg)|application/pdf")
_STARTS_AS_HTML = re.compile(rb"\s*<(!doctype html|html|head|body)", re.I)
_MEANS_CP1252 = {"iso-8859-1", "latin1", "latin-1", "us-ascii", "ascii"}  # as browsers take them


def visit_webpage(caller: Caller, url: str) -> str:
    """HTML as Markdown, and other text as it is. Raises `CallFailed` rather than give a part or an error's page."""
    url = with_scheme(url)
    for _ in range(_MOST_REDIRECTS + 1):
        reply = caller.runtime.broker.web.fetch("GET", url, HEADERS, b"", MOST_MEGABYTES, "visit_webpage")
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


def text_of(reply: WholeReply) -> str:
    """HTML as Markdown, and any other text as it is."""
    header = Message()
    header["Content-Type"] = reply.headers.get("Content-Type", "")
    kind = header.get_content_type()
    is_html = "html" in kind or (not header["Content-Type"] and bool(_STARTS_AS_HTML.match(reply.body)))
    text = _decoded(reply.body, header.get_content_charset(), is_html)
    if _BINARY_TYPE.match(kind) or (not is_html and "\0" in text):
        raise CallFailed("invalid", f"{reply.url} is not text ({kind}). Get its bytes with requests.get(url).content.")
    return markdown_of(text, reply.url) if is_html else text


def markdown_of(html: str, url: str) -> str:
    with warnings.catch_warnings(action="ignore"):  # such as that a short page looks like a file name
        soup = BeautifulSoup(html, "html.parser")
    # No CSS selectors: soupsieve cannot parse them on Python 3.11.2, which is Debian 12's.
    for unseen in soup.find_all(["script", "style", "template", "svg"]):
        unseen.extract()
    title = " ".join(tag.extract().get_text().split()) if (tag := soup.find("title")) else ""
    base = _absolute(url, str(tag["href"])) if (tag := soup.find("base", href=True)) else url
    for name in ("href", "src"):
        for tag in soup.find_all(True, {name: True}):
            tag[name] = _absolute(base, str(tag[name]))
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False, autolinks=False
    )
    try:
        text = converter.convert_soup(soup).strip()
    except RecursionError:  # hundreds of tags that were never closed
        text = soup.get_text("\n", strip=True)
    return f"# {title}\n\n{text}".strip() if title and f"# {title}" not in text.splitlines() else text


def _absolute(base: str, link: str) -> str:
    """Empty for one that leads nowhere, such as a picture's own bytes."""
    try:
        return "" if link.startswith(("data:", "javascript:")) else urljoin(base, link.strip())
    except ValueError:
        return ""


def _decoded(body: bytes, charset: str | None, is_html: bool) -> str:
    body, by_mark = EncodingDetector.strip_byte_order_mark(body)
    for name in filter(None, [by_mark, charset, EncodingDetector.find_declared_encoding(body, is_html)]):
        with contextlib.suppress(LookupError, ValueError):
            return body.decode("cp1252" if name in _MEANS_CP1252 else name, "replace")
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body.decode("cp1252", "replace")
