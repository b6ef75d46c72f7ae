"""Every relative link in the README and the manual leads to a file, and to a heading of it."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))


def links_in(page):
    parts = [part for token in MarkdownIt().enable("table").parse(page.read_text()) for part in token.children or []]
    return [urlsplit(url) for part in parts if (url := part.attrGet("href") or part.attrGet("src"))]


def anchors_of(page):
    """As GitHub makes them."""
    tokens = MarkdownIt().parse(page.read_text())
    headings = [tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return target.exists() and (not link.fragment or link.fragment in anchors_of(target))


def test_every_relative_link_leads_somewhere():
    pages = [*MANUAL, *(ROOT / folder / "README.md" for folder in (".", "sandbox", "tools_archive"))]
    links = [(page, link) for page in pages for link in links_in(page) if not link.scheme]

    assert links
    broken = {f"{page.relative_to(ROOT)}: {link.geturl()}" for page, link in links if not leads_somewhere(page, link)}
    assert broken == set()


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.path for link in links_in(ROOT / "README.md")}

    assert [page.relative_to(ROOT) for page in MANUAL if page not in linked] == []
