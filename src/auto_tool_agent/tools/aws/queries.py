"""An Athena or Logs Insights query as one read: it is started and awaited, and every page becomes typed rows."""

import contextlib
import functools
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from auto_tool_agent.tools.aws.errors import code_of, is_beyond_code, means_not_offered, means_not_there
from auto_tool_agent.tools.aws.layout import service_model
from auto_tool_agent.tools.aws.paging import Response, pages_of, paging_of
from auto_tool_agent.tools.aws.places import Boto3Gateway, Gateway, Place, origins_in, places_for
from auto_tool_agent.tools.aws.reading import side_by_side
from auto_tool_agent.tools.aws.rows import Row, Rows, row_of, rows_of

Values = dict[str, Any]


@dataclass(frozen=True)
class Engine:
    """A service's operations for one query."""

    title: str
    service: str
    start: str
    status: str
    results: str
    stop: str
    id_name: str

    def operation(self, name: str) -> Any:
        return service_model(self.service).operation_model(name)


ATHENA = Engine(
    "Athena", "athena", "StartQueryExecution", "GetQueryExecution", "GetQueryResults", "StopQueryExecution",
    "QueryExecutionId",
)  # fmt: skip
INSIGHTS = Engine("Logs Insights", "logs", "StartQuery", "GetQueryResults", "GetQueryResults", "StopQuery", "queryId")
ENGINES = {engine.service: engine for engine in (ATHENA, INSIGHTS)}


@dataclass(frozen=True)
class Status:
    state: str
    reason: str = ""

    @classmethod
    def of(cls, reply: Response) -> "Status":
        """Logs Insights gives no reason."""
        if "QueryExecution" not in reply:
            return cls(reply.get("status", "Unknown"))
        status = reply["QueryExecution"]["Status"]
        reason = status.get("StateChangeReason") or status.get("AthenaError", {}).get("ErrorMessage", "")
        return cls(status["State"], reason)

    @property
    def has_ended(self) -> bool:
        return self.state.upper() not in ("QUEUED", "SCHEDULED", "RUNNING")

    @property
    def has_failed(self) -> bool:
        return self.has_ended and self.state.upper() not in ("SUCCEEDED", "COMPLETE")

    def __str__(self) -> str:
        return f"the query ended as {self.state}" + (f": {self.reason}" if self.reason else "")


def pauses() -> Iterator[float]:
    """The seconds between two looks at a query's status."""
    pause = 0.1
    while True:
        yield pause
        pause = min(pause * 1.5, 2)


def run_query(gateway: Gateway, operation: Any, params: Values, regions: Sequence[str]) -> Rows:
    """As with any read, a place that is denied, or lacks what is named, costs only its own rows unless all do."""
    engine = ENGINES[operation.service_model.service_name]
    if engine is INSIGHTS:
        params = with_limit(params | {name: _epoch_seconds(params[name]) for name in params.keys() & set(WINDOW)})
    targets = dict(places_for(operation, params, regions, gateway))
    _check_places(engine, params, list(targets), regions)
    found: list[_Result] = []
    failures: list[Exception] = []
    for place, outcome in side_by_side(lambda place: _run_in(gateway, engine, place, targets[place]), list(targets)):
        try:
            found.append(outcome.result())
        except Exception as error:
            code = code_of(error)
            if code == "login" or not (means_not_there(code) or means_not_offered(code) or is_beyond_code(code)):
                raise
            if means_not_there(code) and len(targets) > 1:
                _check_has_no_group(gateway, place, targets[place])
            failures.append(error)
    if failures and not found:
        raise min(failures, key=lambda error: means_not_offered(code_of(error)))
    if engine is INSIGHTS:
        _type_columns([values for result in found for values in result.rows], params["queryString"])
    # Insights omits a field that an event lacks, so any that the query names may be read.
    names = dict.fromkeys(re.findall(r"[\w@.]+", params.get("queryString", "")))
    rows = rows_of([row for result in found for row in _rows(gateway, engine, result, names, len(targets) > 1)], None)
    rows.beside = {engine.id_name: found[0].query_id} if len(found) == 1 else {}
    return rows


@dataclass(frozen=True)
class _Result:
    place: Place
    query_id: str
    rows: list[Values]


