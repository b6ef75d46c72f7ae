from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import requests

from auto_tool_agent.tools import tool

API = "https://hacker-news.firebaseio.com/v0"


@tool
def hacker_news_top_stories(count: int = 10) -> list[dict[str, Any]]:
    """List the top stories on the front page of Hacker News, with their title, score, author, comments and URL."""
    if count < 1:
        raise ValueError("count must be 1 or more.")
    waiting, stories = _get("topstories"), []
    with ThreadPoolExecutor(8) as pool:
        while waiting and (lacking := count - len(stories)):
            items = pool.map(_get, [f"item/{number}" for number in waiting[:lacking]])
            stories += [item for item in items if item and not item.get("deleted") and not item.get("dead")]
            waiting = waiting[lacking:]
    return [_row(rank, story) for rank, story in enumerate(stories, 1)]


def _get(path: str) -> Any:
    response = requests.get(f"{API}/{path}.json", timeout=20)
    response.raise_for_status()
    return response.json()


def _row(rank: int, story: dict[str, Any]) -> dict[str, Any]:
    return {
        "rank": rank,
        "id": story["id"],
        "title": story.get("title"),
        "score": story.get("score"),
        "author": story.get("by"),
        "comments": story.get("descendants", 0),
        "posted": datetime.fromtimestamp(story["time"], UTC),
        "url": story.get("url") or f"https://news.ycombinator.com/item?id={story['id']}",
    }
