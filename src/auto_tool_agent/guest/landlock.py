"""The Landlock back end: the process confines itself, with no root, no namespace and no other program."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from typing import Any

from landlockpy import AccessFS, AccessNet, Ruleset, Scope
from landlockpy.flags import fs_for_abi, scope_for_abi

from auto_tool_agent.guest.syscalls import build_filter

_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_WRITE_FILE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_WRITE_FOLDER = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR | AccessFS.REFER
_DEVICES = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"]
_PROCESS_FILES = ["/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat"]
_CAPABILITY_VERSION = 0x20080522


def confine(plan: dict[str, Any]) -> Any:
    """Confines this process for good, and gives the listener for the calls that the warden must judge."""
    abi = plan["landlock_abi"]
    scoped = (Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) & scope_for_abi(abi)
    with Ruleset(handled_fs=fs_for_abi(abi), handled_net=AccessNet.NONE, scoped=scoped, best_effort=False) as rules:
        for tree in [*plan["read"], *plan["write"], *_DEVICES, *_PROCESS_FILES]:
            for path, access in _readable_parts(tree, plan["hidden"]):
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    rules.allow_path(path, access)
        for tree in [*plan["write"], "/dev/null"]:
            rules.allow_path(tree, _WRITE_FILE | _WRITE_FOLDER if os.path.isdir(tree) else _WRITE_FILE)
        _drop_capabilities()
        listener = build_filter(abi).load()
        rules.restrict()
    return listener


def _readable_parts(tree: str, hidden: list[str]) -> Iterator[tuple[str, AccessFS]]:
    """Landlock only grants. So a folder that holds a secret may be listed, and its other entries are granted singly."""
    inside = [path for path in hidden if path.startswith(f"{tree}/")]
    if not os.path.isdir(tree):
        yield tree, _READ
    elif not inside:
        yield tree, _READ | AccessFS.READ_DIR
    else:
        yield tree, AccessFS.READ_DIR
        for entry in list(os.scandir(tree)):
            if entry.path not in inside and not entry.is_symlink():
                yield from _readable_parts(entry.path, inside)


def _drop_capabilities() -> None:
    header, empty_sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, empty_sets):
        raise OSError(ctypes.get_errno(), "capset failed")
