"""A whole project as one text of `<file>` blocks, and back."""

import html
import os
import re
from collections.abc import Iterator
from pathlib import Path

from auto_tool_agent.tools.toolbox.folders import Entry, walk
from auto_tool_agent.tools.toolbox.places import StrPath, destination, find, folder_layers, write_bytes
from auto_tool_agent.tools.toolbox.text_files import NotText, TextFile, encoded, read_text

_OPENING = re.compile(r"""<file filename=(?:"([^"]*)"|'([^']*)')(?: encoding="([\w-]+)")?\s*>(?:\r?\n)?""")
# A file's own tags get one more backslash after the `<`, and lose it on the way back.
_OWN_TAG = r"(?=\\*(?:/file>|file filename=))"


def source_code_to_string(folder_name: StrPath) -> str:
    """A project's source and docs as <file filename="..."> blocks, without what .gitignore names.

    Each thing that is not a text file is named in a <skipped> tag.
    """
    return "".join(_block(one) if isinstance(one, TextFile) else one for one in project_texts(folder_name))


def string_to_source_code(
    string_with_files: str, output_base_dir: StrPath = ".", overwrite: bool = True, verbose: bool = False
) -> list[str]:
    """Write each <file filename="..."> block under a folder. Gives the paths written.

    Nothing is written if a block is unclosed or its name leads out of the folder.
    """
    files = {_below(output_base_dir, name): data for name, data in _blocks(string_with_files)}
    if not files:
        raise ValueError('The text holds no <file filename="NAME">...</file> block, so nothing was written.')
    written = []
    for path, data in files.items():
        if not overwrite and find(path).exists():
            print(f"{path} exists, and was left as it is.")
            continue
        written.append(write_bytes(path, data))
        if verbose:
            print(f"Wrote {written[-1]} ({len(data):,} bytes).")
    return written


def project_texts(folder: StrPath, endings: tuple[str, ...] = ("",)) -> Iterator[TextFile | str]:
    """Each text file, or else the tag that says why it was left out."""
    for entry in walk(folder_layers(folder), project=True):
        if entry.kind not in ("folder", "ignored") and entry.name.lower().endswith(endings):
            yield _text_of(entry)


def skipped(name: StrPath, reason: str) -> str:
    return f'<skipped filename="{html.escape(str(name))}" reason="{reason}"/>\n'


def _text_of(entry: Entry) -> TextFile | str:
    try:
        return read_text(entry.name, entry.path) if entry.kind == "file" else skipped(entry.name, entry.kind)
    except NotText:
        return skipped(entry.name, "binary")
    except PermissionError:
        return skipped(entry.name, "unreadable")


def _block(file: TextFile) -> str:
    encoding = "" if file.encoding == "utf-8" else f' encoding="{file.encoding}"'
    body = re.sub(f"<{_OWN_TAG}", r"<\\", file.mark + file.text)
    return f'<file filename="{html.escape(str(file.name))}"{encoding}>\n{body}</file>\n'


def _blocks(text: str) -> Iterator[tuple[str, bytes]]:
    position = 0
    while (start := text.find("<file filename=", position)) >= 0:
        opening, position = _OPENING.match(text, start), text.find("</file>", start)
        if not opening or position < 0 or "<file filename=" in (body := text[opening.end() : position]):
            raise ValueError(
                f"The block at {text[start : start + 60]!r} is not whole, so nothing was written. "
                r'Write <file filename="NAME">...</file>, and such a tag inside a file as <\file or <\/file>.'
            )
        name = html.unescape(opening[1] or opening[2] or "")
        yield name, encoded(re.sub(rf"<\\{_OWN_TAG}", "<", body), opening[3] or "utf-8", name)


def _below(base: StrPath, name: str) -> Path:
    path = Path(os.path.normpath(name))
    if path.parts and not path.is_absolute() and path.parts[0] != "..":
        target = destination(base / path)
        if target.resolve().is_relative_to(target.parents[len(path.parts) - 1].resolve()):
            return base / path
    raise ValueError(f'"{name}" is not a file inside {base}, so nothing was written. Use a relative name with no "..".')
