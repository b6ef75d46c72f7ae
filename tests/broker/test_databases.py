"""Against real servers, each of which is started once. Most cases call the jail's half in this process."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import database_servers
import pytest
from database_servers import PASSWORD
from grammars import pattern_of
from harness import cell
from missing_programs import require

from auto_tool_agent.agent.strategies.examples import all_examples, example_for
from auto_tool_agent.broker.broker import Broker, scope_key
from auto_tool_agent.broker.sql.connector import SqlConnector
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.briefing import brief, schema
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.tools import host, sql
from auto_tool_agent.tools.databases import DatabaseError, query_database
from auto_tool_agent.tools.tables.results import rows_in

SHOP = [
    "CREATE TABLE customers (id int PRIMARY KEY, name varchar(40), password_hash text, apiKey text, site text)",
    "CREATE TABLE orders (id int PRIMARY KEY, customer_id int, status varchar(9), total numeric(8, 2), placed date,"
    " FOREIGN KEY (customer_id) REFERENCES customers (id))",
    "INSERT INTO customers VALUES (1, 'Ada', 'hush-a', 'hush-b', 'ftp://a:hush-c@b'), (2, 'Bo 100%', 'x', 'y', NULL)",
    "INSERT INTO orders VALUES (1, 1, 'settled', 10.10, '2024-01-02'), (2, 1, 'open', 5, '2024-02-03'),"
    " (3, 2, 'settled', 0.20, '2024-03-04')",
    "CREATE SEQUENCE tickets",
]
WIPE = {
    "postgresql": "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1'",
    "mariadb": "CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM orders; RETURN 1; END",
}
NUMBERS = {"postgresql": "generate_series(1, {0}) AS numbers(seq)", "mariadb": "seq_1_to_{0}"}
both = pytest.mark.parametrize("server", list(database_servers.PROGRAMS), indirect=True)
only_postgresql = pytest.mark.parametrize("server", ["postgresql"], indirect=True)
only_mariadb = pytest.mark.parametrize("server", ["mariadb"], indirect=True)


@pytest.fixture(scope="session")
def started():
    with ExitStack() as exits:
        servers = {}

        def start(name):
            require(*database_servers.PROGRAMS[name])
            if name not in servers:
                servers[name] = exits.enter_context(getattr(database_servers, name)())
                servers[name].run(*SHOP, WIPE[name])
            return servers[name]

        yield start


@pytest.fixture
def server(request, started, monkeypatch):
    server = started(request.param)
    monkeypatch.setenv("SHOP", server.url)
    return server


@pytest.fixture
def connect(monkeypatch):
    """Makes a broker, to which `sql` in this process then speaks."""
    with ExitStack() as exits:

        def make(**given):
            options = Options.of({"database": "SHOP", **given})
            environment = Environment.load(options.working_dir, options.data_dir)
            broker = Broker(options, environment, Grants(options, Intent(""), None), lambda _: None)

            def call(function, **arguments):
                reply = broker.functions[function](**arguments)
                return reply | {"rest": iter(reply["rest"].read, b"")} if reply.get("rest") else reply

            monkeypatch.setattr(host, "_channel", [call])
            return exits.enter_context(closing(broker))

        yield make


@pytest.fixture
def broker(server, connect):
    return connect()


def values(query, params=()):
    return [tuple(row.values()) for row in sql(query, params, db="SHOP")]


def failure(query, params=()):
    try:
        return f"It ran, and gave {values(query, params)}"
    except DatabaseError as error:
        return str(error)


def briefing(request):
    sources = brief(request, [], [], False, 1100, databases=["SHOP"])["sources"]
    return "\n".join(source["text"] for source in sources)


# Values and placeholders


@only_postgresql
def test_postgresql_values_keep_their_types(broker):
    wanted = {
        "12345678901234567890.10": Decimal("12345678901234567890.10"),
        "0.1::float8 + 0.2::float8": 0.1 + 0.2,
        "date '2024-02-29'": date(2024, 2, 29),
        "timestamp '2024-02-29 10:00'": datetime(2024, 2, 29, 10),
        "timestamptz '2024-02-29 10:00+02'": datetime(2024, 2, 29, 8, tzinfo=UTC),
        "time '10:30'": time(10, 30),
        "interval '-1 day 2 seconds'": timedelta(days=-1, seconds=2),
        """'{"a": [1, null]}'::jsonb""": {"a": [1, None]},
        f"'{UUID(int=7)}'::uuid": UUID(int=7),
        r"'\x00ff'::bytea": b"\0\xff",
        "array[[1.5], [null::numeric]]": [[Decimal("1.5")], [None]],
        "inet '10.0.0.1'": "10.0.0.1",
        "'Zürich 😀'": "Zürich 😀",
        "true": True,
    }

    (row,) = values(f"select {', '.join(wanted)}")

    assert [(type(value), value) for value in row] == [(type(value), value) for value in wanted.values()]


@only_mariadb
def test_mariadb_values_keep_their_types(server, broker):
    server.run(
        "CREATE TABLE kinds (a decimal(30, 2), b datetime, c timestamp, d time, e json, f blob, g bit(8), h date,"
        " i longtext)",
        """INSERT INTO kinds VALUES (1.10, '2024-02-29', '2024-02-29', '30:00', '{"a": [1]}', x'00ff', 5, 0, '[1]')""",
    )
    day = datetime(2024, 2, 29)

    assert values("select * from kinds") == [
        (Decimal("1.10"), day, day.replace(tzinfo=UTC), timedelta(hours=30), {"a": [1]}, b"\0\xff", 5, None, "[1]")
    ]
    assert values("select g from kinds where c = ?", [datetime.fromisoformat("2024-02-29 02:00+02:00")]) == [(5,)]


@both
def test_repeated_names_lose_no_value(broker):
    rows = sql("select o.id, c.id from orders o join customers c on c.id = customer_id where o.id = 3", db="SHOP")

    assert list(rows) == [{"id": 3, "id_2": 2}]


@both
def test_every_style_of_placeholder_works_beside_a_literal_percent(broker):
    start = "select id from customers /* why? */ where name like '%100%' and name <> ':a ? $1' and id % 2 = 0 and"
    for ending, params in [
        ("id > ? and id < ?", (1, 3)),
        ("id > %s and id < %s -- or %s", [1, 3]),
        ("id < $2 and id > $1 and $1 = 1;", (1, 3)),
        ("id > :low and id < :high", {"low": 1, "high": 3, "spare": 0}),
        ("id > %(low)s", {"low": 1}),
        ("id in ?", [(2, 9)]),
        ("id in (:ids)", {"ids": {2, 9}}),
        ("name = ?", "Bo 100%"),
        ("name = 'Bo 100%%' and id = %s", [2]),
        ("true", ()),
    ]:
        assert values(f"{start} {ending}", params) == [(2,)], ending
    assert values("select id from orders where placed = ? and total = ?", [date(2024, 1, 2), Decimal("10.1")]) == [(1,)]
    assert values("select count(*) from customers where name = ?", ["x\\' or 1=1 -- "]) == [(0,)]


@both
def test_mistakes_say_what_to_write(broker):
    assert "0 placeholders, and params has 1" in failure("select id from orders where status like '%?%'", ["a"])
    assert "1 placeholders, and params has 2" in failure("select ?", [1, 2])
    assert "no value for the placeholder b" in failure("select :a, :b", {"a": 1})
    assert "empty list" in failure("select 1 where 1 in ?", [[]])
    assert "not understood" in failure("select id from orders where (")
    assert "totl" in failure("select totl from orders")
    with pytest.raises(DatabaseError, match='Use db="SHOP"'):
        sql("select 1", db="shop")
    with pytest.raises(TypeError, match="fetch first"):
        sql("select * from orders join mine using (id)", db="SHOP", mine=[{"id": 1}])


# Read-only

WRITES = [
    "COMMIT; DROP TABLE orders",
    "select 1; delete from orders",
    "select 1 /* /* */ ' */; delete from orders -- '",
    "delete from orders",
    "with gone as (delete from orders returning *) select * from gone",
    "select * into copied from orders",
    "explain analyze delete from orders",
    "set transaction read write",
    "start transaction read write",
    "select * from orders for update",
    "select * from (select * from orders for share) as o",
    "call wipe()",
    "select nextval('tickets')",
]
REFUSED = {
    "postgresql": [
        "copy orders to 'copied'",
        "do $$ begin delete from orders; end $$",
        "select set_config('transaction_read_only', 'off', true)",
        "select pg_read_file('PG_VERSION')",
        """select pg_catalog."pg_read_file" /* */ ('PG_VERSION')""",
        "select ('PG_VERSION'::text).pg_read_file",
        r"""select U&"pg_read_fil\0065"('PG_VERSION')""",
        r"select E'\'', pg_read_file('PG_VERSION') -- '",
        "select * from pg_ls_dir('.')",
        "select * from pg_hba_file_rules",
        "select lo_import('PG_VERSION')",
        "select pg_terminate_backend(pg_backend_pid())",
        "select pg_reload_conf()",
        "select pg_advisory_lock(1)",
        "select pg_stat_reset()",
        "select query_to_xml('select 1', true, true, '')",
    ],
    "mariadb": [
        "select 1 /*! , load_file('start.sql') */",
        "select 1 /*M! , load_file('start.sql') */",
        "select 1 --load_file('start.sql')",
        "select `load_file` ('start.sql')",
        "select * from orders into outfile 'copied'",
        "select 1 into dumpfile 'copied'",
        "select * from orders lock in share mode",
        "select get_lock('a', 0)",
        "select release_all_locks()",
        "select master_gtid_wait('', 0)",
        "explain select des_encrypt('a')",
        "show tables where release_all_locks()",
        "select benchmark(1, 1)",
        "set statement tx_read_only = 0 for delete from orders",
        "handler orders open",
    ],
}


@both
def test_whatever_does_more_than_read_is_refused_by_the_broker(server, broker):
    by_the_broker = ("The database is read-only", "so the query was not run", "so it was not run", "nested comment")

    errors = {query: failure(query) for query in [*WRITES, *REFUSED[server.name]]}

    assert {query: error for query, error in errors.items() if not any(one in error for one in by_the_broker)} == {}
    assert server.run("select count(*) from orders") == [(3,)]


@both
def test_a_write_that_the_broker_cannot_see_is_refused_by_the_server(server, broker):
    assert "read only transaction" in failure("select wipe()").lower().replace("-", " ")
    assert server.run("select count(*) from orders") == [(3,)]


ORDINARY = {
    "postgresql": [
        "select date_trunc('month', placed)::date, count(*) filter (where total > 1) from orders group by 1",
        "select percentile_cont(0.5) within group (order by total), string_agg(status, ';' order by id) from orders",
        "select distinct on (status) *, random(), clock_timestamp(), age(placed) from orders order by status",
        """select '{"a": 1}'::jsonb ? 'a', '{"a": 1}'::jsonb #>> '{a}', (array[1, 2])[1:id], $$it's$$ from orders""",
        "select pg_size_pretty(pg_total_relation_size('orders')) from orders tablesample system (100)",
        "select 1 from pg_class c, lateral unnest(array[1]) with ordinality u(a, b) where c.relname !~ 'nextval\\('",
        "select status, sum(total) from orders where status ilike any(array['o%']) group by rollup (status)",
        "show server_version",
    ],
    "mariadb": [
        "select date_format(placed, '%Y-%m'), yearweek(placed), datediff(now(), placed), rand() from `orders` # why",
        "select group_concat(status order by id separator ';'), std(total), ifnull(max(id), 0) from orders",
        """select json_unquote(json_extract('{"a": 1}', '$.a')), "it's", date_sub(curdate(), interval 1 day)""",
        "select status, sum(if(total > 1, 1, 0)), field(status, 'open') from orders group by status with rollup",
        "show tables",
        "describe orders",
    ],
}


