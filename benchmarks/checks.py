"""Count each check's catches and false alarms, on the corpus of cells in corpus/.

Each attempt goes through the real command, in this process, with a real jail and an empty data folder. The scripted
model gives its cells under the capable strategy, and repeats the last one whenever it is sent back. A cell's label is
verified by comparing what it answers with the question's right answer. The checks that only the small strategy heeds
are asked too, and their findings are counted but not acted on, so that one run gives the figures of all.

In corpus/*.toml, a question has a `request` about corpus/world.py and its right `answer`. Or it has a `world` of its
own: a function that makes the data and returns both. Then come its attempts, in which a line `# ---` divides cells.

  correct      right today and on any other day. It must cost no further request, exit 0 and be kept as a recipe
  stale        right today, since the model did a step by eye. It must not be kept
  wrong.KIND   wrong: one attempt or a list. It is caught if it does not exit 0

The exit status is 1 if a label is untrue, a correct attempt is obstructed, or a stale one is kept.
"""

import argparse
import gc
import importlib
import io
import json
import logging
import os
import re
import sys
import tempfile
import threading
import tomllib
from collections import Counter
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby
from pathlib import Path
from random import Random
from unittest import mock

import boto3
from answers.scoring import is_right
from corpus.world import make_account, make_files
from moto.moto_api._internal.models import moto_api_backend
from moto.server import ThreadedMotoServer
from scripted import ScriptedModel

from auto_tool_agent import cli
from auto_tool_agent.agent.checks.review import Review
from auto_tool_agent.agent.strategies.capable import CapableStrategy
from auto_tool_agent.jail.jail import Jail

CORPUS = Path(__file__).resolve().with_name("corpus")
USERS_OWN = re.compile(r"(AWS|AUTO_TOOL_AGENT|OPENAI|AZURE|ANTHROPIC|LANGCHAIN|LANGSMITH)_.*|.*_API_KEY|.*_PROXY", re.I)
LOGGED_ADDRESS = re.compile(r"127\.0\.0\.1:\d+")
REPEATS = 8
FAILS = "the run fails"


@dataclass(frozen=True)
class Attempt:
    name: str
    label: str
    kind: str
    origin: str
    prompt: str
    world: str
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
    doubts: frozenset[str]
    """The checks that would have spoken under the small strategy alone."""
    log: str

    @property
    def is_caught(self):
        return self.status != 0

    @property
    def spoke(self):
        return self.checks | self.doubts

    def is_alone(self, check):
        """Among the checks of the strategy that has it."""
        return (self.checks if check in self.checks else self.spoke) == {check}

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
    sys.path.append(str(CORPUS.with_name("answers")))  # its modules import each other by their bare names
    with servers() as model:
        for attempt in in_their_worlds(one for one in read_corpus() if re.search(options.only, one.name)):
            outcomes.append(outcome := run(attempt, model))
            if options.verbose:
                print(f"{attempt.name}: exit {outcome.status} {sorted(outcome.spoke)}", flush=True)
            if outcome.fault:
                print(f"FAULT {attempt.name}: {outcome.fault}\n{outcome.log * options.verbose}", flush=True)
    summarize(outcomes)
    return int(any(outcome.fault for outcome in outcomes))


def read_corpus():
    for path in sorted(CORPUS.glob("*.toml")):
        file = tomllib.loads(path.read_text(encoding="utf-8"))
        for number, question in enumerate(file["question"], 1):
            answer = question.get("answer")
            expected = [tuple(row) if type(row) is list else row for row in answer] if type(answer) is list else answer
            asked = file["origin"], file["prompt"], question.get("world", ""), question.get("request", ""), expected
            for label, kind, place, code in attempts_at(question):
                yield Attempt(f"{path.stem}/{number}/{label}/{place}", label, kind, *asked, code.split("\n# ---\n"))


def attempts_at(question):
    for label in ("correct", "stale"):
        yield from ((label, "", number, code.strip()) for number, code in enumerate(question.get(label, ()), 1))
    for kind, codes in question.get("wrong", {}).items():
        for number, code in enumerate([codes] if isinstance(codes, str) else codes, 1):
            yield "wrong", kind, f"{kind}/{number}", code.strip()


def in_their_worlds(attempts):
    """Yields each while the account and the current folder hold its data, and no other's."""
    client = cache(boto3.Session().client)
    for name, group in groupby(attempts, lambda attempt: attempt.world):
        moto_api_backend.reset()
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            if name:
                yield from in_own_world(list(group), client, Path(folder))
            else:
                make_files(Path(folder))
                make_account(client)
                yield from group


