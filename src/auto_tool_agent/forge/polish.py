"""Makes tools' files fit for a pull request, as far as ruff can do that safely."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from auto_tool_agent.forge.lint import run_ruff
from auto_tool_agent.library.copies import Copies
from auto_tool_agent.library.version import Version

# The project's own, which a wheel cannot read from pyproject.toml.
RULES = ["E", "W", "F", "I", "B", "UP", "SIM", "C4", "RET", "PTH", "RUF", "ANN"]
_CHECK = [
    f"--select={','.join(RULES)}",
    "--ignore=ANN401",
    "--per-file-ignores=test_*.py:ANN",
    "--config=lint.isort.known-first-party=['sandbox','auto_tool_agent']",
]


def polish(versions: Sequence[Version]) -> tuple[list[Version], list[str]]:
    """Gives the mended versions, and the findings that are left for a person."""
    with tempfile.TemporaryDirectory() as folder:
        copies = Copies(Path(folder))
        for version in versions:
            copies.write(version)
        run_ruff(folder, "check", *_CHECK, "--fix-only")
        run_ruff(folder, "format")
        findings = run_ruff(folder, "check", *_CHECK, "--output-format=concise").splitlines()
        mended = [(version, copies.read(version.name)) for version in versions]
    return [replace(old, source=new.source, tests=new.tests) for old, new in mended], findings
