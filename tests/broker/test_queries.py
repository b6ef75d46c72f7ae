"""Athena and Logs Insights, against a fake that pages, takes its time and cuts results as they do."""

import json
import re
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from fake_aws import AwsError, page
from harness import cell

from auto_tool_agent.broker.call_log import CallLog
from auto_tool_agent.broker.cassette import Cassette
from auto_tool_agent.guest.briefing import describe_queries
from auto_tool_agent.tools.aws import places, queries
from auto_tool_agent.tools.aws.reading import read_aws

GRANT = ["--allow-aws", "athena:StartQueryExecution"]
TWO_REGIONS = ["--region", "us-east-1", "--region", "eu-west-1"]
SELECT = 'read_aws("athena", "start_query_execution", QueryString="SELECT n FROM t")'
LAST_HOUR = 'logGroupName="app", startTime=int(time.time()) - 3600, endTime=int(time.time())'
PLAIN_INSIGHTS = f"""
    import time
    logs = boto3.client("logs")
    started = logs.start_query(queryString="fields n", {LAST_HOUR}%s)
    while (reply := logs.get_query_results(queryId=started["queryId"]))["status"] == "Running":
        time.sleep(1)
    final_answer(len(reply["results"]))
"""


class Engines:
    """A query's id is the time at which it will end."""

    def __init__(self, aws):
        self.aws, self.seconds, self.failure, self.kind = aws, 0, "", "DML"
        self.columns, self.lines = [("n", "integer")], [["n"], ["1"], ["2"]]
        self.events, self.groups, self._limits = [{"n": "1"}], {"us-east-1": ["app"]}, {}
        aws.serve("athena", "StartQueryExecution", lambda *_: {"QueryExecutionId": self._new_id()})
        aws.serve("athena", "GetQueryExecution", self._execution)
        aws.serve("athena", "GetQueryResults", self._rows, cites="if a previous request was truncated")
        aws.serve("athena", "StopQueryExecution", {})
        aws.serve("logs", "StartQuery", self._start, cites="The maximum limit is 100,000")
        aws.serve("logs", "GetQueryResults", self._events, cites="this operation returns only partial results")
        aws.serve("logs", "StopQuery", {"success": True})
        aws.serve("logs", "DescribeLogGroups", self._groups)

    def count(self, operation):
        return len(self.aws.calls_of(operation))

    def _new_id(self):
        return str(time.time() + self.seconds)

    def _execution(self, account, region, params):
        is_running = time.time() < float(params["QueryExecutionId"])
        state = "RUNNING" if is_running else "FAILED" if self.failure else "SUCCEEDED"
        status = {"State": state, "StateChangeReason": self.failure}
        return {"QueryExecution": {"Status": status, "StatementType": self.kind}}

    def _rows(self, account, region, params):
        rows = [{"Data": [{} if one is None else {"VarCharValue": one} for one in line]} for line in self.lines]
        reply, columns = page(rows, params, "Rows", size=1000), [{"Name": n, "Type": t} for n, t in self.columns]
        return {"ResultSet": {"Rows": reply.pop("Rows"), "ResultSetMetadata": {"ColumnInfo": columns}}, **reply}

    def _start(self, account, region, params):
        if not set(params.get("logGroupNames") or [params["logGroupName"]]) <= set(self.groups.get(region, ())):
            raise AwsError("ResourceNotFoundException", "Log group does not exist")
        own, query_id = re.search(r"limit (\d+)", params["queryString"]), self._new_id()
        self._limits[query_id] = params.get("limit") or (int(own[1]) if own else 1000)
        return {"queryId": query_id}

    def _events(self, account, region, params):
        if time.time() < float(params["queryId"]):
            return {"status": "Running", "results": []}
        if self.failure:
            return {"status": self.failure, "results": []}
        kept = self.events[: self._limits[params["queryId"]]]
        events = [[{"field": name, "value": value} for name, value in (one | {"@ptr": "p"}).items()] for one in kept]
        reply = page(events, params, "results", "nextToken", "maxItems", size=600)
        return reply | {"status": "Complete", "statistics": {"recordsMatched": len(self.events)}}

    def _groups(self, account, region, params):
        return {"logGroups": [{"logGroupName": name} for name in self.groups.get(region, ())]}


@pytest.fixture
def engines(fake_aws):
    return Engines(fake_aws)


@pytest.fixture
def no_broker(monkeypatch):
    monkeypatch.setattr(places, "gateway", places.Boto3Gateway)


def athena(**more):
    return read_aws("athena", "start_query_execution", QueryString="SELECT 1", **more)


