"""Reads a model's reply into its cell and its prose. A Markdown parser would end a block at backticks in a string."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass

_MARK = re.compile(
    r"(?<!`)<(?P<tag>think|thinking|reasoning|savetofile|appendtofile)\b[^<>]*>"
    r"|(?<!`)(?P<stray></(?:think|thinking|reasoning)>)"
    r"|(?:^(?P<indent>[ \t]*)|(?=```py))(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[\w+#.-]*)[^\n`]*\n",
    re.M | re.I,
)
_PYTHON = {"python", "py", "python3"}


@dataclass(frozen=True)
class Reading:
    cell: str
    prose: str
    """The text around the cell."""
    said: str
    """The reply without its reasoning."""


def read_reply(reply: str) -> Reading:
    text = reply.replace("\r\n", "\n").replace("\r", "\n")
    blocks: list[str] = []
    prose, said, position = "", "", 0
    while mark := _MARK.search(text, position):
        before = text[position : mark.start()]
        prose, said = prose + before, said + before
        if mark["stray"]:  # the chat template opened the reasoning, so all so far was part of it
            blocks, prose, said, position = [], "", "", mark.end()
        elif mark["tag"]:
            closing = re.compile(f"</{mark['tag']}>", re.I).search(text, mark.end())
            position = closing.end() if closing else len(text)
        else:
            body, position = _block(text, mark)
            said += text[mark.start() : position]
            if mark["language"].lower() in _PYTHON:
                blocks.append(textwrap.dedent(body) if body.lstrip("\n")[:1].isspace() else body)
            else:
                prose += text[mark.start() : position]
    return Reading("\n".join(blocks).strip("\n"), (prose + text[position:]).strip(), (said + text[position:]).strip())


def _block(text: str, opening: re.Match[str]) -> tuple[str, int]:
    """The block's body, and where the block ends: at the first closing fence that is not inside a Python string."""
    fence = opening["fence"]
    closings = re.compile(rf"(?<!{fence[0]}){fence}{fence[0]}*[ \t]*$", re.M).finditer(text, opening.end())
    ends = [*((closing.start(), closing.end()) for closing in closings), (len(text), len(text))]
    indent = re.compile(rf"^[ \t]{{0,{len(opening['indent'] or '')}}}", re.M)
    candidates = ((indent.sub("", text[opening.end() : stop]).rstrip(), end) for stop, end in ends)
    first = next(candidates)
    if opening["language"].lower() not in _PYTHON or not _ends_in_a_string(first[0]):
        return first
    return next((candidate for candidate in candidates if not _ends_in_a_string(candidate[0])), first)


def _ends_in_a_string(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except (SyntaxError, ValueError) as error:
        return "unterminated triple-quoted" in str(error)
    return False
