"""Markdown that shows the pictures which a run has made."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.output.formats import render

_ENDINGS = {".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"}
_LINK_TARGET = re.compile(r"(?<=\]\()[^()\n]+(?=\))")


def markdown_with_pictures(answer: Answer, made: Sequence[Path], folder: Path) -> Iterator[str]:
    """Links to made files work from `folder`. A picture that the answer does not link follows it."""
    unlinked = [path for path in made if path.suffix.lower() in _ENDINGS]

    def mend(target: re.Match[str]) -> str:
        path = _file_meant(unquote(target[0].strip("<>")), made)
        if path in unlinked:
            unlinked.remove(path)
        return _link(path, folder) if path else target[0]

    text = None if answer.listed else answer.value
    is_only_a_picture = isinstance(text, str) and _file_meant(text.strip(), unlinked)
    if isinstance(text, str) and not is_only_a_picture:
        yield from render(Answer.of(_LINK_TARGET.sub(mend, text)), "markdown")
    elif not is_only_a_picture:
        yield from render(answer, "markdown")
    for place, path in enumerate(unlinked):
        label = re.sub(r"[\W_]+", " ", path.stem).strip()
        yield ("" if is_only_a_picture and not place else "\n") + f"![{label}]({_link(path, folder)})\n"


def _file_meant(spelt: str, made: Sequence[Path]) -> Path | None:
    """By its whole path, or by its path within `FILES`."""
    ending = spelt.removeprefix("./").removeprefix("FILES/")
    fitting = [path for path in made if str(path) == spelt or str(path).endswith(f"/{ending}")]
    return min(fitting, key=lambda path: len(path.parts), default=None)


def _link(path: Path, folder: Path) -> str:
    return quote(os.fsencode(os.path.relpath(path, folder)))
