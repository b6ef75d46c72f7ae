"""The Chats page: the messages of the conversation, and the saved ones."""

import zlib
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.history.chats import ChatMessage, SavedChats
from auto_tool_agent.sdk.chat import Chat
from auto_tool_agent.web.pages import page, redirect, typed
from auto_tool_agent.web.state import AppState, AppStateDep

router = APIRouter(prefix="/chats")
Text = Annotated[str, Form()]


@router.get("")
def show(request: Request, app_state: AppStateDep) -> Response:
    return _page(request, app_state)


@router.post("/save")
def save(request: Request, app_state: AppStateDep, name: Text = "") -> Response:
    try:
        with app_state.conversation.changing() as chat:
            notice = chat.save(name)
            app_state.conversation.name = name.strip() or app_state.conversation.name
    except UsageError as error:
        return _page(request, app_state, status=400, error=str(error), name=name)
    return redirect(request, "/chats", notice)


@router.post("/load")
def load(request: Request, app_state: AppStateDep, name: Text = "") -> Response:
    app_state.conversation.start_anew(name)
    return redirect(request, "/")


@router.post("/remove")
def remove(request: Request, app_state: AppStateDep, name: Text = "") -> Response:
    SavedChats(app_state.data_dir).remove(name)
    return redirect(request, "/chats", f'Removed "{name}".')


@router.post("/messages/{number}/edit")
def edit(request: Request, app_state: AppStateDep, number: int, seen: Text = "", text: Text = "") -> Response:
    def change(chat: Chat) -> str:
        old = chat.messages[number - 1]
        notice = chat.edit(number, typed(text))
        if old.role == "assistant" and old != chat.messages[number - 1]:  # its answer no longer follows from it
            app_state.conversation.jobs = [
                job for job in app_state.conversation.jobs if job.report and job.report.run_id != old.run_id
            ]
        return f"Message {number} is changed. Nothing was run. {notice}"

    return _change(request, app_state, number, seen, change, draft=(number, seen, text))


@router.post("/messages/{number}/delete")
def delete(request: Request, app_state: AppStateDep, number: int, seen: Text = "") -> Response:
    return _change(request, app_state, number, seen, lambda chat: f"The message is deleted. {chat.delete(number)}")


@router.post("/messages/{number}/keep")
def keep(
    request: Request, app_state: AppStateDep, number: int, seen: Text = "", kept: Annotated[bool, Form()] = True
) -> Response:
    said = f"The model {'goes on seeing' if kept else 'will not keep'} the results of message {number}."
    return _change(request, app_state, number, seen, lambda chat: chat.keep(number, kept) or said)


def _change(
    request: Request, app_state: AppState, number: int, seen: str, change: Callable[[Chat], str], **kept: Any
) -> Response:
    try:
        with app_state.conversation.changing() as chat:
            if not 0 < number <= len(chat.messages) or seen != _mark(chat.messages[number - 1]):
                raise UsageError("The chat has changed since that page was shown, so nothing was done. Try again.")
            notice = change(chat)
    except UsageError as error:
        return _page(request, app_state, status=400, error=str(error), **kept)
    return redirect(request, "/chats", notice.strip())


def _mark(message: ChatMessage) -> str:
    """Numbers shift, so without it a second click or a stale tab would change another message."""
    return str(zlib.crc32(ascii((message.role, message.run_id, message.text)).encode()))


def _page(request: Request, app_state: AppState, **values: Any) -> Response:
    messages = [(number, _mark(one), one) for number, one in enumerate(app_state.conversation.chat.messages, 1)]
    values = {"name": app_state.conversation.name, "draft": None, **values}
    return page(request, "chats/page.html", messages=messages, saved=SavedChats(app_state.data_dir).list(), **values)
