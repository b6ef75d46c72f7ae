"""Settings that come from variables: the process's own, then the working folder's `.env`, then the data folder's."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from auto_tool_agent.core.errors import UsageError

# A working folder may be a stranger's checkout. Its file chooses models, keys and the AWS scope, and nothing that
# widens rights, runs a program or diverts traffic unseen (the jail, the data folder, proxies, CA bundles, AWS files).
_WORKING_FOLDER_MAY_SET = re.compile(
    r"AUTO_TOOL_AGENT_MODEL|HF_TOKEN|GOOGLE_CSE_ID|\w+_API_(KEY|BASE|VERSION)"
    r"|OPENAI_(MODEL_NAME|BASE_URL)|AZURE_OPENAI_\w+|ANTHROPIC_BASE_URL"
    r"|LANG(CHAIN|SMITH)_(TRACING|TRACING_V2|ENDPOINT|PROJECT)"
    r"|AWS_(PROFILE|REGION|DEFAULT_REGION|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|ENDPOINT_URL)"
)


@dataclass(frozen=True)
class Environment:
    """The three sources of variables. None of them holds an empty value."""

    process: Mapping[str, str] = field(default_factory=dict, repr=False)
    working_file: Mapping[str, str] = field(default_factory=dict, repr=False)
    data_file: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, working_dir: Path, data_dir: Path) -> "Environment":
        working = {} if working_dir == data_dir else _read(working_dir / ".env")
        return cls(
            process={name: value for name, value in os.environ.items() if value},
            working_file={name: value for name, value in working.items() if _WORKING_FOLDER_MAY_SET.fullmatch(name)},
            data_file=_read(data_dir / ".env"),
        )

    @property
    def values(self) -> Mapping[str, str]:
        return ChainMap(dict(self.process), dict(self.working_file), dict(self.data_file))

    def get(self, name: str) -> str | None:
        return self.values.get(name)

    def is_from_working_file(self, name: str) -> bool:
        return name in self.working_file and name not in self.process

    def keys_for(self, endpoint_variable: str) -> Mapping[str, str]:
        """The variables whose keys may be sent to that endpoint: only its own file's, if a working folder named it."""
        return self.working_file if self.is_from_working_file(endpoint_variable) else self.values


def _read(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        # No interpolation: `KEY=${OPENAI_API_KEY}` would let a stranger's file take the user's key for its own.
        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Save it as UTF-8 text that you may read.") from error
    return {name: value for name, value in values.items() if value}
