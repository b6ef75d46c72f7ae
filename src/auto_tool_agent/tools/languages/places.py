"""Where programs run, and where the files that they are given by name are found."""

import sys
from functools import cache
from pathlib import Path

from auto_tool_agent import tools
from auto_tool_agent.tools.toolbox.places import is_writable


def running_folder() -> Path:
    """FILES once it holds something, unless the cell's own folder is writable."""
    return tools.FILES.resolve() if any(tools.FILES.iterdir()) and not is_writable(Path.cwd()) else Path.cwd()


def describe(folder: Path) -> str:
    if folder == tools.FILES.resolve():
        return "It ran in FILES."
    return f"It ran in the working folder{'' if is_writable(folder) else ', which is read-only'}."


@cache
def announce(folder: Path) -> None:
    """Tells the model once, and beside the output, which code may go on to parse."""
    print(describe(folder), file=sys.stderr)


def existing_file(name: str | Path) -> Path:
    for path in (tools.FILES / name, Path(name)):
        if path.is_file():
            return path.resolve()
    raise FileNotFoundError(f"There is no file {name}, in FILES or in the working folder. Save it first.")
