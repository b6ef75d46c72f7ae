"""Finds Chromium, and starts it with no network, no keys and nothing of the user's profile."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.guest.wire import CallFailed

if TYPE_CHECKING:
    from playwright.async_api import Browser

SETTING = "AUTO_TOOL_AGENT_CHROMIUM"

_NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]
# Every connection starts at the resolver, even one to a bare address, except WebRTC's over UDP.
_NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's name for it
]


def find_chromium(environment: Environment) -> str:
    chosen = environment.get(SETTING)
    if found := next(filter(None, map(shutil.which, [chosen] if chosen else _NAMES)), None):
        return found
    if chosen:
        raise LookupError(f"{SETTING} names {chosen}, which is not a program. Give Chromium's path, or unset it.")
    raise LookupError(f"The browser needs Chromium: apt install chromium, or set {SETTING} to its path.")


@contextlib.asynccontextmanager
async def running_chromium(program: str) -> AsyncIterator["Browser"]:
    """Playwright's driver ends Chromium and removes its profile, even if the host is killed."""
    from playwright.async_api import Error, async_playwright

    with tempfile.TemporaryDirectory(prefix="auto_tool_agent-browser-", ignore_cleanup_errors=True) as home:
        for opener in ("xdg-open", "xdg-email"):  # a mailto: link must start no program
            Path(home, opener).symlink_to(shutil.which("false") or os.devnull)
        async with async_playwright() as playwright:
            try:
                browser = await playwright.chromium.launch(
                    executable_path=program,
                    args=[*_NO_NETWORK, "--disable-gpu"],
                    ignore_default_args=["--disable-popup-blocking"],
                    chromium_sandbox=os.geteuid() != 0,  # as root it does not start with one
                    env={"HOME": home, "PATH": os.pathsep.join([home, *os.get_exec_path()]), "LANG": "C.UTF-8"},
                )
            except Error as error:
                raise CallFailed("invalid", _why_not_started(program, error.message)) from None
            async with browser:
                yield browser


def _why_not_started(program: str, log: str) -> str:
    if "sandboxing failed" in log or "No usable sandbox" in log:
        return "Chromium's sandbox does not work here. The user can allow user namespaces, or install chromium-sandbox."
    return f"{program} did not start ({log.splitlines()[0]}). The user can set {SETTING} to a Chromium that works."
