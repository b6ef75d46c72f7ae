"""The tutorial's commands run in a shell and print what it shows. The scripted model gives the real model's reply."""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
REPLY = re.findall(r"^SELECT .*", TUTORIAL, re.M)[0]
VARIES = re.compile(r"(?<=^Model: ).*|(?<=^Answered \| )\S+(?= \| wrote)|[\d.,]+(?= s\b| tokens| \+)|\$[\d.]+", re.M)


def blocks_of(page):
    return [(token.info, token.content) for token in MarkdownIt().parse(page) if token.type == "fence"]


def steady(output):
    """Without the model's name, the times, the tokens and the cost."""
    return VARIES.sub("#", output.replace("cost unknown", "$0"))


@pytest.fixture
def home(tmp_path, monkeypatch, scripted):
    """A home folder as the tutorial's first step leaves it, with the tests' own Python as the installed one."""
    home = tmp_path / "home"
    home.mkdir()
    (home / "agent-venv").symlink_to(sys.prefix)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(Path(sys.prefix, "bin")), prepend=os.pathsep)
    monkeypatch.setenv("AUTO_TOOL_AGENT_DATA_DIR", str(home / ".auto_tool_agent"))  # an editable install has another
    return home


def shell(commands, folder, env=None):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(["sh", "-ec", commands], cwd=folder, env=env, **options)


def test_the_tutorial_ends_in_a_promoted_tool_and_a_nightly_replay(home, scripted, embedded):
    scripted.replies.append(REPLY)
    install, *blocks = blocks_of(TUTORIAL)
    assert "pip install" in install[1]
    costs = home / "costs"

    for (kind, commands), (next_kind, shown) in pairwise(blocks):
        if kind == "sh":
            done = shell(commands.replace("--model local ", ""), costs if costs.exists() else home)
            assert done.returncode == 0, done.stdout
            assert steady(done.stdout.replace(str(home), "~")) == steady(shown if next_kind == "text" else "")
    assert (home / ".auto_tool_agent/tools_archive/total_cost_by_team.py").exists()

    nightly = dict(blocks)["crontab"].split(maxsplit=5)[5]
    as_in_cron = {name: os.environ[name] for name in ("HOME", "AUTO_TOOL_AGENT_DATA_DIR")} | {"PATH": os.defpath}
    (costs / "costs.csv").write_text("team,service,cost\nweb,compute,7\n")
    done = shell(nightly, home, as_in_cron)
    assert (done.returncode, done.stdout) == (0, "")
    assert (costs / "totals.csv").read_text() == "team,total_cost\nweb,7\n"

    (costs / "costs.csv").write_text("team,service,price\nweb,compute,8\n")
    assert shell(nightly, home, as_in_cron).returncode == 1
    assert (costs / "totals.csv").read_text() == "team,total_cost\nweb,7\n"
    assert len(scripted.requests) == 1


def test_the_readme_shows_the_tool_and_the_answer_of_the_tutorial():
    _, (_, tool), (_, answer), *_ = blocks_of((ROOT / "README.md").read_text())

    assert tool in TUTORIAL
    assert answer in TUTORIAL
