"""Function calls on the wire of OpenAI and compatible servers."""

import re

import pytest
from scripted import Call, Raw, calls, chunk

from auto_tool_agent.models.base import Function, Message, read_call
from auto_tool_agent.models.streaming import wire_name

FUNCTIONS = [Function(name, "", {"type": "object", "properties": {}}) for name in ("s3.list", "s3_list")]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("", {}),
        ('{"a": "x\ny"}', {"a": "x\ny"}),
        ("{'a': True,}", {"a": True}),
        ('"{\\"a\\": 1}"', {"a": 1}),
        ('{"a": "\\ud83d"}', {"a": "?"}),
        ('{"a": "half', None),
        ('{"a": NaN}', None),
        ("{'a': {1}}", None),
        ("[1]", None),
    ],
)
def test_arguments_are_mended_only_if_they_have_one_meaning(text, arguments):
    call = read_call("f", text)
    assert (call.arguments, bool(call.fault)) == (arguments or {}, arguments is None)


def test_every_name_gets_a_valid_one_of_its_own():
    names = {wire_name(name) for name in ["s3.list", "s3_list", "s3 list", "größe", "_x", "", "a" * 70, "a" * 71]}
    assert [bool(re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", name)) for name in names] == [True] * 8


def test_a_call_comes_back_under_its_own_name(caller, server):
    server.replies.append(lambda sent: calls(*(Call(tool["function"]["name"]) for tool in sent["tools"])))
    reply = caller.open(server.env).ask(functions=FUNCTIONS)
    assert [call.name for call in reply.calls] == ["s3.list", "s3_list"]


def test_calls_with_no_index_stay_apart_and_their_signatures_go_back(caller, server):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    pieces = [{"id": "", "function": {"name": "s3_list", "arguments": f'{{"n": {n}}}'}} for n in (1, 2)]
    server.replies += [Raw([chunk(tool_calls=[pieces[0] | signed]), chunk(None, "stop", tool_calls=pieces[1:])]), "ok"]

    reply = caller.open(server.env).ask(functions=FUNCTIONS)
    made = Message("assistant", reply.text, calls=reply.calls, provider_fields=reply.provider_fields)
    caller.ask([made, *(Message("tool", "", call_id=call.id) for call in reply.calls)], functions=FUNCTIONS)

    assert [call.arguments for call in reply.calls] == [{"n": 1}, {"n": 2}]
    sent = server.requests[1]["messages"][0]["tool_calls"]
    assert [call.get("extra_content") for call in sent] == [signed["extra_content"], None]
