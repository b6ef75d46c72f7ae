"""Real Chromium, against servers on loopback. Most checks share one browser."""

import gzip
import os
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import psutil
import pytest
from brokered_http import Client
from harness import Site, cell
from missing_programs import require

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import CallMade
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools import browser as functions
from auto_tool_agent.intent.reading import Intent


def html(text, **headers):
    return 200, {"Content-Type": "text/html; charset=utf-8", **headers}, text.encode()


@pytest.fixture(scope="module")
def chromium():
    require("chromium")


@pytest.fixture(scope="module")
def shared(chromium, tmp_path_factory):
    """`granted` may be written to, `named` only read, and `other` not reached."""
    with ExitStack() as exits, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        granted, named, other = (exits.enter_context(Site()) for _ in range(3))
        client = Client(f"see {named.url}", allow_host=(granted.host,), data_dir=tmp_path_factory.mktemp("data"))
        events = []
        runtime = SimpleNamespace(broker=client.broker, exits=exits, emit=events.append)
        caller = SimpleNamespace(runtime=runtime, environment=Environment(os.environ), state={})
        actions = {
            name: partial(getattr(functions, f"browser_{name}"), caller) for name in ["open", "read", "click", "type"]
        }
        sites = {"granted": granted, "named": named, "other": other}
        yield SimpleNamespace(**actions, **sites, broker=client.broker, calls=client.calls, events=events)


@pytest.fixture
def browser(shared):
    for record in (shared.granted.seen, shared.named.seen, shared.other.seen, shared.calls, shared.events):
        record.clear()
    return shared


def test_a_page_is_read_as_it_shows_after_its_scripts_and_from_any_thread(browser):
    site = browser.named
    site.pages["/data"] = 200, {"Content-Encoding": "gzip"}, gzip.compress("Größe 42".encode())
    site.pages["/frame"] = html("<button onclick='this.innerText = \"Framed\"'>Edit</button>")
    site.pages["/"] = html("""<title>Shop</title><h1>Stock</h1><p id=size></p><p hidden>unseen</p><div id=host></div>
        <table><tr><th>Item<th>Do<tr><td>Pen<td><button>Edit</button></table><a href=/two>Next »</a>
        <iframe src=/frame></iframe><script>fetch("/data").then(r => r.text()).then(t => size.innerText = t);
        host.attachShadow({mode: "open"}).innerHTML = "<p>In the shadow</p>"</script>""")

    page = browser.open(site.url)

    assert page.startswith(f"Title: Shop\nURL: {site.url}/\n\n# Stock\n\nGröße 42\n\nIn the shadow")
    assert "| Pen | [button: Edit] |" in page
    assert f"[Next »]({site.url}/two)" in page
    assert "unseen" not in page
    with ThreadPoolExecutor() as pool:
        assert pool.submit(browser.click, "edit #2").result().endswith("[button: Framed]")
    with pytest.raises(CallFailed, match=r'no link, button or box named "Nex"\. Did you mean Next »'):
        browser.click("Nex")


def test_a_form_is_sent_with_its_cookies_and_counts_as_a_change(browser):
    site = browser.granted
    form = """<form method=post action=/send target=_blank><label>Name <input name=n></label>
        <label>Size <select name=s><option>S<option>L</select></label><input type=checkbox name=gift></form>"""
    site.pages["/form"] = html(form, **{"Set-Cookie": "first=1"})
    site.pages["/send"] = 303, {"Location": "/done", "Set-Cookie": "second=2"}, b""
    site.pages["/done"] = html("Thanks")

    browser.open(f"{site.url}/form")
    browser.type("Size", "L", False)
    assert "[field: Name] Size [choice: Size = L; one of S / L] [box: gift = on]" in " ".join(
        browser.click("gift").split()
    )
    page = browser.type("Name", "Zoë", True)

    assert page.endswith(f"URL: {site.url}/done\n\nThanks")
    sent = {path: (method, headers["Cookie"], body) for method, path, headers, body in site.seen}
    assert sent["/send"] == ("POST", "first=1", b"n=Zo%C3%AB&s=L&gift=on")
    assert sent["/done"] == ("GET", "first=1; second=2", b"")
    assert [call.target for call in browser.calls if call.changed] == [f"POST {site.url}/send"]


def test_a_blocked_navigation_names_its_flag_and_leaves_the_page(browser):
    site, other = browser.named, browser.other
    site.pages["/away"] = 302, {"Location": other.url}, b""
    site.pages["/ways"] = html("<a href=/away>Away</a><form method=post><button>Buy</button></form>")
    browser.open(f"{site.url}/ways")

    for name, host in [("Away", other.host), ("Buy", site.host)]:
        with pytest.raises(CallFailed, match=f"--allow-host {host}$"):
            browser.click(name)
    with pytest.raises(CallFailed, match=f"--allow-host {other.host}$"):
        browser.open(f"{site.url}/away")

    assert (other.seen, {method for method, *_ in site.seen}) == ([], {"GET"})


def test_an_open_browser_reaches_the_host_that_a_later_turn_names(browser, site):
    site.pages["/"] = html("<p>Later</p>")
    with pytest.raises(CallFailed, match="--allow-host"):
        browser.open(site.url)
    browser.broker.start_turn([*browser.broker.intents, Intent(f"now {site.url}")], browser.broker.options)
    assert "Later" in browser.open(site.url)


