"""Which calls failed while the code went on."""

import re
from collections.abc import Sequence

from auto_tool_agent.broker.base import Shortfall, some_of
from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.tools.aws.errors import means_none_set, means_not_offered

# These answer "none is set" with the same code as "there is no such resource".
_ASKS_FOR_A_SETTING = re.compile(r":(Get|Describe)\w*(Policy|Config|Configuration|LoginProfile|Tags|Contact)$")
_NAMES_NO_KIND = re.compile(r"NoSuchEntity|(Resource)?NotFound(Exception)?")

_WENT_ON = "The answer may be incomplete, since the code went on after a call failed"
_MEND = "Mend that call, and do not catch its error."
_LOOK_UP = "Do not guess names or URLs: take them from the request or from a listing, and do not catch the error."


def swallowed_failures(calls: Sequence[Call], intent: Intent) -> list[Shortfall]:
    failures = _never_made_good(calls)
    answered = {_source(call): call.cell for call in calls if _was_answered(call)}
    services = {_service(call): call.cell for call in calls if _was_answered(call)}
    by_remedy: dict[str, list[Call]] = {"": [], _MEND: [], _LOOK_UP: []}
    for call in failures:
        if means_not_offered(call.error) and _source(call) in answered:  # another region has it, and this one no rows
            continue
        if call.found_nothing:
            is_unset = _may_be_unset(call) and (not call.subject or _service(call) in services)
            if not (is_unset or intent.asks_whether_there or _source(call) in answered):
                by_remedy[_LOOK_UP].append(call)
        elif call.is_beyond_code:
            by_remedy[""].append(call)
        elif answered.get(_source(call), 0) <= call.cell:  # else a later cell has mended it
            by_remedy[_MEND].append(call)
    return [
        Shortfall(
            f"{_WENT_ON}: {some_of(f'{call.description} ({call.message or call.error})' for call in some)}.", remedy
        )
        for remedy, some in by_remedy.items()
        if some
    ]


def _never_made_good(calls: Sequence[Call]) -> list[Call]:
    failed: dict[tuple[str, str, str, str], Call] = {}
    for call in calls:
        key = (call.target, call.profile, call.region, call.subject)
        if _was_answered(call):
            failed.pop(key, None)
        elif call.target != "sts:GetCallerIdentity":
            failed[key] = call
    return list(failed.values())


def _was_answered(call: Call) -> bool:
    return call.error in ("", "304") or means_none_set(call.error)


def _may_be_unset(call: Call) -> bool:
    return bool(_ASKS_FOR_A_SETTING.search(call.target) and _NAMES_NO_KIND.fullmatch(call.error))


def _source(call: Call) -> str:
    """The operation, or the host."""
    return call.target if call.kind != "http" else call.target.partition("://")[2].partition("/")[0]


def _service(call: Call) -> str:
    return call.target.partition(":")[0]
