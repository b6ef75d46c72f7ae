"""visit_webpage and the searches, against servers on loopback."""

import gzip
import json
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from brokered_http import Client
from harness import Site, cell

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools import web_search as search
from auto_tool_agent.host_tools.web import visit_webpage
from auto_tool_agent.host_tools.web_search import search_wikipedia, web_search

KEY = "canary-search-key"
ROW = {"title": "Owls", "url": "https://birds.test/a?b=c", "snippet": "They hoot."}
LINKED = [{"title": "Owls", "link": ROW["url"], "snippet": "They hoot."}]
DUCKDUCKGO = b"""<div class="result result--ad"><a class="result__a" href="/ad">Buy</a></div><div class="result">
    <a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fbirds.test%2Fa%3Fb%3Dc&amp;rut=1">Owls</a>
    <a class="result__snippet">They <b>hoot</b>.</a></div>"""


def caller_for(request, **variables):
    runtime = SimpleNamespace(broker=Client(request).broker)
    return SimpleNamespace(runtime=runtime, environment=Environment(variables))


class AnyPath(dict):
    def get(self, _path, _default):
        return self["reply"]


@pytest.fixture
def service(site, monkeypatch):
    """Stands in for every provider, and gives `pages["reply"]` to any request."""

    def moved(provider):
        return replace(provider, url=site.url + urlsplit(provider.url).path)

    monkeypatch.setattr(search, "KEYED", [moved(provider) for provider in search.KEYED])
    for name in ("KEYLESS", "WIKIPEDIA"):
        monkeypatch.setattr(search, name, moved(getattr(search, name)))
    site.pages = AnyPath()
    return site


def test_html_becomes_markdown_with_links_from_where_it_was_found(site):
    page = b"""<title>Birds</title><script>hidden()</script><h2>Owls</h2><p><a href="more">snowy_owl</a>
        <img alt="face" src="data:image/png;base64,AAAA"></p>
        <table><tr><th>Kind</th></tr><tr><td>Barn</td></tr></table>"""
    site.pages["/"] = 301, {"Location": "/caf\xc3\xa9/"}, b""
    site.pages["/caf%C3%A9/"] = 200, {"Content-Type": "text/html", "Content-Encoding": "gzip"}, gzip.compress(page)

    assert visit_webpage(caller_for(site.url), site.url) == (
        f"# Birds\n\n## Owls\n\n[snowy_owl]({site.url}/caf%C3%A9/more)\n![face]()\n\n| Kind |\n| --- |\n| Barn |"
    )


@pytest.mark.parametrize(
    ("kind", "body", "text"),
    [
        ("text/html; charset=Shift_JIS", "<p>日本</p>".encode("shift_jis"), "日本"),
        ("text/html", '<meta charset="koi8-r"><p>Сова</p>'.encode("koi8-r"), "Сова"),
        ("text/html; charset=iso-8859-1", b"<p>5 \x80</p>", "5 €"),
        ("text/html; charset=nonsense", "<p>Zoë</p>".encode(), "Zoë"),
        ("text/html", b"<div>" * 2000 + b"deep", "deep"),
        ("text/plain", "<b>Zoë</b>".encode("utf-16"), "<b>Zoë</b>"),
        ("application/json", b'{"a_b": "<i>"}', '{"a_b": "<i>"}'),
    ],
    ids=range(7),
)
def test_text_is_read_in_its_own_encoding(site, kind, body, text):
    site.pages["/"] = 200, {"Content-Type": kind}, body

    assert visit_webpage(caller_for(site.url), site.url) == text


@pytest.mark.parametrize(
    ("page", "error"),
    [
        ((200, {"Content-Type": "application/pdf"}, b"%PDF"), "is not text"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * (5 * 2**20 + 1))), "over the limit of 5 MB"),
        ((200, {"Content-Length": 100}, b"half"), "broke off"),
        ((404, {}, b"no"), "answered 404"),
        ((302, {"Location": "/"}, b""), "still a redirect"),
    ],
)
def test_what_cannot_be_read_whole_is_an_error(site, page, error):
    site.pages["/"] = page

    with pytest.raises(CallFailed, match=error):
        visit_webpage(caller_for(site.url), site.url)


def test_a_redirect_to_another_host_ends_the_run_with_its_flag(ask, site):
    with Site() as other:
        site.pages["/"] = 302, {"Location": other.url}, b""
        result = ask(cell(f"final_answer(visit_webpage('{site.url}'))"), request=f"read {site.url}")

    assert (result.status != 0, len(result.requests), other.seen) == (True, 1, [])
    assert f"--allow-host {other.host}" in result.err


