"""Reading and searching the web."""

from auto_tool_agent.tools.host import call_host


def visit_webpage(url: str) -> str:
    """Read the web page at a URL, as Markdown."""
    return str(call_host("visit_webpage", url=url))


def web_search(query: str) -> list[dict[str, str]]:
    """Search the web (internet), and give rows of title, url and snippet."""
    return list(call_host("web_search", query=query))


def search_wikipedia(query: str) -> list[dict[str, str]]:
    """Search Wikipedia, and give rows of title, url and snippet (the article's introduction)."""
    return list(call_host("search_wikipedia", query=query))