def test_no_part_of_a_page_gets_past_the_policy(browser):
    site = browser.named
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        host, udp_host = (f"127.0.0.1:{one.getsockname()[1]}" for one in (tcp, udp))
        site.pages["/hop"] = 302, {"Location": f"http://{host}/hopped"}, b""
        site.pages["/work.js"] = 200, {"Content-Type": "text/javascript"}, f"fetch('http://{host}/worker')".encode()
        site.pages["/busy"] = html(f"""<link rel=preconnect href=http://{host}><link rel=prefetch href=http://{host}/p>
            <img src=/hop><img src=/missing><iframe src=http://{host}/frame></iframe><p id=said></p><script>
            new Worker("/work.js"); navigator.sendBeacon("/beacon", "x"); navigator.serviceWorker.register("/work.js");
            new WebSocket("ws://{host}"); new WebTransport("https://{udp_host}");
            const relay = {{urls: "turn:{host}?transport=tcp", username: "a", credential: "b"}};
            const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{udp_host}"}}, relay]}});
            peer.createDataChannel("c"); peer.setLocalDescription().then(() => said.innerText = "All tried")
            </script>""")

        page = browser.open(f"{site.url}/busy")

        assert select.select([tcp, udp], [], [], 0.3)[0] == []
    assert page.endswith("All tried")
    assert f"--allow-host {host}" in page
    assert {method for method, *_ in site.seen} == {"GET"}
    refused = {event.target for event in browser.events if isinstance(event, CallMade) and event.error == "refused"}
    assert refused >= {f"POST {site.url}/beacon", *(f"GET http://{host}/{path}" for path in ["hopped", "frame"])}
    assert not any(call.error for call in browser.calls)


def test_files_are_neither_opened_nor_downloaded(browser, tmp_path):
    site = browser.named
    (private := tmp_path / "private.txt").write_text("canary")
    site.pages["/local"] = html(f"<iframe src={private.as_uri()}></iframe><a href={private.as_uri()}>File</a>")
    site.pages["/report"] = 200, {"Content-Disposition": "attachment"}, b"a,b"

    assert "canary" not in browser.open(f"{site.url}/local") + browser.click("File")
    for url in (private.as_uri(), f"view-source:{private.as_uri()}"):
        with pytest.raises(CallFailed, match="Give http:// or https://"):
            browser.open(url)
    with pytest.raises(CallFailed, match="is a download"):
        browser.open(f"{site.url}/report")


def test_a_page_that_hangs_or_fails_is_reported_and_the_browser_goes_on(browser, monkeypatch):
    site = browser.named
    site.pages |= {"/hang": html("<script>while (true);</script>"), "/empty": (500, {}, b""), "/fine": html("Fine")}

    with monkeypatch.context() as patch, pytest.raises(CallFailed, match="hung"):
        patch.setattr("auto_tool_agent.host_tools.browser.session.ACTION_SECONDS", 1)
        browser.open(f"{site.url}/hang")
    with pytest.raises(CallFailed, match="HTTP_RESPONSE_CODE_FAILURE"):
        browser.open(f"{site.url}/empty")

    assert browser.open(f"{site.url}/fine").endswith("Fine")


def test_a_run_with_blocked_parts_is_whole_saves_its_screenshot_and_leaves_no_process(chromium, ask, site, tmp_path):
    before = set(psutil.Process().children(recursive=True))
    started = set()

    def page():
        started.update(set(psutil.Process().children(recursive=True)) - before)
        return html(f"<p>Sale</p><img src={other.url}/ad.png>")

    site.pages["/"] = page
    code = f"page = browser_open('{site.url}')\nbrowser_screenshot()\nfinal_answer(page.splitlines()[-1])"
    with Site() as other:
        result = ask(cell(code), request=f"look at {site.url}", options=["-s", "web", "--files-dir", tmp_path / "made"])

    assert (result.value, other.seen) == ("Sale", [])
    assert f"--allow-host {other.host}" in result.err
    assert (tmp_path / "made/screenshot.png").read_bytes().startswith(b"\x89PNG")
    assert len(started) > 3
    assert [one for one in started if one.is_running() and one.status() != psutil.STATUS_ZOMBIE] == []


def test_a_screenshot_is_not_saved_outside_files(monkeypatch, tmp_path):
    from auto_tool_agent import tools

    (files := tmp_path / "files").mkdir()
    (files / "link.png").symlink_to(tmp_path / "outside.png")
    monkeypatch.setattr(tools, "FILES", files)

    for name in ("link.png", "../outside.png"):
        with pytest.raises(ValueError, match="within FILES"):
            tools.browser_screenshot(name)


@pytest.mark.parametrize(
    ("has_playwright", "variables", "remedy"),
    [
        (False, {}, r'pip install "\.\[browser\]"'),
        (True, {}, "apt install chromium"),
        (True, {"AUTO_TOOL_AGENT_CHROMIUM": "absent"}, "names absent, which is not a program"),
    ],
)
def test_what_is_missing_is_told_to_the_model_and_the_user(monkeypatch, tmp_path, has_playwright, variables, remedy):
    monkeypatch.setenv("PATH", str(tmp_path))
    if not has_playwright:
        monkeypatch.setitem(sys.modules, "playwright", None)
    events = []
    runtime = SimpleNamespace(emit=events.append)

    with pytest.raises(CallFailed, match=remedy) as failure:
        functions.browser_read(SimpleNamespace(runtime=runtime, environment=Environment(variables), state={}))

    assert str(failure.value).startswith(events[0].text)
