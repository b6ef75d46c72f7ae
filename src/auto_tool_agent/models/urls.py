"""Facts about an endpoint's URL."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from auto_tool_agent.core.errors import UsageError


def check_url(variable: str, value: str) -> str:
    """The variable's value as a base URL, with no slash at its end."""
    url = value.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{variable} is not a URL. Write it like http://localhost:8080/v1 or https://HOST/v1.")
    return url


def without_secrets(url: str) -> str:
    """Leaves out the user, the password and the query, any of which may be a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_openai(url: str) -> bool:
    """OpenAI's own API, in any region."""
    return f".{urlsplit(url).hostname}".endswith(".api.openai.com")
