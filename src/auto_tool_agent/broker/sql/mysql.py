"""A connection to MySQL or MariaDB, through PyMySQL."""

import contextlib
import json
import math
import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pymysql
from pymysql.constants import FIELD_TYPE, FLAG

from auto_tool_agent.broker.sql.address import Address
from auto_tool_agent.broker.sql.base import CONNECT_SECONDS, PAUSE_SECONDS, Row, lost, timed_out
from auto_tool_agent.broker.sql.statement import Statement
from auto_tool_agent.guest.wire import CallFailed

# The server does not say which of its functions have effects. So a function must be common SQL, which sqlglot knows,
# or one of these, or a stored one of the user's, which the read-only transaction holds in check.
_HARMLESS = re.compile(
    r"(json|st|regexp|inet6?|is_ipv[46]|vec|column)_\w+|mbr\w+|is_ipv[46]|(add|sub)(date|time)|aes_(en|de)crypt|bin|oct"
    r"|bin_to_uuid|uuid_to_bin|is_uuid|binary|charset|coercibility|connection_id|conv|crc32c?|export_set|extractvalue"
    r"|field|format_(bytes|pico_time)|from_days|get_format|make_set|makedate|microsecond|mid|natural_sort_key|now"
    r"|octet_length|ord|period_(add|diff)|quote|row|sec_to_time|sformat|std|strcmp|sysdate|(system_)?user|time_format"
    r"|time_to_sec|timediff|to_seconds|uncompress(ed_length)?|unix_timestamp|weekday|weight_string|yearweek|interval"
    r"|(multi)?(point|polygon|linestring)"
)
_ACTING = {"load_file", "sleep", "benchmark", "get_lock", "nextval", "setval"}
"""Refused by name too, in case sqlglot comes to know one."""
_STORED_FUNCTIONS = """
    SELECT lower(routine_name) FROM information_schema.routines
    WHERE routine_type = 'FUNCTION' AND routine_schema NOT IN ('sys', 'mysql')
"""
_OTHER_QUOTING = {"NO_BACKSLASH_ESCAPES", "ANSI_QUOTES", "ANSI", "ORACLE", "MSSQL", "DB2", "MAXDB", "POSTGRESQL"}
_SSL_MODES = {"disable": "disabled", "prefer": "preferred", "require": "required", "verify_full": "verify_identity"}

_TIMED_OUT, _DENIED = {1969, 3024}, {1044, 1142, 1143, 1227, 1370, 1792}
_OUTAGES = {1021, 1041, 1053, 1205, 1213, 1317, 1927}
_CUT_SHORT = {1260, 1301, 1931, 1969, 3024}
"""Warnings that come with a part of the result, as after too many turns of a recursive query."""
_BINARY_CHARSET, _LONGTEXT_BYTES = 63, 2**32 - 4

_OWN_SCHEMAS = "('mysql', 'sys', 'information_schema', 'performance_schema')"
_IS_SHOWN = f"(table_schema = database() OR database() IS NULL AND table_schema NOT IN {_OWN_SCHEMAS})"


