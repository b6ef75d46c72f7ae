"""What a jail is given (its view, its folders and a clean environment), and handing that to a back end."""

import os
import site
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from auto_tool_agent.jail.backends import BACKENDS
from auto_tool_agent.jail.backends.base import GuestSpec
from auto_tool_agent.jail.view import PACKAGE_ROOT, View, runtime


@dataclass(frozen=True)
class JailConfig:
    """What every jail of a run is given."""

    backend: str
    seconds: float
    memory_mb: int
    view: View = field(default_factory=View)
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Folders:
    """What a jail for cells is given besides. One for tests works in an empty folder."""

    working: Path
    files: Path
    view: View


def launch(purpose: str, plan: JailConfig, folders: Folders | None, scratch: Path) -> subprocess.Popen[bytes]:
    temporary, empty = scratch / "tmp", scratch / "work"
    temporary.mkdir()
    empty.mkdir()
    folders = folders or Folders(empty, empty, View(write=(empty,)))
    view = runtime() + plan.view + folders.view + View(write=(temporary,))
    variables = {**plan.variables, **_clean_environment(plan, temporary, folders.files)}
    return BACKENDS[plan.backend].start(GuestSpec(purpose, view, folders.working, temporary, variables))


def search_path() -> str:
    """The jail's PATH. Relative entries are left out: the working folder may be a stranger's."""
    return os.pathsep.join([str(Path(sys.executable).parent), *filter(os.path.isabs, os.get_exec_path())])


def _clean_environment(plan: JailConfig, scratch: Path, files_dir: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in ("TZ", "SYSTEMROOT") if name in os.environ},
        "PATH": search_path(),
        **({} if str(PACKAGE_ROOT) in site.getsitepackages() else {"PYTHONPATH": str(PACKAGE_ROOT)}),
        "PYTHONUTF8": "1",
        "PYTHONIOENCODING": "utf-8:backslashreplace",
        "LANG": "C.UTF-8",
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "AUTO_TOOL_AGENT_FILES": str(files_dir),
        "AUTO_TOOL_AGENT_CELL_SECONDS": str(plan.seconds),
        "AUTO_TOOL_AGENT_MEMORY_MB": str(plan.memory_mb),
        "AWS_EC2_METADATA_DISABLED": "true",
        "GIT_CONFIG_NOSYSTEM": "1",
        "TAR_OPTIONS": "--no-same-owner",
        "OPENBLAS_NUM_THREADS": "1",
        "MPLBACKEND": "agg",
        "MPL_IGNORE_SYSTEM_FONTS": "1",  # each jail builds a font cache, and the system's fonts can take seconds
    }
