"""Times `solve fast` with three candidates against one, as whole processes, with a model that takes 2 s a reply.

  candidates   until the last candidate is scored. This is the ratio with a target: at most 1.3.
  whole run    with the merge, which is one more reply after the others. One candidate has nothing to merge.

Each agent's one reply is a different program, and a real evaluator scores it in a real jail.
"""

import argparse
import itertools
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

scripted = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "scripted.py"))

SECONDS, TARGET = 2, 1.3
EVALUATOR = 'import runpy\n\ndef evaluate(path):\n    return {"combined_score": runpy.run_path(path)["f"]()}\n'


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = [(timed(1), timed(3)) for _ in range(parser.parse_args().rounds)]
    ratios = []
    for place, name in enumerate(["candidates", "candidates, from the first request", "whole run"]):
        one, three = (statistics.median(times[place] for times in side) for side in zip(*rounds, strict=True))
        ratios.append(three / one)
        print(f"{name:36} one {one:5.2f} s   three {three:5.2f} s   ratio {ratios[-1]:.2f}")
    return 0 if max(ratios[:2]) <= TARGET else 1


def timed(candidates):
    numbers, asked = itertools.count(1), []

    def reply(_):
        asked.append(time.monotonic())
        return scripted["Delayed"](SECONDS, f"```python\ndef f():\n    return {next(numbers)}\n```")

    with tempfile.TemporaryDirectory() as folder, scripted["ScriptedModel"]([reply] * 4) as model:
        Path(folder, "evaluator.py").write_text(EVALUATOR)
        words = f"solve fast --candidates {candidates} --evaluator evaluator.py -d data --model openai/scripted f"
        command, started = [sys.executable, "-m", "auto_tool_agent", *words.split()], time.monotonic()
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, env=os.environ | model.env, **pipes) as process:
            lines = [(time.monotonic(), line) for line in process.stderr]
        if process.returncode:
            sys.exit("".join(line for _, line in lines))
        scored = next(when for when, line in lines if line.startswith(f"Candidate {candidates} "))
        return scored - started, scored - asked[0], time.monotonic() - started


if __name__ == "__main__":
    sys.exit(main())
