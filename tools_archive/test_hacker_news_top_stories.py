import io
import json

import pytest
import requests

from sandbox.hacker_news_top_stories import API, hacker_news_top_stories

PAGES = {
    f"{API}/topstories.json": [7, 8, 9, 10, 11],
    f"{API}/item/7.json": {"id": 7, "title": "First", "time": 0, "url": "https://example.com/"},
    f"{API}/item/8.json": None,
    f"{API}/item/9.json": {"id": 9, "deleted": True},
    f"{API}/item/10.json": {"id": 10, "title": "Ask HN", "time": 0},
}


@pytest.fixture(autouse=True)
def transport(monkeypatch):
    def send(_adapter, request, **_):
        response = requests.Response()
        response.status_code = 200 if request.url in PAGES else 503
        response.raw = io.BytesIO(json.dumps(PAGES.get(request.url)).encode())
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)


def test_keeps_the_order_and_makes_up_for_deleted_stories():
    assert [(row["rank"], row["title"], row["url"]) for row in hacker_news_top_stories(2)] == [
        (1, "First", "https://example.com/"),
        (2, "Ask HN", "https://news.ycombinator.com/item?id=10"),
    ]


def test_a_failed_request_is_not_passed_over():
    with pytest.raises(requests.HTTPError):
        hacker_news_top_stories(3)
