"""Walks a folder, or several laid over each other, as git would see it. Links are never followed."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

Kind = Literal["file", "folder", "link", "closed", "ignored"]
"""What is closed cannot be read: a secret, a device or a pipe."""


@dataclass(frozen=True)
class Entry:
    name: str
    """From the top of the walk, with `/` between its parts."""
    path: Path
    kind: Kind


@dataclass(frozen=True)
class _Rule:
    pattern: re.Pattern[Any]
    ignores: bool
    for_folders: bool
    way: str = ""
    """From the folder of its .gitignore to the one that is being listed."""


def walk(layers: Sequence[Path], *, project: bool, depth: int | None = None) -> Iterator[Entry]:
    """In the order of names. In a `project` there is no `.git`, and a folder that git ignores is not entered."""
    return _walk(layers, "", _rules_above(layers[-1].resolve()) if project else None, depth)


def repository_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)


def _walk(layers: Sequence[Path], prefix: str, rules: list[_Rule] | None, depth: int | None) -> Iterator[Entry]:
    found: dict[str, list[os.DirEntry[str]]] = {}
    for layer in layers:
        with os.scandir(layer) as entries:
            for entry in entries:
                found.setdefault(entry.name, []).append(entry)
    if rules is not None:
        found.pop(".git", None)
        rules = rules + (_read(Path(found[".gitignore"][0])) if ".gitignore" in found else [])
    for name, same in sorted(found.items()):
        kind = _kind(same[0])
        if rules and _is_ignored(rules, name, kind == "folder"):
            kind = "ignored"
        yield Entry(prefix + name, Path(same[0]), kind)
        if kind == "folder" and (depth is None or depth > 1):
            inner = [Path(entry) for entry in same if _kind(entry) == "folder"]
            yield from _walk(inner, f"{prefix}{name}/", rules and _inside(rules, name), depth and depth - 1)


def _kind(entry: os.DirEntry[str]) -> Kind:
    if entry.is_symlink():
        return "link"
    with contextlib.suppress(OSError):
        if entry.is_dir():
            os.scandir(entry).close()
            return "folder"
        if Path(entry).is_file():  # not the listing's word for it: the jail lays a device over a secret
            return "file"
    return "closed"


def _rules_above(folder: Path) -> list[_Rule]:
    """None holds in a folder that they ignore as a whole, since it was asked for by name."""
    here = repository_of(folder) or (Path.cwd() if folder.is_relative_to(Path.cwd()) else folder)
    rules = _read(here / ".git/info/exclude")
    for part in folder.relative_to(here).parts:
        rules += _read(here / ".gitignore")
        rules = [] if _is_ignored(rules, part, True) else _inside(rules, part)
        here /= part
    return rules


def _read(path: Path) -> list[_Rule]:
    try:
        lines = path.read_text("utf-8-sig", "surrogateescape").split("\n") if path.is_file() else []
    except OSError:
        return []
    rules = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):  # git too passes over a pattern that makes no sense
            for_folders = line.rstrip().endswith("/")
            pattern = GitIgnoreSpecPattern(line.rstrip().removesuffix("/") if for_folders else line)
            if pattern.regex and pattern.include is not None:
                rules.append(_Rule(pattern.regex, pattern.include, for_folders))
    return rules


def _inside(rules: list[_Rule], folder: str) -> list[_Rule]:
    return [_Rule(rule.pattern, rule.ignores, rule.for_folders, f"{rule.way}{folder}/") for rule in rules]


def _is_ignored(rules: list[_Rule], name: str, is_folder: bool) -> bool:
    """The last rule for the thing itself decides. pathspec's own verdict also counts those for the folders above."""
    for rule in reversed(rules):
        found = (is_folder or not rule.for_folders) and rule.pattern.search(rule.way + name)
        if found and not any(found.groupdict().values()):
            return rule.ignores
    return False
