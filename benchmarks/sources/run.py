"""Measure how often the AWS operations that a question needs are among the briefing's candidates.

The questions and their operations are model-written. Each entry of `needs` lists operations of which any one will do.
The search was developed against tuning.toml, and never against held_out.toml. No account is read and no model is asked.
"""

import argparse
import tomllib
from collections import Counter
from pathlib import Path

from auto_tool_agent.guest.briefing.search import MOST_CANDIDATES, Search
from auto_tool_agent.intent.words import Words
from auto_tool_agent.tools.aws.quirks import quirks_of


def covers(operations, needs):
    """`read_aws` walks a listing's parents by itself, so they count as found with it."""
    keys = {operation.key for operation in operations}
    for operation in operations:
        model = operation.model
        while parent := quirks_of(model).parent:
            keys.add(f"{operation.service}:{parent.listing}")
            model = model.service_model.operation_model(parent.listing)
    return all(keys.intersection(alternatives) for alternatives in needs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions", nargs="?", choices=["held_out", "tuning"], default="held_out")
    parser.add_argument("--misses", action="store_true", help="print each question whose operations were not found")
    options = parser.parse_args()
    questions = tomllib.loads(Path(__file__).with_name(f"{options.questions}.toml").read_text())["question"]
    counts = Counter()
    for question in questions:
        search, needs = Search(Words.of(question["text"])), question["needs"]
        plan, is_sure = search.best_plan()
        is_found, is_right = covers(search.candidates(), needs), covers(plan, needs)
        counts.update(found=is_found, right=is_right, sure=is_sure, sure_and_right=is_sure and is_right)
        if options.misses and not is_found:
            print(question["text"], *(alternatives[0] for alternatives in needs), sep="\n  ")
    services = {alternatives[0].partition(":")[0] for question in questions for alternatives in question["needs"]}
    print(f"{len(questions)} questions about {len(services)} services")
    print(f"among the {MOST_CANDIDATES} candidates: {counts['found']:d}")
    print(f"in the search's own choice: {counts['right']:d}")
    print(f"where the search is sure of that: {counts['sure_and_right']:d} of {counts['sure']:d}")


if __name__ == "__main__":
    main()
