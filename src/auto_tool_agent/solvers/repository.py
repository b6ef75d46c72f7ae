"""`--repo` for the solvers: a candidate is a patch, and none may change the tests that score it."""

import configparser
import hashlib
import itertools
import json
import os
import re
import shlex
import shutil
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.jail.repo_copy import PrivateGit

_TEST = re.compile(
    r"(^|/)(tests?|specs?|testdata|__tests__|__snapshots__)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|[^/]*[_.](test|spec)s?\.\w+|[^/]*[a-z]Tests?\.\w+)$"
)
# A new one of these would run in the test runner, or in its place.
_RUNNER = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(jest|vitest)\.config\.\w+|\.mocharc\.\w+|phpunit\.xml\S*)$"
    r"|^(src/)?(_?pytest|unittest|pluggy|sitecustomize|usercustomize)(\.py$|/)|\.(dist|egg)-info/entry_points\.txt$"
)
_INTERPRETER = re.compile(r"python[\d.]*|(ba)?sh|node|php|ruby|perl")


class BadPatch(ValueError):
    """The message tells the agent what to mend."""


@dataclass(frozen=True)
class Repository:
    copy: Path
    """The run's private copy. No jail that runs code may write it, so git can be trusted with its `.git`."""
    command: str | None = None
    """What runs the tests. None is pytest."""

    @cached_property
    def tree(self) -> str:
        return self._git.run("rev-parse", "HEAD^{tree}").decode().strip()

    @cached_property
    def digest(self) -> str:
        """Of its files, less those that earlier runs left in it."""
        files = self._git.run("ls-tree", "-r", "-z", self.tree).split(b"\0")
        return hashlib.sha256(b"\0".join(one for one in files if b"\toutputs/" not in one)).hexdigest()

    def new_tests(self, patch: str) -> list[str]:
        """The test files that it adds, which earn it nothing. Raises a BadPatch if it changes how it is tested."""
        with tempfile.TemporaryDirectory(prefix="auto_tool_agent-index-") as folder:
            index = Path(folder, "index")
            self._git.run("read-tree", self.tree, index=index)
            try:
                self._git.run("apply", "--cached", "--whitespace=nowarn", text=patch, index=index)
            except AgentError as error:
                raise BadPatch(f"The patch does not apply. {error}") from None
            after = self._git.run("write-tree", index=index).decode().strip()
        listed = os.fsdecode(self._git.run("diff-tree", "-r", "-z", "--name-status", self.tree, after)).split("\0")
        changes = dict(zip(listed[1::2], listed[::2], strict=False))
        guarded = [
            name
            for name, status in changes.items()
            if (status != "A" and _TEST.search(name))
            or _RUNNER.search(name)
            or name in self._scripts
            or self._test_settings(name, self.tree) != self._test_settings(name, after)
        ]
        if guarded:
            raise BadPatch(
                f"The tests and their settings must stay as they are, so undo your changes to: {', '.join(guarded)}. "
                "New tests go in new files."
            )
        return [name for name in changes if _TEST.search(name)]

    @contextmanager
    def checkout(self, patch: str) -> Iterator[Path]:
        """Another copy, with the patch applied."""
        with tempfile.TemporaryDirectory(prefix="auto_tool_agent-repo-", ignore_cleanup_errors=True) as folder:
            tree = Path(shutil.copytree(self.copy, Path(folder).resolve() / self.copy.name, symlinks=True))
            if patch:
                Repository(tree).apply(patch)
            yield tree

    def apply(self, patch: str) -> None:
        self._git.run("apply", "--whitespace=nowarn", text=patch)

    @property
    def _git(self) -> PrivateGit:
        return PrivateGit(self.copy / ".git", self.copy)

    @cached_property
    def _scripts(self) -> set[str]:
        """The files that the command runs."""
        lexer = shlex.shlex(self.command or "", posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        with suppress(ValueError):  # a faulty command is refused before any candidate
            words = [word for word in lexer if not re.match(r"-(?!m$)|\w+=", word)]
        scripts = {"Makefile", "makefile", "GNUmakefile"} if "make" in words else set()
        for before, word in itertools.pairwise([";", *words]):
            if before == "-m":
                scripts.add(f"{word.replace('.', '/')}.py")
            elif before in (";", "&&", "||", "|") or _INTERPRETER.fullmatch(Path(before).name):
                scripts.add(os.path.normpath(word))
        return scripts

    def _test_settings(self, name: str, tree: str) -> object:
        """The part that concerns tests, of a file that holds other settings too."""
        kind = PurePosixPath(name).name
        if kind not in ("pyproject.toml", "setup.cfg", "package.json"):
            return None
        try:
            text = self._git.run("cat-file", "blob", f"{tree}:{name}").decode()
            if kind == "pyproject.toml":
                return tomllib.loads(text).get("tool", {}).get("pytest")
            if kind == "package.json":
                return [json.loads(text).get(key) for key in ("scripts", "jest", "mocha")]
            (settings := configparser.ConfigParser(interpolation=None)).read_string(text)
            return dict(settings["tool:pytest"])
        except (AgentError, ValueError, AttributeError, KeyError, configparser.Error):  # it is absent, or has none
            return None