def _check_places(engine: Engine, params: Values, places: Sequence[Place], regions: Sequence[str]) -> None:
    """A log group's name means one group in each place. A table or an ARN may be the same data, billed each time."""
    is_one_source = engine is ATHENA or any(one.startswith("arn:") for one in params.get("logGroupIdentifiers", ()))
    if not is_one_source or len(places) < 2 or (engine is INSIGHTS and any(origins_in(params))):
        return
    if len({place.profile for place in places}) > 1:
        listing, given = (
            ("list_work_groups", 'WorkGroup=row["Name"]')
            if engine is ATHENA
            else ("describe_log_groups", 'logGroupName=row["logGroupName"]')
        )
        remedy = f'Pick a row of read_aws("{engine.service}", "{listing}") by its Account and Region, and give {given}.'
    elif not regions:
        remedy = f'Give region="{places[0].region}", or whichever holds the data. A list of regions runs it in each.'
    else:
        return
    raise ValueError(
        f"This query would be billed in each of {len(places)} places in scope, so it was not run.\n{remedy}"
    )


def _check_has_no_group(gateway: Gateway, place: Place, params: Values) -> None:
    """AWS refuses a query if one of its log groups is missing, and the events of the others must not be lost."""
    names, listing = params.get("logGroupNames") or params.get("logGroupIdentifiers", ()), "DescribeLogGroups"
    for name in names if len(names) > 1 else ():
        groups = gateway.call(place, INSIGHTS.operation(listing), {"logGroupNamePrefix": name})["logGroups"]
        if any(group["logGroupName"] == name for group in groups):
            raise ValueError(f"{place.region} has {name}, but not all of those log groups.\nQuery one at a time.")


def _run_in(gateway: Gateway, engine: Engine, place: Place, params: Values) -> _Result:
    query_id = gateway.call(place, engine.operation(engine.start), params)[engine.id_name]

    def about_it(name: str, token: Mapping[str, Any] = {}) -> Response:
        return gateway.call(place, engine.operation(name), {engine.id_name: query_id, **token})

    try:
        waits = pauses()
        while not (status := Status.of(last := about_it(engine.status))).has_ended:
            time.sleep(next(waits))
    except BaseException:
        if isinstance(gateway, Boto3Gateway):  # a broker sees to that itself
            with contextlib.suppress(Exception):
                about_it(engine.stop)
        raise
    if status.has_failed:
        raise RuntimeError(f"In {engine.title} in {place.region}, {status}")
    paging = paging_of(engine.operation(engine.results))
    if engine is ATHENA:
        pages = pages_of(paging, functools.partial(about_it, engine.results))
        return _Result(place, query_id, list(_athena_rows(pages, last["QueryExecution"].get("StatementType", "DML"))))
    pages = pages_of(paging, lambda token: about_it(engine.results, token) if token else last)
    events = [
        {field["field"]: field.get("value") for field in event if field["field"] != "@ptr"}
        for page in pages
        for event in page.get("results", [])
    ]
    if len(events) >= _DEFAULT_LIMIT and is_cut(params, len(events), last):  # a lower limit is the caller's choice
        raise RuntimeError(f"Logs Insights cut the result at {len(events):,} rows.\n{UNCUT}")
    return _Result(place, query_id, events)


def _rows(gateway: Gateway, engine: Engine, result: _Result, names: Values, is_one_of_many: bool) -> Iterator[Row]:
    """The columns are the query's own. Where a row came from is added if it tells rows apart, or when code asks."""
    origin = {**gateway.account(result.place.profile), "Region": result.place.region}
    on_demand: dict[str, Callable[[Row], Values]] = {
        name: functools.partial(lambda known, _: known, {name: value})
        for name, value in (origin | {engine.id_name: result.query_id}).items()
    }
    for values in result.rows:
        whose = {name: value for name, value in origin.items() if is_one_of_many and name not in values}
        row = row_of(values | whose, names, on_demand)
        row.place = result.place
        yield row


# Athena's results


def _zoned(text: str) -> datetime:
    from zoneinfo import ZoneInfo

    moment, _, zone = text.rpartition(" ")
    if zone[0] in "+-":
        return datetime.fromisoformat(moment + zone)
    return datetime.fromisoformat(moment).replace(tzinfo=UTC if zone == "UTC" else ZoneInfo(zone))


# Arrays, maps and rows stay text: Athena does not quote their items, so they cannot be told apart.
_ATHENA_TYPES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "int", "bigint"), int),
    **dict.fromkeys(("float", "real", "double"), float),
    "boolean": lambda text: text == "true",
    "decimal": Decimal,
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "timestamp with time zone": _zoned,
    "varbinary": bytes.fromhex,
    "json": json.loads,
}


