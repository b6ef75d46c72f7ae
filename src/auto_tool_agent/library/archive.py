"""The archive: good tools that are switched off. The user's own come before the shipped ones."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.options import SHIPPED
from auto_tool_agent.intent.words import subject_words
from auto_tool_agent.library.folder import ToolFolder
from auto_tool_agent.library.version import Version

_MOST_FITTING = 2


class Archive:
    def __init__(self, data_dir: Path) -> None:
        self.own = ToolFolder(data_dir / "tools_archive")
        folders = [ToolFolder(SHIPPED / "tools_archive"), self.own]
        self._folder_of = {name: folder for folder in folders for name in folder.stamps() if name.isidentifier()}

    def names(self) -> list[str]:
        return sorted(self._folder_of)

    def path(self, name: str) -> Path:
        return self._folder_of[name].paths(name)[0]

    def read(self, name: str) -> Version:
        try:
            return self._folder_of[name].read(name)
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            raise AgentError(f"Cannot read {self.path(name)} or its tests as UTF-8 text: {error}. Mend it.") from error

    def readable(self, names: Iterable[str]) -> list[Version]:
        """Those of the names that are archived, less any whose files are damaged."""
        found = []
        for name in sorted(self._folder_of.keys() & names):
            with contextlib.suppress(AgentError):
                found.append(self.read(name))
        return found

    def search(self, text: str) -> list[Version]:
        """The tools that share a word with the text, those that share most first."""
        wanted = subject_words(text)
        shared = {version: len(wanted & _words_about(version)) for version in self.readable(self.names())}
        return sorted(filter(shared.get, shared), key=lambda version: -shared[version])

    def fitting(self, request: str) -> list[Version]:
        """The request says half of such a tool's name or more, and asks for little that the tool does not mention."""
        wanted = subject_words(request)
        named = [name for name in self._folder_of if _share(subject_words(name), wanted) >= 1 / 2]
        fits = {
            version: (_share(wanted, _words_about(version)), _share(subject_words(version.name), wanted))
            for version in self.readable(named)
        }
        best = max(fits.values(), default=(0, 0))
        return [version for version, fit in fits.items() if fit == best and fit[0] > 2 / 3][:_MOST_FITTING]


def _words_about(version: Version) -> set[str]:
    return subject_words(f"{version.name} {version.description}")


def _share(words: set[str], among: set[str]) -> float:
    return len(words & among) / max(len(words), 1)
