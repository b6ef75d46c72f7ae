import pytest
from harness import cell

from auto_tool_agent.agent.strategies.capable import CapableStrategy
from auto_tool_agent.agent.strategies.small import SmallStrategy

DONE = cell("final_answer(0)")


@pytest.mark.parametrize(("count", "showing"), [(11, "print(rows)"), (30, "rows"), (30, "for row in rows: print(row)")])
def test_short_rows_are_all_shown(ask, count, showing):
    rows = f'rows = [{{"id": f"finding-{{n}}.", "title": "open to all " * 12}} for n in range({count})]'

    seen = ask(cell(f"{rows}\n{showing}"), DONE).seen()

    assert [n for n in range(count) if f"finding-{n}." not in seen] == []


def test_the_room_follows_the_context_of_a_capable_model_only():
    contexts = [4096, 32_768, 1_000_000]

    assert [CapableStrategy().room_for_output(tokens) for tokens in contexts] == [1200, 8192, 16_000]
    assert {SmallStrategy().room_for_output(tokens) for tokens in contexts} == {1200}


# As libpq does, it connects below Python's socket module, and blames the server.
DRIVER_IN_C = """
OperationalError = type("OperationalError", (Exception,), {{"__module__": "psycopg"}})
raise OperationalError("connection is bad: no error details available")
"""
BARE = 'import socket\nsocket.socket().connect(("127.0.0.1", {port}))'
WRAPPED = """
import socket
try:
    socket.create_connection(("127.0.0.1", {port}))
except OSError as error:
    raise RuntimeError("Can't connect to the server") from None
"""


def test_code_that_wants_a_socket_is_told_that_there_is_none(ask, site):
    codes = [BARE, WRAPPED, DRIVER_IN_C, "import pymssql", "open('nil')"]
    replies = [cell(code.format(port=site.host.partition(":")[2])) for code in codes]

    result = ask(*replies, DONE, options=["-i", "9"])

    told = ["The jail has no sockets" in result.seen(step) for step in range(1, 6)]
    assert (told, "dependencies" in result.seen(4), site.seen) == ([True] * 4 + [False], False, [])
