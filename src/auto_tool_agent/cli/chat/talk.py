"""The chat's loop: read a line, and carry out its command or ask it."""

import argparse
import signal
import sys
from contextlib import closing
from typing import NoReturn

from auto_tool_agent.cli.chat.commands import Commands, Leave, is_command
from auto_tool_agent.cli.chat.lines import Lines
from auto_tool_agent.cli.chat.turn import Questions, take_turn
from auto_tool_agent.cli.running import load_environment
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Notice
from auto_tool_agent.core.preferences import read_preferences
from auto_tool_agent.core.settings import find_data_dir
from auto_tool_agent.output.cells import harmless
from auto_tool_agent.public.chat import Chat

_GREETING = "Ask in plain words. /help lists the commands, Ctrl-C stops a turn, Ctrl-D leaves."


def talk(options: argparse.Namespace) -> int:
    given = {name: value for name, value in vars(options).items() if value and name not in ("load", "verbose", "quiet")}
    questions = Questions()
    chat = Chat(read_preferences(find_data_dir(options.data_dir)) | given, questions.put)
    load_environment(chat.settings)
    with closing(chat), Terminal(options.verbose, options.quiet) as terminal:
        lines = Lines()
        commands = Commands(chat, lines.edit)
        news = commands.load(options.load) if options.load else ""
        chat.change()  # so that a wrong prompt is named now
        if not terminal.questioner:
            raise UsageError("chat needs a terminal on stdin and stderr. In a script, use ask and ask --continue.")
        for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            signal.signal(ending, _end)
        terminal(Notice(_GREETING))
        while True:
            try:
                if news:
                    print(harmless(news), file=sys.stderr)
                news, line = "", lines.read(commands.completions)
                if is_command(line):
                    news = commands.carry_out(line)
                elif line:
                    take_turn(chat, line, terminal, questions)
            except AgentError as error:
                news = f"Error: {error}"
            except KeyboardInterrupt:
                continue
            except (EOFError, Leave):
                return 0


def _end(*_: object) -> NoReturn:
    raise SystemExit(130)