@both
def test_an_analysts_queries_pass(server, broker):
    common = [
        "with t(n) as (select id from orders) select n, lag(n) over (order by n) from t",
        "(select id from orders) union all (select id from customers) order by 1 limit 2;",
        "select column_name from information_schema.columns where table_name = 'orders'",
        "explain select * from orders",
    ]

    errors = {query: failure(query) for query in [*common, *ORDINARY[server.name]]}

    assert {query: error for query, error in errors.items() if not error.startswith("It ran, and gave [(")} == {}


# Never a short answer


@both
def test_rows_come_in_batches_and_other_queries_run_meanwhile(server, broker):
    rows = rows_in(query_database("SHOP", f"select seq from {NUMBERS[server.name].format(12_000)}"))
    first, so_far = next(rows), broker.call_log.calls[0].query.rows

    assert values("select 1") == [(1,)]
    assert so_far < 1000 and [first, *rows] == [{"seq": number} for number in range(1, 12_001)]


@only_postgresql
def test_rows_that_are_kept_in_scratch_keep_their_types(server, broker, monkeypatch):
    monkeypatch.setattr("auto_tool_agent.tools.tables.results.memory_mb", lambda: 0)
    cells = "1.50, date '2024-01-02', timestamp '2024-01-02 03:00', time '04:00', interval '1 s', 'a'::bytea"
    row = (Decimal("1.50"), date(2024, 1, 2), datetime(2024, 1, 2, 3), time(4), timedelta(seconds=1), b"a", UUID(int=0))

    assert values(f"values ({cells}, '{UUID(int=0)}'::uuid), ({', '.join(['null'] * 7)})") == [row, (None,) * 7]
    assert values("select from orders") == [()] * 3


