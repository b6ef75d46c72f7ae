"""Describes each source that a request names. The facts are gathered in the jail, and so with the run's rights."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.intent.paths import without_s3_addresses
from auto_tool_agent.intent.services import may_name_resources, query_engines, services_named
from auto_tool_agent.intent.words import Words, stem, stems

_MOST_SOURCES, _OPERATIONS_FOUND, _HEADING_CHARACTERS = 4, 8, 100
_QUERY_CALLS = {
    "athena": 'read_aws("athena", "start_query_execution", QueryString=sql)',
    "logs": 'read_aws("logs", "start_query", queryString=..., logGroupName=..., startTime=datetime, endTime=datetime)',
}


def brief(
    request: str,
    paths: list[str],
    urls: list[str],
    aws: bool,
    room: int,
    guesses: Sequence[tuple[str, str]] | None = None,
    chosen: Sequence[str] = (),
    databases: Sequence[str] = (),
    with_values: bool = True,
    objects: Sequence[str] = (),
) -> dict[str, Any]:
    """The model can do without a briefing, so a source that cannot be read is left out.

    Of AWS, it samples the operations that were `chosen`, or else the search's best. With `guesses`, which are
    operations that a model has named, it only lists the candidates again.
    """
    found: dict[str, Any] = {}
    sources: list[Source] = []
    if paths and "*" in request and with_values:
        from auto_tool_agent.guest.briefing.files import with_patterns

        paths = with_patterns(paths, request)
    paths, urls = paths[:_MOST_SOURCES], urls[:_MOST_SOURCES]
    words, must_be_named = Words.of(request), bool(paths or urls or databases)
    share = room // max(len(paths) + len(urls) + len(databases) + aws, 1)
    if (paths or urls) and guesses is None:
        from auto_tool_agent.guest.briefing.files import describe_file, describe_url
        from auto_tool_agent.guest.briefing.without_values import describe_shape

        for name in [*paths, *urls]:
            with contextlib.suppress(Exception):
                describe = describe_shape if not with_values else describe_url if name in urls else describe_file
                sources.append(describe(name, words, share))
    if with_values and (in_s3 := list(_describe_objects(objects, words, share))):
        sources, request, must_be_named = sources + in_s3, without_s3_addresses(request), True
        words = Words.of(request)
    sources += (queries := describe_queries(request) if aws else [])
    aws = aws and not queries and may_name_resources(words, must_be_named=must_be_named)
    left = room - _HEADING_CHARACTERS - share * aws - sum(len(source.text) + 1 for source in sources)
    of_databases = list(_describe_databases(databases, words, left, with_values)) if databases else []
    if aws and not _are_its_tables_meant(words, of_databases):
        from auto_tool_agent.guest.briefing.aws import candidate_lines, describe_aws, search_for

        with contextlib.suppress(Exception):
            if (search := search_for(request, must_be_named=must_be_named)).may_be_about_aws:
                plan, is_sure = search.best_plan()
                guessed = [one.key for guess in guesses or () if (one := search.nearest(*guess))]
                found = {"candidates": candidate_lines(search, guesses or ()), "is_sure": is_sure, "guessed": guessed}
                if guesses is None:
                    picked = [one for key in chosen if (one := search.nearest(*key.split(":")))]
                    sources += describe_aws(search, search.settled(picked) if picked else plan, share, with_values)
    fitting = [source for source in of_databases if not source.is_a_guess]
    sources += fitting if fitting or sources else of_databases
    return found | {"sources": [asdict(source) for source in sources]}


def schema(request: str, paths: list[str], databases: Sequence[str]) -> dict[str, Any]:
    """Of the one table that a request is about, in its one file or database. The model can do without it."""
    from auto_tool_agent.guest.briefing.files import schema_of_file, with_patterns
    from auto_tool_agent.guest.briefing.joins import schema_of_database

    with contextlib.suppress(Exception):
        (name,) = with_patterns(paths, request) or databases
        found = (schema_of_file if paths else schema_of_database)(name, Words.of(request))
        return asdict(found) if found else {}
    return {}


def _describe_objects(addresses: Sequence[str], words: Words, room: int) -> Iterator[Source]:
    for address in addresses[:_MOST_SOURCES]:
        from auto_tool_agent.guest.briefing.files import describe_objects

        with contextlib.suppress(Exception):
            yield from filter(None, [describe_objects(address, words, room // len(addresses))])


def _describe_databases(databases: Sequence[str], words: Words, room: int, with_values: bool) -> Iterator[Source]:
    from auto_tool_agent.guest.briefing.databases import describe_database

    for db in databases:
        with contextlib.suppress(Exception):
            yield describe_database(db, words, room // len(databases), with_values)


def _are_its_tables_meant(words: Words, databases: Sequence[Source]) -> bool:
    """Whether each word that names a service of AWS, such as "invoices" or "organization", is a database's too."""
    shown = {one for source in databases if not source.is_a_guess for one in stems(source.text)}
    return bool(shown) and stem("aws") not in words.ordered and {stem(one) for one in services_named(words)} <= shown


def describe_queries(request: str) -> list[Source]:
    """The one call that runs an Athena or Logs Insights query, for a request that is about one."""
    calls = [_QUERY_CALLS[service] for service in query_engines(request)]
    return [Source("aws", f"{call} returns the typed result, after waiting for it.") for call in calls]


def search_operations(query: str) -> list[str]:
    """For `search_tools`. Unless the request is about AWS, only a service's name makes it look there."""
    if not (f"{__name__}.aws" in sys.modules or services_named(Words.of(query))):
        return []
    from auto_tool_agent.guest.briefing.aws import candidate_lines, search_for

    return list(candidate_lines(search_for(query, must_be_named=False)).values())[:_OPERATIONS_FOUND]


def operation_source(name: str) -> str:
    """For `tool_source("s3.get_bucket_policy")`."""
    from auto_tool_agent.guest.briefing.aws import describe_operation
    from auto_tool_agent.guest.briefing.operations import Operation
    from auto_tool_agent.tools.aws.reading import find_operation

    service, _, method = name.replace(":", ".").partition(".")
    return describe_operation(Operation(service, find_operation(service, method)))
