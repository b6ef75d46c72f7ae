"""Reads the policy's tables of exceptions, `aws_operations.toml` and `aws_fields.toml`."""

import functools
import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Table = Literal["operations", "fields"]


@dataclass(frozen=True)
class Entry:
    ruling: str
    reason: str
    names: frozenset[str]
    when: Sequence[str] = ()
    """A parameter's name and a pattern for its value, if the entry holds only for some calls."""

    def holds_for(self, params: Mapping[str, Any]) -> bool:
        if not self.when:
            return True
        parameter, pattern = self.when
        value = params.get(parameter, False)
        return value is not False and re.search(pattern, str(value)) is not None


@functools.cache
def read_table(table: Table) -> Mapping[str, Sequence[Entry]]:
    """Each service's entries, in the order of the file."""
    entries = defaultdict(list)
    text = Path(__file__).with_name(f"aws_{table}.toml").read_text(encoding="utf-8")
    for ruling, groups in tomllib.loads(text).items():
        for group in groups:
            reason, when = group.pop("reason"), group.pop("when", ())
            for service, names in group.items():
                entries[service].append(Entry(ruling, reason, frozenset(names.split()), when))
    return dict(entries)
