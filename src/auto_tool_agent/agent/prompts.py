"""System prompts. A file holds a domain's advice alone, and the product adds the form of a reply."""

import string
from collections.abc import Sequence
from pathlib import Path

from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.settings import SHIPPED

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