def insights(query="fields n", **more):
    group = {} if "logGroupNames" in more else {"logGroupName": "app"}
    return read_aws("logs", "start_query", **{"queryString": query, "startTime": 0, "endTime": 9} | group | more)


def test_athena_gives_typed_rows_of_every_page(engines, no_broker):
    moment = datetime(2026, 1, 2, 3, 4, 5, 678000)
    cases = {
        "bigint": ("9007199254740993", 9007199254740993),
        "decimal": ("12345678901234567.10", Decimal("12345678901234567.10")),
        "double": ("1.5E3", 1500.0),
        "boolean": ("false", False),
        "varchar": ("007", "007"),
        "date": ("2026-01-02", date(2026, 1, 2)),
        "timestamp": ("2026-01-02 03:04:05.678", moment),
        "timestamp with time zone": ("2026-01-02 04:04:05.678 Europe/Paris", moment.replace(tzinfo=UTC)),
        "varbinary": ("68 69", b"hi"),
        "json": ('{"a":[1]}', {"a": [1]}),
    }
    engines.columns = [(kind, kind) for kind in cases]
    engines.lines = [list(cases), [None] * len(cases), *[[text for text, _ in cases.values()]] * 1001]

    assert athena() == [dict.fromkeys(cases), *[{kind: value for kind, (_, value) in cases.items()}] * 1001]


@pytest.mark.parametrize(
    ("kind", "names", "lines", "rows"),
    [
        ("DML", "a", [["a"], ["a"], [""]], [{"a": "a"}, {"a": ""}]),
        ("DML", "a", [["a"]], []),
        ("DML", "aa", [["a", "a"], ["1", "2"]], [{"a": "1", "a_2": "2"}]),
        ("UTILITY", "a", [["a"], ["b"]], [{"a": "a"}, {"a": "b"}]),
        ("UTILITY", "ab", [["id   \tint   "]], [{"a": "id", "b": "int"}]),
    ],
)
def test_only_a_real_header_is_dropped(engines, no_broker, kind, names, lines, rows):
    engines.kind, engines.columns, engines.lines = kind, [(name, "varchar") for name in names], lines
    assert athena() == rows


def test_insights_types_whole_columns_and_spares_ids(engines, no_broker):
    texts = {"accountId": "111111111111", "code": "007", "version": "1.10", "@message": "5", "mixed": "1"}
    engines.events = [texts | {"@timestamp": "2026-01-02 03:04:05.000", "ms": "1.5"}, {"mixed": "x", "ms": "2"}]
    start = datetime(2026, 1, 1, tzinfo=UTC)

    first, second = insights("fields absent", startTime=start, endTime=1_800_000_000_123)

    assert first == texts | {"@timestamp": datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), "ms": 1.5}
    assert (second["ms"], second["code"], second["absent"], second["Region"]) == (2, None, None, "us-east-1")
    sent = engines.aws.calls_of("StartQuery")[0].params
    assert (sent["startTime"], sent["endTime"]) == (start.timestamp(), 1_800_000_000)


def test_insights_is_cut_only_where_the_query_asks(engines, no_broker):
    engines.events = [{"n": "1"}] * 1300
    asked = ["fields n", "fields n | limit 20", "fields n | limit 1100"]
    assert [len(insights(query)) for query in asked] == [1300, 20, 1100]
    with pytest.raises(RuntimeError, match="cut the result at 1,000 rows"):
        insights(limit=1000)


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        ('filter a = "x | limit 5"', 100_000),
        ("fields a # | limit 5", 100_000),
        ("filter a like /it's #1/ | limit 5 | display a", None),
        ("SELECT * FROM (SELECT a FROM g LIMIT 5) t", 100_000),
        ("SELECT a FROM g LIMIT 5", None),
    ],
)
def test_the_limit_is_raised_unless_the_query_has_its_own(query, limit):
    assert queries.with_limit({"queryString": query}).get("limit") == limit


def test_a_query_that_does_not_succeed_raises(engines, no_broker):
    engines.failure = "COLUMN_NOT_FOUND: line 1:8"
    with pytest.raises(RuntimeError, match="FAILED: COLUMN_NOT_FOUND"):
        athena()
    engines.failure = "Timeout"
    with pytest.raises(RuntimeError, match="ended as Timeout"):
        insights()


def test_a_region_with_some_of_the_log_groups_is_not_left_out(engines, no_broker):
    engines.groups = {"us-east-1": ["app", "web"], "eu-west-1": ["app"]}
    with pytest.raises(ValueError, match="eu-west-1 has app"):
        insights(logGroupNames=["app", "web"], region="all")


