"""The Landlock back end: the process confines itself, with no root, no namespace and no other program."""

import contextlib
import ctypes
import errno
import os
import socket
from collections.abc import Iterator
from typing import Any

from landlockpy import AccessFS, AccessNet, Ruleset, Scope
from landlockpy.flags import fs_for_abi, scope_for_abi
from seccompy.notify import Listener, RespFlag
from seccompy.syscalls import syscall_name

from auto_tool_agent.guest.syscalls import CHANGING_GROUPS, SIGNALLING, build_filter

_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_WRITE_FILE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_WRITE_FOLDER = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR | AccessFS.REFER
_DEVICES = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"]
_PROCESS_FILES = ["/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat"]
_CGROUP_LIMITS = "cpu.max memory.max cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us memory/memory.limit_in_bytes"
_CAPABILITY_VERSION = 0x20080522
_WORKING_FOLDER, _NO_FOLLOW = -100, 0x100  # AT_FDCWD, AT_SYMLINK_NOFOLLOW
_TIMES_BYTES = 32  # two timespecs


class Landlock:
    """Made before the fork. The child confines itself, and sends its seccomp listener to the supervisor."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan = plan
        self._supervisor_end, self._child_end = socket.socketpair()

    def confine(self) -> None:
        with self._supervisor_end, self._child_end, _restrict(self._plan) as listener:
            socket.send_fds(self._child_end, [b"."], [listener.fileno()])

    def receive_handler(self) -> "SyscallHandler | None":
        """None if the child died before it was confined."""
        self._child_end.close()
        descriptors = socket.recv_fds(self._supervisor_end, 1, 1)[1]
        return SyscallHandler(descriptors[0], self._plan["write"]) if descriptors else None


class SyscallHandler:
    """Allows or refuses the calls that Landlock leaves open: modes, times and, on older kernels, signals."""

    def __init__(self, descriptor: int, writable: list[str]) -> None:
        self.descriptor = descriptor
        self._listener, self._writable = Listener(descriptor), writable

    def handle_next_call(self) -> None:
        with contextlib.suppress(OSError):  # the caller may die at any moment
            call = self._listener.recv()
            name = syscall_name(call.nr)
            try:
                if name in SIGNALLING:
                    _check_target(ctypes.c_int(call.args[0]).value)
                elif name not in CHANGING_GROUPS:
                    # Made here, on the file that was checked: the caller could swap its path if it made the call.
                    self._change_file(name, call.pid, call.args)
                    return self._listener.respond(call.id)
            except (OSError, ValueError, OverflowError) as error:
                return self._listener.respond(call.id, error=getattr(error, "errno", None) or errno.EINVAL)
            return self._listener.respond(call.id, flags=RespFlag.CONTINUE)

    def _change_file(self, name: str, pid: int, arguments: Any) -> None:
        first, second, third, flags = arguments[:4]
        folder, path, value = {"chmod": (_WORKING_FOLDER, first, second), "fchmod": (first, 0, second)}.get(
            name, (first, second, third)
        )
        follow = not (name == "utimensat" and flags & _NO_FOLLOW)
        with _opened(pid, ctypes.c_int(folder).value, path, follow) as handle:
            real = os.readlink(handle)
            if not any(f"{real}/".startswith(f"{tree}/") for tree in self._writable):
                raise OSError(errno.EACCES, "not writable")
            if name != "utimensat":
                os.chmod(handle, value & 0o777)
                return
            times = _memory(pid, value, _TIMES_BYTES).ljust(_TIMES_BYTES, b"\0") if value else None
            if ctypes.CDLL(None, use_errno=True).utimensat(_WORKING_FOLDER, handle.encode(), times, 0):
                raise OSError(ctypes.get_errno(), "utimensat failed")


def _restrict(plan: dict[str, Any]) -> Any:
    """Confines this process for good, and gives the listener for the calls that the supervisor must judge."""
    abi = plan["landlock_abi"]
    scoped = (Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) & scope_for_abi(abi)
    with Ruleset(handled_fs=fs_for_abi(abi), handled_net=AccessNet.NONE, scoped=scoped, best_effort=False) as rules:
        for tree in [*plan["read"], *plan["write"], *_DEVICES, *_PROCESS_FILES, *_cgroup_limits()]:
            for path, access in _readable_parts(tree, plan["hidden"]):
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    rules.allow_path(path, access)
        for tree in [*plan["write"], "/dev/null"]:
            rules.allow_path(tree, _WRITE_FILE | _WRITE_FOLDER if os.path.isdir(tree) else _WRITE_FILE)
        _drop_capabilities()
        listener = build_filter(abi).load()
        rules.restrict()
    return listener


def _cgroup_limits() -> Iterator[str]:
    """Where this process's limits may be stated. Landlock hides no file, and DuckDB fails on one it cannot open."""
    groups = {""}
    with contextlib.suppress(FileNotFoundError), open("/proc/self/cgroup") as memberships:
        groups |= {line.rstrip("\n").split(":", 2)[2] for line in memberships}
    for controller, name in map(os.path.split, _CGROUP_LIMITS.split()):
        yield from (f"/sys/fs/cgroup/{controller}{group}/{name}" for group in groups)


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


@contextlib.contextmanager
def _opened(pid: int, folder: int, path_address: int, follow: bool) -> Iterator[str]:
    """A name for the very file that the caller means."""
    start = f"/proc/{pid}/cwd" if folder == _WORKING_FOLDER else f"/proc/{pid}/fd/{folder}"
    path = os.fsdecode(_memory(pid, path_address, 4096).partition(b"\0")[0]) if path_address else ""
    descriptor = os.open(os.path.join(start, path) if path else start, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)


def _memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _check_target(target: int) -> None:
    """The caller's own group, or a process or group of the jail. The jail shares no session with an outsider."""
    pid = abs(target)
    while pid > 1:
        try:
            with open(f"/proc/{pid}/stat", "rb") as status:
                pid = int(status.read().rpartition(b")")[2].split()[1])
        except FileNotFoundError:
            raise OSError(errno.ESRCH, "no such process") from None
        if pid == os.getpid():
            return
    if target:
        raise OSError(errno.EPERM, "outside the jail")