@both
def test_a_lost_connection_is_an_error_even_if_the_code_catches_it(server, broker):
    rows = query_database("SHOP", f"select seq, repeat('x', 9000) as filler from {NUMBERS[server.name].format(50_000)}")
    if server.name == "postgresql":
        server.run("select pg_terminate_backend(pid) from pg_stat_activity where query like 'select seq, %'")
    else:
        [(number,)] = server.run("select id from information_schema.processlist where info like 'select seq, %'")
        server.run(f"kill {number}")

    with pytest.raises(ConnectionError, match="was lost"):
        sum(1 for _ in rows)
    assert "was lost" in broker.shortfalls([0], "", Intent(""))[0].text
    assert values("select 1") == [(1,)]


@both
def test_the_server_stops_a_query_at_the_time_limit(server, connect):
    connect(timeout=0.02)
    numbers = NUMBERS[server.name].format(9000)

    with pytest.raises(TimeoutError, match="--timeout"):
        values(f"select sum(a.seq + b.seq + c.seq) from {', '.join(f'(select * from {numbers}) {n}' for n in 'abc')}")


@both
def test_rows_that_outlast_their_run_are_an_error(server, broker):
    rows = query_database("SHOP", f"select seq from {NUMBERS[server.name].format(200_000)}")
    broker.close()

    with pytest.raises(DatabaseError, match="has gone"):
        list(rows)


