"""Writing the user's own system prompts, which lie in the data folder."""

import re
from pathlib import Path

from auto_tool_agent.agent.prompts import available_prompts, read_prompt
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.files import write_atomically

MOST_CHARACTERS = 50_000
NAME_CHARACTERS = 60


def own_path(name: str, data_dir: Path) -> Path:
    """Where the user's prompt of this name is or would be. No name leads out of the folder."""
    stem = name.removesuffix(".md")
    is_plain = len(stem) <= NAME_CHARACTERS and re.fullmatch(r"\w[\w.-]*", stem)
    if not is_plain and f"{stem}.md" not in available_prompts(data_dir):
        raise UsageError(
            f'"{stem:.100}" cannot name a prompt. Use letters, digits, "_", "-" and ".", {NAME_CHARACTERS} at most.'
        )
    return data_dir / "system_prompts" / f"{stem}.md"


def create_prompt(name: str, data_dir: Path) -> Path:
    """As a copy of generic.md. It never replaces a file."""
    path, text = own_path(name, data_dir), read_prompt("generic.md", data_dir)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(f"{text}\n")
    except OSError as error:
        raise UsageError(f"Cannot make {path}: {error.strerror}. Edit that file, or choose another name.") from error
    return path


def save_prompt(name: str, text: str, data_dir: Path) -> Path:
    """A shipped prompt of this name is hidden from now on."""
    path, text = own_path(name, data_dir), text.strip()
    if len(text) > MOST_CHARACTERS:
        raise UsageError(f"A prompt may have {MOST_CHARACTERS:,} characters, and this has {len(text):,}. Shorten it.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, [f"{text}\n"])
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Check the disk's space and its mode.") from error
    return path
