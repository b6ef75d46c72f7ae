"""The share of the bins' room that is filled, over twenty lists of sizes. The program runs in a process of its own."""

import json
import subprocess
import sys
from random import Random

CAPACITY = 100


def evaluate(program_path: str) -> dict[str, float]:
    jobs = [Random(seed).choices(range(10, 71), k=60) for seed in range(20)]
    done = subprocess.run([sys.executable, program_path], input=json.dumps(jobs), capture_output=True, text=True)
    if done.returncode:
        raise ValueError(f"The program failed: {done.stderr[-300:]}")
    packings = json.loads(done.stdout.splitlines()[-1])
    for sizes, bins in zip(jobs, packings, strict=True):
        if sorted(size for one in bins for size in one) != sorted(sizes):
            raise ValueError("Each size must be in exactly one bin.")
        if max(map(sum, bins)) > CAPACITY:
            raise ValueError("A bin holds more than its capacity.")
    return {"combined_score": sum(map(sum, jobs)) / (CAPACITY * sum(map(len, packings)))}
