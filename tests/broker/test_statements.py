import pytest

from auto_tool_agent.broker.statements import is_reading_statement

READS = [
    "select 1;",
    "-- why\n/* and */ SELECT 'a;b' FROM t; -- done",
    "with a as (select 1) select * from a",
    "(select 1) union all (select 2)",
    "values (1, 2), (3, 4)",
    'select "$path", filter(x, y -> y > 1), "insert" from "a"."b$files" cross join unnest(z) as u (a) where b = ?',
    r"select regexp_like(a, '\d'), '\' from t",
    "SHOW CREATE TABLE db.t",
    "show partitions `t`;",
    "describe formatted `db`.`t`",
    "desc t partition (day = '1')",
    "explain (format json) select 1",
    "explain (select 1)",
    "explain analyze select 1",
    "explain insert into t select 1",
]
OTHERS = [
    "",
    "rows",
    "select (",
    "select 'open",
    "select 1; select 2",
    "show tables; drop table t",
    "describe t; drop table t",
    "explain select 1; drop table t",
    r"select '\'; drop table t --'",
    "unload (select 1) to 's3://b/' with (format = 'json')",
    "create table t as select 1",
    "insert into t select 1",
    "with a as (select 1) insert into t select * from a",
    "with a as (delete from t returning *) select * from a",
    "select * into u from t",
    "select * from t for update",
    "explain analyze insert into t select 1",
    "explain /* plan */ analyze insert into t select 1",
    "explain (analyze, verbose) delete from t",
    "describe analyze delete from t",
    "execute saved using 1",
    "msck repair table t",
    "using external function f(x int) returns int lambda 'f' select f(1)",
    "select * from table(system.query(query => 'delete from t'))",
    'explain select * from TABLE("system"."query"(\'x\'))',
    "/* /* */ select 1 */ drop table t",
]


@pytest.mark.parametrize("text", READS)
def test_a_single_reading_statement(text):
    assert is_reading_statement(text, "trino")


@pytest.mark.parametrize("text", OTHERS)
def test_anything_else(text):
    assert not is_reading_statement(text, "trino")


@pytest.mark.parametrize(
    ("dialect", "text", "reads"),
    [
        ("postgres", "select $$;$$, a::int from t", True),
        ("postgres", "explain (analyze) update t set a = 1", False),
        ("postgres", "/* /* */ show */ drop table t", False),
        ("mysql", "select `a` from t limit 1, 2", True),
        ("mysql", "explain format=json select 1", True),
        ("mysql", "select 1 /*! into outfile 'x' */", False),
        ("mysql", "select 1 into outfile 'x'", False),
    ],
)
def test_other_dialects(dialect, text, reads):
    assert is_reading_statement(text, dialect) == reads
