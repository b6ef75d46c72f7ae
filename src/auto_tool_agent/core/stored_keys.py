"""Keys in the system's keyring. The library is imported only when one is stored or needed."""

from contextlib import suppress
from pathlib import Path

from auto_tool_agent.core.errors import UsageError

_SERVICE = "auto_tool_agent"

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
