"""System prompts, shipped and the user's own. A file speaks of its domain alone; we add the form of a reply."""

import string
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.options import SHIPPED

FACTS_CHARACTERS = 1500
TOOLS_SHOWN = 6


def available_prompts(data_dir: Path) -> dict[str, Path]:
    """By file name. The user's own files hide the shipped ones."""
    return {path.name: path for root in (SHIPPED, data_dir) for path in sorted(root.glob("system_prompts/*.md"))}


def read_prompt(name: str, data_dir: Path) -> str:
    """A name means a prompt of the data folder before a file of the working folder, which may be a stranger's."""
    known = available_prompts(data_dir)
    candidates = [known.get(name), known.get(f"{name}.md"), Path(name), Path(f"{name}.md")]
    path = next((path for path in candidates if path and path.is_file()), None)
    if path is None:
        nearest = did_you_mean(name.removesuffix(".md") + ".md", known)
        raise UsageError(f'No system prompt "{name}".{nearest} See: auto_tool_agent prompts list')
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Save it as UTF-8 text that you may read.") from error


def former_texts(system_prompt: str) -> list[str]:
    """Those of the shipped prompt that has this text, newest first.

    It goes by the text, not by the file: in a clone, the shipped files are also the ones that the user edits.
    """
    return next((texts[-2::-1] for texts in shipped_texts().values() if texts[-1] == system_prompt), [])


def shipped_texts() -> dict[str, list[str]]:
    """Every text that each shipped prompt has had, oldest first."""
    return _read_toml("shipped_prompts")


def tool_list(always: Sequence[str], others: Sequence[str], room: int = FACTS_CHARACTERS) -> str:
    """The lines of `always`, without their summaries if room is short, and as many of the others as fit."""
    for count in range(len(others), -1 if always else 0, -1):
        text = fill("tools", tools="\n".join([*always, *others[:count]]))
        if len(text) <= room:
            return text
    return fill("tools", tools="\n".join(line.partition("  # ")[0] for line in always)) if always else ""


def fill(template: str, **values: str) -> str:
    """A missing value raises."""
    text = (Path(__file__).parent / "templates" / f"{template}.md").read_text(encoding="utf-8")
    return string.Template(text).substitute(values).strip()


def solver_text(name: str, /, **values: str) -> str:
    """One of the solvers' short texts. A missing value raises."""
    return string.Template(_read_toml("solvers")[name]).substitute(values).strip()


def mending_text(name: str, /, **values: str) -> str:
    """One of the texts for improving a tool. A missing value raises."""
    return string.Template(_read_toml("mending")[name]).substitute(values).strip()


def query_texts() -> dict[str, Any]:
    """The rule and the examples for a first attempt in SQL."""
    return _read_toml("queries")


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


@cache
def _read_toml(name: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads((Path(__file__).parent / "templates" / f"{name}.toml").read_text(encoding="utf-8"))
