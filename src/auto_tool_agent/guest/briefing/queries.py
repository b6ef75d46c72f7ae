"""Shows the one call that runs an Athena or Logs Insights query, to a request that is about one."""

import re
from collections.abc import Iterator

from auto_tool_agent.guest.briefing.source import Source

_ATHENA = re.compile(r"\bathena\b", re.I)
_ATHENAS_OWN_RESOURCES = re.compile(
    r"\b(work ?groups|catalogs|databases|tables|queries|executions|statements|notebooks|reservations)\b", re.I
)
_SQL = re.compile(r"\bselect\b.+\bfrom\b|\b(show|describe) (tables|databases)\b|\bsql\b", re.I | re.S)
_INSIGHTS = re.compile(r"\b(logs?|cloudwatch) insights\b|\binsights query\b|@(timestamp|message)\b", re.I)
_INSIGHTS_OWN_RESOURCES = re.compile(r"\b(queries|query definitions)\b", re.I)


def describe_queries(request: str) -> Iterator[Source]:
    if _ATHENA.search(request) and (_SQL.search(request) or not _ATHENAS_OWN_RESOURCES.search(request)):
        call = 'read_aws("athena", "start_query_execution", QueryString=sql)'
        yield Source("aws", f"{call} returns the typed result, after waiting for it.")
    if _INSIGHTS.search(request) and not _INSIGHTS_OWN_RESOURCES.search(request):
        call = (
            'read_aws("logs", "start_query", queryString=..., logGroupName=..., startTime=datetime, endTime=datetime)'
        )
        yield Source("aws", f"{call} returns the typed result, after waiting for it.")
