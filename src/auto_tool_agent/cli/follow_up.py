"""`ask --continue`: a further turn of the last conversation in the history."""

import argparse
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from auto_tool_agent.agent.transcript import Transcript
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Notice, StepFinished, Warned
from auto_tool_agent.core.options import find_data_dir
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.history.recorder import last_conversation, settings_of_run
from auto_tool_agent.history.runs import History
from auto_tool_agent.history.schema import open_history
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runner.session import Session

_TURNS = 20


def following_up(args: argparse.Namespace) -> tuple[Callable[[Run], Answer], str]:
    """The work, and the last run's id. The options that were left out become that run's."""
    transcript, warnings, fault = Transcript(), [], None
    try:
        warnings = _recall(args, transcript)
    except AgentError as error:
        fault = error
    session = Session(transcript.messages)

    def work(run: Run) -> Answer:
        if fault:  # raised within the run, so that it is reported
            raise fault
        run.emit(Notice(f"Following up: {clip(' '.join(transcript.requests[-1].split()), 200)}"))
        for warning in warnings:
            run.emit(Warned(warning))
        run.afterwards.enter_context(closing(session))
        return session.answer(run, threading.Event())

    return work, session.last_run


def _recall(args: argparse.Namespace, transcript: Transcript) -> list[str]:
    """Gives what may make the model take the request otherwise than it is meant."""
    if args.repo:
        raise UsageError("--repo starts from the folder as it is, so it cannot --continue. Give the whole request.")
    with closing(open_history(find_data_dir(args.data_dir))) as database:
        history, ids = History(database), last_conversation(database, _TURNS)
        if not (ids and (ask := settings_of_run(database, ids[-1]))):
            raise UsageError("There is no run to follow up. Leave out --continue.")
        first = settings_of_run(database, ids[0])
        for run in map(history.find, ids):
            for step in history.steps(run):
                transcript.listen(StepFinished(step.number, step.reply, step.cell, step.observation, step.failed))
            transcript.end_turn(run.request, None, run.id)
    for name, value in ask.options.items():
        setattr(args, name, getattr(args, name) or value)
    warnings = []
    if first and first.follows:
        warnings.append(f"The model sees only the last {len(ids)} of this conversation's turns. Say all that you mean.")
    if ask.folder != str(Path.cwd()):
        warnings.append(f"The last request was asked in {ask.folder}. Its relative paths now start in this folder.")
    return warnings
