"""Requests through the broker, to servers on loopback."""

import base64
import datetime
import socket
import ssl
import subprocess
import sys

import pytest
from brokered_http import Client, fake_dns
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from harness import Site
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.broker.http.request import Request
from auto_tool_agent.guest.wire import CallFailed


@pytest.fixture
def secure(tmp_path):
    """A site with a certificate for right.test. `names` holds what each client asked for by SNI."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=right.test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName("right.test")]), False).sign(
        key, hashes.SHA256()
    )
    pem, site, context = serialization.Encoding.PEM, Site(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    site.bundle, site.port, site.names = tmp_path / "site.pem", site.host.partition(":")[2], []
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    site.bundle.write_bytes(private + signed.public_bytes(pem))
    context.load_cert_chain(site.bundle)
    context.sni_callback = lambda _socket, name, _context: site.names.append(name)
    site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
    with site:
        yield site


@pytest.mark.parametrize(
    ("method", "path", "headers"),
    [
        ("POST", "/", {}),
        ("delete", "/", {}),
        ("GET", "/", {"x-HTTP-method-override": "DELETE"}),
        ("GET", "/", {"X_Method_Override": b"put"}),
        ("GET", "/?_method=DELETE", {}),
    ],
)
def test_a_named_host_is_not_written_to(site, method, path, headers):
    client = Client(f"read {site.url}")

    with pytest.raises(CallFailed, match="would change something"):
        client.send(site.url + path, method, headers)

    assert [(call.error, call.flag) for call in client.calls] == [("refused", f"--allow-host {site.host}")]
    assert site.seen == []


def test_a_write_that_succeeded_is_recorded_and_not_repeated_by_a_later_cell(site):
    site.pages["/"] = "done"
    client = Client(allow_host=[site.host])

    def post(path, boundary, text):
        form = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        client.send(site.url + path, "POST", form, f"--{boundary} {text}".encode())

    post("/", "b1", "first")
    post("/missing", "b2", "first")
    client.broker.call_log.cell += 1
    post("/", "b3", "second")
    post("/missing", "b4", "first")
    client.send(site.url)
    with pytest.raises(CallFailed, match="already succeeded"):
        post("/", "b5", "first")

    assert [call.changed for call in client.calls] == [True, False, True, False, False, False]
    assert [body for *_, body in site.seen] == [b"--b1 first", b"--b2 first", b"--b3 second", b"--b4 first", b""]


def test_the_checked_address_is_used_under_the_hosts_own_name(secure, monkeypatch):
    lookups = fake_dns(monkeypatch, {"right.test": ["127.0.0.1"]})
    client = Client("read https://right.test", variables={"SSL_CERT_FILE": str(secure.bundle)})

    client.send(f"https://right.test:{secure.port}/", headers={"Host": "other.test"})

    assert lookups == secure.names == ["right.test"]
    assert secure.seen[0][2].get_all("Host") == [f"right.test:{secure.port}"]


@pytest.mark.parametrize(("name", "is_trusted"), [("wrong.test", True), ("right.test", False)])
def test_the_certificate_is_checked(secure, monkeypatch, name, is_trusted):
    fake_dns(monkeypatch, {name: ["127.0.0.1"]})
    client = Client(allow_host=[name], variables={"REQUESTS_CA_BUNDLE": str(secure.bundle)} if is_trusted else {})

    with pytest.raises(CallFailed, match="CERTIFICATE_VERIFY_FAILED"):
        client.send(f"https://{name}:{secure.port}/")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_the_next_address_is_tried_when_one_refuses(site, monkeypatch):
    fake_dns(monkeypatch, {"two.test": ["127.0.0.2", "127.0.0.1"]})
    port = int(site.host.partition(":")[2])
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.2", port))
        Client(allow_host=["two.test"]).send(f"http://two.test:{port}/", "POST", body=b"whole")

    assert site.seen[0][3] == b"whole"


def test_an_unknown_name_is_a_connection_error(monkeypatch):
    fake_dns(monkeypatch, {})

    with pytest.raises(CallFailed, match="No address") as failure:
        Client(allow_host=["*"]).send("http://unknown.test/")

    assert failure.value.kind == "connection"


def test_a_proxy_gets_its_login_and_names_that_only_it_knows(site, monkeypatch):
    fake_dns(monkeypatch, {"inner.test": ["127.0.0.1"]})
    monkeypatch.setenv("HTTP_PROXY", f"http://me:p%40ss@{site.host}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    client = Client(f"read {site.url}", allow_host=["*"])

    client.send("http://far.test/a")
    client.send(f"{site.url}/b")
    with pytest.raises(CallFailed, match="private"):
        client.send("http://inner.test/c")

    login = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    seen = [(path, headers["Proxy-Authorization"]) for _, path, headers, _ in site.seen]
    assert seen == [("http://far.test/a", login), ("/b", None)]


@pytest.mark.parametrize("headers", [{"Host ": "a"}, {"A": "1\r\n X-HTTP-Method: PUT"}])
def test_a_malformed_header_is_not_sent(site, headers):
    with pytest.raises(CallFailed, match="cannot be sent"):
        Client(f"read {site.url}").send(site.url, headers=headers)


@given(st.sampled_from(["http://", "HTTPS://", "ftp://", ""]), st.text("aB1.:@/\\?#[]%ü ", max_size=12))
def test_the_url_that_is_sent_names_the_host_that_was_judged(scheme, rest):
    try:
        request = Request.parse("GET", scheme + rest, [], None)
    except CallFailed as failure:
        assert failure.kind == "invalid"
    else:
        assert Request.parse("GET", request.url, [], None).host == request.host


def test_the_broker_imports_no_network_library_until_a_call():
    code = "import sys, auto_tool_agent.broker.broker; print({'urllib3', 'botocore', 'idna'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
