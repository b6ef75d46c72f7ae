"""What every command that runs written code does around it: settings, progress, history, output and exit status."""

import argparse
import dataclasses
import os
import re
import shlex
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from auto_tool_agent.api import Run
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, NeedsGrant
from auto_tool_agent.core.report import EXIT_STATUS, Report, check_whole
from auto_tool_agent.core.settings import Settings, find_data_dir
from auto_tool_agent.history.asks import Ask
from auto_tool_agent.history.recorder import recorded
from auto_tool_agent.output.delivery import check_destination, deliver, write_report
from auto_tool_agent.output.formats import format_for

_READ_BY_LIBRARIES = re.compile(r"(HTTPS?|ALL|NO)_PROXY|\w+_CA_BUNDLE|SSL_CERT_\w+|HF_\w+|AWS_\w+_FILE", re.I)


def run_and_deliver(
    options: argparse.Namespace,
    request: Callable[[], str],
    work: Callable[[Run], Answer | None],
    follows: str | None = None,
) -> int:
    """Only `ask` gives `follows`: the run that it follows up, or an empty text."""
    report = Report()
    if options.report:
        check_destination(options.report)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Terminal(verbose=options.verbose, quiet=options.quiet) as terminal:
        try:
            with suppress(AgentError, OSError, KeyboardInterrupt), recorded(report, terminal) as recorder:
                if options.output:
                    check_destination(options.output)
                settings = settings_from(options)
                run = Run(request(), settings, load_environment(settings), report, recorder, terminal.questioner)
                recorder.start(run.request, settings.data_dir, None if follows is None else Ask.of(settings, follows))
                try:
                    answer = work(run)
                except NeedsGrant as error:
                    command = _with_flag(options.command_line, error.flag)
                    raise AgentError(f"{error}\nRun this instead: {command}") from None
                check_whole(report, options.strict)
                format = options.format or format_for(options.output)
                if answer is not None:
                    deliver(answer, format, options.output, [*map(Path, report.files)])
        finally:  # any other error is a fault of ours, and its traceback is shown
            terminal.show_ending(report)
            if options.report:
                write_report(report, options.report)
    return EXIT_STATUS[report.status]


def _with_flag(words: list[str], flag: str) -> str:
    end = words.index("--") if "--" in words else len(words)
    return shlex.join(["auto_tool_agent", *words[:end], *shlex.split(flag), *words[end:]])


def settings_from(options: argparse.Namespace) -> Settings:
    given = {field.name: getattr(options, field.name, None) for field in dataclasses.fields(Settings)}
    given["data_dir"] = find_data_dir(options.data_dir)
    if given["schema"]:
        from auto_tool_agent.output.schema import read_schema

        given["schema"] = read_schema(given["schema"])
    values = {name: tuple(dict.fromkeys(value)) if isinstance(value, list) else value for name, value in given.items()}
    return Settings(**{name: value for name, value in values.items() if value})  # type: ignore[arg-type]


def load_environment(settings: Settings) -> Environment:
    """The command owns its process, so it can make libraries see an empty value as unset, and the user's own `.env`."""
    environment = Environment.load(settings.working_dir, settings.data_dir)
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
    os.environ.update({name: value for name, value in environment.values.items() if _READ_BY_LIBRARIES.fullmatch(name)})
    return environment
