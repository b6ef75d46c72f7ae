"""One database: its connections, and the queries that are running on them."""

import contextlib
import importlib
import re
import threading
from collections.abc import Collection, Generator, Iterator
from itertools import islice
from typing import Any

from auto_tool_agent.broker.call_log import Call, Query
from auto_tool_agent.broker.sql.address import Address
from auto_tool_agent.broker.sql.base import Row, Session, catalog_of
from auto_tool_agent.broker.sql.statement import Params, Statement
from auto_tool_agent.core.report import ColumnTypes
from auto_tool_agent.guest.plain import distinct
from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed
from auto_tool_agent.tools.databases import dump_batch, dump_values

_FIRST_BATCH, _LARGEST_BATCH = 200, 5000
_QUERIES_AT_ONCE, _UNFINISHED_RESULTS = 4, 8
_TYPES = {
    "number": r"(tiny|small|medium|big)?int(eger)?|numeric|decimal|real|float|double( precision)?",
    "text": r"(var)?char|character( varying)?|(tiny|medium|long|ci)?text|enum|name|uuid",
    "date": r"date|datetime|timestamp.*",
    "boolean": r"boolean",
}
_CLOSED = (
    f"The rest of these rows has gone: only {_UNFINISHED_RESULTS} results stay open, and none after its request. "
    "Read each to its end, or give its query a LIMIT."
)


class Database:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._idle: list[Session] = []
        self._results: list[Result] = []
        self._columns: list[Row] | None = None
        self._lock, self._slots = threading.Lock(), threading.Semaphore(_QUERIES_AT_ONCE)

    def check_login(self, seconds: float) -> None:
        self._give_back(self._begin(seconds))

    def query(self, call: Call, query: str, params: Params, seconds: float) -> dict[str, Any]:
        """The first batch, and a stream of the others if there are any."""
        statement = Statement.of(query, params, self._address.engine)
        call.query = statement.summary
        with self._slots:
            result = Result(self._begin(seconds), statement, call, call.query)
            with self._lock:
                self._results = [one for one in self._results if not one.is_over] + [result]
                waiting = [one for one in self._results if one.batches]
            for oldest in waiting[:-_UNFINISHED_RESULTS]:
                oldest.close()
            first = result.next_batch()
        if not result.is_over:
            return {"first": first, "rest": result}
        self._give_back(result.session)
        return {"first": first, "rest": None}

    def catalog(self, seconds: float) -> dict[str, Any]:
        with contextlib.closing(self._begin(seconds)) as session:
            tables = catalog_of(list(session.rows(session.columns_query)), list(session.rows(session.keys_query)))
            return {"engine": session.name, "quote": session.quote, "tables": tables}

    def column_types(self, tables: Collection[str], seconds: float) -> ColumnTypes:
        """Of the tables themselves, since a result does not show the type of a column that only orders it."""
        if self._columns is None:
            self._columns = []
            with contextlib.suppress(CallFailed):  # a server that keeps its catalog to itself can still be queried
                session = self._begin(seconds)
                try:
                    self._columns = list(session.rows(session.columns_query))
                finally:
                    self._give_back(session)
        wanted, found = {name.lower() for name in tables}, dict[str, dict[str, list[str]]]()
        for schema, table, column, declared in self._columns:
            if table.lower() in wanted:
                kind = next((kind for kind, names in _TYPES.items() if re.fullmatch(names, declared)), "other")
                found.setdefault(f"{schema}.{table}".removeprefix("."), {})[column] = [kind]
        return found

    def close(self) -> None:
        with self._lock:
            held: list[Session | Result] = [*self._results, *self._idle]
            self._results, self._idle = [], []
        for one in held:
            one.close()

    def _begin(self, seconds: float) -> Session:
        """The server may have dropped an idle connection while the model was writing."""
        for session in self._take_idle():
            try:
                session.begin(seconds)
                return session
            except CallFailed:
                session.close()
        address = self._address
        try:
            opened: Session = importlib.import_module(f"{__package__}.{address.engine}").Session(address)
            opened.begin(seconds)
        except CallFailed as failure:
            cause = address.without_password(str(failure)).rstrip(".")
            remedy = "Check that its server is running, and the URL's host, port, user and password."
            raise CallFailed("login", f"The database {address.variable} cannot be opened ({cause}). {remedy}") from None
        return opened

    def _take_idle(self) -> Iterator[Session]:
        with contextlib.suppress(IndexError):
            while True:
                yield self._idle.pop()

    def _give_back(self, session: Session) -> None:
        try:
            session.rollback()
            self._idle.append(session)
        except CallFailed:
            session.close()


class Result:
    """A query's rows, as a stream with a line of JSON for each batch. The server sends them as they are read."""

    def __init__(self, session: Session, statement: Statement, call: Call, query: Query) -> None:
        self.session, self._call, self._query = session, call, query
        self._rows = _checked_rows(session, statement)
        self._size, self._reading = _FIRST_BATCH, threading.Lock()
        self.batches, self.is_over = 0, False
        self._has_told_the_end = False

    def next_batch(self) -> str:
        with self._reading:
            if self.is_over:
                raise CallFailed("invalid", _CLOSED)
            try:
                rows = list(islice(self._rows, self._size))
            except Exception:
                self._end()
                raise
            self.batches, self.is_over = self.batches + 1, len(rows) < self._size
            self._query.rows += len(rows)
            self._query.columns = distinct(self.session.columns)
            line = dump_batch(self._query.columns, rows, self.is_over)
            self._size = min(max(len(rows) * CHUNK_BYTES // len(line), 1), _LARGEST_BATCH)
            return line

    def read(self, _size: int = -1) -> bytes:
        """A failure goes into the stream, and into the call's record, in case the code catches it."""
        if self._has_told_the_end:
            return b""
        try:
            line = self.next_batch()
        except Exception as error:
            self._call.error, self._call.message = getattr(error, "kind", "invalid"), str(error)
            line = dump_values({"error": [self._call.error, self._call.message]})
        if self.is_over:
            self._has_told_the_end = True
            self._end()
        return line.encode() + b"\n"

    def close(self) -> None:
        if self.is_over:
            return
        self.session.cancel()
        if self._reading.acquire(timeout=2):  # else the server is silent, and the reading thread ends it in time
            self._end()
            self._reading.release()

    def _end(self) -> None:
        self.is_over = True
        self._rows.close()
        self.session.close()


def _checked_rows(session: Session, statement: Statement) -> Generator[Row]:
    if name := session.forbidden_function(statement):
        raise CallFailed("invalid", f"{name} is not a function that is known only to read, so the query was not run.")
    yield from session.rows(*statement.for_driver)
