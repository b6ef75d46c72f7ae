"""The jail's program: `python -m auto_tool_agent.guest cells|tests`. It obeys the host until the host goes."""

import importlib
import sys
from collections.abc import Callable

from auto_tool_agent.guest import aws, web
from auto_tool_agent.guest.channel import Channel
from auto_tool_agent.guest.hooks import after_import
from auto_tool_agent.guest.wire import Message


def serve(purpose: str) -> None:
    channel = Channel()
    run: Callable[..., Message]
    if purpose == "cells":
        from auto_tool_agent.guest.cells import Cells

        after_import({**aws.adapters(channel.call), **web.adapters(channel.call)})
        run = Cells(channel).run
    else:
        from auto_tool_agent.guest.testing import run_tests, skip_call

        after_import(web.adapters(skip_call))
        run = run_tests
    for command in channel.commands():
        if "preload" in command:
            importlib.import_module(command["preload"])
        else:
            channel.finish(run(**command))


serve(sys.argv[1])
