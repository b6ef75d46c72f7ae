"""Tools' own packages: declared in a PEP 723 header, and installed as wheels into the data folder."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from auto_tool_agent.core.events import Emit, Notice
from auto_tool_agent.core.grants import Grants, Right

HEADER = re.compile(r"^# /// script[ \t]*\n((?:#(?: .*)?\n)*?)# ///[ \t]*$", re.M)

_INSTALL_SECONDS = 600


class PackageError(Exception):
    """A header's packages cannot be had. The model is told why."""


class Packages:
    def __init__(self, data_dir: Path, grants: Grants, emit: Emit) -> None:
        self.root = data_dir / "packages"
        self.root.mkdir(exist_ok=True)  # a running jail cannot be shown a new folder, only more inside an old one
        self._grants, self._emit = grants, emit

    def folders_for(self, sources: Iterable[str]) -> list[str]:
        """The folders that this code needs on its path. Installs what is missing, if that is granted."""
        wanted = {_lacking(header[1]) for source in sources if (header := HEADER.search(source))}
        return [str(self._folder(requirements)) for requirements in sorted(wanted) if requirements]

    def _folder(self, requirements: tuple[tuple[str, str], ...]) -> Path:
        import hashlib  # not before the jail has started, which it would delay

        key = repr([sys.implementation.cache_tag, requirements]).encode()
        folder = self.root / hashlib.sha256(key).hexdigest()[:16]
        if not folder.exists():
            for name, requirement in requirements:
                if not self._grants.obtain(right := Right("package", name), f"install {requirement}"):
                    raise PackageError(f"The package {name} is not installed. The user can allow it with {right.flag}")
            self._install([requirement for _, requirement in requirements], folder)
        return folder

    def _install(self, requirements: list[str], folder: Path) -> None:
        """Wheels only, since building a source archive would run its code outside the jail."""
        from uv import find_uv_bin

        self._emit(Notice(f"Installing {', '.join(requirements)}"))
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".partial-") as partial:
            options = [
                "--quiet",
                "--only-binary=:all:",
                "--link-mode=copy",
                "--python",
                sys.executable,
                "--target",
                "new",
            ]
            try:
                command = [find_uv_bin(), "pip", "install", *options, "--", *requirements]
                subprocess.run(
                    command, cwd=partial, capture_output=True, text=True, check=True, timeout=_INSTALL_SECONDS
                )
            except subprocess.SubprocessError as error:
                said = getattr(error, "stderr", None) or error
                raise PackageError(f"{', '.join(requirements)} cannot be installed from wheels: {said}") from error
            try:
                Path(partial, "new").rename(folder)
            except OSError:
                if not folder.exists():  # else another run was quicker
                    raise


def _lacking(header: str) -> tuple[tuple[str, str], ...]:
    """The name and the text of each requirement that the product's own environment does not meet."""
    import tomllib
    from importlib import metadata

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    try:
        declared = tomllib.loads(re.sub(r"(?m)^# ?", "", header)).get("dependencies", [])
        requirements = [Requirement(text) for text in declared]
    except (ValueError, TypeError) as error:
        raise PackageError(f"The `# /// script` header is not valid: {error}") from error
    lacking = []
    for requirement in requirements:
        if requirement.url:
            raise PackageError(f"{requirement}: a package comes from the index by name, never from a URL.")
        requirement.name = canonicalize_name(requirement.name)  # with a dot, uv might take it for a file
        present = any(found.version in requirement.specifier for found in metadata.distributions(name=requirement.name))
        if not present and (not requirement.marker or requirement.marker.evaluate()):
            lacking.append((requirement.name, str(requirement)))
    return tuple(sorted(lacking))
