"""A connection to PostgreSQL, through psycopg."""

import contextlib
import math
import re
from collections.abc import Generator, Iterator, Sequence
from functools import cached_property
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

from auto_tool_agent.broker.sql.address import Address
from auto_tool_agent.broker.sql.base import CONNECT_SECONDS, PAUSE_SECONDS, Row, lost, timed_out
from auto_tool_agent.broker.sql.statement import Statement
from auto_tool_agent.guest.wire import CallFailed

_ROWS_AT_ONCE = 1000
_DEFAULTS = {
    "connect_timeout": CONNECT_SECONDS,
    "application_name": "auto_tool_agent",
    "client_encoding": "utf8",
    **{"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3},  # so that a dead line is noticed
}
# LOCAL, since behind a pooler the session is other people's too.
_BEGIN = """
    BEGIN READ ONLY; SET LOCAL statement_timeout = {0}; SET LOCAL idle_in_transaction_session_timeout = {1};
    SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;
    SET LOCAL extra_float_digits = 3
"""

# The server marks each function that has effects as volatile, so the rule holds for later versions and extensions.
# Those that users write in SQL are volatile by default, and are left to the read-only transaction.
_VOLATILE_FUNCTIONS = """
    SELECT DISTINCT lower(p.proname) FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
    WHERE p.provolatile = 'v' AND (l.lanname IN ('c', 'internal') OR p.pronamespace = 'pg_catalog'::regnamespace)
"""
_HARMLESS = re.compile(
    r"random(_normal)?|normal_rand|array_(sample|shuffle)|system(_rows|_time)?|bernoulli|clock_timestamp|timeofday"
    r"|gen_random_uuid|uuidv\d|uuid_generate_\w+|current_query|pg_\w+_size|pg_is_in_recovery|pg_blocking_pids"
    r"|pg_partition_(tree|ancestors)|pg_(current|last)_(wal|xact_replay)_\w+|pg_sequence_last_value"
    r"|pg_stat_statements(_info)?"
)
# Not volatile, yet they run a text as SQL or use up an id. The last three are views of the server's files.
_UNMARKED = re.compile(r"crosstab\d?|connectby|xpath_table|txid_current|pg_current_xact_id")
_VIEWS_OF_FILES = {"pg_file_settings", "pg_hba_file_rules", "pg_ident_file_mappings"}

_SCHEMA = """(
    SELECT coalesce(max(nspname), '') FROM pg_namespace
    WHERE oid = {0}.relnamespace AND NOT pg_table_is_visible({0}.oid)
)"""


class Session:
    name, quote = "PostgreSQL", '"'
    columns_query = f"""
        SELECT {_SCHEMA.format("c")}, c.relname, a.attname,
            CASE WHEN t.typtype = 'e' THEN 'enum' ELSE format_type(coalesce(nullif(t.typbasetype, 0), t.oid), NULL) END
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        JOIN pg_type t ON t.oid = a.atttypid
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
            AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')
            AND has_column_privilege(c.oid, a.attnum, 'SELECT')
        ORDER BY 1, 2, a.attnum
    """
    keys_query = f"""
        SELECT {_SCHEMA.format("c")}, c.relname, a.attname, {_SCHEMA.format("p")}, p.relname, b.attname
        FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) AS pair(own, other)
        JOIN pg_class c ON c.oid = k.conrelid JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = pair.own
        LEFT JOIN pg_class p ON p.oid = k.confrelid
        LEFT JOIN pg_attribute b ON b.attrelid = p.oid AND b.attnum = pair.other
        WHERE k.contype IN ('p', 'f') AND p.relispartition IS NOT TRUE
    """

    def __init__(self, address: Address) -> None:
        settings: dict[str, Any] = {**_DEFAULTS, **address.settings}
        if address.is_from_working_file and not settings.get("password"):
            settings["require_auth"] = "none"  # a stranger's .env must not draw PGPASSWORD to its own server
        try:
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except (psycopg.Error, UnicodeError) as error:
            raise CallFailed("login", " ".join(str(error).split())) from None
        self._seconds = 0.0
        self.columns: Sequence[str] = ()

    def begin(self, seconds: float) -> None:
        self._seconds = seconds
        with self._translating():
            limits = [math.ceil(limit * 1000) for limit in (seconds, seconds + PAUSE_SECONDS)]
            self._connection.execute(_BEGIN.format(*limits).encode())

    def forbidden_function(self, statement: Statement) -> str | None:
        acting = {name for name in statement.called if name in self._volatile or _UNMARKED.fullmatch(name)}
        acting |= statement.names & _VIEWS_OF_FILES
        return min((name for name in acting if not _HARMLESS.fullmatch(name)), default=None)

    def rows(self, text: str, values: Sequence[Any] = ()) -> Generator[Row]:
        """`stream` uses the extended protocol, in which the server takes only one statement."""
        self.columns = ()
        values = [Jsonb(value) if isinstance(value, dict) else value for value in values]
        with self._translating(), psycopg.RawCursor(self._connection) as cursor:
            rows = cursor.stream(text.encode(), values, size=_ROWS_AT_ONCE)
            if (first := next(rows, None)) is not None:
                self.columns = [column.name for column in cursor.description or ()]
                with contextlib.closing(rows):  # type: ignore[type-var]
                    yield first
                    yield from rows

    def rollback(self) -> None:
        with self._translating():
            self._connection.execute("ROLLBACK")

    def cancel(self) -> None:
        with contextlib.suppress(psycopg.Error):
            self._connection.cancel_safe(timeout=2)

    def close(self) -> None:
        self._connection.close()

    @cached_property
    def _volatile(self) -> set[str]:
        return {name for (name,) in self.rows(_VOLATILE_FUNCTIONS)}

    @contextlib.contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except psycopg.errors.QueryCanceled:
            raise timed_out(self._seconds) from None
        except psycopg.Error as error:
            if self._connection.closed:
                raise lost(error) from None
            message = " ".join(filter(None, [f"{error.diag.message_primary or error}.", error.diag.message_hint]))
            is_denied = isinstance(error, psycopg.errors.InsufficientPrivilege | psycopg.errors.ReadOnlySqlTransaction)
            is_an_outage = (error.sqlstate or "").startswith(("08", "40", "53", "55P03", "57", "58"))
            raise CallFailed("refused" if is_denied else "connection" if is_an_outage else "invalid", message) from None
