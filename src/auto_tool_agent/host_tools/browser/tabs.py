"""The browser's actions, each on the newest tab, and the snapshots that show a page and name its controls."""

import asyncio
import contextlib
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, ElementHandle, Error, Frame, JSHandle, Page

from auto_tool_agent.broker.base import some_of
from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.browser.traffic import Traffic
from auto_tool_agent.host_tools.web import markdown_of

_QUIET_SECONDS, _LOADING_SECONDS, _TICK = 0.25, 10, 0.025
_CONTROL_MILLISECONDS = 5000
# A new tab can appear too late to be the one that is read.
_STAY_IN_TAB = "control => [control, control.form].forEach(one => one?.target === '_blank' && (one.target = '_top'))"
_SNAPSHOT_SCRIPT = Path(__file__).with_name("snapshot.js").read_text(encoding="utf-8")
_AS_SHOWN = re.compile(r"^\[?(button|box|field|choice): ")


@dataclass(frozen=True)
class Tabs:
    """A step that may navigate has no time limit of its own, since the broker may be asking a person."""

    context: BrowserContext
    traffic: Traffic

    async def open(self, url: str) -> str:
        for other in self.context.pages[1:]:
            await other.close()
        page = self.context.pages[0] if self.context.pages else await self.context.new_page()
        try:
            await page.goto(url, wait_until="commit", timeout=0)
        except Error as error:
            if "Download is starting" in error.message:
                raise CallFailed("invalid", f"{url} is a download. Get it with requests.get(url).") from None
            await self._settle()  # Chromium's error page comes later, and would interrupt the next action
            raise
        return await self.read()

    async def click(self, name: str) -> str:
        control = await _find_control(self._page, name, is_field=False)
        await control.evaluate(_STAY_IN_TAB)
        await control.click(trial=True, timeout=_CONTROL_MILLISECONDS)
        await control.click(timeout=0)
        return await self.read()

    async def type(self, name: str, text: str, submit: bool) -> str:
        field = await _find_control(self._page, name, is_field=True)
        await field.evaluate(_STAY_IN_TAB)
        options = await field.evaluate("field => field.options && [...field.options].map(option => option.label)")
        if options is None:
            await field.fill(text, timeout=_CONTROL_MILLISECONDS)
        elif text in options:
            await field.select_option(label=text, timeout=_CONTROL_MILLISECONDS)
        else:
            raise CallFailed("invalid", f'"{name}" has no option "{text}". Give one of: {" / ".join(options)}')
        if submit:
            await field.press("Enter", timeout=0)
        return await self.read()

    async def screenshot(self, whole_page: bool) -> bytes:
        return await self._page.screenshot(full_page=whole_page)

    async def read(self) -> str:
        notes = [] if await self._settle() else ["The page is still loading. browser_read() may show more."]
        if self.traffic.failure:
            raise self.traffic.failure
        page = self._page
        if (status := self.traffic.statuses.get(page.url.partition("#")[0], 200)) >= 400:
            notes.append(f"The server answered {status}.")
        lost = [call for call in self.traffic.failed_parts if call.is_beyond_code or not call.error.isdigit()]
        if flags := sorted({call.flag for call in lost} - {""}):
            notes.append(f"Some of the page's requests were blocked. The user can allow them: {' '.join(flags)}")
        if failures := [f"{call.message or f'{call.target} ({call.error})':.300}" for call in lost if not call.flag]:
            notes.append(f"Some of the page's requests failed: {some_of(failures)}")
        heading = "\n".join([f"Title: {await page.title()}", f"URL: {page.url}", *(f"Note: {one}" for one in notes)])
        return f"{heading}\n\n{await _page_as_markdown(page)}"

    @property
    def _page(self) -> Page:
        if not self.context.pages:
            raise CallFailed("invalid", "No page is open. Call browser_open(url) first.")
        return self.context.pages[-1]

    async def _settle(self) -> bool:
        """Whether the page has loaded, and then asked for nothing for a moment."""
        since, waited = time.monotonic(), 0.0
        while waited < _LOADING_SECONDS:
            await asyncio.sleep(_TICK)
            waited += 0 if self.traffic.navigating else _TICK
            if self.traffic.is_quiet(since, _QUIET_SECONDS):
                page = self._page
                with contextlib.suppress(Error):  # it has just navigated
                    is_loaded = await page.evaluate("document.readyState") == "complete"
                    if is_loaded and self.traffic.is_quiet(since, _QUIET_SECONDS):
                        return True
                since = time.monotonic()
        return False


@dataclass(frozen=True)
class Snapshot:
    """What one frame shows. Its controls go by name, which unlike a number means the same in a replay."""

    html: str
    base: str
    controls: list[dict[str, Any]]
    handle: JSHandle


async def _page_as_markdown(page: Page) -> str:
    texts = [markdown_of(snapshot.html, snapshot.base) for snapshot in await _snapshots(page)]
    return "\n\n".join(filter(None, texts))


async def _find_control(page: Page, name: str, is_field: bool) -> ElementHandle:
    """Case and marks aside, the name must match: "Next" must not click "Next year" once the last page is reached."""
    controls = [
        (control["name"], snapshot.handle, place)
        for snapshot in await _snapshots(page)
        for place, control in enumerate(snapshot.controls)
        if control["isField"] == is_field
    ]
    found = [control for control in controls if control[0] == name] or [
        control for control in controls if _words(control[0]) == _words(_AS_SHOWN.sub("", name)) != []
    ]
    if len(found) == 1:
        _, handle, place = found[0]
        if element := (await handle.evaluate_handle("(all, place) => all.elements[place]", place)).as_element():
            return element
    hint = did_you_mean(name, [control[0] for control in found or controls]) or " browser_read() shows the names."
    kind = "field or choice" if is_field else "link, button or box"
    raise CallFailed("invalid", f'The page has {"more than one" if found else "no"} {kind} named "{name}".{hint}')


async def _snapshots(page: Page) -> list[Snapshot]:
    snapshots = [await _snapshot(page.main_frame, [])]
    for frame in page.frames[1:]:
        with contextlib.suppress(Error):  # frames come and go
            # One that was blocked has no document, and would never answer.
            if frame.url and await (await frame.frame_element()).is_visible():
                snapshots.append(await _snapshot(frame, [control for one in snapshots for control in one.controls]))
    return snapshots


async def _snapshot(frame: Frame, taken: list[dict[str, Any]]) -> Snapshot:
    handle = await frame.evaluate_handle(_SNAPSHOT_SCRIPT, taken)
    return Snapshot(**await handle.evaluate("all => all.text"), handle=handle)


def _words(name: str) -> list[str]:
    return re.findall(r"\w+", name.casefold())
