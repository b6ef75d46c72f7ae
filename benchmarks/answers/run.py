"""Measure how often the agent's answer is right.

There are twenty requests: ten about AWS (moto), eight about files and two about a web API, all on this computer.
Thirteen are everyday. Seven are hard: a second call for each item, two regions, a join, dates, nested data, pages.
The seed makes the data, but for the ids that moto chooses. Each right answer is computed from that data.

`--set audits` asks twenty others, all about AWS, whose subjects come from Steampipe and Prowler. Seven listings and six
filters count as everyday. Seven audits, which need a second call for each item or a join, count as hard.

`--set tables` asks twenty about untidy tables, five of them in PostgreSQL, which it starts on loopback. Means, medians
and missing values count as everyday. The row before, text with numbers in it, and questions of two steps count as hard.
`--set tables-2` to `--set tables-13` each ask twenty more of those kinds, with other subjects, files and wordings.
The product was mended with those up to `tables-10` in view. The last three are held out.
`--set tables-tuning` asks ten others about files. Make choices on those, such as between SQL and Python.

Requests are asked one at a time, each by a new process with an empty data folder, so no tool or recipe carries over.
The model is whichever the environment gives: start `auto_tool_agent model serve` and set OPENAI_BASE_URL.
AWS variables are replaced by ones that point at moto. A time is that of the whole process.

  right    exit status 0, and the expected rows
  wrong    exit status 0, and anything else: the worst outcome, since nothing warns the user
  failed   any other exit status, or out of time

Column names, extra columns and row order are ignored. A mapping may stand for rows, and an ARN or URL for the name
that ends it; numbers may be off by 0.01. A missing, extra or mismatched row is wrong. Since names are ignored,
a right value under a misleading name passes.
"""

import argparse
import json
import logging
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from random import Random

import about_audits
import about_aws
import about_database
import about_files
import about_tables
import about_tables_tuning
import about_web
import boto3
from moto.server import ThreadedMotoServer
from scoring import is_right

SETS = {
    "general": [about_aws, about_files, about_web],
    "audits": [about_audits],
    "tables": [about_tables, about_database],
    **{f"tables-{n}": [import_module(f"about_{one}_{n}") for one in ("tables", "database")] for n in range(2, 14)},
    "tables-tuning": [about_tables_tuning],
}
IN_DATABASE = [subject for subjects in SETS.values() for subject in subjects if "database" in subject.__name__]


@dataclass(frozen=True)
class Task:
    name: str
    level: str
    prompt: str
    request: str
    expected: object
    flags: list[str]


def main():
    options = parse_options()
    logs = (options.logs or Path(tempfile.mkdtemp(prefix="answers-"))).resolve()
    logs.mkdir(parents=True, exist_ok=True)
    results = []
    with tempfile.TemporaryDirectory() as folder, mock_aws() as client, ExitStack() as servers:
        sources = {subject: source_for(subject, Path(folder), client, servers) for subject in SETS[options.set]}
        for task in list(make_tasks(options.seed, options.only, sources)):
            verdict, seconds, requests = attempt(task, folder, logs, options)
            print(f"{task.name:16} {verdict:6} {seconds:6.1f} s {requests:>3} model requests", flush=True)
            results.append((task.level, verdict, seconds))
    print()
    for level in ["everyday", "hard"]:
        summarize(level, [result for result in results if result[0] == level])
    summarize("all", results)
    print(f"Logs and answers: {logs}")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument("--set", choices=SETS, default="general", help="default: general")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="some of the set's requests, by their names")
    parser.add_argument("--seconds", type=float, default=240, help="the limit for each request; default: 240")
    parser.add_argument("--bare", action="store_true", help="ask bare.py in place of the agent")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="default: a new temporary folder, which is kept")
    options = parser.parse_args()
    names = [make.__name__ for subject in SETS[options.set] for make in subject.EVERYDAY + subject.HARD]
    options.only = options.only or names
    if unknown := [name for name in options.only if name not in names]:
        parser.error(f"the set {options.set} has no request {unknown[0]}. Choose from: {', '.join(names)}")
    return options


@contextmanager
def mock_aws():
    """Point this process and its children at moto alone, and yield `client(service, region)`."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    direct = ",".join(filter(None, ["127.0.0.1", os.getenv("no_proxy"), os.getenv("NO_PROXY")]))
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        MOTO_EC2_LOAD_DEFAULT_AMIS="false",  # slow to load, and no request is about them
        NO_PROXY=direct,
        no_proxy=direct,
    )
    try:
        yield boto3.Session().client
    finally:
        server.stop()


def source_for(subject, folder, client, servers):
    """Where the subject's requests put their data."""
    if subject in IN_DATABASE:
        return servers.enter_context(about_database.database())
    if subject is about_web:
        return servers.enter_context(about_web.web_api())
    return client if subject in (about_aws, about_audits) else folder


def make_tasks(seed, only, sources):
    """Each task draws its own random numbers, so its data is the same whichever others are chosen."""
    for subject, source in sources.items():
        prompt = "aws.md" if subject in (about_aws, about_audits) else "generic.md"
        flags = ["--database", about_database.VARIABLE] * (subject in IN_DATABASE)
        for make in subject.EVERYDAY + subject.HARD:
            if (name := make.__name__) in only:
                level = "hard" if make in subject.HARD else "everyday"
                yield Task(name, level, prompt, *make(Random(f"{seed} {name}"), source), flags)


def attempt(task, folder, logs, options, python=sys.executable):
    """Return the verdict, the seconds taken and the number of model requests."""
    answer, report = logs / f"{task.name}.answer.json", logs / f"{task.name}.report.json"
    answer.unlink(missing_ok=True)
    report.unlink(missing_ok=True)
    (logs / f"{task.name}.task.json").write_text(json.dumps(asdict(task), indent=2))
    program = [Path(__file__).resolve().with_name("bare.py")] if options.bare else ["-m", "auto_tool_agent"]
    with tempfile.TemporaryDirectory() as data, (logs / f"{task.name}.log").open("w") as log:
        arguments = ["-v", "-d", data, "-s", task.prompt, "-f", "json", "-o", answer, "--report", report, task.request]
        started = time.perf_counter()
        status = run([python, *program, *task.flags, *arguments], folder, log, options.seconds)
        seconds = time.perf_counter() - started
    verdict = "failed" if status != 0 else "right" if is_right(read_json(answer), task.expected) else "wrong"
    return verdict, seconds, (read_json(report) or {}).get("model_requests", "?")


def run(command, folder, log, seconds):
    """Return the exit status, or None if time ran out."""
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(seconds)
        process.send_signal(signal.SIGINT)  # lets it stop its jail and write its report
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
    return None


def read_json(path):
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def summarize(label, results):
    if results:
        _, verdicts, seconds = zip(*results, strict=True)
        counts = Counter(verdicts)
        totals = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ["right", "wrong", "failed"])
        print(f"{label:9} {totals} of {len(results)}; median {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
