"""Measure whether a library of tools makes the next answer better and cheaper.

There are forty requests, in ten families of four: six families about files and four about AWS (moto). A family's later
requests have another value, another file or other words. Five are near misses, which need other code.

The side "library" asks them all in one data folder, which grows from family to family. The side "empty" asks each in a
new one. Every request has --fresh, so none is replayed. Tokens written are those of all of a run's model requests.
The model, the verdicts and the scoring are those of run.py.

The logs' folder keeps the data, each side's data folders, and each accepted cell, as SIDE/FAMILY-N.cell.py. A run with
the same --logs goes on where the last one stopped, and its summary covers both.
"""

import argparse
import json
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

from about_families import FIRST, OF_AWS, OF_FILES
from run import mock_aws, read_json, run
from scoring import is_right

SIDES = ["library", "empty"]
FAMILIES = {family.__name__: family for family in OF_FILES + OF_AWS}


def main():
    options = parse_options()
    logs = (options.logs or Path(tempfile.mkdtemp(prefix="reuse-"))).resolve()
    (folder := logs / "work").mkdir(parents=True, exist_ok=True)
    print(f"Logs, answers and cells: {logs}", flush=True)
    with mock_aws() as client:
        for name in options.only:
            is_of_aws = FAMILIES[name] in OF_AWS
            requests = list(FAMILIES[name](Random(f"{options.seed} {name}"), client if is_of_aws else folder))
            for side in options.sides:
                for number, (kind, request, expected) in enumerate(requests, 1):
                    task = {"name": f"{name}-{number}", "kind": kind, "request": request, "expected": expected}
                    task["prompt"] = "aws.md" if is_of_aws else "generic.md"
                    print(line_for(side, result_of(task, side, logs, options)), flush=True)
    print()
    for side in SIDES:
        summarize(side, results_of(side, logs))
    compare(*(results_of(side, logs) for side in SIDES))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES), help="some of the families")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES, help="default: both")
    parser.add_argument(
        "--share-first", action="store_true", help="count a family's first request on both sides, and ask it only once"
    )
    parser.add_argument("--seconds", type=float, default=240, help="the limit for each request; default: 240")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="default: a new temporary folder, which is kept")
    return parser.parse_args()


def result_of(task, side, logs, options):
    (logs / side).mkdir(exist_ok=True)
    kept, is_shared = logs / side / f"{task['name']}.result.json", options.share_first and task["kind"] == FIRST
    shared = read_json(logs / "library" / kept.name) if is_shared else None
    result = read_json(kept) or (shared and shared | {"shared": True}) or attempt(task, side, logs, options.seconds)
    kept.write_text(json.dumps(result, indent=2))
    return result


def attempt(task, side, logs, limit):
    stem = logs / side / task["name"]
    data = logs / side / "data" if side == "library" else Path(tempfile.mkdtemp(".data", f"{stem.name}-", stem.parent))
    answer, report_file = stem.with_suffix(".answer.json"), stem.with_suffix(".report.json")
    arguments = ["-v", "--fresh", "-d", data, "-s", task["prompt"], "-f", "json", "-o", answer, "--report", report_file]
    started = time.perf_counter()
    with stem.with_suffix(".log").open("w") as log:
        status = run([sys.executable, "-m", "auto_tool_agent", *arguments, task["request"]], logs / "work", log, limit)
    seconds, report = time.perf_counter() - started, read_json(report_file) or {}
    if status == 0:
        stem.with_suffix(".cell.py").write_text(accepted_cell(data, report["run_id"]))
    return task | {
        "verdict": "failed" if status != 0 else "right" if is_right(read_json(answer), task["expected"]) else "wrong",
        "seconds": round(seconds, 1),
        "written": report.get("output_tokens", 0),
        "read": report.get("input_tokens", 0),
        "model_requests": report.get("model_requests", 0),
        "reused": bool(report.get("tools_used")) and report.get("steps") == 1 and not report.get("tools_written"),
    }


def accepted_cell(data, run_id):
    """As the model wrote it."""
    with closing(sqlite3.connect(data / "state" / "history.db")) as history:
        last = "SELECT cell FROM steps WHERE run = ? ORDER BY number DESC LIMIT 1"
        return history.execute(last, [run_id]).fetchone()[0] + "\n"


def line_for(side, result):
    how = "shared" if result.get("shared") else "called" if result["reused"] else "wrote"
    figures = f"{result['written']:>5} tokens written {result['model_requests']:>2} requests {result['seconds']:6.1f} s"
    return f"{side:8} {result['name']:12} {result['kind']:14} {result['verdict']:6} {how:6} {figures}"


def results_of(side, logs):
    return [read_json(path) for path in sorted((logs / side).glob("*.result.json"))]


def summarize(side, results):
    later = [result for result in results if result["kind"] != FIRST]
    groups = {"first": [result for result in results if result["kind"] == FIRST], "later": later}
    groups |= {
        f"  {kind}": [one for one in later if one["kind"] == kind] for kind in sorted({r["kind"] for r in later})
    }
    for label, group in groups.items():
        if group:
            counts = Counter(result["verdict"] for result in group)
            verdicts = ", ".join(f"{counts[verdict]:>2} {verdict}" for verdict in ["right", "wrong", "failed"])
            written, read, called, seconds = (total(group, key) for key in ["written", "read", "reused", "seconds"])
            figures = f"{called:>2} called a tool; {written:>6,} tokens written, {read:>7,} read; {seconds:5.0f} s"
            print(f"{side:8} {label:16} {verdicts} of {len(group):>2}; {figures}")


def compare(library, empty):
    both = {one["name"] for one in library} & {one["name"] for one in empty if one["kind"] != FIRST}
    ours, theirs = (total([one for one in side if one["name"] in both], "written") for side in (library, empty))
    if theirs:
        print(f"\nOn {len(both)} later requests, the library's side wrote {ours / theirs:.2f} as many tokens.")


def total(results, key):
    return sum(result[key] for result in results)


if __name__ == "__main__":
    main()