def in_own_world(attempts, client, folder):
    module, _, name = attempts[0].world.rpartition(".")
    make, source = getattr(importlib.import_module(module), name), client if attempts[0].prompt == "aws.md" else folder
    request, expected = make(Random(f"1 {name}"), source)  # as answers/run.py seeded it for the logged runs
    with serving(folder) as address:
        here = partial(LOGGED_ADDRESS.sub, address)
        for attempt in attempts:
            yield replace(attempt, request=here(request), expected=expected, cells=list(map(here, attempt.cells)))


@contextmanager
def serving(folder):
    """A logged cell holds the port of its day, which another program may have now."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def servers():
    """Points this process at moto and the scripted model alone."""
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
            mock.patch.dict(os.environ, variables | model.env, clear=True),
            mock.patch.object(Jail, "prepare_for_tests"),  # so that one is started only if there are tests
        ):
            yield model
    finally:
        server.stop()


def run(attempt, model):
    replies = [f"```python\n{cell}\n```" for cell in attempt.cells]
    model.replies[:], model.requests = replies + replies[-1:] * REPEATS, []
    out, log = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with tempfile.TemporaryDirectory() as data, noting_checks() as noted, redirect_stdout(out), redirect_stderr(log):
        answer_file, report_file = Path(data, "answer.json"), Path(data, "report.json")
        arguments = ["-d", Path(data, "data"), "-s", attempt.prompt, "--report", report_file]
        status = cli.main([*map(str, arguments), "-v", "-o", str(answer_file), attempt.request])
        answer = json.loads(answer_file.read_bytes()) if answer_file.exists() else None
        recipe = json.loads(report_file.read_bytes())["recipe"]
    checks = frozenset([kind for kind, is_a_doubt in noted if not is_a_doubt] + [FAILS] * (status == 1))
    doubts = frozenset(f"small: {kind}" for kind, is_a_doubt in noted if is_a_doubt)
    further = len(model.requests) - len(replies)
    return Outcome(attempt, status, answer, further, recipe, checks, doubts, log.getvalue())


@contextmanager
def noting_checks():
    """A report has a finding's text but not its kind. That of a shortfall is its remedy."""
    kinds, find = set(), Review._findings

    def find_and_note(*arguments):
        for finding in find(*arguments):
            kinds.add(("shortfall" if finding.kind == finding.remedy else finding.kind, finding.is_a_doubt))
            if not finding.is_a_doubt:
                yield finding

    with mock.patch.object(Review, "_findings", find_and_note), mock.patch.object(CapableStrategy, "looks_again", True):
        yield kinds


def summarize(outcomes):
    correct, stale, wrong = (
        [one for one in outcomes if one.attempt.label == label] for label in ("correct", "stale", "wrong")
    )
    origins = sorted({outcome.attempt.origin for outcome in outcomes})
    print(f"\n{'check':24} {'catches: ' + ', '.join(origins)}; of those, alone; false alarms")
    for check in sorted({check for outcome in outcomes for check in outcome.spoke}):
        catches = [one for one in wrong + stale if check in one.spoke]
        counts = [sum(one.attempt.origin == origin for one in catches) for origin in origins]
        counts += [sum(one.is_alone(check) for one in catches), sum(check in one.spoke for one in correct)]
        print(f"{check:24}", *(f"{count:6}" for count in counts))
    for origin in origins:
        own = [one for one in wrong if one.attempt.origin == origin]
        print(f"\n{origin}: {sum(one.attempt.origin == origin for one in correct)} correct, {len(own)} wrong")
        print(f"{'wrong, by kind':24}     of  fails exit 3 exits 0, and the small strategy doubts it")
        for kind, count in [*Counter(one.attempt.kind for one in own).most_common(), ("all", len(own))]:
            alike = [one for one in own if kind in (one.attempt.kind, "all")]
            statuses = Counter(one.status for one in alike)
            doubted = sum(bool(one.doubts) and not one.is_caught for one in alike)
            print(f"{kind:24} {count:6} {statuses[1]:6} {statuses[3]:6} {statuses[0]:6} {doubted:6}")
    asked_again, incomplete = sum(one.further_requests > 0 for one in correct), sum(one.status == 3 for one in correct)
    lost = sum(one.recipe != "kept" for one in correct)
    print(f"\n{len(correct)} correct: {asked_again} cost a further request, {incomplete} exit 3, {lost} lost a recipe")
    print(f"{len(stale)} stale: {sum(one.recipe == 'kept' for one in stale)} kept")
    print(f"{len(wrong)} wrong: {sum(one.is_caught for one in wrong)} caught")


if __name__ == "__main__":
    sys.exit(main())
