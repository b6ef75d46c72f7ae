"""Asking a server on loopback what it serves, which is how `auto_tool_agent model serve` is recognised."""

from dataclasses import dataclass
from typing import Any

import httpx2

from auto_tool_agent.models.catalog import UNKNOWN_CONTEXT_TOKENS


@dataclass(frozen=True)
class Served:
    model: str
    context_tokens: int

    @property
    def embedded(self) -> bool:
        return self.model.partition("/")[0] == "local"


def probe(client: httpx2.Client, url: str, key: str | None) -> list[Served]:
    """The server's models; none if it does not say. A server that is down is reported by the first request."""

    def get(page: str) -> Any:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return client.get(page, headers=headers, timeout=5, follow_redirects=False).raise_for_status().json()

    def describe(listed: dict[str, Any]) -> Served:
        size = (listed.get("meta") or {}).get("n_ctx") or listed.get("max_model_len")
        served = Served(str(listed["id"]), size or UNKNOWN_CONTEXT_TOKENS)
        if served.embedded and not size:
            return Served(served.model, get(f"{url.removesuffix('/v1')}/props")["default_generation_settings"]["n_ctx"])
        return served

    try:
        return [describe(listed) for listed in get(f"{url}/models")["data"]]
    except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        return []
