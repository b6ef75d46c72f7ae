"""A model's opinion of two candidates that cannot be measured."""

import re

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import say
from auto_tool_agent.agent.strategies import strategy_for
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.models.base import Message

_ONE_LETTER = 'root ::= "A" | "B"'


def judge(model_pool: ModelPool, model: str | None, task: str, emit: Emit, challenger: str, leader: str) -> int:
    """Asks in both orders, since a model favours a place. 1 or -1 if both agree, else 0; -1 if it cannot be asked."""
    opened = model_pool.model(model)
    room = strategy_for(opened, "code").excerpts.rival or opened.context_tokens * 2 // 3

    def ask(first: str, second: str) -> str:
        question = say("judge", task=clip(task, room), first=clip(first, room), second=clip(second, room))
        return choice_in(model_pool.complete([Message("user", question)], model, _ONE_LETTER).text)

    swapped = in_background(ask, leader, challenger)
    try:
        votes = ask(challenger, leader), swapped.result()
    except UsageError:
        raise
    except AgentError as error:
        emit(Warned(f"A candidate could not be judged, so it does not win. {error}"))
        return -1
    return -1 if "" in votes else (votes == ("A", "B")) - (votes == ("B", "A"))


def choice_in(reply: str) -> str:
    """The last A or B that is not an article. Empty if there is none."""
    return "".join(re.findall(r"\bB\b|(?<=[Ss]olution )A\b|\bA\b(?! (?!is\b)[a-z])", reply)[-1:])
