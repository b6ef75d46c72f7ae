"""A function that runs on the host and is known only at run time: a caller's own, an MCP tool or a plug-in."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

PLUGIN = "a plug-in"
"""The origin of every plug-in."""

_SIGNATURE_CHARACTERS, _SUMMARY_CHARACTERS = 300, 160


@dataclass(frozen=True)
class HostFunction:
    name: str
    signature: str
    """Such as "add(a: int, b: int) -> int". The name may be left off."""
    summary: str
    """Lists show its first line, and `tool_source` all of it."""
    call: Callable[..., Any]
    """May run in several threads at once. It gets only keywords if there is a schema, else what the cell gave."""
    changes: bool = False
    """Whether it may change something, so that a run which calls it leaves no recipe."""
    schema: Mapping[str, Any] | None = None
    """The JSON Schema of its arguments. Positional ones are named in the order of its properties."""
    needs_grant: bool = False
    origin: str = ""
    """Tells it from another of the same signature, in a recipe's key."""

    @property
    def heading(self) -> str:
        return self.name + self.signature.removeprefix(self.name)

    @property
    def description(self) -> str:
        """All that is known of it, since its code cannot be shown."""
        schema = f"JSON Schema of its arguments: {json.dumps(self.schema, default=str)}" if self.schema else ""
        return "\n".join(filter(None, [self.heading, self.summary, schema]))

    @property
    def line(self) -> str:
        """How a list of tools shows it."""
        heading, note = " ".join(self.heading.split()), self.summary.strip().partition("\n")[0][:_SUMMARY_CHARACTERS]
        if len(heading) > _SIGNATURE_CHARACTERS:
            heading = f"{heading[:_SIGNATURE_CHARACTERS].rpartition(', ')[0] or f'{self.name}(*'}, ...)"
        return f"{heading}  # {note}" if note else heading
