"""Turns a web page's bytes into text, and its HTML into Markdown."""

import contextlib
import re
import warnings
from email.message import Message
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from auto_tool_agent.broker.whole_reply import WholeReply
from auto_tool_agent.guest.wire import CallFailed

_BINARY_TYPE = re.compile(r"(image|audio|video|font)/(?!svg)|application/pdf")
_STARTS_AS_HTML = re.compile(rb"\s*<(!doctype html|html|head|body)", re.I)
_MEANS_CP1252 = {"iso-8859-1", "latin1", "latin-1", "us-ascii", "ascii"}  # as browsers take them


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
