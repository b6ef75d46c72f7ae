from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.intent.hosts import hosts_named_in


def named(request):
    return " ".join(sorted(map(str, hosts_named_in(request, Path.cwd()))))


@pytest.mark.parametrize(
    ("request_", "hosts"),
    [
        ("read HTTPS://Example.COM:8443/a?b=c.", "example.com:8443"),
        ("is it on api.github.com? Or (example.org/simple), or **a.io**!", "a.io api.github.com example.org"),
        ("https://docs.rs, http://my_service:81.", "docs.rs my_service:81"),
        ("[docs](https://a.com/x) <http://b.com> url=http://c.com", "a.com b.com c.com"),
        ("https://good.com:pass@real.com/@other.com", "real.com"),
        ("https://a.com/?next=http://b.com", "a.com"),
        ("http://[::1]:8080/x and [0::2]", "[::1]:8080 [::2]"),
        ("localhost:3000: is it up? And 10.0.0.5.", "10.0.0.5 localhost:3000"),
        ("“München.de”", "xn--mnchen-3ya.de"),
        ("sales.csv main.py:12 README.md run.sh lib.rs data.zip main.tf example.com.csv user.id df.info v1.2.3", ""),
        ("logs/example.com ./a.com C:\\b.com .env.dev my_notes.org *.a.com", ""),
        ("mail bob@example.com about s3://example.com/key and 10.0.0.0/8", ""),
        ("http:// https://a.com:99999 http://[nonsense]", ""),
    ],
)
def test_hosts_in_a_request(request_, hosts):
    assert named(request_) == hosts


def test_a_file_in_the_working_folder_is_no_host():
    Path("notes.org").touch()

    assert named("compare notes.org with python.org") == "python.org"


@given(st.text(), st.sampled_from(["", ".", ",", "?", ")", "'", ":", "...", "/", "。"]), st.text())
def test_a_url_is_found_whatever_surrounds_it(before, mark, after):
    assert "example.com:81" in named(f"{before} http://example.com:81{mark} {after}").split()
