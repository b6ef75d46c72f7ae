"""The process of one call. It reads its job from stdin, writes JSON lines, and is interrupted when stdin closes."""

import contextlib
import json
import os
import pickle
import signal
import sys
import threading
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

from auto_tool_agent.core import events
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, NeedsGrant
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.interop.library import Library, answer_to
from auto_tool_agent.interop.mcp_server.own_tools import OWN_TOOLS, Work, own_version
from auto_tool_agent.interop.mcp_server.replies import answered, failed
from auto_tool_agent.interop.relayed import relayed_run
from auto_tool_agent.library.call import Call


@dataclass(frozen=True)
class Job:
    name: str
    arguments: dict[str, Any]
    settings: Settings
    environment: Environment
    strict: bool


def main() -> None:
    to_server, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # whatever a library prints goes to the log
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def tell(event: events.Event) -> None:
        if isinstance(event, events.ToolSaved):
            _send(to_server, lock, saved=event.name)
        if text := _progress(event):
            _send(to_server, lock, progress=text)

    with contextlib.suppress(KeyboardInterrupt, EOFError):
        job = pickle.load(sys.stdin.buffer)  # from the server: no jail has this pipe
        in_background(_interrupt_when_stdin_closes)
        reply = reply_to(job, tell)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _send(to_server, lock, reply=reply)


def reply_to(job: Job, listener: events.Emit) -> dict[str, Any]:
    settings, report = job.settings, None
    try:
        work = _work_of(job, listener)
        with relayed_run(work.request, settings, job.environment, listener) as run:
            report = run.report
            folder = (settings.files_dir or settings.working_dir / "outputs").resolve() / report.run_id
            if settings.files_dir:  # calls run side by side, so each has its own
                run = replace(run, settings=replace(run.settings, files_dir=folder))
            answer = work.do(run)
            if job.strict and report.status == "incomplete":
                raise AgentError("The answer is incomplete, and the server was started with --strict.")
            return answered(answer, report, folder)
    except NeedsGrant as error:
        return failed(f"{error}\nOnly the user can grant it, by starting this server with {error.flag}", report)
    except (AgentError, OSError) as error:
        return failed(str(error), report)


def _work_of(job: Job, listener: events.Emit) -> Work:
    if job.name in OWN_TOOLS:
        return OWN_TOOLS[job.name](**Call.from_json(own_version(job.name), job.arguments).values)
    call = Call.from_json(Library(job.settings, job.environment, listener).find(job.name), job.arguments)
    return Work(call.request, partial(answer_to, call))


def _progress(event: events.Event) -> str:
    match event:
        case events.Notice(text) | events.Warned(text):
            return text
        case events.StepStarted(number):
            return f"Step {number}"
        case events.ToolSaved(name):
            return f"Saved {name}"
        case events.CandidateScored(id=number):
            return f"Scored candidate {number}"
    return ""


def _send(pipe: IO[bytes], lock: threading.Lock, **message: Any) -> None:
    with lock, contextlib.suppress(BrokenPipeError):
        pipe.write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")  # MCP has no surrogates
        pipe.flush()


def _interrupt_when_stdin_closes() -> None:
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
