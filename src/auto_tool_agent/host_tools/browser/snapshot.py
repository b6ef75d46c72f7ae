"""What a page shows, and its controls by name. A name, unlike a number, means the same when a recipe is replayed."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.async_api import ElementHandle, Error, Frame, JSHandle, Page

from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.web import markdown_of

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_AS_SHOWN = re.compile(r"^\[?(button|box|field|choice): ")


@dataclass(frozen=True)
class Snapshot:
    """Of one frame."""

    html: str
    base: str
    controls: list[dict[str, Any]]
    handle: JSHandle


async def page_as_markdown(page: Page) -> str:
    texts = [markdown_of(snapshot.html, snapshot.base) for snapshot in await _snapshots(page)]
    return "\n\n".join(filter(None, texts))


async def find_control(page: Page, name: str, is_field: bool) -> ElementHandle:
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
    handle = await frame.evaluate_handle(_SCRIPT, taken)
    return Snapshot(**await handle.evaluate("all => all.text"), handle=handle)


def _words(name: str) -> list[str]:
    return re.findall(r"\w+", name.casefold())
