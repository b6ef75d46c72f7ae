"""The MCP client, against servers of the official SDK: one over stdio and one over HTTP on loopback."""

import json
import runpy
import shlex
import socket
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import uvicorn
from harness import cell

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.mcp_client import mcp_functions, servers_of

SERVERS = Path(__file__).with_name("mcp_servers.py")


@pytest.fixture(scope="module")
def wiki():
    """Its URL, and the headers of each request that it has had."""
    app, headers = runpy.run_path(str(SERVERS))["wiki"]().streamable_http_app(), []

    async def noting(scope, receive, send):
        headers.append(dict(scope.get("headers", [])))
        await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(noting, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", headers
        server.should_exit = True
        thread.join()


def config_of(**servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return Path("mcp.json")


def connect(exits, emit=print, **options):
    found = mcp_functions(Options(**options), Environment(), (), lambda: time.monotonic() + 100, emit, exits)
    return {function.name: function for function in found}


def test_two_servers_serve_one_cell_and_end_with_the_run(ask, wiki, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "canary-shop")
    config = config_of(
        store={"command": sys.executable, "args": [str(SERVERS)], "env": {"TOKEN": "${SHOP_TOKEN}"}},
        wiki={"url": wiki[0], "headers": {"Authorization": "Bearer ${WIKI_TOKEN:-anonymous}"}},
        unused={"command": "absent", "disabled": True},
    )
    first = cell("""
        found = {"shop": store_search("tea", 1), "wiki": wiki_search([1], page_size=None), "bought": buy("tea")}
        found |= surroundings()
        try:
            found["config"] = open("mcp.json").read()
        except OSError:
            found["config"] = ""
    """)
    options = ["-s", "generic", "--mcp-config", config, "--allow-tool", "buy", "--allow-tool", "crash"]
    result = ask(first, cell("crash()"), cell("final_answer(found)"), options=options)

    found = result.value
    assert (found["shop"], found["wiki"], found["bought"]) == ([{"name": "tea 0", "price": 0}], {"from": [1]}, 1)
    assert "TOKEN=canary-shop" in found["variables"] and not found["config"]
    assert not [variable for variable in found["variables"] if variable.startswith(("OPENAI", "AWS", "SHOP"))]
    assert wiki[1][-1][b"authorization"] == b"Bearer anonymous"
    assert "store_search(words: str, limit: int = 2) -> list[{'name', 'price'}]  # Find items." in result.seen(0)
    assert "wiki_search(from_, page_size=None)" in result.seen(0)
    assert "connection to its server was lost" in result.seen(2)
    assert "the shelf fell" in result.err and "the shelf fell" not in str(result.requests)
    assert "Traceback" not in result.err
    assert result.report["recipe"] == "the run changed something outside its own folders"


def test_a_recipe_holds_only_with_its_servers(ask, wiki):
    options = ["-s", "generic", "--mcp-server", wiki[0]]
    assert ask(cell("final_answer(search(7))"), options=options).report["recipe"] == "kept"

    again = ask(options=options)
    assert (again.value, again.report["replayed"]) == ({"from": 7}, True)
    assert "no recipe" in ask(options=[*options[:3], f"{wiki[0]}?other", "--replay-only"]).err


def test_names_results_and_errors_and_the_end_of_a_server(wiki):
    with ExitStack() as exits:
        tools = connect(exits, mcp_stdio=(shlex.join([sys.executable, str(SERVERS)]),), mcp_server=(wiki[0],))
        process = psutil.Process(tools["surroundings"].call()["pid"])
        assert {name for name, tool in tools.items() if tool.needs_grant} == {"buy", "crash"}
        assert {"shop_search", "wiki_search", "wiki_open"} < tools.keys() and "search" not in tools
        assert tools["wiki_open"].call(from_="a", page_size=3) == {"from": "a", "page-size": 3}
        assert tools["picture"].call(from_=1) == {"mime_type": "image/png", "data": b"PNG"}
        for name, arguments, message in [
            ("pages_fail", {"from_": 1}, 'pages_fail failed: {"from": 1}'),
            ("shop_search", {"word": "tea"}, "has no parameter word and needs words"),
            ("shop_search", {"words": "tea", "limit": "many"}, "valid integer"),
        ]:
            with pytest.raises(CallFailed, match=message):
                tools[name].call(**arguments)
    assert not process.is_running()


def test_a_server_that_exits_before_the_handshake_shows_its_stderr_without_waiting_for_others():
    silent = "sh -c 'echo $$ > pid; cat > /dev/null'"
    failing = "sh -c 'until [ -s pid ]; do sleep 0.01; done; echo no licence found >&2'"
    with ExitStack() as exits, pytest.raises(UsageError, match=r"did not start[\s\S]*Its stderr:\nno licence found"):
        connect(exits, mcp_stdio=(silent, failing))
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_a_server_that_is_not_there_is_a_usage_error(site):
    for options, message in [
        ({"mcp_stdio": ("./absent --flag",)}, "No such file"),
        ({"mcp_server": (f"{site.url}/mcp?key=canary",)}, "Check its URL"),
        ({"mcp_server": (f"{site.url}/sse?key=canary",)}, "HTTP 404"),
    ]:
        with ExitStack() as exits, pytest.raises(UsageError, match=message) as raised:
            connect(exits, **options)
        assert "canary" not in str(raised.value)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, 'needs a "command"'),
        ({"command": "x", "args": "-v"}, 'list as its "args"'),
        ({"command": "x", "env": {"A": "${UNSET}"}}, "needs the variable UNSET"),
        ("x", "must look like"),
    ],
)
def test_a_faulty_configuration_names_its_remedy(entry, message):
    with pytest.raises(UsageError, match=message):
        servers_of(Options(mcp_config=(config_of(one=entry),)), Environment())
