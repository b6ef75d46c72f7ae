"""The jail's side of scoring a candidate. Each public function gives a value, or None, and the output."""

import json
import math
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import dropwhile, groupby
from pathlib import Path
from typing import Any

from auto_tool_agent.tools.languages.process import ProcessResult, run_process, with_note

Verdict = dict[str, Any]

_CANDIDATE = re.compile(r"""(["']?)\{candidate\}\1""")
_SCORE = re.compile(r"(?:[\w ]*score\s*[:=]?\s*)?([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?))", re.I)
_SCRIPT = re.compile(r"[\w./ -]+\.(py|sh|js|php|rb|pl)")
_SHELL = shutil.which("bash") or "/bin/sh"
_UNREADABLE = "If it lies outside the working folder, add --allow-read."


def evaluate(text: str, ext: str, source: str, origin: str, seconds: float) -> Verdict:
    return _in_own_process({"source": source, "origin": origin, "candidate": str(_saved(text, ext))}, seconds)


def load_evaluator(source: str, origin: str, seconds: float) -> Verdict:
    return _in_own_process({"source": source, "origin": origin, "candidate": None}, seconds)


def run_command(text: str, ext: str, command: str, seconds: float) -> Verdict:
    path = shlex.quote(str(_saved(text, ext)))
    done = _shell(_CANDIDATE.sub(lambda _: path, command), seconds)
    output = with_note(done.stdout, done.stderr)
    if done.exit_code:
        return _verdict(None, with_note(output, f"Exit status {done.exit_code}."))
    number = _SCORE.fullmatch(done.stdout.strip().rpartition("\n")[2].strip()[:200])
    return _verdict(float(number[1]) if number else 1.0, output)


def on_patch(action: str, text: str, left_out: list[str], **arguments: Any) -> Verdict:
    """Scores a patch in a copy of the working folder. An evaluator is given that copy's path."""
    from auto_tool_agent.guest.patches import enter_patched_copy

    enter_patched_copy(_saved(text, ".patch"), left_out)
    seconds = arguments["seconds"]
    if action == "evaluate":
        evaluator = {"source": arguments["source"], "origin": arguments["origin"]}
        return _in_own_process({**evaluator, "candidate": str(Path.cwd())}, seconds)
    if action == "run_command":
        return run_command(text, ".patch", arguments["command"], seconds)
    return _share_of_tests(arguments["expected"], seconds)


def count_tests(seconds: float) -> Verdict:
    """Those that pytest runs in the working folder as it is."""
    from auto_tool_agent.guest.patches import enter_patched_copy, run_pytest

    enter_patched_copy(_saved("", ".patch"), [])
    _, ran, output = run_pytest(seconds)
    return _verdict(ran or None, output)


def _share_of_tests(expected: int, seconds: float) -> Verdict:
    """A test that a patch makes vanish, or has skipped, counts as failed."""
    from auto_tool_agent.guest.patches import run_pytest

    passed, ran, output = run_pytest(seconds)
    return _verdict(passed / max(ran, expected) if ran else None, output)


def find_command(command: str, seconds: float, needs_candidate: bool = True) -> Verdict:
    """Without running it: how it fails on a made-up candidate would prove nothing."""
    if needs_candidate and not _CANDIDATE.search(command):
        return _verdict(None, "It never names the candidate's file. Put {candidate} where that belongs.")
    if (parsed := run_process([_SHELL, "-n", "-c", command], Path.cwd(), seconds)).exit_code:
        return _verdict(None, parsed.stderr)
    problem = next(_problems_of(command, seconds), "")
    return _verdict(None if problem else 0.0, problem)


def compile_only(text: str, language: str, seconds: float) -> Verdict:
    from auto_tool_agent.tools.languages.running import ProgramFailed, check_compiles

    try:
        check_compiles(language, f"{text}\n")  # one word alone would be taken for a file's name
    except ProgramFailed as error:
        return _verdict(None, str(error))
    return _verdict(0.0, "")


def find_compiler(language: str, seconds: float) -> Verdict:
    from auto_tool_agent.tools.languages.build import toolchain

    try:
        toolchain(language)
    except RuntimeError as error:
        return _verdict(None, str(error))
    return _verdict(0.0, "")


def _verdict(value: float | None, output: str) -> Verdict:
    if value is not None and not math.isfinite(value):
        value, output = None, with_note(output, f"The score is {value}, which ranks last.")
    return {"value": value, "said": output.replace(f"{_files()}{os.sep}", "")[-100_000:]}


def _files() -> Path:
    return Path(os.environ["AUTO_TOOL_AGENT_FILES"])


def _saved(text: str, ext: str) -> Path:
    path = _files() / f"candidate{ext}"
    path.write_bytes(text.encode(errors="replace"))
    path.chmod(0o700)
    return path


def _shell(command: str, seconds: float) -> ProcessResult:
    return run_process([_SHELL, "-c", command], Path.cwd(), seconds)


def _in_own_process(arguments: dict[str, str | None], seconds: float) -> Verdict:
    """The verdict comes in a file, so neither what is printed nor an exit status can pass for one."""
    result = Path(tempfile.mkdtemp()) / "verdict"
    command = [sys.executable, "-P", "-u", "-m", "auto_tool_agent.guest.evaluator"]
    done = run_process(command, Path.cwd(), seconds, json.dumps({**arguments, "result": str(result)}), merge=True)
    output = with_note(done.stdout, done.stderr)
    if done.exit_code or not result.is_file():
        ending = f"It ended with exit status {done.exit_code} before there was a score."
        return _verdict(None, output if done.stderr else with_note(output, ending))
    value, note = json.loads(result.read_text())
    return _verdict(value, with_note(output, note))


def _problems_of(command: str, seconds: float) -> Iterator[str]:
    """A path is looked for only in the first command, since that may make what the later ones run."""
    for place, (program, *rest) in enumerate(_simple_commands(command)):
        if re.fullmatch(r"[\w+.-]+" if place else r"[\w+./ -]+", program):
            if _shell(f"command -v {shlex.quote(program)}", seconds).exit_code:
                yield f"There is no program {program}. Install it or correct its name. {_UNREADABLE}"
            elif program.startswith("python") and rest[:1] == ["-m"] and rest[1:] and not place:
                probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
                if run_process([program, "-c", probe, rest[1]], Path.cwd(), seconds).exit_code:
                    yield f"Python has no module {rest[1]}. Install it or correct its name."
        if not place and rest and _SCRIPT.fullmatch(rest[0]) and not _can_open(rest[0]):
            yield f"{rest[0]} cannot be read. Correct its name. {_UNREADABLE}"


def _simple_commands(command: str) -> Iterator[list[str]]:
    """None at all where the shell's grammar is beyond splitting into words."""
    if re.search(r"<<|\(|\bcase\b|\bsource\b|\bPATH=|^\s*\. ", re.sub(r"'[^']*'|\"[^\"]*\"", "", command)):
        return
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return
    for is_between, group in groupby(words, lambda word: word in ("&&", "||", "|", ";", "&")):
        if not is_between and (simple := list(dropwhile(re.compile(r"\w+=").match, group))):
            yield simple


def _can_open(name: str) -> bool:
    try:
        Path(name).open("rb").close()
    except OSError:
        return False
    return True
