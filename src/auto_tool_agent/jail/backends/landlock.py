"""The Landlock back end, which needs no namespaces: the guest confines itself before it runs anything."""

import subprocess
from pathlib import Path

from auto_tool_agent.jail.backends.base import GuestSpec, probe_seccomp, start_guest
from auto_tool_agent.jail.view import View


class Landlock:
    name = "landlock"
    confines = True

    def probe(self) -> str | None:
        if fault := probe_seccomp():
            return fault
        return None if landlock_abi() else "the kernel lacks Landlock (Linux 5.13 or later) or has it switched off"

    def start(self, guest: GuestSpec) -> subprocess.Popen[bytes]:
        if not (abi := landlock_abi()):  # with 0, the guest would run unconfined
            raise OSError("Landlock is no longer available.")
        return start_guest(guest, self.name, landlock_abi=abi)

    def stop(self, process: subprocess.Popen[bytes]) -> None:
        """The guest's first process ends all the others."""
        process.terminate()

    def pins_file(self, file: Path, view: View) -> bool:
        """Landlock cannot take a secret out of a folder, so each file beside one has a rule of its own."""
        return file in map(Path.resolve, view.read) or any(file.parent in secret.parents for secret in view.hidden)


def landlock_abi() -> int:
    """The version of Landlock that the kernel offers; 0 for none."""
    import ctypes

    create_ruleset, ask_version = 444, 1  # the same on both machines; landlockpy is too slow to import for this
    return max(int(ctypes.CDLL(None).syscall(create_ruleset, None, ctypes.c_size_t(0), ask_version)), 0)
