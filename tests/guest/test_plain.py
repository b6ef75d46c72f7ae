import enum
import io
import ipaddress
import itertools
import sqlite3
from collections import Counter, namedtuple
from contextlib import closing
from dataclasses import make_dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pydantic
import pytest
from boto3.dynamodb.types import Binary

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.guest.plain import to_lines

SALES = pd.DataFrame({"city": ["b", "a", "b"], "units": [1, 2, 3]})
TENTH = Decimal("0.1")


class Subframe(pd.DataFrame):
    pass


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (datetime(2026, 1, 2, 3, 4, tzinfo=UTC), "2026-01-02T03:04:00+00:00"),
        ({date(2026, 1, 2): timedelta(hours=1)}, {"2026-01-02": "1:00:00"}),
        (Decimal("0.10000000000000000000000001"), Decimal("0.10000000000000000000000001")),
        ([0.1, float("nan"), float("-inf"), Decimal("NaN")], [TENTH, None, None, None]),
        (["é".encode(), b"\xff", memoryview(b"m"), Binary(b"b")], ["é", "/w==", "m", "b"]),
        ({"a": {3, 1, 2}, "b": {1, "x"}}, {"a": [1, 2, 3], "b": ["x", 1]}),
        ({"a": iter([(1, 2)])}, {"a": [[1, 2]]}),
        (Counter({("a", 1): 2}), {"a, 1": 2}),
        ({1: "a", "1": "b"}, {"1": "a", "1_2": "b"}),
        (enum.Enum("Colour", {"RED": "red"}).RED, "red"),
        (namedtuple("Row", "a")(1), {"a": 1}),
        (make_dataclass("Row", ["a"])(1), {"a": 1}),
        (pydantic.create_model("Row", a=int)(a=1), {"a": 1}),
        (SimpleNamespace(a=Path("p")), {"a": "p"}),
        (ipaddress.ip_network("10.0.0.0/30"), "10.0.0.0/30"),
        pytest.param(10**5000, "1" + "0" * 5000, id="huge"),
        ("a\nb\u2028\udc80", "a\nb\u2028\udc80"),
        ([np.int64(1), np.float32(0.1), np.bool_(True), np.str_("a"), np.float64("nan")], [1, TENTH, True, "a", None]),
        (np.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
        (np.array(5), 5),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
        (np.array(["2026-01-02", "NaT"], "datetime64[ns]"), ["2026-01-02T00:00:00", None]),
        (np.timedelta64(10**9, "ns"), "0:00:01"),
        (np.array([(1, "a")], [("n", "i4"), ("s", "U1")]), [{"n": 1, "s": "a"}]),
        (SALES[SALES.units > 2], [{"city": "b", "units": 3}]),
        (Subframe({"a": [1], "b": np.float32([0.1])}), [{"a": 1, "b": TENTH}]),
        (SALES.groupby("city").sum(), [{"city": "a", "units": 2}, {"city": "b", "units": 4}]),
        (SALES[:1].groupby("city").agg({"units": ["max"]}), [{"city": "b", "units, max": 1}]),
        (SALES.city.value_counts(), {"b": 2, "a": 1}),
        (SALES.units, [1, 2, 3]),
        (SALES.set_index("city").units[::2], [{"city": "b", "units": 1}, {"city": "b", "units": 3}]),
        (SALES.city.unique(), ["b", "a"]),
        (SALES.columns, ["city", "units"]),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [{"a": 1, "a_2": 2}]),
        (pd.Series(pd.to_datetime(["2026-01-02", None])), ["2026-01-02T00:00:00", None]),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pd.DataFrame(), []),
    ],
)
def test_values_become_plain(value, expected):
    assert repr(Answer.of(value).value) == repr(expected)


def test_a_cursor_gives_its_rows():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        assert Answer.of(database.execute("select 1 as a, 2 as a")).value == [{"a": 1, "a_2": 2}]


def test_a_generator_is_read_lazily():
    listed, lines = to_lines({"n": n} for n in itertools.count())
    assert listed
    assert next(lines) == b'{"n":0}\n'


@pytest.mark.parametrize(("value", "remedy"), [({"a": len}, "Call it"), ([object()], "Put its fields in a dict")])
def test_what_is_no_data_is_refused_with_a_remedy(value, remedy):
    with pytest.raises(TypeError, match=remedy):
        Answer.of(value)


def test_a_coroutine_is_refused():
    async def fetch():
        pass

    with closing(fetch()) as coroutine, pytest.raises(TypeError, match=r"asyncio\.run"):
        Answer.of(coroutine)


def test_a_value_that_holds_itself_is_refused():
    loop = {}
    loop["again"] = loop
    with pytest.raises(ValueError, match="holds itself"):
        Answer.of(loop)


def test_readings_of_an_answer_may_overlap():
    answer = Answer(io.BytesIO(b"".join(b"%d\n" % n for n in range(30_000))), listed=True)
    assert list(zip(answer.items(), answer.items(), strict=True)) == [(n, n) for n in range(30_000)]


def test_the_quick_way_of_writing_a_row_gives_what_the_general_one_does():
    cells = ['é"\n%s', -7, 2**15_000, 0.1, 1e22, float("inf"), Decimal("1.50"), Decimal("NaN"), True, None, b"a", [{1}]]
    cells += [date(2024, 1, 2), datetime(2024, 1, 2, 3, tzinfo=UTC)]
    rows = [*({"100%": cell, 'é"': cell} for cell in cells), {1: 1}, {True: 1}, {}]

    assert [b"[%s]\n" % line.strip() for line in to_lines(rows)[1]] == list(to_lines([[row] for row in rows])[1])
