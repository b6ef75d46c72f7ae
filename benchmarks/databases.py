"""The trials that read a database. They start a PostgreSQL server of their own, from Debian's packages."""

import atexit
import functools
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import database_servers
from harness import cell
from trials import Trial

_COMMAND = Path(sys.executable).with_name("auto_tool_agent")
_FILL = """
    CREATE TABLE orders AS
    SELECT n AS id, 'customer ' || n % 997 AS customer, n % 500 + 0.25 AS amount, date '2024-01-01' + n % 28 AS placed
    FROM generate_series(0, {count} - 1) n
"""


@functools.cache
def _url_with_orders(count):
    exits = ExitStack()
    atexit.register(exits.close)
    server = exits.enter_context(database_servers.postgresql())
    server.run(_FILL.format(count=count))
    return server.url


def rows(count):
    def is_right(out):
        wanted = (f"{n},customer {n % 997},{n % 500}.25,2024-01-{n % 28 + 1:02}" for n in range(count))
        return out.splitlines() == ["id,customer,amount,placed", *wanted]

    return Trial(
        f"{count} rows from PostgreSQL",
        [_COMMAND, "--database", "SHOP", "--fresh", "-f", "csv", "export the orders"],
        is_right,
        [cell('final_answer(sql("select * from orders order by id", db="SHOP"))')],
        every=4,
        variables=lambda: {"SHOP": _url_with_orders(count)},
    )


def watched_rows(count):
    trial = rows(count)
    return replace(trial, name=f"the memory of {trial.name}", watches_memory=True, every=sys.maxsize)
