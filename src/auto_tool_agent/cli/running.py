"""What every command that runs written code does around it: settings, progress, history, output and exit status."""

import argparse
import dataclasses
import os
import re
import shlex
import signal
import time
from collections.abc import Callable
from pathlib import Path

from auto_tool_agent.api import Run
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, NeedsGrant, UsageError
from auto_tool_agent.core.report import EXIT_STATUS, Report
from auto_tool_agent.core.settings import Settings, find_data_dir
from auto_tool_agent.history.recorder import Recorder
from auto_tool_agent.output.delivery import check_destination, deliver
from auto_tool_agent.output.formats import format_for

_READ_BY_LIBRARIES = re.compile(r"(HTTPS?|ALL|NO)_PROXY|\w+_CA_BUNDLE|SSL_CERT_\w+|HF_\w+|AWS_\w+_FILE", re.I)


def run_and_deliver(options: argparse.Namespace, request: Callable[[], str], work: Callable[[Run], Answer]) -> int:
    report, started = Report(), time.monotonic()
    if options.report:
        check_destination(options.report)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Terminal(verbose=options.verbose, quiet=options.quiet) as terminal:
        recorder = Recorder(report, terminal)
        try:
            if options.output:
                check_destination(options.output)
            settings = settings_from(options)
            run = Run(request(), settings, load_environment(settings), report, recorder, terminal.questioner)
            recorder.start(run.request, settings.data_dir)
            answer = work(run)
            if options.strict and report.status == "incomplete":
                raise AgentError("The answer is incomplete, and --strict was given.")
            deliver(answer, options.format or format_for(options.output), options.output, [*map(Path, report.files)])
        except NeedsGrant as error:
            report.status = "failed"
            report.error = f"{error}\nRun this instead: {_with_flag(options.command_line, error.flag)}"
        except AgentError as error:
            report.status, report.error = "usage" if isinstance(error, UsageError) else "failed", str(error)
        except OSError as error:
            report.status, report.error = "failed", str(error)
        except KeyboardInterrupt:
            report.status, report.error = "interrupted", "Interrupted."
        except Exception as error:  # a fault of ours: its traceback is shown, and no record may say "answered"
            report.status, report.error = "failed", f"{type(error).__name__}: {error}"
            raise
        finally:
            report.seconds = round(time.monotonic() - started, 3)
            recorder.finish()
            terminal.show_ending(report)
            if options.report:
                write_report(report, options.report)
    return EXIT_STATUS[report.status]


def _with_flag(words: list[str], flag: str) -> str:
    end = words.index("--") if "--" in words else len(words)
    return shlex.join(["auto_tool_agent", *words[:end], *shlex.split(flag), *words[end:]])


def write_report(report: Report, path: Path) -> None:
    deliver(Answer.of(report), "json", path)


def settings_from(options: argparse.Namespace) -> Settings:
    given = {field.name: getattr(options, field.name, None) for field in dataclasses.fields(Settings)}
    given["data_dir"] = find_data_dir(options.data_dir)
    values = {name: tuple(dict.fromkeys(value)) if isinstance(value, list) else value for name, value in given.items()}
    return Settings(**{name: value for name, value in values.items() if value})  # type: ignore[arg-type]


def load_environment(settings: Settings) -> Environment:
    """The command owns its process, so it can make libraries see an empty value as unset, and the user's own `.env`."""
    environment = Environment.load(settings.working_dir, settings.data_dir)
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
    os.environ.update({name: value for name, value in environment.values.items() if _READ_BY_LIBRARIES.fullmatch(name)})
    return environment
