"""Listing and searching a folder, or several laid over each other, as git would see it. Links are never followed."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from auto_tool_agent.tools.toolbox.places import StrPath, find, folder_layers
from auto_tool_agent.tools.toolbox.text_files import NotText, each_line

_CODE = ".c .cc .cpp .cs .go .h .hpp .inc .java .js .jsx .kt .lpr .pas .php .pp .py .rb .rs .sh .sql .swift .ts .tsx"
_NOTES = {"link": " (a link)", "unreadable": " (cannot be read)"}
Kind = Literal["file", "folder", "link", "unreadable", "ignored"]
"""What is unreadable is a secret, a device or a pipe."""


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


def list_directory(
    folder_path: StrPath, pattern: str = "*", recursive: bool = False, files_only: bool = False, dirs_only: bool = False
) -> list[str]:
    """The paths in a folder that match a glob pattern, ignored and hidden ones too."""
    if files_only and dirs_only:
        raise ValueError("files_only and dirs_only exclude each other. Pass one of them.")
    glob = GitIgnoreSpec.from_lines([f"**/{pattern}" if recursive else f"/{pattern}"])
    depth = None if recursive or "**" in pattern else pattern.count("/") + 1
    return [
        str(Path(folder_path, entry.name))
        for entry in walk(folder_layers(folder_path), project=False, depth=depth)
        # The first test alone would also take all that is inside a folder that matches.
        if glob.match_file(entry.name) and PurePosixPath(entry.name).match(pattern.rpartition("/")[2] or "*")
        if (not files_only or entry.path.is_file()) and (not dirs_only or entry.path.is_dir())
    ]


def get_files_in_folder(folder: StrPath = "solutions", fileext: str = ".md") -> list[str]:
    """The paths of a folder's files that have this ending."""
    return [name for name in list_directory(folder, files_only=True) if name.lower().endswith(_endings(fileext))]


def list_directory_tree(folder_path: StrPath, max_depth: int = 3, show_files: bool = True) -> str:
    """Draw a project's structure as a tree, without what .gitignore names."""
    children: dict[str, list[Entry]] = {}
    ignored = 0
    for entry in walk(folder_layers(folder_path), project=True, depth=max_depth + 1):
        ignored += entry.kind == "ignored"
        if entry.kind != "ignored" and (show_files or entry.kind == "folder"):
            children.setdefault(entry.name.rpartition("/")[0], []).append(entry)

    def branches(parent: str, indent: str, depth: int) -> Iterator[str]:
        for entry in children.get(parent, []):
            is_last, is_cut = entry is children[parent][-1], depth >= max_depth and entry.name in children
            note = "/" + " (more below max_depth)" * is_cut if entry.kind == "folder" else _NOTES.get(entry.kind, "")
            yield f"{indent}{'└── ' if is_last else '├── '}{entry.path.name}{note}"
            if not is_cut:
                yield from branches(entry.name, indent + ("    " if is_last else "│   "), depth + 1)

    return "\n".join(
        [f"{Path(folder_path)}/", *branches("", "", 1), *([f"({ignored} ignored by git)"] * bool(ignored))]
    )


def search_in_files(
    folder_path: StrPath,
    search_pattern: str,
    file_extensions: Iterable[str] | None = None,
    case_sensitive: bool = False,
    max_results: int = 50,
) -> str:
    """Grep a project: each line that holds the text, or matches it as a regular expression, as path:number: line."""
    flags = 0 if case_sensitive else re.I
    patterns = [re.compile(re.escape(search_pattern), flags)]
    with contextlib.suppress(re.error):
        patterns.append(re.compile(search_pattern, flags))
    found: list[str] = []
    passed_over: list[str] = []
    for name, lines in _texts(folder_path, _endings(file_extensions), passed_over):
        for number, line in enumerate(lines, 1):
            if any(pattern.search(line) for pattern in patterns):
                if len(found) >= max_results:
                    return "\n".join([*found, f"(Stopped at {max_results} matches. For more, raise max_results.)"])
                found.append(f"{name}:{number}: {line}")
    more = f" and {len(passed_over) - 3} more" if len(passed_over) > 3 else ""
    note = f"(Not searched, being ignored by git, binary, links or closed: {', '.join(passed_over[:3])}{more}.)"
    return "\n".join([*(found or ["No line matches."]), *([note] if passed_over else [])])


def count_lines_of_code(folder_path: StrPath, file_extensions: Iterable[str] | None = None) -> dict[str, int]:
    """The number of lines for each ending of a project's source files, blank lines and comments included."""
    counts: Counter[str] = Counter()
    for name, lines in _texts(folder_path, _endings(file_extensions or _CODE), []):
        counts[name.suffix.lower()] += sum(1 for _ in lines)
    return dict(sorted(counts.items()))


def walk(layers: Sequence[Path], *, project: bool, depth: int | None = None) -> Iterator[Entry]:
    """In the order of names. In a `project` there is no `.git`, and a folder that git ignores is not entered."""
    return _walk(layers, "", _rules_above(layers[-1].resolve()) if project else None, depth)


def repository_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)


def _endings(given: Iterable[str] | None) -> tuple[str, ...]:
    endings = given.replace(",", " ").split() if isinstance(given, str) else given or []
    return tuple(f".{ending.lstrip('*.').lower()}" for ending in endings) or ("",)


def _texts(top: StrPath, endings: tuple[str, ...], passed_over: list[str]) -> Iterator[tuple[Path, Iterator[str]]]:
    """The lines of each text file of a project, or of one file."""
    if find(top).is_file():
        yield Path(top), each_line(find(top))
        return
    for entry in walk(folder_layers(top), project=True):
        name = Path(top, entry.name)
        if entry.kind == "folder" or not (entry.name.lower().endswith(endings) or entry.path.is_dir()):
            continue
        lines = None
        with contextlib.suppress(NotText, PermissionError):
            lines = each_line(entry.path) if entry.kind == "file" else None
        if lines is None:
            passed_over.append(str(name))
        else:
            yield name, lines


def _walk(layers: Sequence[Path], prefix: str, rules: list[_Rule] | None, depth: int | None) -> Iterator[Entry]:
    found: dict[str, list[os.DirEntry[str]]] = {}
    for layer in layers:
        with os.scandir(layer) as entries:
            for entry in entries:
                found.setdefault(entry.name, []).append(entry)
    if rules is not None:
        found.pop(".git", None)
        rules = rules + (_read_rules(Path(found[".gitignore"][0])) if ".gitignore" in found else [])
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
    return "unreadable"


def _rules_above(folder: Path) -> list[_Rule]:
    """None holds in a folder that they ignore as a whole, since it was asked for by name."""
    here = repository_of(folder) or (Path.cwd() if folder.is_relative_to(Path.cwd()) else folder)
    rules = _read_rules(here / ".git/info/exclude")
    for part in folder.relative_to(here).parts:
        rules += _read_rules(here / ".gitignore")
        rules = [] if _is_ignored(rules, part, True) else _inside(rules, part)
        here /= part
    return rules


def _read_rules(path: Path) -> list[_Rule]:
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
