import re
import shutil
import threading
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from auto_tool_agent.jail.running import Jail
from auto_tool_agent.web.serving import Server

expect.set_options(timeout=45_000)  # a busy machine is no failure


@pytest.fixture
def serve(data_dir, monkeypatch):
    """Serves in a thread, with these keywords of `Agent` as the command's flags."""
    monkeypatch.setattr(Jail, "prepare_for_tests", lambda _: None)  # so that one is started only if there are tests
    with ExitStack() as exits:

        def start(**flags):
            server = Server(flags, "127.0.0.1", 0)
            thread = threading.Thread(target=server.serve, daemon=True)
            thread.start()
            exits.callback(thread.join)
            exits.callback(server.stop)
            return server

        yield start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def client(server):
    """It has the token, and follows redirects."""
    headers = {"Authorization": f"Bearer {server.door.token}"}
    with httpx.Client(
        base_url=server.door.origin, headers=headers, follow_redirects=True, timeout=60, verify=False
    ) as made:
        yield made


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright holds this thread's event loop, which other tests need."""
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "These tests need Debian's chromium."
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, server):
    """Signed in. A console error fails the test, but for a status that the test puts in `page.expected_statuses`."""
    origin, faults = server.door.origin, []
    context = browser.new_context(base_url=origin)
    context.add_cookies([{"name": server.door.cookie, "value": server.door.token, "url": origin}])
    context.on("request", lambda sent: sent.url.startswith(f"{origin}/") or faults.append(f"Asked for {sent.url}"))
    context.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.on("weberror", lambda error: faults.append(str(error.error)))
    opened = context.new_page()
    opened.expected_statuses = set()
    yield opened
    context.close()
    statuses = [re.search(r"responded with a status of (\d+)", fault) for fault in faults]
    expected = [found and int(found[1]) in opened.expected_statuses for found in statuses]
    assert [fault for fault, is_expected in zip(faults, expected, strict=True) if not is_expected] == []