def _athena_rows(pages: Iterator[Response], statement_type: str) -> Iterator[Values]:
    columns: dict[str, Callable[[str], Any]] = {}
    for number, page in enumerate(pages):
        lines = [[datum.get("VarCharValue") for datum in row["Data"]] for row in page["ResultSet"].get("Rows", [])]
        if number == 0:
            described = page["ResultSet"].get("ResultSetMetadata", {}).get("ColumnInfo", [])
            for column in described:
                kind = re.sub(r"\(.*\)", "", column["Type"].lower())
                columns[_unused(column["Name"], columns)] = _ATHENA_TYPES.get(kind, str)
            header = [column["Name"] for column in described]
            if lines[:1] == [header] and (statement_type == "DML" or header == ["Query Plan"]):
                del lines[0]
        for line in lines if columns else ():
            if len(line) == 1 < len(columns) and line[0] is not None:  # DESCRIBE gives padded text, with tabs between
                line = [part.strip() for part in line[0].split("\t", len(columns) - 1)]
            typed = zip(columns.items(), line, strict=False)
            yield dict.fromkeys(columns) | {name: read(text) for (name, read), text in typed if text is not None}


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    """A join may give two columns one name."""
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


# Logs Insights' parameters and results

WINDOW = ("startTime", "endTime")
UNCUT = "Give no limit parameter. If it is still cut, aggregate with stats, filter more, or query shorter times."
_DEFAULT_LIMIT, _ONE_PAGE = 1_000, 10_000
_MILLISECONDS_FROM = 10**11
_NOT_COMMANDS = re.compile(
    r"""(["'`])(\\.|(?!\1).)*\1|(like|=~|parse\s+\S+)\s*/(\\.|[^/\n])*/|#[^\n]*|--\s[^\n]*""", re.I
)
_LIMIT_COMMAND = re.compile(r"(?:^|\|)\s*(?:limit(?:\s+any)?|head)\b\s*(\d*)|\blimit\s+(\d+)[\s;]*$", re.I)
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,15})(\.\d+([eE][-+]?\d+)?)?")
_NAMES_A_THING = re.compile(
    r"(^|[\W_])(?i:(account|request|user|trace)?id|account|owner|version|zip|phone)$|(Id|ID|Account|Owner|Version)$"
    r"|^@(message|log|logStream)$"
)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")


def with_limit(params: Values) -> Values:
    """Asks for as many rows as AWS gives. The parameter can override a query's own limit, so it never exceeds that."""
    most = INSIGHTS.operation(INSIGHTS.start).input_shape.members["limit"].metadata["max"]
    most = most if params.get("queryLanguage", "CWLI") == "CWLI" else _ONE_PAGE
    own = _own_limit(params) or most
    return {"limit": min(own, most), **params} if own > _DEFAULT_LIMIT else params


def is_cut(params: Values, rows: int, reply: Response) -> bool:
    """Whether a result stopped at a limit that the query did not ask for. AWS does not say, so the count must."""
    matched = reply.get("statistics", {}).get("recordsMatched")
    return rows in (params.get("limit"), _ONE_PAGE) and rows not in (_own_limit(params), matched)


def _own_limit(params: Values) -> int | None:
    """PPL's `head` with no number gives ten rows."""
    commands = _LIMIT_COMMAND.findall(_NOT_COMMANDS.sub(" ", str(params.get("queryString", ""))))
    return int("".join(commands[-1]) or 10) if commands else None


def _epoch_seconds(moment: Any) -> Any:
    if isinstance(moment, str):
        moment = int(moment) if moment.isdigit() else datetime.fromisoformat(moment)
    if isinstance(moment, date):
        return int((moment if isinstance(moment, datetime) else datetime(*moment.timetuple()[:3])).timestamp())
    if isinstance(moment, int | float):  # the other operations of CloudWatch Logs take milliseconds
        return int(moment / 1000 if moment >= _MILLISECONDS_FROM else moment)
    return moment


def _type_columns(events: list[Values], query: str) -> None:
    """Insights sends only text. Each column gets one type, and None where an event lacks it."""
    for name in dict.fromkeys(name for event in events for name in event):
        read = _reader_of(name, [event[name] for event in events if event.get(name)], query)
        for event in events:
            text = event.get(name)
            event[name] = text if read is None else read(text) if text else None


def _reader_of(name: str, texts: list[str], query: str) -> Callable[[str], Any] | None:
    """Only Insights' own times are known to be in UTC."""
    is_own_time = re.search(r"@timestamp|@ingestionTime|^bin\(", name) or re.search(
        rf"(\bbin\(|@timestamp|@ingestionTime)[\w\s,]*\)*\s+(?i:as)\s+`?{re.escape(name)}(?!\w)", query
    )
    if texts and is_own_time and all(map(_MOMENT.fullmatch, texts)):
        return lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC)
    if texts and not _NAMES_A_THING.search(name) and all(map(_NUMBER.fullmatch, texts)):
        return lambda text: float(text) if "." in text else int(text)
    return None
