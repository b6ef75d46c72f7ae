"""Finds the files that written code must not read, even inside a folder that it may."""

import contextlib
import os
import re
from collections.abc import Collection
from pathlib import Path

_SECRET_NAME = re.compile(
    r"\.env(?!.*\.(example|sample|template)$)([._~-].*|rc)?|.+\.(env|p12|pfx)"
    r"|\.(aws|azure|docker|gnupg|kube|oci|password-store|ssh)|gcloud|keyrings"
    r"|\.(boto|git-credentials|netrc|npmrc|pgpass|pypirc|s3cfg|vault-token)|credentials\.tfrc\.json"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|ssh_host_\w+_key|g?shadow-?",
    re.I,
)
_NOT_SEARCHED = ("/.git/objects", "/__pycache__")


class TooLarge(Exception):
    """The tree has too many entries to be searched quickly."""


def is_secret(path: Path) -> bool:
    return any(map(_SECRET_NAME.fullmatch, path.parts)) or _holds_a_key(str(path))


def _holds_a_key(name: str) -> bool:
    """By its content, since a certificate has the same ending and is no secret."""
    if name.endswith((".pem", ".key", "credentials", "credentials.json")) and (path := Path(name)).is_file():
        with contextlib.suppress(OSError), path.open("rb") as file:
            return bool(re.search(rb"PRIVATE KEY|secret_access_key", file.read(2**16)))
    return False


def secrets_in(tree: Path, skipped: Collection[str], most_entries: int) -> list[Path]:
    """Real paths. For a link with a secret name, that is its target. A folder that cannot be listed counts as one."""
    found, folders = [], [str(tree)] if tree.is_dir() else []
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    most_entries -= 1
                    if most_entries < 0:
                        raise TooLarge
                    if entry.path in skipped or entry.path.endswith(_NOT_SEARCHED):
                        continue
                    if _SECRET_NAME.fullmatch(entry.name) or _holds_a_key(entry.path):
                        found.append(entry.path)
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except PermissionError:
            found.append(folder)
        except FileNotFoundError:
            continue
    real = []
    for path in found:
        with contextlib.suppress(OSError, RuntimeError):
            real.append(Path(path).resolve(strict=True))
    return real
