"""Describes each source that a request names. The facts are gathered in the jail, and so with the run's rights."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.intent.words import Words

_MOST_SOURCES = 4


def brief(request: str, paths: list[str], urls: list[str], aws: bool, room: int) -> dict[str, Any]:
    """The model can do without a briefing, so a source that cannot be read is left out."""
    sources: list[Source] = []
    with contextlib.suppress(Exception):
        sources.extend(_sources(Words.of(request), paths[:_MOST_SOURCES], urls[:_MOST_SOURCES], aws, room))
    return {"sources": [asdict(source) for source in sources]}


def _sources(words: Words, paths: list[str], urls: list[str], aws: bool, room: int) -> Iterator[Source]:
    share = room // max(len(paths) + len(urls) + aws, 1)
    if paths or urls:
        from auto_tool_agent.guest.briefing.files import describe_file, describe_url

        for name in [*paths, *urls]:
            with contextlib.suppress(Exception):
                yield (describe_url if name in urls else describe_file)(name, words, share)
    if aws:
        from auto_tool_agent.guest.briefing.aws import describe_aws
        from auto_tool_agent.guest.briefing.queries import describe_queries

        yield from list(describe_queries(words.text)) or describe_aws(words, share, must_be_named=bool(paths or urls))
