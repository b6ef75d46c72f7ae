"""Unchanged `requests`, `urllib` and `httpx` code works in the jail."""

import gzip
import threading

import pytest
from harness import Site, cell

CLIENTS = {
    "requests": "requests.get(url, timeout=5).json()",
    "urllib": "json.load(urllib.request.urlopen(url))",
    "httpx": "httpx.get(url, follow_redirects=True).json()",
    "httpx async": "asyncio.run(httpx.AsyncClient(follow_redirects=True).get(url)).json()",
}


@pytest.mark.parametrize("call", CLIENTS.values(), ids=CLIENTS)
def test_a_redirected_request_with_a_large_body(ask, site, call):
    site.pages |= {"/old": (302, {"Location": "/new?q=1"}, b""), "/new?q=1": list(range(200_000))}

    result = ask(cell(f'url = "{site.url}/old"\nfinal_answer(sum({call}))'), request=f"add up {site.url}/old")

    assert result.value == sum(range(200_000))


def test_cookies_compression_streaming_and_each_librarys_own_errors(ask, site):
    site.pages["/z"] = (200, {"Content-Encoding": "gzip", "Set-Cookie": "a=1"}, gzip.compress(b"x\ny\n"))
    site.pages["/drop"] = (200, {"Content-Length": "99"}, b"short")
    code = f"""
        session, url, errors = requests.Session(), "{site.url}", []
        lines = list(session.get(url + "/z", stream=True).iter_lines())
        for attempt in (
            lambda: session.get(url + "/none").raise_for_status(),
            lambda: urllib.request.urlopen(url + "/none"),
            lambda: httpx.get(url + "/none").raise_for_status(),
            lambda: requests.get(url + "/drop").text,
        ):
            try:
                attempt()
            except Exception as error:
                errors.append(type(error).__name__)
        final_answer([lines, httpx.get(url + "/z").text, errors])
    """

    result = ask(cell(code), request=f"read {site.url}")

    assert result.value == [["x", "y"], "x\ny\n", ["HTTPError", "HTTPError", "HTTPStatusError", "ChunkedEncodingError"]]
    assert site.seen[2][2]["Cookie"] == "a=1"


def test_several_calls_are_in_flight_at_once(ask, site):
    together = threading.Barrier(4, timeout=10)
    site.pages["/n"] = together.wait
    code = f'final_answer(sorted(ThreadPoolExecutor(4).map(lambda _: requests.get("{site.url}/n").json(), range(4))))'

    assert ask(cell(code), request=f"read {site.url}").value == [0, 1, 2, 3]


def test_a_socket_gets_the_names_of_the_libraries_that_work(ask, site):
    code = f'import http.client\nhttp.client.HTTPConnection("{site.host}").request("GET", "/")'

    assert "Use boto3, requests" in ask(cell(code), cell("final_answer(0)")).seen()
    assert site.seen == []


def test_a_redirect_to_a_host_that_was_not_named_is_refused(ask, site):
    with Site() as other:
        site.pages["/old"] = (302, {"Location": other.url}, b"")
        result = ask(cell(f'final_answer(requests.get("{site.url}/old").text)'), request=f"read {site.url}/old")

    assert (result.status, other.seen) == (1, [])
    assert f"--allow-host {other.host}" in result.err
