"""Makes a child of a parent and an agent's text, and keeps each change inside the EVOLVE-BLOCK marks."""

import re
import textwrap

_EDIT = re.compile(r"^<{5,9} SEARCH[ \t]*\n(.*?)^={5,9}[ \t]*\n(.*?)^>{5,9} REPLACE", re.M | re.S)
_BLOCK = re.compile(r"^.*EVOLVE-BLOCK-START.*\n((?:.*\n)*?)(?=.*EVOLVE-BLOCK-END)", re.M)
_INSIDE = "between the EVOLVE-BLOCK marks"


class BadEdit(ValueError):
    """The message tells the agent what to mend."""


def has_edits(text: str) -> bool:
    return bool(_EDIT.search(text))


def blocks_of(text: str) -> list[str]:
    return [block[1] for block in _BLOCK.finditer(text)]


def child_of(parent: str, text: str) -> str:
    """The text holds edits, or a whole new version, or what is to stand in the parent's only block."""
    spans = [block.span(1) for block in _BLOCK.finditer(parent)]
    if has_edits(text):
        bodies = [parent[start:end] for start, end in spans] or [parent]
        for search, replacement in _EDIT.findall(text):
            bodies = _edited(bodies, search, replacement, f" {_INSIDE}" if spans else "")
    else:
        bodies = (blocks_of(text) or _bare_block(parent, spans, text)) if spans else [text]
    if not spans:
        return bodies[0]
    if len(bodies) != len(spans) or any("EVOLVE-BLOCK-" in body for body in bodies):
        raise BadEdit(f"Keep the marks as they are, and change only what is {_INSIDE}.")
    for (start, end), body in reversed(list(zip(spans, bodies, strict=True))):
        parent = parent[:start] + body + "\n" * (body[-1:] not in ("", "\n")) + parent[end:]
    return parent


def _edited(bodies: list[str], search: str, replacement: str, where: str) -> list[str]:
    """Whole lines are looked for first, and then a part of one."""
    if not search.strip():
        raise BadEdit("A SEARCH part is empty. Copy into it the lines that are to change.")
    tries = [(f"^{re.escape(search)}", replacement), (re.escape(search[:-1]), replacement.removesuffix("\n"))]
    for pattern, new in tries:
        found = [(place, hit) for place, body in enumerate(bodies) for hit in re.finditer(pattern, body, re.M)]
        if len(found) > 1:
            raise BadEdit(f"This SEARCH matches {len(found)} places, so nothing changed. Add lines to it:\n{search}")
        for place, hit in found:
            body = bodies[place]
            return [*bodies[:place], body[: hit.start()] + new + body[hit.end() :], *bodies[place + 1 :]]
    raise BadEdit(f"This SEARCH matches nothing{where}, so nothing changed. Copy the lines exactly:\n{search}")


def _bare_block(parent: str, spans: list[tuple[int, int]], text: str) -> list[str]:
    """None if the text is rather the whole file with its marks left out."""
    start, end = spans[0]
    frame = {line.strip() for line in (parent[:start] + parent[end:]).split("\n") if "EVOLVE-BLOCK-" not in line} - {""}
    if len(frame) > 1 and frame <= {line.strip() for line in text.split("\n")}:
        return []
    first = parent[start:end].lstrip("\n")
    return [textwrap.indent(textwrap.dedent(text), first[: len(first) - len(first.lstrip(" \t"))])]