def test_a_select_outlasts_the_timeout_is_paid_once_and_replays_anew(ask, engines):
    engines.seconds, options = 2.5, [*GRANT, "--timeout", "2"]

    result = ask(cell(f"rows = {SELECT}\n1 / 0"), cell(f"final_answer({SELECT})"), options=options)

    assert (result.value, engines.count("StartQueryExecution")) == ([{"n": 1}, {"n": 2}], 1)
    assert "changes were made" not in result.seen(1)
    engines.seconds, engines.lines = 0, [["n"], ["3"]]
    assert (ask(options=options).value, engines.count("StartQueryExecution")) == ([{"n": 3}], 2)


def test_plain_boto3_polls_off_the_clock_and_gets_every_page(ask, engines):
    engines.seconds, engines.lines = 2.5, [["n"], *[["1"]] * 1200]
    code = """
        import time
        athena = boto3.client("athena")
        query = athena.start_query_execution(QueryString="SELECT n FROM t", ClientRequestToken="fixed" * 8)
        query = {"QueryExecutionId": query["QueryExecutionId"]}
        while athena.get_query_execution(**query)["QueryExecution"]["Status"]["State"] == "RUNNING":
            time.sleep(5)
        final_answer(len(athena.get_query_results(**query)["ResultSet"]["Rows"]) - 1)
    """
    assert ask(cell(code), options=[*GRANT, "--timeout", "2"]).value == 1200
    assert "fixed" not in engines.aws.calls_of("StartQueryExecution")[0].params["ClientRequestToken"]


def test_athena_needs_a_grant(ask, engines):
    result = ask(cell(SELECT), cell("final_answer(0)"))
    assert " ".join(GRANT) in result.err + result.seen()
    assert engines.count("StartQueryExecution") == 0


def test_a_write_is_a_change_and_ends_reuse(ask, engines):
    first = cell(f"{SELECT}\n{SELECT.replace('SELECT', 'INSERT INTO u SELECT')}\n1 / 0")
    result = ask(first, cell(f"final_answer({SELECT})"), options=GRANT)
    assert "do not repeat them: athena:StartQueryExecution" in result.seen(1)
    assert (result.status, engines.count("StartQueryExecution")) == (0, 3)


def test_a_failed_query_is_run_again_and_cannot_pass_as_empty(ask, engines):
    engines.failure = "Failed"
    result = ask(*[cell(PLAIN_INSIGHTS % "")] * 2)
    assert (result.status, engines.count("StartQuery")) == (3, 2)
    assert "the query ended as Failed" in result.err


def test_plain_insights_is_whole_or_sent_back(ask, engines):
    engines.events = [{"n": "1"}] * 1300
    result = ask(cell(PLAIN_INSIGHTS % ", limit=100"), cell(PLAIN_INSIGHTS % ""))
    assert "cut a result at 100 rows" in result.seen(1)
    assert result.value == 1300


def test_a_window_that_ends_now_is_reused_and_another_is_not(ask, engines):
    query = f'read_aws("logs", "start_query", queryString="fields n", {LAST_HOUR})'
    first = cell(f"import time\n{query}\ntime.sleep(1.1)\n1 / 0")
    second = cell(f"import time\nfinal_answer({query} + {query.replace('3600', '7200')})")
    assert (ask(first, second).value, engines.count("StartQuery")) == ([{"n": 1}] * 2, 2)


def test_a_rehearsal_gets_each_querys_own_result():
    cassette = Cassette(CallLog())
    record = cassette.recording("aws", lambda params: params["queryString"])
    for text in ("first", "second"):
        record(params={"queryString": text, "endTime": 1})
    assert cassette.player("aws")(params={"queryString": "second", "endTime": 2}) == "second"


def test_a_query_is_stopped_at_the_deadline(ask, engines):
    engines.seconds = 600
    result = ask(cell(f"final_answer({SELECT})"), options=[*GRANT, "--deadline", "4"])
    assert (result.status, engines.count("StopQueryExecution")) == (1, 1)


def test_only_a_reading_query_is_stopped_when_the_run_ends(ask, engines):
    engines.seconds = 600
    code = """
        start = boto3.client("athena").start_query_execution
        final_answer([start(QueryString=text)["QueryExecutionId"] for text in ("SELECT 1", "DROP TABLE t")])
    """
    reading, _ = ask(cell(code), options=GRANT).value
    assert [call.params["QueryExecutionId"] for call in engines.aws.calls_of("StopQueryExecution")] == [reading]


