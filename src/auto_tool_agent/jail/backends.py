"""Which way of confining a jail works on this machine. Each is probed, since being installed proves nothing."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial

from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.jail import bwrap

_MACHINES = ("x86_64", "aarch64")


def choose_backend(flag: str | None, environment: Environment) -> str:
    """`none` is given only when it is asked for."""
    wanted = flag or environment.get("AUTO_TOOL_AGENT_JAIL") or "auto"
    if wanted == "none":
        return wanted
    if wanted not in ("auto", *_PROBES):
        raise UsageError(f'AUTO_TOOL_AGENT_JAIL is "{wanted}". Use auto, bwrap, landlock or none.')
    reasons = []
    for name in _PROBES if wanted == "auto" else [wanted]:
        if not (fault := _fault(name)):
            return name
        reasons.append(f"{name}: {fault}")
    raise UsageError(
        f"Written code cannot be confined here ({'; '.join(reasons)}). Use the dev container "
        "(./run-dev-container.sh), or pass --jail none to run it with all the rights of your user."
    )


def faults() -> dict[str, str | None]:
    """For each back end, in order of preference: why it does not work here, or None."""
    return {name: _fault(name) for name in _PROBES}


def _fault(name: str) -> str | None:
    if sys.platform != "linux":
        return "it needs Linux"
    return _PROBES[name]() if os.uname().machine in _MACHINES else f"it needs an {' or '.join(_MACHINES)} processor"


def _probe_bwrap() -> str | None:
    probe = partial(subprocess.run, bwrap.probe_command(), capture_output=True, text=True, timeout=10, env={})
    try:
        probing = in_background(probe)
        bwrap.filter_program()  # the launch needs it, and it takes as long as the probe
        done = probing.result()
    except FileNotFoundError:
        return "it is not installed; the package is bubblewrap"
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else None


def _probe_landlock() -> str | None:
    return None if landlock_abi() else "the kernel lacks Landlock (Linux 5.13 or later) or has it switched off"


def landlock_abi() -> int:
    """The version of Landlock that the kernel offers; 0 for none."""
    import ctypes

    create_ruleset, ask_version = 444, 1  # the same on both machines; landlockpy is too slow to import for this
    return max(int(ctypes.CDLL(None).syscall(create_ruleset, None, ctypes.c_size_t(0), ask_version)), 0)


_PROBES: dict[str, Callable[[], str | None]] = {"bwrap": _probe_bwrap, "landlock": _probe_landlock}
