"""The Ask page."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse

from auto_tool_agent.agent.prompts import FACTS_CHARACTERS, read_prompt
from auto_tool_agent.agent.strategies.capable import CapableStrategy
from auto_tool_agent.agent.transcript import earlier_turns
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.history.runs import History
from auto_tool_agent.history.schema import open_history
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.models.catalog import Usage, look_up
from auto_tool_agent.models.choice import choose_model
from auto_tool_agent.sdk.chat import MESSAGE_CHARACTERS, Chat
from auto_tool_agent.web.pages import counted, dollars, fragment, page, redirect, typed
from auto_tool_agent.web.state import AppState, AppStateDep

_CHARACTERS_PER_TOKEN = 4
_RUNS_SEARCHED, _RUNS_USED = 200, 20
router = APIRouter()


@dataclass(frozen=True)
class Estimate:
    model: str
    cost: str
    assumes: str


@dataclass(frozen=True)
class _ReplyStats:
    """How a model tends to answer."""

    steps: int = 2
    reply_tokens: int = 500
    source: str = "a guess, since no run of this model is on record"


def estimate(chat: Chat, request_characters: int) -> Estimate:
    options = chat.options
    choice = choose_model(options.model, Environment.load(options.working_dir, options.data_dir))
    if choice.is_local:
        return Estimate(choice.name, "nothing", "The embedded model runs on this machine.")
    tokens, habit = (
        (_characters_shown(chat) + request_characters) // _CHARACTERS_PER_TOKEN,
        _reply_stats(options.data_dir, choice.name),
    )
    listing = look_up(choice.provider, choice.model or "")
    # Each step is shown the replies before it.
    costs = [listing.cost(Usage(tokens + step * habit.reply_tokens, habit.reply_tokens)) for step in range(habit.steps)]
    if None in costs:
        return Estimate(
            choice.name, "unknown", f"This model has no listed price. The prompt is about {tokens:,} tokens."
        )
    return Estimate(
        choice.name,
        f"about {dollars(sum(filter(None, costs)))}",
        f"It assumes list prices with no cache, a prompt of {tokens:,} tokens ({_CHARACTERS_PER_TOKEN} characters "
        f"each, with a full briefing on the data), and {counted(habit.steps, 'step')} with a reply of "
        f"{counted(habit.reply_tokens, 'token')}: {habit.source}. A replay costs nothing. "
        f"No step starts once {dollars(options.max_cost)} is spent.",
    )


def _characters_shown(chat: Chat) -> int:
    """The briefing is made only in a run, so it counts at its largest."""
    system_prompt = read_prompt(chat.options.system_prompt, chat.options.data_dir)
    start = CapableStrategy(chat.options.style == "tools").opening(system_prompt, Intent(""), [])
    earlier = [message for turn in earlier_turns(chat.messages, newest_too=True) for message in turn]
    return FACTS_CHARACTERS + sum(message.characters for message in [*start, *earlier])


def _reply_stats(data_dir: Path, model: str) -> _ReplyStats:
    with closing(open_history(data_dir)) as database:
        reports = [run.report for run in History(database).runs(limit=_RUNS_SEARCHED)]
    alike = [one for one in reports if one.model == model and one.steps and one.output_tokens][:_RUNS_USED]
    if not alike:
        return _ReplyStats()
    steps, tokens = sum(one.steps for one in alike), sum(one.output_tokens for one in alike)
    return _ReplyStats(round(steps / len(alike)), tokens // steps, f"the mean of its last {counted(len(alike), 'run')}")


@router.get("/")
def show(request: Request, app_state: AppStateDep) -> Response:
    return _page(request, app_state)


@router.post("/")
def send(request: Request, app_state: AppStateDep, text: Annotated[str, Form()] = "") -> Response:
    try:
        app_state.conversation.send(typed(text))
    except UsageError as error:
        return _page(request, app_state, text, status=400, error=str(error))
    return redirect(request, "/")


@router.post("/new")
def new(request: Request, app_state: AppStateDep) -> Response:
    app_state.conversation.start_anew()
    return redirect(request, "/")


@router.get("/estimate")
def cost(request: Request, app_state: AppStateDep, characters: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Response:
    return HTMLResponse(fragment(request, "ask/estimate.html", estimate=_estimate(app_state, characters)))


def _page(request: Request, app_state: AppState, text: str = "", **values: Any) -> Response:
    conversation = app_state.conversation
    others = [job for job in app_state.jobs.values() if not job.report and job not in conversation.jobs]
    values |= {"conversation": conversation, "others": others, "text": text, "most": MESSAGE_CHARACTERS}
    return page(request, "ask/page.html", estimate=_estimate(app_state, len(text)), **values)


def _estimate(app_state: AppState, characters: int) -> Estimate:
    try:
        return estimate(app_state.conversation.chat, characters)
    except AgentError as error:
        return Estimate("", "unknown", str(error))