class Session:
    quote = "`"
    columns_query = f"""
        SELECT IF(table_schema = database(), '', table_schema), table_name, column_name, CAST(data_type AS CHAR)
        FROM information_schema.columns WHERE {_IS_SHOWN} ORDER BY table_schema, table_name, ordinal_position
    """
    keys_query = f"""
        SELECT IF(table_schema = database(), '', table_schema), table_name, column_name,
            IF(referenced_table_schema = database(), '', referenced_table_schema),
            referenced_table_name, referenced_column_name
        FROM information_schema.key_column_usage
        WHERE {_IS_SHOWN} AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
    """

    def __init__(self, address: Address) -> None:
        self._keywords, self._seconds = _keywords(address.settings), 0.0
        self.columns: Sequence[str] = ()
        try:
            self._connection: Any = pymysql.connect(**self._keywords)
        except (pymysql.Error, OSError, RuntimeError, UnicodeError) as error:
            raise CallFailed("login", str(error.args[-1])) from None
        self.name = "MariaDB" if "MariaDB" in self._connection.get_server_info() else "MySQL"
        ((modes, zone, system_zone),) = self.rows("SELECT @@sql_mode, @@time_zone, @@system_time_zone")
        self._modes = ",".join(mode for mode in modes.split(",") if mode not in _OTHER_QUOTING)
        self._zone = _zone_called(system_zone if zone == "SYSTEM" else zone)

    def begin(self, seconds: float) -> None:
        """Unlike a read-only transaction, a read-only session outlasts a statement that commits."""
        self._seconds = seconds
        self._connection._read_timeout = patience = math.ceil(seconds + PAUSE_SECONDS)
        is_mariadb, milliseconds = self.name == "MariaDB", math.ceil(seconds * 1000)
        limit = f"max_statement_time = {milliseconds / 1000}" if is_mariadb else f"max_execution_time = {milliseconds}"
        uncut = f"sql_select_limit = {2**64 - 1}, group_concat_max_len = {2**24}, net_write_timeout = {patience}"
        with self._translating():
            self._connection.query(f"SET SESSION {limit}, {uncut}, sql_mode = '{self._modes}'")
            self._connection.query("SET SESSION TRANSACTION READ ONLY")
            self._connection.query("START TRANSACTION READ ONLY")

    def forbidden_function(self, statement: Statement) -> str | None:
        unknown = {name for name in statement.unknown_functions if not _HARMLESS.fullmatch(name)}
        return min(statement.called & _ACTING or (unknown and unknown - self._stored), default=None)

    def rows(self, text: str, values: Sequence[Any] = ()) -> Generator[Row]:
        """The driver leaves multiple statements and LOAD DATA LOCAL off."""
        with self._translating(), self._streaming_cursor() as cursor:
            cursor.execute(text, [self._parameter(value) for value in values])
            self.columns = [column[0] for column in cursor.description or ()]
            fields = cursor._result.fields if self.columns else ()
            readers = [(place, read) for place, one in enumerate(fields) if (read := self._reader_of(one))]
            for row in map(list, cursor.fetchall_unbuffered()):
                for place, read in readers:
                    row[place] = None if row[place] is None else read(row[place])
                yield row
            warnings = self._connection.show_warnings() if cursor.warning_count else ()
        for message in (message for _, code, message in warnings if code in _CUT_SHORT):
            raise CallFailed("invalid", f"The server gave only a part of the result: {message}")

    def rollback(self) -> None:
        with self._translating():
            self._connection.rollback()

    def cancel(self) -> None:
        with contextlib.suppress(pymysql.Error, OSError), pymysql.connect(**self._keywords) as other:
            other.query(f"KILL QUERY {self._connection.thread_id()}")

    def close(self) -> None:
        with contextlib.suppress(pymysql.Error):
            self._connection.close()

    @cached_property
    def _stored(self) -> set[str]:
        return {name for (name,) in self.rows(_STORED_FUNCTIONS)}

    def _parameter(self, value: Any) -> Any:
        """The driver would drop a moment's zone."""
        if not (isinstance(value, datetime) and value.tzinfo):
            return json.dumps(value, default=str) if isinstance(value, dict | list) else value
        if not self._zone:
            remedy = "Write from_unixtime(?) and pass its timestamp(), or pass a datetime with no zone."
            raise CallFailed("parameters", f"The server does not name its time zone. {remedy}")
        return value.astimezone(self._zone)

    def _reader_of(self, field: Any) -> Callable[[Any], Any] | None:
        """MariaDB's JSON is a LONGTEXT with a binary collation."""
        is_long_text = field.charsetnr != _BINARY_CHARSET and field.length >= _LONGTEXT_BYTES
        if field.type_code == FIELD_TYPE.JSON or (is_long_text and field.flags & FLAG.BINARY):
            return _json_or_text
        if field.type_code == FIELD_TYPE.TIMESTAMP:
            return lambda moment: moment.replace(tzinfo=self._zone) if isinstance(moment, datetime) else None
        if field.type_code in (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME):
            return lambda day: None if str(day).startswith("0000-00-00") else day
        return int.from_bytes if field.type_code == FIELD_TYPE.BIT else None

    @contextlib.contextmanager
    def _streaming_cursor(self) -> Iterator[Any]:
        """Left halfway, the driver's own would read all the remaining rows. The connection is closed instead."""
        cursor = self._connection.cursor(pymysql.cursors.SSCursor)
        try:
            yield cursor
        finally:
            cursor.connection = None
            if result := self._connection._result:
                result.unbuffered_active = False

    @contextlib.contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            code, message = error.args[0], str(error.args[-1])
            if code in _TIMED_OUT:
                raise timed_out(self._seconds) from None
            if code in _OUTAGES or not self._connection.open:
                raise lost(message) from None
            raise CallFailed("refused" if code in _DENIED else "invalid", message) from None


def _keywords(settings: Mapping[str, str]) -> dict[str, Any]:
    mode = settings.get("sslmode", "verify_identity" if "sslrootcert" in settings else "preferred")
    mode = _SSL_MODES.get(mode := mode.lower().replace("-", "_"), mode)
    if mode not in (*_SSL_MODES.values(), "verify_ca"):
        raise CallFailed("login", f"Its ssl-mode is none of {', '.join(_SSL_MODES.values())} and verify_ca.")
    verifying = {"ssl_ca": settings.get("sslrootcert"), "ssl_verify_cert": True}
    return {
        "host": settings.get("host"),
        "port": int(settings.get("port", 0)),
        "unix_socket": settings.get("unix_socket"),
        "user": settings.get("user"),
        "password": settings.get("password", "").encode(),  # the driver would take a text for Latin-1
        "database": settings.get("dbname"),
        "connect_timeout": (seconds := int(settings.get("connect_timeout", 0)) or CONNECT_SECONDS),
        "read_timeout": seconds,
        "autocommit": True,
        "ssl_cert": settings.get("sslcert"),
        "ssl_key": settings.get("sslkey"),
        "ssl_disabled": mode == "disabled",
        "ssl": {"verify_mode": False} if mode == "required" else None,
        "ssl_verify_identity": mode == "verify_identity",
        **(verifying if mode.startswith("verify") else {}),
    }


def _zone_called(name: str) -> tzinfo | None:
    """None for an abbreviation such as CEST, which does not tell the offset on another day."""
    if name.startswith(("+", "-")):
        return datetime.strptime(name, "%z").tzinfo
    with contextlib.suppress(ZoneInfoNotFoundError):
        return UTC if name == "UTC" else ZoneInfo(name) if "/" in name else None
    return None


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
