"""What a jail sees of the file system. Both back ends enforce the same view."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import auto_tool_agent

PACKAGE_ROOT = Path(auto_tool_agent.__file__).parents[1]

_PREFIX_PARTS = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "pyvenv.cfg"]
_SYSTEM_SETTINGS = """
    alternatives fonts group ld.so.cache ld.so.conf ld.so.conf.d localtime mime.types nsswitch.conf os-release passwd
    ssl/certs ssl/openssl.cnf timezone
"""


@dataclass(frozen=True)
class View:
    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """Real paths inside the others that stay closed."""

    def __add__(self, other: "View") -> "View":
        return View(self.read + other.read, self.write + other.write, self.hidden + other.hidden)


def runtime() -> View:
    """Python, its packages and the system's programs. Not all of /usr, since containers keep projects in /usr/src."""
    prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix}
    paths = [
        *(Path(prefix, part) for prefix in prefixes for part in _PREFIX_PARTS),
        *(Path("/etc", name) for name in _SYSTEM_SETTINGS.split()),
        *(Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))),
        *map(Path, [sys.executable, str(PACKAGE_ROOT), "/nix/store", "/sys/devices/system/cpu"]),
    ]
    return View(read=tuple(path for path in paths if os.path.exists(path)))  # noqa: PTH110 - never raises


def is_within(path: Path, trees: Iterable[Path]) -> bool:
    """For real paths. A tree is within itself."""
    inside = f"{path}{os.sep}"
    return any(inside.startswith(f"{str(tree).rstrip(os.sep)}{os.sep}") for tree in trees)
