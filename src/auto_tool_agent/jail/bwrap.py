"""The bubblewrap back end: new namespaces, in which only the view is mounted."""

import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from auto_tool_agent.jail.view import View, is_within

_NAMESPACES = ["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
_SYSTEM = ["--proc", "/proc", "--dev", "/dev"]


def probe_command() -> list[str]:
    return [_program(), *_NAMESPACES, "--ro-bind", "/", "/", *_SYSTEM, "/bin/sh", "-c", ":"]


@cache
def filter_program() -> bytes:
    from auto_tool_agent.guest.syscalls import build_filter

    return build_filter().program


def command(view: View, working_dir: Path, scratch: Path, filter_descriptor: int) -> list[str]:
    """What goes before the jail's program."""
    working_dir = working_dir.resolve()
    trees = {path.resolve(): "--ro-bind" for path in view.read} | {path.resolve(): "--bind" for path in view.write}
    links = set(_links_on_the_way(*view.read, *view.write))
    words: list[str | Path] = [_program(), *_NAMESPACES, "--seccomp", str(filter_descriptor), "--dir", working_dir]
    for tree, option in sorted(trees.items()):
        if not any(trees.get(parent) in (option, "--bind") for parent in tree.parents):
            words += [option, tree, tree]
    for link in sorted(links):
        if not is_within(link, trees):
            words += ["--symlink", link.readlink(), link]
    for path in view.hidden:
        if path.is_dir():
            words += ["--tmpfs", path, "--remount-ro", path]
        elif path.exists():
            words += ["--ro-bind", "/dev/null", path]
    if not is_within(working_dir, trees):
        words += ["--chmod", "0111", working_dir]  # listing it must fail, and not pass for an empty folder
    words += [*_SYSTEM, "--bind", scratch, "/dev/shm"]
    words += [word for mount in ("/dev", "/proc", "/") for word in ("--remount-ro", mount)]
    return [*map(str, words), "--chdir", str(working_dir), "--"]


def _program() -> str:
    return shutil.which("bwrap") or "bwrap"


def _links_on_the_way(*paths: Path) -> Iterator[Path]:
    """Such as /lib, or each hop from a virtual environment's python to the real one."""
    for part in {part for path in paths for part in (path, *path.parents)}:
        if part.is_symlink():
            link = part.parent.resolve() / part.name
            yield link
            yield from _links_on_the_way(link.parent / link.readlink())
