"""Answers Chromium's requests through the broker.

It uses the DevTools protocol for the whole browser, since Playwright's own routes are not asked about redirects.
"""

import asyncio
import base64
import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from playwright.async_api import CDPSession, Error

from auto_tool_agent.broker.call_log import Call, CallLog
from auto_tool_agent.broker.http.client import HttpClient, WholeReply
from auto_tool_agent.core.background import in_background
from auto_tool_agent.guest.wire import CallFailed

MOST_MEGABYTES = 20

_AT_ONCE = 16


class Traffic:
    """A *navigation* is a tab's request for a page during an action. Any other request is a *part* of a page."""

    def __init__(self, devtools: CDPSession, web: Callable[[], HttpClient]) -> None:
        self.navigating = 0
        self.failure: CallFailed | None = None
        """That of a navigation of this action."""
        self.failed_parts: list[Call] = []
        self.statuses: dict[str, int] = {}
        """Of the pages that tabs have loaded, by URL."""
        self._devtools, self._web = devtools, web
        self._is_acting = asyncio.Event()
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._unanswered: set[str] = set()
        self._last_activity = 0.0

    async def start(self) -> None:
        self._devtools.on("Fetch.requestPaused", self._serve)
        await self._devtools.send("Fetch.enable")

    @contextlib.contextmanager
    def action(self) -> Iterator[None]:
        """Requests wait for one, so that no page acts, or has a person asked, between cells."""
        self.failure = None
        self._unanswered.clear()  # an earlier action's long poll is not worth a second wait
        self._is_acting.set()
        try:
            yield
        finally:
            self._is_acting.clear()

    def is_quiet(self, since: float, seconds: float) -> bool:
        return not self._unanswered and time.monotonic() - max(since, self._last_activity) >= seconds

    async def _serve(self, paused: dict[str, Any]) -> None:
        was_caused = self._is_acting.is_set()
        await self._is_acting.wait()
        self._unanswered.add(number := paused["requestId"])
        with contextlib.suppress(Error):  # the page has moved on, or closed
            try:
                is_page = await self._is_for_a_tab(paused)
                reply = await (self._navigate if is_page and was_caused else self._get_part)(paused["request"])
                if is_page:
                    self.statuses[paused["request"]["url"]] = reply.status
                await self._devtools.send("Fetch.fulfillRequest", {"requestId": number, **_for_chromium(reply)})
            except (CallFailed, Error):  # "Aborted" leaves the present page in place
                await self._devtools.send("Fetch.failRequest", {"requestId": number, "errorReason": "Aborted"})
            finally:
                self._unanswered.discard(number)
                self._last_activity = time.monotonic()

    async def _is_for_a_tab(self, paused: dict[str, Any]) -> bool:
        if paused["resourceType"] != "Document":
            return False
        targets = (await self._devtools.send("Target.getTargets"))["targetInfos"]
        return any(target["type"] == "page" and target["targetId"] == paused["frameId"] for target in targets)

    async def _navigate(self, request: dict[str, Any]) -> WholeReply:
        self.navigating += 1
        try:
            return await _fetch(self._web(), request)
        except CallFailed as failure:
            self.failure = failure
            raise
        finally:
            self.navigating -= 1

    async def _get_part(self, request: dict[str, Any]) -> WholeReply:
        """No answer rests on a part, so it is worth no question, and its failure stays out of the run's call log."""
        call_log, own = self._web().call_log, CallLog()
        own.cell = call_log.cell
        try:
            async with self._slots:
                await self._is_acting.wait()
                web = self._web()
                return await _fetch(replace(web, policy=replace(web.policy, asks=False), call_log=own), request)
        finally:
            for call in own.calls:
                (self.failed_parts if call.error and not call.changed else call_log.calls).append(call)


async def _fetch(web: HttpClient, request: dict[str, Any]) -> WholeReply:
    headers = {name: value for name, value in request["headers"].items() if name.lower() != "accept-encoding"}
    headers["Accept-Encoding"] = "gzip, deflate"
    parts = request.get("postDataEntries", [])
    if (request.get("hasPostData") and not parts) or not all("bytes" in part for part in parts):
        raise CallFailed("invalid", f"The browser cannot send a file or a stream to {request['url']}. Use requests.")
    body = b"".join(base64.b64decode(part["bytes"]) for part in parts)
    arguments = request["method"], request["url"], headers, body, MOST_MEGABYTES, "the browser"
    # Shielded, since a thread cannot be cancelled.
    return await asyncio.shield(asyncio.wrap_future(in_background(web.fetch, *arguments)))


def _for_chromium(reply: WholeReply) -> dict[str, Any]:
    headers = "\0".join(f"{name}: {' '.join(value.split())}" for name, value in reply.headers.items())
    return {
        "responseCode": reply.status,
        "responsePhrase": reply.reason or "OK",
        "binaryResponseHeaders": base64.b64encode(headers.encode("latin-1", "replace")).decode(),
        "body": base64.b64encode(reply.body).decode(),
    }
