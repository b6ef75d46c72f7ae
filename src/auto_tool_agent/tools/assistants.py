"""Handing a part of the job to another agent, or a long text to the model.

With `restart_chat=False` a call goes on from the last one of its kind.
"""

import io
import json
from typing import Any

from auto_tool_agent.tools.host import call_host
from auto_tool_agent.tools.toolbox.reading import load_string_from_file
from auto_tool_agent.tools.web import visit_webpage


def subassistant(task_str: str, restart_chat: bool = True) -> Any:
    """Delegate a task, told in full, to a sub-assistant (another agent), and give its answer."""
    return _delegate("subassistant", task_str, restart_chat)


def coder_subassistant(task_str: str, restart_chat: bool = True) -> Any:
    """Delegate a programming task, told in full, to a coder sub-assistant, and give its answer."""
    return _delegate("coder", task_str, restart_chat)


def internet_search_subassistant(task_str: str, restart_chat: bool = True) -> Any:
    """Delegate research on the internet to a sub-assistant, and give its answer."""
    return _delegate("researcher", task_str, restart_chat)


def summarize(text_str: str, restart_chat: bool = True) -> str:
    """Summarize a text of any length."""
    return _digest(text_str, "", restart_chat)


def summarize_url(url: str, restart_chat: bool = True) -> str:
    """Summarize the web page at a URL."""
    return _digest(visit_webpage(url), "", restart_chat)


def summarize_local_file(filename: str, restart_chat: bool = True) -> str:
    """Summarize a text file of any length."""
    return _digest(load_string_from_file(filename), "", restart_chat)


def get_relevant_info_from_file(relevant_about_str: str, filename: str, restart_chat: bool = True) -> str:
    """Give the information in a text file that is relevant to a topic."""
    return _digest(load_string_from_file(filename), relevant_about_str, restart_chat)


def get_relevant_info_from_url(relevant_about_str: str, url: str, restart_chat: bool = True) -> str:
    """Give the information in a web page that is relevant to a topic."""
    return _digest(visit_webpage(url), relevant_about_str, restart_chat)


def _delegate(kind: str, task: str, restart: bool) -> Any:
    answer = call_host("delegate", kind=kind, task=task, restart=bool(restart))
    items = [json.loads(line) for line in answer["lines"]]
    return items if answer["listed"] else items[0]


def _digest(text: str, topic: str, restart: bool) -> str:
    if not isinstance(text, str):
        raise TypeError(f"Only a str can be summarized, not a {type(text).__name__}. Make one with json.dumps or join.")
    body = io.BytesIO(text.encode(errors="backslashreplace"))
    return str(call_host("digest", body=body, topic=str(topic), restart=bool(restart)))
