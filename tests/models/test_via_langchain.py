"""PROVIDER:NAME reaches a provider through LangChain's own integration."""

import sys

import pytest
from harness import cell
from scripted import Call, Failure, calls

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.base import Function
from auto_tool_agent.models.choice import choose_model


def test_a_request_is_answered(ask):
    result = ask(cell("final_answer(42)"), options=["--model", "openai:org/named:v2"])
    assert (result.value, result.requests[0]["model"]) == (42, "org/named:v2")


@pytest.mark.parametrize("source", ["process", "data_file"])
def test_the_key_goes_to_its_endpoint_and_is_retried_once_for_each_failure(caller, server, source):
    server.replies += [Failure(500), "Hello"]
    reply = caller.open(flag="openai:named", **{source: server.env}).ask()
    assert (reply.text, caller.model.name, caller.model.requests, len(server.requests)) == (
        "Hello",
        "openai:named",
        2,
        2,
    )
    assert server.headers[0]["authorization"] == "Bearer scripted-key"


def test_it_calls_functions(caller, server):
    server.replies.append(calls(Call("add", {"a": 1})))
    reply = caller.open(server.env, "openai:named").ask(functions=[Function("add", "Adds.", {"type": "object"})])
    assert [(call.name, call.arguments) for call in reply.calls] == [("add", {"a": 1})]


@pytest.mark.parametrize("name", ["ollama/qwen3:8b", "bedrock/amazon.nova-pro-v1:0", "local/a:b.gguf"])
def test_a_colon_after_the_slash_changes_no_route(name):
    choice = choose_model(name, Environment())
    assert (choice.name, choice.via_langchain) == (name, False)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("cohere:command", "pip install langchain-cohere"),
        ("antropic:claude", "Supported model providers are: anthropic, .* xai"),
        ("local:small", "Supported model providers"),
        ("openai:", "PROVIDER:NAME"),
        (":gpt-4o", "PROVIDER:NAME"),
        ("LiteLLM:groq/named", 'Leave out "LiteLLM:"'),
    ],
)
def test_a_wrong_name_or_a_missing_package_names_its_remedy(caller, monkeypatch, name, remedy):
    monkeypatch.setitem(sys.modules, "langchain_cohere", None)
    with pytest.raises(UsageError, match=remedy):
        caller.open(flag=name)


def test_a_working_folder_cannot_name_the_endpoint(caller, server):
    with pytest.raises(UsageError, match="may not set OPENAI_BASE_URL"):
        caller.open({"OPENAI_API_KEY": "mine"}, "openai:named", working_file={"OPENAI_BASE_URL": server.url})


def test_a_refusal_does_not_repeat_a_key_that_the_integration_found(caller, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "found-secret")
    server.replies.append(Failure(401, "Bad key found-secret"))
    with pytest.raises(UsageError, match=r"Bad key \*\*\*"):
        caller.open({"OPENAI_BASE_URL": server.url}, "openai:named").ask()


def test_an_incomplete_set_up_is_explained_without_the_key(caller):
    with pytest.raises(UsageError, match="Cannot use azure_openai:named") as raised:
        caller.open({"AZURE_OPENAI_API_KEY": "secret-key"}, "azure_openai:named")
    assert "secret" not in str(raised.value)
