"""Settings that come from variables: the process's, the working folder's `.env`, the data folder's, the keyring."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.files import write_atomically

KEYRING_LIST = "AUTO_TOOL_AGENT_KEYRING"
"""In the data folder's `.env`: the variables whose values are in the system's keyring."""

# A working folder may be a stranger's checkout. Its file chooses models, keys and the AWS scope, and nothing that
# widens rights, runs a program or diverts traffic unseen (the jail, the data folder, proxies, CA bundles, AWS files).
_WORKING_FOLDER_MAY_SET = re.compile(
    r"AUTO_TOOL_AGENT_MODEL|HF_TOKEN|GOOGLE_CSE_ID|\w+_API_(KEY|BASE|VERSION)"
    r"|OPENAI_(MODEL_NAME|BASE_URL)|AZURE_OPENAI_\w+|ANTHROPIC_BASE_URL"
    r"|LANG(CHAIN|SMITH)_(TRACING|TRACING_V2|ENDPOINT|PROJECT)"
    r"|AWS_(PROFILE|REGION|DEFAULT_REGION|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|ENDPOINT_URL)"
)
_SERVICE = "auto_tool_agent"


@dataclass(frozen=True)
class Environment:
    """The sources of variables. None of them holds an empty value."""

    process: Mapping[str, str] = field(default_factory=dict, repr=False)
    working_file: Mapping[str, str] = field(default_factory=dict, repr=False)
    data_file: Mapping[str, str] = field(default_factory=dict, repr=False)
    data_dir: Path = Path()
    whole_working_file: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, working_dir: Path, data_dir: Path) -> "Environment":
        working = {} if working_dir == data_dir else _read(working_dir / ".env")
        return cls(
            process={name: value for name, value in os.environ.items() if value},
            working_file={name: value for name, value in working.items() if _WORKING_FOLDER_MAY_SET.fullmatch(name)},
            data_file=_read(data_dir / ".env"),
            data_dir=data_dir,
            whole_working_file=working,
        )

    @property
    def in_keyring(self) -> list[str]:
        return self.data_file.get(KEYRING_LIST, "").replace(",", " ").split()

    @property
    def values(self) -> Mapping[str, str]:
        """All but the keyring's, which is opened only for one that is asked for by name."""
        return ChainMap(dict(self.process), dict(self.working_file), dict(self.data_file))

    def get(self, name: str) -> str | None:
        return self.values.get(name) or (read_key(self.data_dir, name) if name in self.in_keyring else None)

    def get_named(self, name: str) -> str | None:
        """For a variable that the user has named in an option, which the working folder may therefore set."""
        return self.whole_working_file[name] if self.is_named_in_working_file(name) else self.get(name)

    def is_named_in_working_file(self, name: str) -> bool:
        return name in self.whole_working_file and name not in self.process

    def is_from_working_file(self, name: str) -> bool:
        return name in self.working_file and name not in self.process

    def keys_for(self, endpoint_variable: str) -> Mapping[str, str]:
        """The variables whose keys may be sent to that endpoint: only its own file's, if a working folder named it."""
        return self.working_file if self.is_from_working_file(endpoint_variable) else self.values


def change_data_file(data_dir: Path, changes: Mapping[str, str | None]) -> None:
    """Sets these variables at once, in a file that only its owner can read. None removes one; other lines stay."""
    from dotenv.parser import parse_stream

    path = data_dir / ".env"
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.chmod(0o600)
        bindings = parse_stream(io.StringIO(path.read_bytes().decode("utf-8-sig")))
        kept = "".join(binding.original.string for binding in bindings if binding.key not in changes)
        lines = [f"{name}={_quoted(value)}\n" for name, value in changes.items() if value]
        write_atomically(path, [kept, "\n" if kept and not kept.endswith("\n") else "", *lines])
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot change {path}: {error}. It must be a UTF-8 file of your own.") from error


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w./:,@+=-]+", value) else "'" + re.sub(r"['\\]", r"\\\g<0>", value) + "'"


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


# Each back end raises errors of its own, such as D-Bus's, so these functions catch them all.


def has_keyring() -> bool:
    import keyring

    try:
        return bool(keyring.get_keyring().priority > 0)  # the back ends that fail or forget have none
    except Exception:
        return False


def store_key(data_dir: Path, variable: str, key: str) -> None:
    import keyring

    try:
        keyring.set_password(_SERVICE, _entry(data_dir, variable), key)
    except Exception as error:
        raise UsageError(f"The keyring did not take the key ({_cause(error).replace(key, '...')}).") from None


def read_key(data_dir: Path, variable: str) -> str:
    import keyring

    remedy = f"set {variable} in the environment, or run: auto_tool_agent setup"
    try:
        key = keyring.get_password(_SERVICE, _entry(data_dir, variable))
    except Exception as error:
        raise UsageError(
            f"{variable} is in the system's keyring, which is locked or out of reach ({_cause(error)}). "
            f"Unlock it, {remedy}"
        ) from None
    if not key:
        raise UsageError(f"The system's keyring has no {variable} for {data_dir}. To give one, {remedy}")
    return key


def forget_key(data_dir: Path, variable: str) -> None:
    """If the keyring refuses, the entry stays, but nothing reads it any more."""
    import keyring

    with suppress(Exception):
        keyring.delete_password(_SERVICE, _entry(data_dir, variable))


def _entry(data_dir: Path, variable: str) -> str:
    """Each data folder has its own, since each may name another endpoint."""
    return f"{variable} for {data_dir}"


def _cause(error: Exception) -> str:
    return str(error).partition(". ")[0].rstrip(".!") or type(error).__name__
