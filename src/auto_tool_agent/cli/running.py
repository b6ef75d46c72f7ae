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

from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, NeedsGrant
from auto_tool_agent.core.options import Options, find_data_dir
from auto_tool_agent.core.report import EXIT_STATUS, Report, check_whole
from auto_tool_agent.history.recorder import RunSettings, recorded
from auto_tool_agent.output.delivery import check_destination, deliver, write_report
from auto_tool_agent.output.formats import format_for
from auto_tool_agent.runner.run import Run

_READ_BY_LIBRARIES = re.compile(r"(HTTPS?|ALL|NO)_PROXY|\w+_CA_BUNDLE|SSL_CERT_\w+|HF_\w+|AWS_\w+_FILE", re.I)


def run_and_deliver(
    args: argparse.Namespace,
    request: Callable[[], str],
    work: Callable[[Run], Answer | None],
    follows: str | None = None,
) -> int:
    """Only `ask` gives `follows`: the run that it follows up, or an empty text."""
    report = Report()
    if args.report:
        check_destination(args.report)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Terminal(verbose=args.verbose, quiet=args.quiet) as terminal:
        try:
            with suppress(AgentError, OSError, KeyboardInterrupt), recorded(report, terminal) as recorder:
                if args.output:
                    check_destination(args.output)
                options = options_from(args)
                run = Run(request(), options, load_environment(options), report, recorder, terminal.questioner)
                recorder.start(
                    run.request, options.data_dir, None if follows is None else RunSettings.of(options, follows)
                )
                try:
                    answer = work(run)
                except NeedsGrant as error:
                    command = _with_flag(args.command_line, error.flag)
                    raise AgentError(f"{error}\nRun this instead: {command}") from None
                check_whole(report, args.strict)
                format = args.format or format_for(args.output)
                if answer is not None:
                    deliver(answer, format, args.output, [*map(Path, report.files)])
        finally:  # any other error is a fault of ours, and its traceback is shown
            terminal.show_ending(report)
            if args.report:
                write_report(report, args.report)
    return EXIT_STATUS[report.status]


def _with_flag(words: list[str], flag: str) -> str:
    end = words.index("--") if "--" in words else len(words)
    return shlex.join(["auto_tool_agent", *words[:end], *shlex.split(flag), *words[end:]])


def options_from(args: argparse.Namespace) -> Options:
    given = {field.name: getattr(args, field.name, None) for field in dataclasses.fields(Options)}
    given["data_dir"] = find_data_dir(args.data_dir)
    if given["schema"]:
        from auto_tool_agent.output.schema import read_schema

        given["schema"] = read_schema(given["schema"])
    values = {name: tuple(dict.fromkeys(value)) if isinstance(value, list) else value for name, value in given.items()}
    return Options(**{name: value for name, value in values.items() if value})  # type: ignore[arg-type]


def load_environment(options: Options) -> Environment:
    """The command owns its process, so it can make libraries see an empty value as unset, and the user's own `.env`."""
    environment = Environment.load(options.working_dir, options.data_dir)
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
    os.environ.update({name: value for name, value in environment.values.items() if _READ_BY_LIBRARIES.fullmatch(name)})
    return environment
