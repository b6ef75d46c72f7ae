"""Which names a tool may have. A tool is a plain name in every cell, so it must hide nothing."""

import builtins
import keyword
import sys

from auto_tool_agent import tools
from auto_tool_agent.guest.known import CELL_FUNCTIONS, IMPORTS

# A tool may take the name of any other built-in, so that adding one never breaks a stored tool.
_YIELDING = set(tools.__all__) - {"tool", "FILES", "SCOPES", "read_aws", "read_table", "run_code"}
_IMPORTED = IMPORTS.keys() - _YIELDING
_TAKEN = {*dir(builtins), *sys.stdlib_module_names, *_IMPORTED, *CELL_FUNCTIONS, "result", "sandbox", "conftest"}
_LONGEST = 100


def name_fault(name: str) -> str | None:
    if name in _TAKEN:
        return f"The name `{name}` would hide a built-in or a well-known module. Give the tool another name."
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith(("_", "test_")) or len(name) > _LONGEST:
        return f"A tool's name is a Python name of up to {_LONGEST} characters that starts with neither _ nor test_."
    return None
