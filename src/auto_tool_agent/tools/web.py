"""Reading and searching the web, and a browser for pages that need JavaScript, clicks or forms."""

from pathlib import Path

from auto_tool_agent import tools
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


def browser_open(url: str) -> str:
    """Open a URL in the browser, and give the page as Markdown with its links, buttons and fields."""
    return str(call_host("browser_open", url=url))


def browser_read() -> str:
    """Give the browser's page as it is now."""
    return str(call_host("browser_read"))


def browser_click(name: str) -> str:
    """Click the link, button or box of this name in the browser, and give the page that follows."""
    return str(call_host("browser_click", name=name))


def browser_type(field: str, text: str, submit: bool = False) -> str:
    """Fill in the browser's field or choice of this name, press Enter if submit, and give the page."""
    return str(call_host("browser_type", field=field, text=text, submit=submit))


def browser_screenshot(filename: str = "screenshot.png", whole_page: bool = False) -> str:
    """Save a PNG screenshot of the browser's page in FILES, and give its path."""
    path = (tools.FILES / filename).resolve()
    if not path.is_relative_to(tools.FILES.resolve()) or Path(filename).suffix.lower() != ".png":
        raise ValueError(f'Cannot save a screenshot as "{filename}". Give a name within FILES that ends in .png.')
    picture = call_host("browser_screenshot", whole_page=whole_page)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(picture)
    return str(path)
