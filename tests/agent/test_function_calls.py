"""`--style tools`, through the command and OpenAI's wire."""

import json
from pathlib import Path

import pytest
from scripted import Call, Failure, calls

from auto_tool_agent.agent.call_executor import BadCall, cell_of_fixed, cell_of_tool, written_calls
from auto_tool_agent.agent.conversation import Conversation, Step
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.library.version import Version
from auto_tool_agent.models.base import FunctionCall, Message

FIXED = ["write_tool", "run_python", "search_tools", "final_answer", "give_up"]
HEAVY = '''@tool
def heavy_pets(path: str, least: int) -> list[dict]:
    """List the pets of at least some weight."""
    return [row for row in read_table(path) if row["weight"] >= least]
'''


def python(code, **more):
    return Call("run_python", {"code": code}, **more)


def answer(expression):
    return Call("final_answer", {"expression": expression})


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def told(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def assert_every_call_has_one_reply(request):
    waiting, seen = [], set()
    for message in request["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
            assert message["content"].strip()
            continue
        assert not waiting
        for call in message.get("tool_calls", []):
            assert call["id"] not in {None, "", *seen}
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            seen.add(call["id"])
            waiting.append(call["id"])
    assert not waiting


@pytest.fixture
def call(ask):
    def run(*replies, request="do the job", options=()):
        result = ask(*replies, request=request, options=["--style", "tools", "-i", 20, *options])
        for sent in result.requests:
            assert_every_call_has_one_reply(sent)
        return result

    return run


def write_pets(count):
    Path("pets.csv").write_text("name,weight\n" + "".join(f"pet{n},{n}\n" for n in range(count)))


def test_a_tool_is_written_called_and_replayed_in_the_other_style_with_no_row_retyped(call, ask):
    write_pets(500)
    request, test = "pets in pets.csv of weight 100 or more", "def test_it():\n    assert heavy_pets.__doc__"
    typed = Call("final_answer", {"text": json.dumps([{"name": f"pet{n}", "weight": n} for n in (100, 101)])})

    result = call(
        calls(Call("write_tool", {"source": HEAVY, "tests": test})),
        calls(Call("heavy_pets", {"path": "pets.csv", "least": 100}), answer("result_1")),
        calls(typed),
        calls(answer("result_1")),
        request=request,
    )

    assert len(result.value) == 400
    assert [offered(sent) for sent in result.requests[:2]] == [FIXED, [*FIXED, "heavy_pets"]]
    assert result.requests[1]["tools"][-1]["function"]["parameters"]["required"] == ["path", "least"]
    loaded, preview, too_early, sent_back = told(result.requests[-1])
    assert "heavy_pets is loaded" in loaded
    assert all(words in preview for words in ("result_1", "list of 400 dicts"))
    assert too_early.startswith("Refused")
    assert "typed from a preview" in sent_back
    assert "pet250" not in str(result.requests)
    assert (result.report["tools_written"], result.report["recipe"]) == (["heavy_pets"], "kept")

    write_pets(103)
    again = ask(request=request)
    assert (len(again.value), again.report["replayed"], again.requests) == (3, True, [])


def test_faulty_calls_are_recovered_or_sent_back(call):
    result = call(
        calls(python("n = 1", id=None), python("n += 1", id="same"), python("n += 1", id="same")),
        calls(Call("run_python", "{'code': 'n += 1',}", id="same")),
        calls(Call("run_python", '{"code": "n += 100'), python("n += 100")),
        calls(python("n += 100"), Call("run_python", '{"code": "n'), finish_reason="length"),
        calls(Call("run.python")),
        '<tool_call>{"name": "run_python", "arguments": {"code": "n += 100"</tool_call>',
        '<tool_call>{"name": "run_python", "arguments": {"code": "result = n + 1"}}</tool_call>',
        "It is five.",
        calls(answer("result")),
    )

    assert (result.value, len(result.requests)) == (5, 9)
    broken, skipped, *cut, unknown = told(result.requests[-1])[4:]
    assert "not valid JSON" in broken
    assert "did not run" in skipped
    assert ["was cut" in text for text in cut] == [True, True]
    assert "Did you mean run_python?" in unknown
    assert "cannot be read" in result.seen(-3)
    assert "no function call" in result.seen()


def test_a_found_tool_is_offered_and_a_fresh_start_leaves_no_call_unanswered(call):
    Path("a.txt").write_text("four")

    result = call(
        calls(Call("search_tools", {"query": "file size"})),
        calls(python("1 / 0")),
        calls(python("1 / 0")),
        calls(Call("get_file_size", {"filename": "a.txt"})),
        calls(Call("final_answer", {"text": "result_1"})),
    )

    assert result.value == 4
    assert ["get_file_size" in offered(sent) for sent in result.requests] == [False, True, True, True, True]
    assert [len(told(sent)) for sent in result.requests] == [0, 1, 2, 0, 1]


def test_a_model_with_no_function_calling_is_told_the_remedy(call):
    embedded = call(options=["--model", "local"])
    hosted = call(Failure(400, "this model does not support tools"))

    assert (embedded.status, hosted.status, len(hosted.requests)) == (2, 1, 1)
    assert all("--style code" in result.err for result in (embedded, hosted))


def test_calls_keep_their_replies_when_steps_are_shortened_or_dropped():
    conversation = Conversation([Message("system", "system")], "", "the request", context_tokens=3000)
    for n in range(20):
        made = [FunctionCall(f"{n}{side}", "run_python", {"code": "x" * 900}) for side in "ab"]
        conversation.add(Step("", "y" * 900, made=Message("assistant", "", calls=made), results=["z" * 900, None]), "")

    messages = conversation.messages()

    ids = [call.id for message in messages for call in message.calls]
    assert ids == [message.call_id for message in messages if message.role == "tool"]
    assert 2 < len(ids) < 40
    assert sum(message.characters for message in messages) < 3000 * 3
    assert messages[-1].text == "y" * 900


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ('```json\n{"name": "f", "parameters": {"a": 1}}\n```', 1),
        ('[TOOL_CALLS] [{"name": "f", "arguments": {"a": 1}}, {"name": "f", "arguments": "{\\"a\\": 1}"}]', 2),
        ('<function=f>{"a": 1}</function>', 1),
        ('{"type": "function", "function": {"name": "f", "arguments": {"a": 1}}}', 1),
        ('{"name": "other", "arguments": {"a": 1}} {"name": "f"}', 0),
    ],
)
def test_calls_are_found_in_text(text, count):
    assert list(written_calls(text, "f".__eq__)) == [FunctionCall("", "f", {"a": 1})] * count


@pytest.mark.parametrize("arguments", [{}, {"expression": "There are five"}, {"a": 1, "b": 2}])
def test_an_unclear_answer_is_sent_back(arguments):
    with pytest.raises(BadCall, match='"text"'):
        cell_of_fixed(FunctionCall("", "final_answer", arguments), [])


def test_a_tools_cell_gives_typed_arguments_and_keeps_a_result_that_can_be_read_twice():
    days = Version("days", "def days(first: date) -> Iterator[date]: ...")
    hosted = HostFunction("send", "(**arguments)", "Send.", dict)
    names = {"days": lambda first: iter([first]), "send": dict}

    exec(cell_of_tool(days, {"first": "2020-01-02"}, "a") + "\n" + cell_of_tool(hosted, {"from": None}, "b"), names)

    assert ([day.year for day in names["a"] * 2], names["b"]) == ([2020, 2020], {"from": None})
    with pytest.raises(BadCall, match="needs first"):
        cell_of_tool(days, {}, "a")
