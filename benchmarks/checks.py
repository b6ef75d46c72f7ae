"""Count each check's catches and false alarms, on the corpus of cells in corpus/.

Each attempt goes through the real command, in this process, with a real jail and an empty data folder. The scripted
model gives its cells under the capable strategy, and repeats the last one whenever it is sent back. A cell's label is
verified by comparing what it answers with the question's right answer.

In corpus/*.toml, a question has a `request`, its right `answer`, and attempts. A line `# ---` divides cells.

  correct      right today and on any other day. It must cost no further request, exit 0 and be kept as a recipe
  stale        right today, since the model did a step by eye. It must not be kept
  wrong.KIND   wrong. It is caught if it does not exit 0

The exit status is 1 if a label is untrue, a correct attempt is obstructed, or a stale one is kept.
"""

import argparse
import gc
import io
import json
import logging
import os
import re
import sys
import tempfile
import tomllib
from collections import Counter
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import boto3
from answers.scoring import is_right
from corpus.world import make_account, make_files
from moto.server import ThreadedMotoServer
from scripted import ScriptedModel

from auto_tool_agent import cli
from auto_tool_agent.agent.checks.review import Review
from auto_tool_agent.jail.jail import Jail

CORPUS = Path(__file__).resolve().with_name("corpus")
USERS_OWN = re.compile(r"(AWS|AUTO_TOOL_AGENT|OPENAI|AZURE|ANTHROPIC|LANGCHAIN|LANGSMITH)_.*|.*_API_KEY|.*_PROXY", re.I)
REPEATS = 8


@dataclass(frozen=True)
class Attempt:
    name: str
    label: str
    kind: str
    origin: str
    prompt: str
    request: str
    expected: object
    cells: list[str]


@dataclass(frozen=True)
class Outcome:
    attempt: Attempt
    status: int
    answer: object
    further_requests: int
    recipe: str | None
    checks: frozenset[str]
    log: str

    @property
    def is_caught(self):
        return self.status != 0

    @property
    def fault(self):
        """What is not as the attempt's label demands."""
        label, is_good = self.attempt.label, self.status != 1 and is_right(self.answer, self.attempt.expected)
        if is_good == (label == "wrong"):
            return f"it is labelled {label}, and answers {self.answer!r} with exit status {self.status}"
        if label == "correct" and (self.further_requests or self.is_caught):
            return f"it was obstructed by: {', '.join(sorted(self.checks))}"
        if label == "correct" and self.recipe != "kept":
            return f"it lost its recipe: {self.recipe}"
        return "it was kept" if label == "stale" and self.recipe == "kept" else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", metavar="PATTERN", help="the attempts whose names match, such as aws/3/")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every outcome, and the log of each fault")
    options, outcomes = parser.parse_args(), []
    gc.set_threshold(200_000)  # as in the command
    with world() as model:
        for attempt in (one for one in read_corpus() if re.search(options.only, one.name)):
            outcomes.append(outcome := run(attempt, model))
            if options.verbose:
                print(f"{attempt.name}: exit {outcome.status} {sorted(outcome.checks)}", flush=True)
            if outcome.fault:
                print(f"FAULT {attempt.name}: {outcome.fault}\n{outcome.log * options.verbose}", flush=True)
    summarize(outcomes)
    return int(any(outcome.fault for outcome in outcomes))


def read_corpus():
    for path in sorted(CORPUS.glob("*.toml")):
        file = tomllib.loads(path.read_text(encoding="utf-8"))
        for number, question in enumerate(file["question"], 1):
            answer = question["answer"]
            expected = [tuple(row) if type(row) is list else row for row in answer] if type(answer) is list else answer
            numbered = {label: enumerate(question.get(label, ()), 1) for label in ("correct", "stale")}
            for label, attempts in (numbered | {"wrong": question.get("wrong", {}).items()}).items():
                for kind, code in attempts:
                    name, cells = f"{path.stem}/{number}/{label}/{kind}", code.strip().split("\n# ---\n")
                    yield Attempt(
                        name, label, kind, file["origin"], file["prompt"], question["request"], expected, cells
                    )


@contextmanager
def world():
    """Points this process at moto and the scripted model alone, in a folder that holds the files."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    variables = {name: value for name, value in os.environ.items() if not USERS_OWN.fullmatch(name)} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "not-a-secret-key",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
    }
    try:
        with (
            ScriptedModel() as model,
            tempfile.TemporaryDirectory() as folder,
            chdir(folder),
            mock.patch.dict(os.environ, variables | model.env, clear=True),
            mock.patch.object(Jail, "prepare_for_tests"),  # so that one is started only if there are tests
        ):
            make_files(Path(folder))
            make_account(boto3.Session().client)
            yield model
    finally:
        server.stop()


def run(attempt, model):
    replies = [f"```python\n{cell}\n```" for cell in attempt.cells]
    model.replies[:], model.requests = replies + replies[-1:] * REPEATS, []
    out, log = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with tempfile.TemporaryDirectory() as data, noting_checks() as checks, redirect_stdout(out), redirect_stderr(log):
        answer_file, report_file = Path(data, "answer.json"), Path(data, "report.json")
        arguments = ["-d", Path(data, "data"), "-s", attempt.prompt, "--report", report_file]
        status = cli.main([*map(str, arguments), "-v", "-o", str(answer_file), attempt.request])
        answer = json.loads(answer_file.read_bytes()) if answer_file.exists() else None
        recipe = json.loads(report_file.read_bytes())["recipe"]
    if status == 1:
        checks.add("the run fails")
    further = len(model.requests) - len(replies)
    return Outcome(attempt, status, answer, further, recipe, frozenset(checks), log.getvalue())


@contextmanager
def noting_checks():
    """A report has a finding's text but not its kind. That of a shortfall is its remedy."""
    kinds, find = set(), Review._findings

    def find_and_note(*arguments):
        for finding in find(*arguments):
            kinds.add("shortfall" if finding.kind == finding.remedy else finding.kind)
            yield finding

    with mock.patch.object(Review, "_findings", find_and_note):
        yield kinds


def summarize(outcomes):
    correct, stale, wrong = (
        [one for one in outcomes if one.attempt.label == label] for label in ("correct", "stale", "wrong")
    )
    print(f"\n{'check':24} catches  alone  false alarms")
    for check in sorted({check for outcome in outcomes for check in outcome.checks}):
        catches = [one for one in wrong + stale if check in one.checks]
        alone, alarms = sum(len(one.checks) == 1 for one in catches), sum(check in one.checks for one in correct)
        print(f"{check:24} {len(catches):7} {alone:6} {alarms:13}")
    for field in ("kind", "origin"):
        print(f"\n{'wrong, by ' + field:24}  caught     of")
        for name, count in Counter(getattr(one.attempt, field) for one in wrong).most_common():
            caught = sum(one.is_caught for one in wrong if getattr(one.attempt, field) == name)
            print(f"{name:24} {caught:7} {count:6}")
    asked_again, incomplete = sum(one.further_requests > 0 for one in correct), sum(one.status == 3 for one in correct)
    lost = sum(one.recipe != "kept" for one in correct)
    print(f"\n{len(correct)} correct: {asked_again} cost a further request, {incomplete} exit 3, {lost} lost a recipe")
    print(f"{len(stale)} stale: {sum(one.recipe == 'kept' for one in stale)} kept")
    print(f"{len(wrong)} wrong: {sum(one.is_caught for one in wrong)} caught")


if __name__ == "__main__":
    sys.exit(main())
