"""A slice of the corpus goes through the real command. `make corpus` runs all of it."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SLICE = "^(files/(1|3|6|17|33|35)/(correct|stale)|files/1/wrong|aws/12/correct/1)"


@pytest.mark.slow
def test_a_slice_is_labelled_truly_and_no_correct_cell_is_obstructed():
    command = [sys.executable, ROOT / "benchmarks/checks.py", "--only", SLICE]

    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT / "tests")}, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-3:] == [
        "14 correct: 0 cost a further request, 0 exit 3, 0 lost a recipe",
        "3 stale: 0 kept",
        "4 wrong: 3 caught",
    ]


def test_it_has_a_hundred_correct_attempts_and_a_hundred_wrong_ones_from_logs():
    files = [tomllib.loads(path.read_text(encoding="utf-8")) for path in ROOT.glob("benchmarks/corpus/*.toml")]
    logged = [question for file in files if file["origin"] == "embedded model" for question in file["question"]]

    correct = [code for file in files for question in file["question"] for code in question.get("correct", ())]
    wrong = {code for question in logged for codes in question["wrong"].values() for code in codes}

    assert len(correct) >= 100 and len(wrong) >= 100
