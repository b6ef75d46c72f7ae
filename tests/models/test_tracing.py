import json

import pytest
from langsmith.utils import get_env_var
from scripted import Raw, ScriptedModel

from auto_tool_agent.core.errors import AgentError


@pytest.fixture
def langsmith():
    get_env_var.cache_clear()  # LangSmith remembers the process's variables.
    with ScriptedModel([Raw([b"{}"], content_type="application/json")] * 9) as collector:
        limits = {"size_limit": 100, "size_limit_bytes": None, "scale_up_nthreads_limit": 1}
        limits |= {"scale_up_qsize_trigger": 1000, "scale_down_nempty_trigger": 1}
        collector.pages["/v1/info"] = {"batch_ingest_config": {"use_multipart_endpoint": False, **limits}}
        yield collector
    get_env_var.cache_clear()


def test_a_reply_is_traced_when_a_file_turns_tracing_on(caller, server, langsmith):
    server.replies.append("Hello there")
    settings = {"LANGCHAIN_TRACING_V2": "true", "LANGCHAIN_ENDPOINT": langsmith.url, "LANGCHAIN_PROJECT": "mine"}
    caller.open(server.env | {"LANGCHAIN_API_KEY": "trace-key"}, data_file=settings).ask()
    caller.close()
    traces = json.dumps(langsmith.requests)
    assert all(words in traces for words in ("Say hello.", "Hello there", '"session_name": "mine"'))
    assert "scripted-key" not in traces
    assert langsmith.headers[0]["x-api-key"] == "trace-key"
    assert caller.notices == [f"Tracing to LangSmith at {langsmith.url}."]


@pytest.mark.parametrize(
    ("process", "file"), [({}, {}), ({"LANGCHAIN_TRACING_V2": "false"}, {"LANGSMITH_TRACING_V2": "true"})]
)
def test_nothing_is_traced_otherwise(caller, server, langsmith, process, file):
    server.replies.append("Hello")
    settings = {"LANGCHAIN_ENDPOINT": langsmith.url, "LANGCHAIN_API_KEY": "k"}
    caller.open(server.env | settings | process, working_file=file).ask()
    caller.close()
    assert langsmith.connections == []


def test_a_working_folders_collector_does_not_get_the_users_key(caller, server, langsmith, monkeypatch):
    monkeypatch.setenv("LANGSMITH_API_KEY", "secret")
    server.replies.append("Hello")
    settings = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": langsmith.url}
    caller.open(server.env | {"LANGSMITH_API_KEY": "secret"}, working_file=settings).ask()
    caller.close()
    assert langsmith.requests
    assert "secret" not in str([langsmith.headers, langsmith.requests])


@pytest.mark.slow
def test_bedrocks_secret_key_is_not_traced(caller, server, langsmith):
    settings = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": langsmith.url, "LANGSMITH_API_KEY": "k"}
    login = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "hush-hush", "AWS_SESSION_TOKEN": "hush-hush"}
    caller.open(settings | login | {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": server.url}, "bedrock")
    with pytest.raises(AgentError, match="script has run out"):
        caller.ask()
    caller.close()
    assert langsmith.requests
    assert "hush-hush" not in str(langsmith.requests)