@only_mariadb
def test_what_mariadb_cuts_with_only_a_warning_is_whole_or_an_error(broker):
    counting = "with recursive t(n) as (select 1 union all select n + 1 from t where n < 2000) select max(n) from t"

    assert "only a part of the result" in failure(counting)
    assert values("select length(group_concat(repeat('x', 999))) from seq_1_to_2000") == [(1_999_999,)]


# The URL


def test_no_error_shows_a_password(connect, monkeypatch):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{held.getsockname()[1]}"
        for url, remedy in [
            *((f"postgresql://me:ca{sign}nary@{place}/shop", "write @ as %40") for sign in "/?#["),
            (f"me:canary@{place}", "postgresql://user"),
            (f"canary://{place}", "postgresql://user"),
            (f"postgres://{place}/shop?password=ca&nary=1", "unknown setting"),
            (f"postgresql+psycopg2://me:ca@nary@{place}/shop", "server is running"),
            (f"mysql://me:ca%2Fnary@{place}/shop", "server is running"),
            ("", "SHOP of --database is not set"),
        ]:
            monkeypatch.setenv("SHOP", url)
            with pytest.raises(UsageError, match=remedy) as raised:
                connect().check_logins()
            assert "nary" not in str(raised.value)
        with pytest.raises(UsageError, match=r"^database takes the name of a variable, such as SHOP_URL, and not its"):
            connect(database=f"postgres://me:canary@{place}/shop")


