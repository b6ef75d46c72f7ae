import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.intent.hosts import Host, is_public


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ("Example.COM.", "example.com"),
        ("example.com:0443", "example.com:443"),
        ("[0:0::1]:80", "[::1]:80"),
        ("Faß.de", "xn--fa-hia.de"),
        ("my_service", "my_service"),
    ],
)
def test_a_host_has_one_spelling(text, spelling):
    assert str(Host.parse(text)) == spelling


@pytest.mark.parametrize(
    "text", ["", "http://a.com", "a.com/", "a:0", "a:65536", "a..b", "*.a.com", "::1", "u@a", "a\n"]
)
def test_what_is_not_a_host(text):
    with pytest.raises(ValueError, match="is not"):
        Host.parse(text)


@given(st.text("aB1.:[]-_ßü。 ", max_size=12) | st.text())
def test_a_spelling_reads_back_as_the_same_host(text):
    host = None
    with contextlib.suppress(ValueError):
        host = Host.parse(text)

    assert host is None or Host.parse(str(host)) == host


def test_a_port_limits_a_host():
    assert Host("a").covers(Host("a", 1))
    assert not Host("a", 1).covers(Host("a", 2))
    assert not Host("a.com").covers(Host("www.a.com", 1))


def test_addresses_that_are_not_on_the_internet():
    addresses = """
        127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.7 100.64.0.1 192.0.0.100 224.0.0.1 255.255.255.255
        :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::
    """
    assert list(filter(is_public, addresses.split())) == []


def test_public_addresses():
    assert all(map(is_public, ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::93.184.216.34"]))
