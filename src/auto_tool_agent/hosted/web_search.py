"""Searches the web or Wikipedia. The service's host is judged like any other, and its key stays in the broker."""

import json
from dataclasses import replace
from urllib.parse import urlencode

from auto_tool_agent.broker.http_request import Request
from auto_tool_agent.broker.secrets import Secret
from auto_tool_agent.broker.whole_reply import WholeReply
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.hosted import search_providers
from auto_tool_agent.hosted.search_providers import Provider, Results
from auto_tool_agent.hosted.table import Caller
from auto_tool_agent.hosted.web import HEADERS, MOST_MEGABYTES


def web_search(caller: Caller, query: str) -> Results:
    keyed = (provider for provider in search_providers.KEYED if caller.workshop.environment.get(provider.key))
    return _search(caller, next(keyed, search_providers.KEYLESS), query, "web_search")


def search_wikipedia(caller: Caller, query: str) -> Results:
    return _search(caller, search_providers.WIKIPEDIA, query, "search_wikipedia")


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
    settings = {name: _setting(caller, provider, variable) for name, variable in provider.settings.items()}
    parameters = {provider.query_name: query} | provider.parameters | settings
    headers, secrets = dict(HEADERS), []
    if provider.key:
        host = Request.parse(provider.method, provider.url, [], None).host
        secrets.append(key := Secret(provider.key, host, _setting(caller, provider, provider.key)))
        if key.placeholder in str(parameters):  # the broker would fill it in, and the results could give it away
            raise CallFailed("refused", f"A search cannot hold {key.placeholder}. Leave it out.")
        headers |= {name: value.format(key=key.placeholder) for name, value in provider.headers.items()}
    web = replace(caller.workshop.broker.web, secrets=secrets, only_reads=True)
    if provider.method == "GET":
        return web.fetch("GET", f"{provider.url}?{urlencode(parameters)}", headers, b"", MOST_MEGABYTES, tool)
    headers["Content-Type"] = "application/json"
    return web.fetch("POST", provider.url, headers, json.dumps(parameters).encode(), MOST_MEGABYTES, tool)


def _setting(caller: Caller, provider: Provider, variable: str) -> str:
    if value := (caller.workshop.environment.get(variable) or "").strip():
        return value
    raise CallFailed("invalid", f"Searching with {provider.name} needs {variable}. The user can set it in .env.")


def _remedy(provider: Provider) -> str:
    if provider is search_providers.KEYLESS:
        keys = ", ".join(keyed.key for keyed in search_providers.KEYED)
        return f"It may be turning programs away. The user can set one of {keys}."
    return f"The user can check {provider.key} and its quota." if provider.key else "Try other words, or later."