@only_postgresql
def test_a_working_folders_url_is_not_lent_the_users_own_password(server, connect, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("SHOP", url := f"postgresql://analyst@127.0.0.1:{server.port}/shop")
    connect().check_logins()
    monkeypatch.delenv("SHOP")
    Path(".env").write_text(f"SHOP={url}")

    with pytest.raises(UsageError, match="cannot be opened"):
        connect().check_logins()


@only_postgresql
def test_a_missing_driver_or_a_wrong_password_ends_the_run_before_a_model_is_asked(server, ask, monkeypatch):
    monkeypatch.setenv("SHOP", server.url.replace("canary", "wrong"))
    denied = ask(options=["--database", "SHOP"])
    monkeypatch.setitem(sys.modules, "psycopg", None)
    bare = ask(options=["--database", "SHOP"])

    assert (denied.status, denied.requests, bare.status, bare.requests) == (2, [], 2, [])
    assert "authentication failed" in denied.err and "auto_tool_agent[databases]" in bare.err


def test_a_recipes_key_follows_the_place_and_not_the_password():
    def key(url):
        return json.dumps(scope_key(Options(database=("SHOP",)), Environment({"SHOP": url})))

    places = ["me:a@one/shop", "me:a@two/shop", "me:a@one/test", "me:a@one:1/shop", "you:a@one/shop"]

    assert len({key(f"postgres://{place}") for place in places}) == len(places)
    assert key("postgres://me:a@one/shop") == key("postgresql://me:b@one/shop?sslmode=require")
    assert SqlConnector.recipe_key(Options(), Environment()) == []


def test_a_run_with_no_database_imports_no_parser_or_driver():
    code = "import sys, auto_tool_agent.runner.run; print({'sqlglot', 'psycopg', 'pymysql'} & sys.modules.keys())"

    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


# The briefing


@both
def test_the_briefing_has_keys_and_a_few_values_and_no_secret(broker):
    text = briefing("total of the orders for each customer")

    assert "orders(id int key, customer_id int -> customers.id, status " in text
    assert "'settled'|'open'" in text and "'Ada'" in text and "password_hash text," in text
    assert "hush" not in text
    assert not any("password" in call.subject or "apikey" in call.subject.lower() for call in broker.call_log.calls)


@both
def test_the_briefing_says_which_texts_stand_for_none_only_to_one_who_asks_what_is_missing(server, broker):
    server.run("CREATE TABLE leads (phone text)", "INSERT INTO leads VALUES ('n/a'), (''), (NULL), ('0113 496')")
    try:
        assert "(phone IS NULL OR phone IN ('n/a', ''))" in briefing("how many leads have no phone?")
        assert "IS NULL" not in briefing("list the phones of the leads")
    finally:
        server.run("DROP TABLE leads")


@only_postgresql
def test_the_briefing_finds_the_tables_among_two_thousand_and_is_no_longer(server, connect, monkeypatch):
    nouns = "ARRAY['order', 'customer', 'stock', 'audit', 'total']"
    server.run("CREATE DATABASE large")
    monkeypatch.setenv("SHOP", server.url.replace("/shop", "/large"))
    with server.connect("large") as large:
        large.execute(";".join(SHOP))
        large.execute('CREATE SCHEMA hr; CREATE TABLE hr."PayGrades" ("Grade" text, "order" int)')
        making = f"format('CREATE TABLE %s_log_%s (id int, status int, total int)', ({nouns})[n % 5 + 1], n)"
        large.execute(f"DO $$ BEGIN FOR n IN 1..2000 LOOP EXECUTE {making}; END LOOP; END $$")
    connect()

    lines = briefing("total of the orders by status for each customer").splitlines()

    assert {line.partition("(")[0] for line in lines[1:3]} == {"orders", "customers"}
    assert len(lines) == 4 and lines[-1].startswith("2,001 more tables")
    assert 'hr."PayGrades"("Grade" text, "order" int)' in briefing("list the pay grades")


@only_postgresql
def test_a_table_that_is_named_like_a_service_is_not_looked_for_in_aws(server, broker):
    server.run("CREATE TABLE invoices (id int, organization_id int)")

    found = brief("count the invoices of each organization", [], [], True, 1100, databases=["SHOP"])

    assert [source["kind"] for source in found["sources"]] == ["database"] and "candidates" not in found


# Whole runs

TOTALS = cell('''
    @tool
    def totals(status: str) -> list[dict]:
        """Add up each customer's orders."""
        query = """
            SELECT name, sum(total) AS spent FROM orders JOIN customers ON customers.id = customer_id
            WHERE status = ? AND status <> 'open' GROUP BY name ORDER BY name
        """
        return [{"name": row["name"], "spent": row["spent"]} for row in sql(query, [status], db="SHOP")]

    def test_totals():
        assert totals("none") == []

    final_answer(totals("settled"))
''')


@both
def test_a_question_is_answered_kept_and_replayed_from_another_folder(server, ask, monkeypatch, tmp_path, data_dir):
    Path(".env").write_text(f"SHOP={server.url}")
    monkeypatch.delenv("SHOP")
    asking = {"request": "what has each customer paid for orders?", "options": ["--database", "SHOP"]}
    look = cell('print(dict(os.environ), sql("select * from orders limit 1", db="SHOP")[0])')

    first = ask(look, TOTALS, **asking)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.setenv("SHOP", server.url)
    again = ask(**asking)
    monkeypatch.setenv("SHOP", server.url.replace("/shop", "/other"))
    other = ask(request=asking["request"], options=["--database", "SHOP", "--replay-only"])

    assert first.value == again.value == [{"name": "Ada", "spent": 10.1}, {"name": "Bo 100%", "spent": 0.2}]
    assert (first.report["recipe"], again.report["replayed"]) == ("kept", True)
    [made] = [file.read_text() for file in data_dir.glob("sandbox/test_*.py")]
    assert ('"kind": "database"' in made, "Ada" in made) == (True, False)
    (source,) = again.report["grounds"]["sources"]
    assert (source["name"], source["rows"]) == ("orders, customers in SHOP", 2)
    assert "status" in source["decided_by"] and "total" in source["fields"]
    assert other.status == 1 and "no recipe" in other.err
    stored = b"".join(path.read_bytes() for path in data_dir.rglob("*") if path.is_file())
    assert b"canary" not in stored and "canary" not in repr([first, again, other])


@only_postgresql
def test_a_replay_names_a_column_whose_type_has_changed(server, ask):
    server.run("CREATE TABLE fees AS SELECT * FROM (VALUES ('a', 950), ('b', 1000)) AS t(item, cost)")
    dearest = cell('final_answer(max(sql("select * from fees", db="SHOP"), key=lambda row: row["cost"])["item"])')

    first = ask(dearest, request="the dearest of the fees", options=["--database", "SHOP"])
    server.run("ALTER TABLE fees ALTER cost TYPE text")
    again = ask(request="the dearest of the fees", options=["--database", "SHOP", "--replay-only"])

    assert first.value == "b" and first.report["grounds"]["sources"][0]["decided_by"] == ["cost"]
    assert again.status == 1 and "'cost' held numbers, and now holds text" in again.err


@only_postgresql
def test_many_rows_reach_the_answer_and_a_late_failure_does_not(server, ask):
    query = "select n, 1 / ({} - n) as part from generate_series(1, 9000) n"
    replies = [cell(f'final_answer(sql("{query.format(last)}", db="SHOP"))') for last in (8000, 9001)]

    result = ask(*replies, request="list the numbers", options=["--database", "SHOP"])

    assert "division by zero" in result.seen()
    assert [row["n"] for row in result.value] == list(range(1, 9001))


@only_postgresql
@pytest.mark.parametrize("is_named_later", [False, True])
def test_a_saved_question_does_not_need_a_database_that_it_never_read(server, ask, command, is_named_later):
    Path("costs.csv").write_text("cost\n5\n20\n")
    total = cell('final_answer(sum(row["cost"] for row in read_table("costs.csv")))')
    ask(
        total,
        request="total cost in costs.csv",
        options=["--database", "SHOP"] + ["--save-as", "total"] * (not is_named_later),
    )
    if is_named_later:
        command("recipes", "name", "total cost in costs.csv", "total")

    assert "SHOP" not in command("recipes", "show", "total").out
    assert command("recipes", "run", "total").out.strip() == "25"


@only_postgresql
def test_no_samples_keeps_the_values_of_every_source_from_the_briefing(server, ask, aws):
    aws("sqs").create_queue(QueueName="hidden-queue")
    Path("refunds.csv").write_text("order_id,reason\n1,hidden-reason\n")
    Path("notes.txt").write_text("hidden-note\n")
    request = "the orders in refunds.csv and notes.txt, with their customers and our SQS queues"

    seen = ask(cell('give_up("seen")'), request=request, options=["--database", "SHOP", "--no-samples"]).seen()

    assert all(name in seen for name in ("'order_id': int", "notes.txt", "list_queues", "status text"))
    assert not any(value in seen for value in ("hidden", "settled", "Ada"))


@pytest.mark.slow
@only_postgresql
def test_the_small_models_examples_run(server, ask, embedded):
    server.run(
        "CREATE SCHEMA zoo CREATE TABLE keepers (id int, name text)"
        " CREATE TABLE animals (id int, keeper_id int, weight numeric, mood text, pen text, feed text)"
        " CREATE TABLE visits (day date, visitors int, gate text DEFAULT 'east')",
        "INSERT INTO zoo.visits VALUES ('2020-05-02', 4), ('2020-05-01', 7), ('2020-05-03', 9)",
        "INSERT INTO zoo.keepers VALUES (1, 'Ada')",
        "INSERT INTO zoo.animals VALUES (1, 1, 2, 'tame', 'n', '500 g'), (2, 1, 3, 'tame', 'n', '1 kg'),"
        " (3, 1, 9, 'wild', 's', '2 kg'), (4, 1, NULL, 'tame', 's', NULL)",
    )
    Path(".env").write_text(f"ZOO={server.url}?options=-csearch_path%3Dzoo")
    examples = [example for example in all_examples() if example.source.startswith("database")]

    results = [ask(one.reply(False), request=one.request, options=["--database", "ZOO"]) for one in examples]

    assert [result.value for result in results] == [
        [{"pen": "n", "feed": 0.75}, {"pen": "s", "feed": 2}],
        1,
        3.5,
        [{"id": 3, "feed": "2 kg"}],
        [{"gate": "east", "days": 1}],
        1,
        [{"gate": "east", "rise": 5}],
        1,
        1,
        [{"day": "2020-05-02", "fall": 3}],
        [{"day": "2020-05-03", "rise": 5}],
        [{"day": "2020-05-02", "change": -3}],
        pytest.approx(100 / 3),
        [{"mood": "tame", "weight": 2.5}, {"mood": "wild", "weight": 9}],
        2.5,
        [{"pen": "n", "animals": 2}, {"pen": "s", "animals": 1}],
        [{"name": "Ada", "weight": 5}],
        pytest.approx(14 / 3),
        [{"animals": 3}],
    ]
    kinds = [[example.source] for example in examples]
    assert [example_for(one.request, kind, False) for one, kind in zip(examples, kinds, strict=True)] == examples
    assert [result.report["recipe"] for result in results] == ["kept"] * len(examples)


@both
@pytest.mark.parametrize(
    ("request_", "query", "answer"),
    [
        (
            "median total of the orders for each customer",
            "customer_name, MEDIAN(total) FROM orders GROUP BY customer_name",
            [{"customer_name": "Ada", "median_total": 7.55}, {"customer_name": "Bo 100%", "median_total": 0.2}],
        ),
        (
            "What percentage of the orders are settled?",
            "PERCENT(status = 'settled') FROM orders",
            pytest.approx(200 / 3, abs=0.001),
        ),
        (
            "Which status has the most orders?",
            "status FROM orders GROUP BY status ORDER BY COUNT(*) DESC LIMIT 1",
            [{"status": "settled", "count": 2}],
        ),
        ("the longest gap in days between consecutive orders", "MAX(days_since_previous) FROM orders", 32),
    ],
)
def test_a_small_models_query_runs_on_either_server(server, ask, embedded, request_, query, answer):
    result = ask(f"SELECT {query}", request=request_, options=["--database", "SHOP"])

    assert result.value == answer
    assert pattern_of(result.requests[0]["grammar"]).fullmatch(f"SELECT {query}")
    assert "hush" not in result.seen()


@both
def test_a_value_that_the_request_names_is_found_beyond_the_sample(server, broker):
    rows = f"SELECT CASE WHEN seq < 2500 THEN 'paid' ELSE 'Refunded' END, 1 FROM {NUMBERS[server.name].format(2500)}"
    server.run("CREATE TABLE sales (state text, amount int)", f"INSERT INTO sales {rows}")
    try:
        state, _ = schema("total amount of the refunded sales", [], ["SHOP"])["columns"]
    finally:
        server.run("DROP TABLE sales")

    assert state["values"] == ["paid", "Refunded"]


@only_postgresql
def test_a_table_whose_first_row_has_a_gap_is_still_described(server, broker):
    server.run("CREATE TABLE novels (isbn text)", "INSERT INTO novels VALUES (NULL), ('a-1'), ('b-2')")
    try:
        (source,) = brief("novels with no isbn", [], [], False, 1200, databases=["SHOP"])["sources"]
    finally:
        server.run("DROP TABLE novels")

    assert "novels(isbn text e.g. 'a-1')" in source["text"]


@both
def test_a_replay_fails_when_a_column_that_orders_the_rows_has_become_text(server, ask):
    retype = "ALTER TABLE dues " + {"postgresql": "ALTER {} TYPE {}", "mariadb": "MODIFY {} {}"}[server.name]
    server.run("CREATE TABLE dues (name text, cost int, note int)", "INSERT INTO dues VALUES ('a', 9, 1), ('b', 10, 2)")
    options = ["--database", "SHOP"]
    try:
        ask(cell('final_answer(sql("select name from dues order by cost desc", db="SHOP"))'), options=options)
        server.run(retype.format("cost", "numeric(9, 2)"), retype.format("note", "text"))
        unharmed = ask(options=[*options, "--replay-only"])
        server.run(retype.format("cost", "text"))
        failed = ask(options=[*options, "--replay-only"])
    finally:
        server.run("DROP TABLE dues")

    assert unharmed.value == [{"name": "b"}, {"name": "a"}]
    assert (failed.status, "In dues in SHOP, the column 'cost' held numbers" in failed.err) == (1, True)
