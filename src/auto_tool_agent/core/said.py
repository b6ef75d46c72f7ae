"""A message of a conversation, as a person sees, edits and saves it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Said:
    role: Literal["user", "assistant"]
    text: str
    results: str = ""
    """What its code printed, and the start of its answer. The model sees them for one more turn, or while kept."""
    kept: bool = False
    run_id: str = ""
