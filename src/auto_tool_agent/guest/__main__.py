"""The jail's program: `python -m auto_tool_agent.guest PLAN`. It confines itself, then obeys the host until it goes."""

import gc
import json
import os
import sys
from collections.abc import Callable
from typing import Any


def confine(plan: dict[str, Any]) -> None:
    """Comes before any thread starts, since the kernel confines one thread and what it later makes."""
    if os.name != "posix":
        return
    import resource

    for limit, value in [(resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, plan["file_bytes"])]:
        hard = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (value if hard == resource.RLIM_INFINITY else min(value, hard),) * 2)
    if plan["backend"] != "bwrap":
        from auto_tool_agent.guest.supervisor import fork_jail

        fork_jail(plan)


def serve(purpose: str) -> None:
    from auto_tool_agent.guest import aws, web
    from auto_tool_agent.guest.adapters import after_import, chart_adapters, database_adapters
    from auto_tool_agent.guest.channel import Channel
    from auto_tool_agent.guest.frames import pandas_adapters
    from auto_tool_agent.guest.wire import DRY_RUN
    from auto_tool_agent.tools import host

    # Only the host's logins need it. It is slow to import, and boto3 would let it move S3's files without the broker.
    sys.modules["awscrt"] = None  # type: ignore[assignment]
    channel = Channel()
    after_import({**chart_adapters(), **pandas_adapters()})
    run: Callable[..., dict[str, Any]]
    scope: Callable[[], dict[str, Any]]
    if purpose == "cells":
        from auto_tool_agent.guest.cells import Cells, on_behalf_of_tool

        warm_up = _load_the_making_of_tests
        call = on_behalf_of_tool(channel.call)
        if DRY_RUN in os.environ:
            from auto_tool_agent.guest.dry_run import DryRun

            dry_run = DryRun(call, json.loads(os.environ[DRY_RUN]))
            dry_run.watch(gateway := aws.BrokerGateway(call := dry_run.call))
        else:
            gateway = aws.BrokerGateway(call)
        after_import({**aws.adapters(gateway), **web.adapters(call), **database_adapters()})
        host.connect(call)
        cells = Cells(channel)
        run, calls, scope = cells.run, cells.calls, lambda: gateway.told_before
    else:
        from auto_tool_agent.guest.testing import run_tests, skip_call, warm_up

        after_import(web.adapters(skip_call))
        host.connect(skip_call)
        run, calls, scope = run_tests, {}, dict
    channel.finish({})
    for command in channel.commands():
        if "profile" in command:
            from auto_tool_agent.guest.profile import profile

            channel.finish(profile(**command["profile"]))
        elif "renew_scope" in command:
            aws.renew_scope(gateway)
            channel.finish({})
        elif "warm_up" in command:  # nobody waits for it
            warm_up()
        elif order := command.get("made_tests"):
            from auto_tool_agent.guest.made_tests import jobs

            channel.finish(jobs.serve(order, calls.get(order["name"]), scope()))
        elif "brief" in command:
            from auto_tool_agent.guest.briefing import brief

            channel.finish(brief(**command["brief"]))
        elif "schema" in command:
            from auto_tool_agent.guest.briefing import schema

            channel.finish(schema(**command["schema"]))
        else:
            sys.path[:0] = [folder for folder in command.pop("packages") if folder not in sys.path]
            channel.finish(run(**command))


def _load_the_making_of_tests() -> None:
    """Of time_machine only what it imports, since it would import pytest too."""
    own = [f"auto_tool_agent.guest.made_tests.{name}" for name in ("jobs", "sampling")]
    for module in (*own, "unittest", "uuid", "zoneinfo"):
        __import__(module)


def main() -> None:
    gc.set_threshold(20_000)  # else much of the time to import pytest or to read botocore's models goes on collecting
    with open(sys.argv[1], "rb") as file:
        plan = json.load(file)
    os.unlink(sys.argv.pop())
    confine(plan)
    serve(plan["purpose"])


main()
