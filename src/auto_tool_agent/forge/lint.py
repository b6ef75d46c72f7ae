"""Runs ruff on tools: for the faults that break code, and to make a promoted tool fit for a pull request."""

import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruff import find_ruff_bin

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.guest.known import CELL_FUNCTIONS
from auto_tool_agent.library.folder import ToolFolder
from auto_tool_agent.library.version import Version

# Undefined names, format strings that cannot work, and statements out of place. Syntax errors are always reported.
_BREAKING = "F821,F823,F501,F502,F503,F505,F506,F507,F508,F509,F521,F524,F525,F701,F702,F704,F706,F707,PLE0117,PLE1142"
_TIDYING = "I001,F401,F541,F632,W605,UP006,UP007,UP045"
_OPTIONS = [
    "--isolated",
    "--no-cache",
    "--quiet",
    "--no-respect-gitignore",
    "--line-length=120",
    "--target-version=py311",
]
# The project's own, which a wheel cannot read from pyproject.toml.
RULES = ["E", "W", "F", "I", "B", "UP", "SIM", "C4", "RET", "PTH", "RUF", "ANN"]
_CHECK = [
    f"--select={','.join(RULES)}",
    "--ignore=ANN401",
    "--per-file-ignores=test_*.py:ANN",
    "--config=lint.isort.known-first-party=['sandbox','auto_tool_agent']",
]


@dataclass(frozen=True)
class Linted:
    source: str
    faults: list[str]


def lint(files: Mapping[str, str], tidy: bool) -> dict[str, Linted]:
    """Lints all the files at once. A person's files are not tidied, so that they stay as that person wrote them."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"m{number}.py") for number, name in enumerate(files)}
        for name, path in paths.items():
            path.write_text(files[name], encoding="utf-8")
        mending = [
            f"--extend-select={_TIDYING}",
            "--fix",
            "--config=lint.isort.known-first-party=['sandbox','auto_tool_agent']",
        ]
        found = run_ruff(
            folder, "check", f"--select={_BREAKING}", "--ignore-noqa", "--output-format=json", *mending * tidy
        )
        faults: dict[str, list[str]] = {path.name: [] for path in paths.values()}
        lines = {path.name: path.read_text(encoding="utf-8").split("\n") for path in paths.values()}
        for finding in json.loads(found):
            if finding["code"] not in _TIDYING.split(","):
                file = Path(finding["filename"]).name
                faults[file].append(_describe(finding, lines[file]))
        if tidy and not any(faults.values()):
            run_ruff(folder, "format")
        return {
            name: Linted(path.read_text(encoding="utf-8"), list(dict.fromkeys(faults[path.name])))
            for name, path in paths.items()
        }


def run_ruff(folder: str, command: str, *options: str) -> str:
    arguments = [find_ruff_bin(), command, *_OPTIONS, *options, "."]
    done = subprocess.run(arguments, cwd=folder, env={}, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, 1):
        raise AgentError(f"ruff failed: {done.stderr.strip()}")
    return done.stdout


def _describe(finding: dict[str, Any], lines: list[str]) -> str:
    line = lines[min(finding["location"]["row"], len(lines)) - 1].strip()
    only_in_cells = any(f"`{name}`" in finding["message"] for name in CELL_FUNCTIONS)
    hint = " (a tool returns its value; only the cell can call this)" if only_in_cells else ""
    kind = "Syntax error: " if finding["code"] == "invalid-syntax" else ""
    return f"{kind}{finding['message']}{hint}" + (f", in: {line[:160]}" if line else "")


def polish(versions: Sequence[Version]) -> tuple[list[Version], list[str]]:
    """Gives the mended versions, and the findings that are left for a person."""
    with tempfile.TemporaryDirectory() as folder:
        copies = ToolFolder(Path(folder))
        for version in versions:
            copies.write(version)
        run_ruff(folder, "check", *_CHECK, "--fix-only")
        run_ruff(folder, "format")
        findings = run_ruff(folder, "check", *_CHECK, "--output-format=concise").splitlines()
        mended = [(version, copies.read(version.name)) for version in versions]
    return [replace(old, source=new.source, tests=new.tests) for old, new in mended], findings