def test_athena_is_not_multiplied_over_the_scope(ask, engines):
    chosen = SELECT.replace(")", ', region="eu-west-1")')
    result = ask(cell(SELECT), cell(f"final_answer({chosen})"), options=[*GRANT, *TWO_REGIONS])
    assert 'Give region="us-east-1"' in result.seen(1)
    assert (len(result.value), [call.region for call in engines.aws.calls_of("StartQueryExecution")]) == (
        2,
        ["eu-west-1"],
    )
    assert "queried only in eu-west-1" in result.err


def test_a_workgroups_row_chooses_the_account(ask, engines, tmp_path, monkeypatch):
    engines.aws.profiles(tmp_path / "keys", main="1" * 12, data="2" * 12)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    engines.aws.serve("athena", "ListWorkGroups", {"WorkGroups": [{"Name": "primary"}]})
    code = f"""
        row = next(row for row in read_aws("athena", "list_work_groups") if row["Account"] == "2" * 12)
        final_answer({SELECT[:-1]}, WorkGroup=row["Name"]))
    """
    result = ask(cell(SELECT), cell(code), options=[*GRANT, "--profile", "all"])
    assert "list_work_groups" in result.seen(1)
    assert (result.status, [call.account for call in engines.aws.calls_of("StartQueryExecution")]) == (0, ["2" * 12])


def test_insights_runs_wherever_the_log_group_is(ask, engines):
    engines.groups = {"us-east-1": ["app"], "eu-west-1": ["app"]}
    code = f'import time\nfinal_answer(read_aws("logs", "start_query", queryString="fields n", {LAST_HOUR}))'
    result = ask(cell(code), options=["--region", "all"])
    assert sorted(row["Region"] for row in result.value) == ["eu-west-1", "us-east-1"]
    assert "queried in 2 places" in result.err


def test_a_tools_test_runs_a_query_under_moto(ask, engines):
    code = f'''
        @tool
        def table_rows() -> list[dict]:
            """List the numbers."""
            return {SELECT}

        def test_table_rows():
            assert table_rows() == []

        final_answer(table_rows())
    '''
    result = ask(cell(code), request="In Athena, run SELECT n FROM t", options=GRANT)
    assert result.value == [{"n": 1}, {"n": 2}]
    assert "after waiting for it" in json.dumps(result.requests[0])


@pytest.mark.parametrize(
    ("request_", "query"),
    [
        ("In Athena, run SELECT n FROM t", SELECT),
        ("Use Logs Insights on app", f'read_aws("logs", "start_query", queryString="fields n", {LAST_HOUR})'),
    ],
)
def test_the_call_that_the_briefing_shows_keeps_a_recipe(ask, engines, request_, query):
    first = ask(cell(f"import time\nfinal_answer({query})"), request=request_, options=GRANT)
    assert ask(request=request_, options=GRANT).value == first.value
    assert engines.count("StartQueryExecution") + engines.count("StartQuery") == 2


@pytest.mark.parametrize(
    ("request_", "shown"),
    [
        ("Count the orders in Athena", 1),
        ("Use Logs Insights on /app", 1),
        ("List Athena workgroups", 0),
        ("List queues", 0),
    ],
)
def test_the_briefing_speaks_of_queries_only_when_asked(request_, shown):
    assert len(list(describe_queries(request_))) == shown


def statements(*texts):
    loop = f'[read_aws("athena", "start_query_execution", QueryString=text) for text in {texts!r}]'
    return cell(f"final_answer(len({loop}))")


def heads(result):
    return [one for write in result.report["writes"] for one in write["resources"]["QueryString"]]


def test_a_dry_run_makes_a_select_and_lists_each_statement_that_writes(ask, engines):
    reply = statements("SELECT 1", "-- old\nDROP TABLE a", "DELETE FROM b WHERE pin = 1234")
    result = ask(reply, options=["--dry-run", *GRANT])
    assert (result.value, heads(result)) == (3, ["DROP TABLE a", "DELETE FROM b"])
    assert engines.count("StartQueryExecution") == 1


@pytest.mark.parametrize("texts", [("EXECUTE prepared",), ("DROP TABLE a", "SELECT * FROM a")])
def test_a_dry_run_says_when_rows_hang_on_a_statement_that_it_withheld(ask, engines, texts):
    result = ask(statements(*texts), options=["--dry-run", *GRANT])
    assert (result.status, "is not known" in result.err) == (3, True)


def test_the_grant_is_said_to_allow_writes_and_each_is_named(ask, engines):
    assert "also allows statements that write" in ask(statements("SELECT 1"), options=["--max-steps", 1]).err
    result = ask(statements("INSERT INTO u VALUES ('secret')"), options=GRANT)
    assert (heads(result), "INSERT INTO u" in result.err.splitlines()[-1]) == (["INSERT INTO u"], True)