@pytest.mark.parametrize(
    ("variable", "reply", "asked", "header", "parameters"),
    [
        ("SERPER_API_KEY", {"organic": LINKED}, "POST /search", ("X-API-KEY", KEY), {"q": "owls & co"}),
        (
            "TAVILY_API_KEY",
            {"results": [{"title": "Owls", "url": ROW["url"], "content": "They hoot."}]},
            "POST /search",
            ("Authorization", f"Bearer {KEY}"),
            {"query": "owls & co", "max_results": 10},
        ),
        (
            "JINA_API_KEY",
            {"data": [{"title": "Owls", "url": ROW["url"], "description": "They hoot."}]},
            "GET /",
            ("Authorization", f"Bearer {KEY}"),
            {"q": ["owls & co"]},
        ),
        (
            "GOOGLE_CSE_API_KEY",
            {"items": LINKED},
            "GET /customsearch/v1",
            ("X-Goog-Api-Key", KEY),
            {"q": ["owls & co"], "cx": ["engine"]},
        ),
        ("UNRELATED_API_KEY", (200, {}, DUCKDUCKGO), "GET /html/", ("Authorization", None), {"q": ["owls & co"]}),
    ],
)
def test_each_provider_is_asked_in_its_own_way_and_only_read(service, variable, reply, asked, header, parameters):
    service.pages["reply"] = reply
    caller = caller_for(service.url, **{variable: KEY, "GOOGLE_CSE_ID": "engine"})

    assert web_search(caller, "owls & co") == [ROW]

    [(method, path, headers, body)], [call] = service.seen, caller.runtime.broker.call_log.calls
    assert (f"{method} {urlsplit(path).path}", headers[header[0]]) == (asked, header[1])
    assert (json.loads(body) if body else parse_qs(urlsplit(path).query)) == parameters
    assert not call.changed
    assert KEY not in repr(call)


def test_wikipedia_gives_its_articles_by_rank(service):
    pages = [{"index": n, "title": "Owls" * n, "fullurl": ROW["url"], "extract": "They hoot."} for n in (2, 1)]
    service.pages["reply"] = {"query": {"pages": pages}}
    assert search_wikipedia(caller_for(service.url), "owl") == [ROW, ROW | {"title": "OwlsOwls"}]
    assert parse_qs(urlsplit(service.seen[0][1]).query)["gsrsearch"] == ["owl"]

    service.pages["reply"] = {"batchcomplete": True}
    assert search_wikipedia(caller_for(service.url), "zzz") == []


def test_a_key_does_not_allow_its_host(service):
    with pytest.raises(CallFailed, match=f"--allow-host {service.host}$"):
        web_search(caller_for("find owls", SERPER_API_KEY=KEY), "owls")

    assert service.seen == []


def test_a_key_is_not_shown_searched_for_or_lent_to_written_code(service):
    service.pages["reply"] = 403, {}, f"bad key {KEY}".encode()
    caller, placeholder = caller_for(service.url, SERPER_API_KEY=KEY), "PLACEHOLDER_FOR_SERPER_API_KEY_VALUE"

    with pytest.raises(CallFailed, match=f"403. The user can check SERPER_API_KEY.*bad key {placeholder}$"):
        web_search(caller, "owls")
    with pytest.raises(CallFailed, match="cannot hold"):
        web_search(caller, placeholder)
    caller.runtime.broker.web.call("GET", f"{service.url}/{placeholder}", [], None, 5)["body"].close()

    assert [path for _, path, *_ in service.seen] == ["/search", f"/{placeholder}"]


def test_a_challenge_is_not_taken_for_no_results(service):
    service.pages["reply"] = 200, {}, b"<form>Are you a duck?</form>"

    with pytest.raises(CallFailed, match="set one of SERPER_API_KEY"):
        web_search(caller_for(service.url), "owls")


def test_a_search_is_replayed_on_fresh_results_and_no_record_holds_the_key(ask, service, monkeypatch, data_dir):
    monkeypatch.setenv("SERPER_API_KEY", KEY)
    options = ["--allow-host", service.host]
    service.pages["reply"] = {"organic": LINKED}
    first = ask(cell("rows = web_search('owls')"), cell("final_answer(rows)"), request="find owls", options=options)
    service.pages["reply"] = {"organic": [LINKED[0] | {"title": "New"}]}
    again = ask(request="find owls", options=options)

    assert (first.value, again.value, again.report["replayed"]) == ([ROW], [ROW | {"title": "New"}], True)
    assert len(service.seen) == 2
    assert not any(KEY.encode() in path.read_bytes() for path in data_dir.rglob("*") if path.is_file())
