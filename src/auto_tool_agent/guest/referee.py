"""The warden's rulings on the system calls that Landlock leaves open: modes, times and, on older kernels, signals."""

import contextlib
import ctypes
import errno
import os
from collections.abc import Iterator
from typing import Any

from seccompy.notify import Listener, RespFlag
from seccompy.syscalls import syscall_name

from auto_tool_agent.guest.syscalls import CHANGING_GROUPS, SIGNALLING

_WORKING_FOLDER, _NO_FOLLOW = -100, 0x100  # AT_FDCWD, AT_SYMLINK_NOFOLLOW
_TIMES_BYTES = 32  # two timespecs


class Referee:
    def __init__(self, descriptor: int, writable: list[str]) -> None:
        self._listener, self._writable = Listener(descriptor), writable

    def rule_on_next_call(self) -> None:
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
