"""The policy alone, with a made-up DNS. Nothing is sent."""

import pytest
from brokered_http import Client, fake_dns

from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.broker.http.policy import HostPolicy
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.intent.hosts import Host

NAMES = {"open.test": ["93.184.216.34"], "inner.test": ["10.0.0.1"], "mixed.test": ["93.184.216.34", "10.0.0.1"]}


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    return fake_dns(monkeypatch, NAMES)


def flag_needed(client, host, writes=False, named=()):
    """Empty if the call is admitted."""
    call = Call("http", "a call")
    try:
        HostPolicy(frozenset(map(Host.parse, named)), client.grants).admit(Host.parse(host), writes, call, "")
    except CallFailed as failure:
        assert (failure.kind, str(failure).rpartition(": ")[2]) == ("refused", call.flag)
    return call.flag.removeprefix("--allow-host ")


@pytest.mark.parametrize(
    ("named", "allowed", "host", "to_read", "to_write"),
    [
        ([], [], "open.test:443", "open.test", "open.test"),
        (["open.test"], [], "open.test:443", "", "open.test"),
        (["inner.test"], [], "inner.test:81", "", "inner.test:81"),
        (["inner.test:81"], [], "inner.test:82", "inner.test:82", "inner.test:82"),
        ([], ["Open.Test:443"], "open.test:443", "", ""),
        ([], ["inner.test"], "inner.test:81", "", ""),
        ([], ["*"], "open.test:443", "", "open.test"),
        ([], ["*"], "inner.test:443", "inner.test:443", "inner.test"),
        ([], ["*"], "mixed.test:81", "mixed.test:81", "mixed.test:81"),
        ([], ["*"], "127.0.0.1:80", "127.0.0.1:80", "127.0.0.1:80"),
        ([], ["*"], "127.1:81", "127.1:81", "127.1:81"),
        ([], ["*"], "localhost:81", "localhost:81", "localhost:81"),
    ],
)
def test_what_each_way_of_naming_a_host_allows(named, allowed, host, to_read, to_write):
    client = Client(allow_host=allowed)

    assert [flag_needed(client, host, writes, named) for writes in (False, True)] == [to_read, to_write]


def test_a_host_that_is_not_allowed_is_not_looked_up(lookups):
    assert flag_needed(Client(), "open.test:443")
    assert lookups == []


def test_a_yes_to_reading_allows_no_writing_now_or_later():
    client = Client(answers=["always", "no"])

    assert not flag_needed(client, "open.test:80")
    assert flag_needed(client, "open.test:80", writes=True)
    assert not flag_needed(Client(), "open.test:443")
    assert flag_needed(Client(), "open.test:443", writes=True)


def test_a_private_address_behind_an_approved_name_is_a_question_of_its_own():
    client = Client(answers=["run", "no"])

    assert flag_needed(client, "inner.test:443") == "inner.test:443"
    assert ["private" in question for question in client.questions] == [False, True]


@pytest.mark.parametrize("value", ["https://a.com", "a.com/x", "*.a.com", "a.com:port", ""])
def test_a_malformed_host_is_wrong_usage(value):
    with pytest.raises(UsageError, match="HOST"):
        Client(allow_host=[value])
