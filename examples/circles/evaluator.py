"""The sum of radii of a valid packing. The checks are exact, so no tolerance can be farmed.

The program runs in a process of its own and gives only numbers: it cannot patch the checks, or state its own sum.
"""

import json
import subprocess
import sys
from fractions import Fraction
from itertools import combinations

COUNT = 26


def evaluate(program_path: str) -> dict[str, float]:
    done = subprocess.run([sys.executable, program_path], capture_output=True, text=True)
    if done.returncode:
        raise ValueError(f"The program failed: {done.stderr[-300:]}")
    return {"combined_score": sum_of_radii(json.loads(done.stdout.splitlines()[-1]))}


def sum_of_radii(rows: list[list[float]]) -> float:
    circles = [(Fraction(x), Fraction(y), Fraction(radius)) for x, y, radius in rows]  # NaN and infinity raise
    if len(circles) != COUNT:
        raise ValueError(f"There are {len(circles)} circles, not {COUNT}.")
    for number, (x, y, radius) in enumerate(circles):
        if not 0 < radius <= min(x, y, 1 - x, 1 - y):
            raise ValueError(f"Circle {number} has no size or leaves the square: {rows[number]}.")
    for (one, (x, y, radius)), (other, (u, v, size)) in combinations(enumerate(circles), 2):
        if (x - u) ** 2 + (y - v) ** 2 < (radius + size) ** 2:
            raise ValueError(f"Circles {one} and {other} overlap. Even 1e-16 counts, so leave a gap of 1e-9.")
    return float(sum(radius for _, _, radius in circles))
