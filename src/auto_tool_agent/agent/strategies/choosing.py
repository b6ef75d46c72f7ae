"""Has a small model help to choose the AWS operations for a request, where the search alone is in doubt.

It first names operations from memory, which finds those that share no word with the request. If it names others than
the search's best, it then picks from all the candidates. Its examples are earlier turns, or it would copy them.
"""

import json
import re
from collections.abc import Mapping, Sequence

from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.strategies.base import Ask
from auto_tool_agent.models.base import Message

_MOST_CHOSEN = 3
_NAMING = [
    Message("system", "Name the boto3 read operations that the request needs, one on each line, or none."),
    Message("user", "Which Athena workgroups do not publish metrics?"),
    Message("assistant", "athena.list_work_groups\nathena.get_work_group"),
    Message("user", "Add up the numbers from 1 to 100"),
    Message("assistant", "none"),
    Message("user", "list the Glue jobs with their timeout"),
    Message("assistant", "glue.get_jobs"),
]
_NAMES = r"""
root ::= "none" | name ("\n" name){0,2}
name ::= [a-z] [a-z0-9-]{1,24} "." ("list" | "describe" | "get" | "batch_get") "_" [a-z0-9_]{3,50}
"""
_CHOOSING = [
    Message("system", "Choose the fewest operations that together answer the request, one on each line."),
    Message(
        "user",
        "glue.get_jobs: Timeout\nglue.get_crawlers\nglue.get_job_runs: JobRunState\nglue.get_triggers: State\n"
        "Request: Which Glue jobs have a run that failed?",
    ),
    Message("assistant", "glue.get_jobs\nglue.get_job_runs"),
    Message(
        "user",
        "glue.get_databases\nglue.get_crawlers: Schedule\nglue.get_crawler_metrics\nglue.get_triggers: Schedule\n"
        "Request: Glue crawlers without a schedule",
    ),
    Message("assistant", "glue.get_crawlers"),
]


def choose(request: str, briefing: Briefing, ask: Ask, lesson: str = "") -> Briefing:
    """After a mistake, the choice is made again even if the search was sure."""
    if not briefing.again or (briefing.is_sure and not (lesson and briefing.candidates)):
        return briefing
    named = ask([*_NAMING, Message("user", request)], _NAMES)
    wider = briefing.again(guesses=re.findall(r"([\w-]+)\.(\w+)", named))
    if not wider.candidates or (not lesson and set(wider.guessed) <= set(briefing.operations)):
        return briefing
    chosen = _picked(request, wider.candidates, ask, lesson)
    return briefing if set(chosen) == set(briefing.operations) else briefing.again(chosen=chosen)


def _picked(request: str, candidates: Mapping[str, str], ask: Ask, lesson: str) -> list[str]:
    keys, lines = {}, []
    for key, line in candidates.items():
        keys[name := ".".join(re.findall(r'"([\w-]+)"', line)[:2])] = key
        lines.append(f"{name}: {fields}" if (fields := line.partition("has ")[2]) else name)
    earlier = f"\nAn earlier try went wrong: {lesson}" if lesson else ""
    question = Message("user", "\n".join([*lines, f"Request: {request}{earlier}"]))
    reply = ask([*_CHOOSING, question], _one_to_three_of(list(keys)))
    return list(dict.fromkeys(keys[name] for name in reply.split() if name in keys))


def _one_to_three_of(names: Sequence[str]) -> str:
    return f'root ::= name ("\\n" name){{0,{_MOST_CHOSEN - 1}}}\nname ::= {" | ".join(map(json.dumps, names))}\n'
