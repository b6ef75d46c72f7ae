import base64
import gzip
import html
import json
import zlib
from urllib.parse import parse_qs, quote, quote_plus, unquote

import pytest
from brokered_http import Client, fake_dns
from harness import Site, cell
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.broker.http.connector import Secret
from auto_tool_agent.broker.http.secrets import mask_for
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed
from auto_tool_agent.intent.hosts import Host

VALUE = 'canary/4+2 "&'
STAND_IN = "PLACEHOLDER_FOR_TOKEN_VALUE"


def lending(host, value=VALUE, **options):
    return Client(allow_secret=[f"TOKEN@{host}"], variables={"TOKEN": value}, **options)


def basic(password):
    return f"Basic {base64.b64encode(f'me:{password}'.encode()).decode()}"


def test_the_placeholder_is_replaced_in_the_url_and_headers(site):
    client = lending(site.host)

    client.send(f"{site.url}/{STAND_IN}?k={STAND_IN}", headers={"Key": STAND_IN, "Authorization": basic(STAND_IN)})

    [(_, path, headers, _)] = site.seen
    assert client.broker.placeholders == {"TOKEN": STAND_IN}
    assert (unquote(path.split("?")[0]), parse_qs(path.split("?")[1])) == (f"/{VALUE}", {"k": [VALUE]})
    assert (headers["Key"], headers["Authorization"]) == (VALUE, basic(VALUE))
    assert "canary" not in repr(client.calls)


@pytest.mark.parametrize(
    ("kind", "spell"),
    [("application/json", json.dumps), ("application/x-www-form-urlencoded", quote_plus), ("text/plain", str)],
)
def test_a_body_gets_the_secret_in_its_own_spelling(site, kind, spell):
    lending(site.host, allow_host=[site.host]).send(site.url, "POST", {"Content-Type": kind}, spell(STAND_IN).encode())

    assert site.seen[0][3].decode() == spell(VALUE)


def test_another_host_gets_only_the_placeholder_and_a_secret_allows_no_write(site):
    with Site() as other:
        client = lending(site.host, allow_host=[other.host])
        client.send(f"{other.url}/{STAND_IN}")
    with pytest.raises(CallFailed, match="--allow-host"):
        client.send(site.url, "POST")

    assert other.seen[0][1] == f"/{STAND_IN}"


def test_a_secret_goes_unencrypted_only_to_a_named_port(site, monkeypatch):
    fake_dns(monkeypatch, {"api.test": ["127.0.0.1"]})
    host = site.host.replace("127.0.0.1", "api.test")

    with pytest.raises(CallFailed, match=f"--allow-secret TOKEN@{host}"):
        lending("api.test").send(f"http://{host}/", headers={"Key": STAND_IN})
    lending(host).send(f"http://{host}/", headers={"Key": STAND_IN})

    assert [headers["Key"] for _, _, headers, _ in site.seen] == [VALUE]


@pytest.mark.parametrize(
    ("encoding", "pack"), [("identity", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_an_echo_is_masked_in_headers_and_across_chunks(site, encoding, pack):
    padding = "." * (CHUNK_BYTES - 3)
    headers = {"Content-Encoding": encoding, "Location": f"/next?k={quote_plus(VALUE)}", "Echo": VALUE}
    site.pages["/"] = (302, headers, pack(f"{padding}{VALUE}!".encode()))

    reply = lending(site.host).send(site.url, headers={"Range": "bytes=0-5"})

    assert reply["body"].decode() == f"{padding}{STAND_IN}!"
    assert (reply["headers"]["Location"], reply["headers"]["Echo"]) == (f"/next?k={STAND_IN}", STAND_IN)
    assert not {"Content-Length", "Content-Encoding"} & set(reply["headers"])
    assert "Range" not in site.seen[0][2]


@pytest.mark.parametrize("headers", [{"Content-Encoding": "compress"}, {"Transfer-Encoding": "chunked"}])
def test_a_reply_that_cannot_be_read_is_an_error_without_the_secret(site, headers):
    site.pages["/"] = (200, headers, f"{VALUE}\r\n".encode())

    with pytest.raises(CallFailed) as failure:
        lending(site.host).send(site.url)

    assert "canary" not in str(failure.value)


def test_a_secret_that_fits_no_header_is_not_shown(site):
    with pytest.raises(CallFailed, match="cannot be sent") as failure:
        lending(site.host, "canary\nline").send(site.url, headers={"Key": STAND_IN})

    assert "canary" not in str(failure.value)


@given(st.text(max_size=6), st.text(max_size=4), st.integers(1, 40))
def test_every_usual_spelling_is_masked(tail, user, size):
    value = f"canary{tail}"
    mask = mask_for([Secret("TOKEN", Host("a"), value)])

    def masked(data):
        return b"".join(mask.in_stream(data[start : start + size] for start in range(0, len(data), size))).decode()

    escaped = [value, quote(value), quote(quote(value)), quote_plus(value), html.escape(value), json.dumps(value)[1:-1]]
    assert {masked(f"({text})".encode()) for text in escaped} == {f"({STAND_IN})"}
    assert masked(base64.b64encode(f"{user}:{value}".encode())).rstrip("=").endswith(STAND_IN)


@pytest.mark.parametrize("option", ["TOKEN", "TOKEN@*", "TOKEN@https://a.com", "UNSET@a.com", "canary-1@a", "canary@a"])
def test_a_malformed_or_unset_secret_is_wrong_usage_and_is_not_shown(option):
    with pytest.raises(UsageError, match="--allow-secret") as error:
        Client(allow_secret=[option], variables={"TOKEN": VALUE})

    assert "canary" not in str(error.value)


def test_only_the_server_ever_sees_the_secret(ask, site, monkeypatch):
    monkeypatch.setenv("TOKEN", VALUE)
    site.pages["/me"] = lambda: {"key": site.seen[-1][2]["Key"]}
    code = f'echo = requests.get("{site.url}/me", headers={{"Key": os.environ["TOKEN"]}}).json()\nprint(echo)'

    result = ask(cell(code), cell("final_answer(echo)"), options=["-v", "--allow-secret", f"TOKEN@{site.host}"])

    assert (site.seen[0][2]["Key"], result.value) == (VALUE, {"key": STAND_IN})
    assert "canary" not in repr(result)
