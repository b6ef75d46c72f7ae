"""The static checks of a tool: ruff's, and adding the imports that it lacks or refusing those that it may not use."""

import ast
import json
import re
import subprocess
import symtable
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruff import find_ruff_bin

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.forge.statements import bound_names, used_names
from auto_tool_agent.guest.known import CELL_FUNCTIONS, import_for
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
_FOREIGN_TOOL = re.compile(r"^from (?:langchain|smolagents|strands)[\w.]* import ([\w, ]*\btool\b[\w, ]*)", re.M)
_PACKAGE_IMPORT = re.compile(r"^(\s*)from sandbox import (\w+)$", re.M)
_ALWAYS = {"auto_tool_agent", "sandbox", "pytest", "typing", "__future__"}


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


def with_imports(
    source: str, tools_among: Callable[[set[str]], Collection[str]], functions: Collection[str] = ()
) -> str:
    """Source that does not parse is returned as it is, for the linter to report."""
    source = _FOREIGN_TOOL.sub(_our_tool, source)
    source = _PACKAGE_IMPORT.sub(r"\1from sandbox.\2 import \2", source)
    try:
        symbols = symtable.symtable(source, "<tool>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two: it is nested too deeply
        return source
    missing = used_names(symbols) - bound_names(symbols)
    given = [f"from auto_tool_agent.tools.functions import {name}" for name in missing if name in functions]
    missing -= set(functions)
    tools = tools_among(missing)
    wanted = [f"from sandbox.{name} import {name}" if name in tools else import_for(name, source) for name in missing]
    lines = source.split("\n")
    place = _place_for_imports(source)
    return "\n".join([*lines[:place], *sorted(filter(None, [*given, *wanted])), *lines[place:]])


def _our_tool(found: re.Match[str]) -> str:
    others = [name for name in map(str.strip, found[1].split(",")) if name != "tool"]
    theirs = [found[0].removesuffix(found[1]) + ", ".join(others)] if others else []
    return "\n".join([*theirs, "from auto_tool_agent.tools import tool"])


def _place_for_imports(source: str) -> int:
    """The number of lines before the first statement that is neither the docstring nor a `__future__` import."""
    for node in ast.parse(source).body:
        match node:
            case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__"):
                continue
        return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1
    return 0


def import_fault(code: str, allowed: Collection[str], earlier: Collection[str]) -> str | None:
    """A guide for the model, not a boundary. Imports that the cell would get unasked count too."""
    if not allowed:
        return None
    symbols = symtable.symtable(code, "<cell>", "exec")
    implied = [import_for(name, code) or "" for name in used_names(symbols) - bound_names(symbols) - set(earlier)]
    modules = set()
    for node in ast.walk(ast.parse("\n".join([code, *implied]))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module or "")
    refused = sorted(
        name for name in modules if not any(f"{name}.".startswith(f"{ok}.") for ok in {*allowed, *_ALWAYS})
    )
    return (
        f"{', '.join(refused)} may not be imported. Use only: {', '.join(allowed)}. Nothing ran." if refused else None
    )
