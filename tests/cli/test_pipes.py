"""A reader that leaves early, as `head` does, costs a command neither its quiet nor its exit status."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("words", "gone", "status"),
    [("--help", "stdout", 0), ("recipes list", "stdout", 0), ("recipes show nothing", "stderr", 2)],
)
def test_a_command_outlasts_its_reader(words, gone, status, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run(
            [sys.executable, "-m", "auto_tool_agent", *words.split()],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, gone: pipe},
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        )

    assert (done.returncode, done.stdout or done.stderr or b"") == (status, b"")
