"""Reads a model's reply into its cell, files and prose. A Markdown parser would end a block inside a string."""

import ast
import bisect
import re
import textwrap
import warnings
from dataclasses import dataclass

_MARK = re.compile(
    r"(?<!`)<(?P<tag>think|thinking|reasoning)\b[^<>]*>"
    r"|(?<!`)<(?P<writes>savetofile|appendtofile)\b(?P<attributes>[^<>]*)>"
    r"|(?<!`)(?P<stray></(?:think|thinking|reasoning)>)"
    r"|(?:^(?P<indent>[ \t]*)|(?=```py))(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[\w+#.-]*)[^\n`]*\n",
    re.M | re.I,
)
_PYTHON = {"python", "py", "python3"}
_FILENAME = re.compile(r"""\bfilename\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s"']+))""", re.I)


@dataclass(frozen=True)
class FileTag:
    name: str
    content: str
    appends: bool
    fault: str = ""


@dataclass(frozen=True)
class ParsedReply:
    cell: str
    prose: str
    """The text around the cell."""
    said: str
    """The reply without its reasoning."""
    files: tuple[FileTag, ...] = ()


def read_reply(reply: str) -> ParsedReply:
    text = reply.replace("\r\n", "\n").replace("\r", "\n")
    blocks: list[str] = []
    files: list[FileTag] = []
    prose, said, position = "", "", 0
    while mark := _MARK.search(text, position):
        before = text[position : mark.start()]
        prose, said = prose + before, said + before
        if mark["stray"]:  # the chat template opened the reasoning, so all so far was part of it
            blocks, files, prose, said, position = [], [], "", "", mark.end()
        elif mark["writes"]:
            file, position = _file(reply, text, mark)
            files += [file] if file else []
            prose, said = prose + ("" if file else mark[0]), said + text[mark.start() : position]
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
    prose, said = (prose + text[position:]).strip(), (said + text[position:]).strip()
    return ParsedReply("\n".join(blocks).strip("\n"), prose, said, tuple(files))


def _file(reply: str, text: str, opening: re.Match[str]) -> tuple[FileTag | None, int]:
    """The file, and where its tag ends. Pairs of the same tag may stand inside. A bare tag alone is only a word."""
    tag, named = opening["writes"].lower(), _FILENAME.search(opening["attributes"])
    name, depth = "".join(named.groups("")) if named else "", 1
    for inner in re.compile(rf"<{tag}\s+filename\b|(</{tag}>)", re.I).finditer(text, opening.end()):
        depth += -1 if inner[1] else 1
        if not depth:
            start = opening.end() + text.startswith("\n", opening.end())
            fault = "" if name else f'<{tag}> names no file. Write <{tag} filename="NAME">.'
            return FileTag(name, _as_written(reply, start, inner.start()), tag != "savetofile", fault), inner.end()
    fault = f"The <{tag}> of {name} has no </{tag}> of its own. Close it, or use save_string_to_file."
    return FileTag(name, "", False, fault) if name else None, opening.end()


def _as_written(reply: str, start: int, stop: int) -> str:
    """A part of the reply with its own line ends, by its place in the text that has only line feeds."""
    shortened = [found.start() - count for count, found in enumerate(re.finditer("\r\n", reply))]
    return reply[start + bisect.bisect_left(shortened, start) : stop + bisect.bisect_left(shortened, stop)]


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
