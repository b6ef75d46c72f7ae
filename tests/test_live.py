"""The real embedded model, on the demo."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.live
def test_the_demo_gives_the_right_table_through_a_tool_that_the_model_wrote():
    demo = Path(__file__).parents[1] / "examples/demo.py"
    environment = os.environ | {"AUTO_TOOL_AGENT_MODEL": "local"}

    done = subprocess.run([sys.executable, demo], env=environment, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
    buckets = re.findall(r"\w+-\d{4}", done.stdout.splitlines()[0])
    table = done.stdout.partition("The answer:")[2].partition("\n\n")[2].partition("\n\n")[0].strip().splitlines()
    assert "@tool\ndef " in done.stdout
    assert sorted(bucket for row in table[2:] for bucket in buckets if bucket in row) == sorted(buckets)
    assert len(table) == 2 + len(buckets) == 5
    assert "The second answer, after 0 model requests" in done.stdout
