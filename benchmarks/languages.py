"""Ask for one small program in each language, with `-s coder.md`, and check what is delivered.

The model is whichever the environment gives: start `auto_tool_agent model serve` and set OPENAI_BASE_URL.
Each request is a new process with an empty data folder. The delivered source is then run in a jail, on two inputs.

  right    the delivered source gives the expected output, and the run had run it
  unrun    it gives that output, but no cell that succeeded called run_code
  wrong    exit status 0, and any other output
  failed   any other exit status
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from sqlite3 import connect

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.options import Options
from auto_tool_agent.runner.run import start_run
from auto_tool_agent.tools.languages.table import read_languages

REQUEST = "In {}, write a program that reads a number n and prints the sum of the squares from 1 to n."
EXPECTED = {"3\n": "14", "20\n": "2870"}
SPELLINGS = {"cpp": "C++", "php": "PHP", "javascript": "JavaScript"}


def main():
    options = parse_options()
    logs = (options.logs or Path(tempfile.mkdtemp(prefix="languages-"))).resolve()
    right = 0
    for language in options.only:
        (logs / language).mkdir(parents=True, exist_ok=True)
        verdict, report = attempt(language, logs / language, options.seconds)
        seconds, requests = report.get("seconds", 0), report.get("model_requests", "?")
        print(f"{language:11} {verdict:6} {seconds:6.1f} s {requests:>3} model requests", flush=True)
        right += verdict == "right"
    print(f"{right} right of {len(options.only)}. Logs and programs: {logs}")


def parse_options():
    names = list(read_languages())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--seconds", type=float, default=300, help="the limit for each request; default: 300")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="default: a new temporary folder, which is kept")
    return parser.parse_args()


def attempt(language, logs, seconds):
    """Return the verdict and the run's report."""
    program, report = logs / f"program{read_languages()[language].endings[0]}", logs / "report.json"
    report.unlink(missing_ok=True)
    request = REQUEST.format(SPELLINGS.get(language, language.capitalize()))
    with tempfile.TemporaryDirectory() as folder, (logs / "log").open("w") as log:
        options = Options(Path(folder, "data"), Path(folder, "work"), Path(folder, "files"))
        options.working_dir.mkdir()
        flags = ["-d", options.data_dir, "-o", program, "--report", report, "--deadline", str(seconds)]
        command = [sys.executable, "-m", "auto_tool_agent", "-v", "-s", "coder.md", *flags, request]
        if subprocess.call(command, cwd=options.working_dir, stdin=subprocess.DEVNULL, stdout=log, stderr=log):
            verdict = "failed"
        elif last_numbers(language, program.read_text(), options) != list(EXPECTED.values()):
            verdict = "wrong"
        else:
            verdict = "right" if has_run_a_program(options.data_dir) else "unrun"
    return verdict, json.loads(report.read_text()) if report.exists() else {}


def last_numbers(language, source, options):
    """The last number that the program prints for each input. It may prompt, and label its result."""
    code = f"final_answer([run_code({language!r}, {source!r}, text).check()['stdout'] for text in {list(EXPECTED)}])"
    with start_run("", options, lambda _: None, Environment(), is_recorded=False) as run:
        outputs = run.in_runtime(lambda runtime, _: runtime.interpreter.run(code).answer or Answer.of(None)).value
    return outputs and ["".join(re.findall(r"\d+", output)[-1:]) for output in outputs]


def has_run_a_program(data_dir):
    with closing(connect(data_dir / "state" / "history.db")) as history:
        return any("run_code(" in cell for (cell,) in history.execute("SELECT cell FROM steps WHERE NOT failed"))


if __name__ == "__main__":
    main()
