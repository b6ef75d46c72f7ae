"""Shows the calls that rows of `read_aws` offer for audits, where both the data and the request fit them.

A small model uses whatever it is shown, so a call is shown only to a request that speaks of its subject.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from auto_tool_agent.intent.questions import Audit
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.aws.audits import TRUST_POLICY, is_policy, keys_of
from auto_tool_agent.tools.aws.firewalls import firewall_in
from auto_tool_agent.tools.aws.rows import Row
from auto_tool_agent.tools.aws.values import Arn, Number, time_of

Path = tuple[str, ...]

_MOST_LINES, _ROWS = 2, 50
_TIME_KEY = re.compile(r"time|date|creat|modif|updat|expir|last|(?-i:At$)", re.I)


def calls_for(rows: Sequence[Any], words: Words, name: str, paths: Sequence[Path]) -> list[str]:
    """Up to two lines about the rows, which code knows as `name`. `paths` lead to the fields shown, the best first."""
    rows = [row for row in rows[:_ROWS] if isinstance(row, Row)]
    if not rows:
        return []
    lines = [*_on_rules(rows[0], Audit(words), name), *_on_policies(rows, Audit(words), name)]
    return (lines or [*_on_values(rows, words, name, paths)])[:_MOST_LINES]


def _on_rules(row: Row, asked: Audit, name: str) -> Iterator[str]:
    if not firewall_in(row, keys_of(row)):
        return
    way = ", egress=True" * asked.outbound_traffic
    if asked.an_address:
        yield f"{name}.allows(port, address{way}) is True if its rules let that through. port=None is any port"
    elif asked.the_internet:
        yield f"{name}.is_public(port{way}) is True if it opens that port to the internet. port=None is any port"
    elif asked.traffic or asked.outbound_traffic:
        yield f"{name}.allows(port{way}) is True if its rules cover that port"


def _on_policies(rows: Sequence[Row], asked: Audit, name: str) -> Iterator[str]:
    key = next((key for row in rows for key, value in row.items() if is_policy(value)), None)
    if key is None:
        return
    if "Principal" in str([row.get(key) for row in rows]):
        if asked.other_accounts:
            yield f"{name}.other_accounts() lists the other accounts that its policy lets in"
        if asked.anyone:
            yield f"{name}.is_public() is True if its policy lets anyone in"
    elif key != TRUST_POLICY and asked.actions:
        yield f'{name}.allows("service:Action") is True if its policy allows that. {name}.allows("*", "*") is admin'


def _on_values(rows: Sequence[Row], words: Words, name: str, paths: Sequence[Path]) -> Iterator[str]:
    """One line for each kind of value."""
    lines: dict[str, str] = {}
    for *outer, key in paths:
        holders = [holder for row in rows if isinstance(holder := _at(row, outer), Row)]
        value = next((holder[key] for holder in holders if key in holder), None)
        holder, is_asked = name + "".join(f"[{step!r}]" for step in outer), bool(set(stems(key)) & words.telling)
        if Audit(words).days and _is_time(key, value):
            method = "days_until" if Audit(words).the_future else "days_since"
            never = ", or None" * (sum(key in one for one in holders) < len(rows))
            lines.setdefault("time", f"{holder}.{method}({key!r}) is a number of days{never}")
        elif isinstance(value, Number) and is_asked:
            lines.setdefault("number", f"{holder}[{key!r}] can be compared with a number")
        elif isinstance(value, Arn) and stems("name")[0] in words.ordered and not _has_a_name(rows[0]):
            lines.setdefault("arn", f"{holder}[{key!r}].name is the name in that ARN")
    yield from lines.values()


def _at(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        value = dict.get(value, key) if isinstance(value, dict) else None
    return value


def _is_time(key: str, value: object) -> bool:
    try:
        return bool(not isinstance(value, str | int | float) or _TIME_KEY.search(key)) and bool(time_of(value))
    except (ValueError, OverflowError):
        return False


def _has_a_name(row: Row) -> bool:
    return any(key.lower().endswith("name") and key != "AccountName" and value for key, value in row.items())
