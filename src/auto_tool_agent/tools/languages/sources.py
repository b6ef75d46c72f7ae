"""Turns what `run_code` is given into named files, and finds the one that starts the program."""

import os
import re
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from auto_tool_agent import tools
from auto_tool_agent.tools.languages.places import existing_file
from auto_tool_agent.tools.languages.table import Language

Source = str | Path | Mapping[str, str] | Sequence[str | Path]
Files = dict[str, str]


def files_of(language: Language, source: Source) -> Files:
    if isinstance(source, Mapping):
        files = {inner_name(name): text for name, text in source.items()}
    elif isinstance(source, str) and not (re.fullmatch(r"[\w./-]+", source) and is_code(language, source)):
        stem = next((found[1] for pattern in language.stem if (found := re.search(pattern, source, re.M))), "main")
        files = {inner_name(stem + language.endings[0]): source}
    else:
        files = _saved([source] if isinstance(source, str | Path) else source)
    for name, text in files.items():
        if not isinstance(text, str):
            raise TypeError(f"The source of {name} is a {type(text).__name__}. Give each file's text.")
    if not any(is_code(language, name) for name in files):
        raise ValueError(
            f"No file of the source ends in {' or '.join(language.endings)}. Give the program that ending."
        )
    return files


def inner_name(name: str | Path) -> str:
    """A name that stays inside the build folder, and that no compiler takes for an option."""
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts or str(path)[0] in "-@" or "\0" in str(path):
        raise ValueError(f"{str(name)!r} cannot name a source file. Use a relative name, such as src/util.c.")
    return str(path)


def is_code(language: Language, name: str) -> bool:
    return name.lower().endswith(tuple(language.endings))


def main_file(language: Language, files: Files) -> str:
    """The first that starts a program. Among equals, one called main or index comes first."""

    def rank(name: str) -> tuple[bool, bool]:
        return starts_a_program(language, files[name]), Path(name).stem.lower() in ("main", "index")

    return max((name for name in files if is_code(language, name)), key=rank)


def starts_a_program(language: Language, text: str) -> bool:
    return bool(re.search(language.main, text, re.M))


def write_files(files: Files, folder: Path) -> None:
    for name, text in files.items():
        path, data = folder / name, text.encode(errors="surrogateescape")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file() or path.read_bytes() != data:
            path.write_bytes(data)


def leave_for_the_user(files: Files) -> None:
    """Not a tool's own sources: they are kept in the tool, and are no result of the run."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    if "AUTO_TOOL_AGENT_FILES" in os.environ and not any(module.startswith("sandbox.") for module in modules):
        write_files(files, tools.FILES)


def _saved(names: Sequence[str | Path]) -> Files:
    """Named from the folder that they share, so that they find each other as they do where they are."""
    paths = [existing_file(name) for name in names]
    spelt = [Path(os.path.normpath(tools.FILES.resolve() / name)) for name in names]
    shared = os.path.commonpath([path.parent for path in spelt]) if spelt else ""
    return {
        inner_name(name.relative_to(shared)): path.read_bytes().decode(errors="surrogateescape")
        for name, path in zip(spelt, paths, strict=True)
    }
