import datetime
import decimal
from pathlib import Path

import jsonschema
import pytest

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.library.call import Call
from auto_tool_agent.library.json_schema import schema_of
from auto_tool_agent.library.version import Version

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
PAIR = {"type": "array", "prefixItems": [TEXT, WHOLE], "items": {}, "minItems": 2, "maxItems": 2}


def tool(parameters, docstring=""):
    return Version("echo", f"raise SystemExit\ndef echo({parameters}):\n    {docstring!r}")


@pytest.mark.parametrize(
    ("parameter", "schema", "sent", "value"),
    [
        ("x: int", WHOLE, 3.0, 3),
        ("x: float = 1e999", {"type": "number"}, 2, 2.0),
        ("x: Decimal", {"type": "number"}, 0.1, decimal.Decimal("0.1")),
        ("x=True", {"type": "boolean", "default": True}, False, False),
        ("x: 'int | str'", {"anyOf": [WHOLE, TEXT]}, "3", "3"),
        ("x: Optional[int] = 1", {"anyOf": [WHOLE, {"type": "null"}], "default": 1}, None, None),
        ("x: Path | str = Path('a')", TEXT, "b", Path("b")),
        ("x: Literal['a', 'b']", TEXT | {"enum": ["a", "b"]}, "b", "b"),
        ("x: date", TEXT | {"format": "date"}, "2024-02-29", datetime.date(2024, 2, 29)),
        ("x: set[str]", {"type": "array", "items": TEXT}, ["a,b"], {"a,b"}),
        ("x: tuple[str, int]", PAIR, ["a", 1], ("a", 1)),
        ("x: dict[int, str]", {"type": "object", "additionalProperties": TEXT}, {"1": "[2]"}, {1: "[2]"}),
        ("x: Rows | None", {}, [{"a": None}], [{"a": None}]),
        ("x: exit()", {}, "'); exit()#", "'); exit()#"),
    ],
)
def test_the_schema_describes_what_a_call_takes(parameter, schema, sent, value):
    whole = schema_of(tool(parameter))
    assert whole["properties"] == {"x": schema}
    jsonschema.Draft202012Validator(whole).validate({"x": sent})
    [taken] = Call.from_json(tool(parameter), {"x": sent}).values.values()
    assert (taken, type(taken)) == (value, type(value))


@pytest.mark.parametrize("note", ["Args:\n    x: How\n        many.", ":param x: How many."])
def test_a_parameter_is_described_by_the_docstring(note):
    assert schema_of(tool("x: int, *, y=None, **others: str", f"Echo.\n\n{note}")) == {
        "type": "object",
        "properties": {"x": WHOLE | {"description": "How many."}, "y": {"default": None}},
        "required": ["x"],
        "additionalProperties": TEXT,
    }


def test_null_leaves_out_an_argument_that_cannot_be_none():
    assert Call.from_json(tool("x: int = 1"), {"x": None}).values == {}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "needs count"),
        ({"cuont": 1}, "Did you mean count?"),
        ({"count": True}, "takes one int for count, not True"),
        ({"count": 1.5}, "takes one int"),
        ({"count": None}, "takes one int"),
        ({"count": 1, "days": ["soon"]}, "takes one list[date]"),
    ],
)
def test_a_mistake_shows_the_signature(arguments, said):
    with pytest.raises(UsageError, match="Its signature: echo") as raised:
        Call.from_json(tool("count: int, days: list[date] = ()"), arguments)
    assert said in str(raised.value)
