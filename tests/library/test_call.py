import datetime
import decimal
import pathlib

import pytest

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.library.call import parse_call
from auto_tool_agent.library.version import Version


def call(parameters, *words):
    return parse_call(Version("echo", f"def echo({parameters}): ..."), words)


def passed(parameters, *words):
    """What the tool would get."""
    answers = []
    exec(
        call(parameters, *words).code,
        {"final_answer": answers.append, "echo": lambda *placed, **named: (placed, named)},
    )
    return answers[0]


@pytest.mark.parametrize(
    ("parameter", "words", "value"),
    [
        ("x: int", ["--x", "-3"], -3),
        ("x: float", ["--x=inf"], float("inf")),
        ("x: Decimal", ["--x", "0.10"], decimal.Decimal("0.10")),
        ("x: str", ["--x", "007"], "007"),
        ("x", ["--x", "'); import os\n#"], "'); import os\n#"),
        ("x: str | None = None", ["--x", "none"], "none"),
        ("x: Optional[int] = 1", ["--x", "none"], None),
        ("x: 'int | None' = None", ["--x", "4"], 4),
        ("x: Annotated[int, 'a count']", ["--x", "4"], 4),
        ("x: Literal['a', 2]", ["--x", "2"], 2),
        ("x: bool = False", ["--x"], True),
        ("x: bool = True", ["--no-x"], False),
        ("x=True", ["--x", "no"], False),
        ("x=1.5", ["--x", "2"], 2.0),
        ("x: list[int]", ["--x", "1,2"], [1, 2]),
        ("x: list[str]", ["--x", "a,b", "--x", "c"], ["a,b", "c"]),
        ("x: List[date]", ["--x", '["2024-02-29"]'], [datetime.date(2024, 2, 29)]),
        ("x: tuple[str, int]", ["--x", "a,1"], ("a", 1)),
        ("x: dict[str, Any]", ["--x", '{"a": [1, null, "2"]}'], {"a": [1, None, "2"]}),
        (
            "x: datetime.datetime",
            ["--x", "2024-01-02T03:04Z"],
            datetime.datetime(2024, 1, 2, 3, 4, tzinfo=datetime.UTC),
        ),
        ("x: Path", ["--x", "a b.csv"], pathlib.Path("a b.csv")),
        ("**others: int", ["--x", "1"], 1),
    ],
)
def test_a_value_is_converted_by_its_annotation_or_its_default(parameter, words, value):
    _, named = passed(parameter, *words)
    assert named == {"x": value}
    assert type(named["x"]) is type(value)


def test_a_name_takes_dashes_and_may_be_positional_only():
    assert passed("first, /, *, max_age: int", "--max-age", "2", "--first", "a") == (("a",), {"max_age": 2})


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "needs --count"),
        (["--count"], "needs a value after --count"),
        (["--cuont", "1"], "Did you mean --count?"),
        (["--count", "1", "stray"], "takes no argument stray"),
        (["--count", "many"], "takes one int for --count, not 'many'"),
        (["--count", "1", "--count", "2"], "takes one int"),
        (["--count", "1", "--tags", "[1]"], "takes one dict"),
    ],
)
def test_a_mistake_shows_the_signature(words, said):
    with pytest.raises(UsageError) as raised:
        call("count: int, tags: dict=None", *words)
    assert said in str(raised.value)
    assert "echo(count: int, tags: dict=None)" in str(raised.value)
