"""git on the host, with a folder of its own, so that no repository's or user's configuration or hook is ever read."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from auto_tool_agent.core.errors import AgentError, UsageError

# These come before the tree's own .gitattributes, so that a patch holds the bytes as they are.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !eol !diff\n"
_AUTHOR = {f"GIT_{role}_{part}": "auto_tool_agent" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


@dataclass(frozen=True)
class PrivateGit:
    folder: Path
    tree: Path

    def start(self) -> None:
        self.run("init", "--template=", "--initial-branch=main")
        self.run("config", "--unset", "core.worktree")
        (self.folder / "info").mkdir()
        (self.folder / "info/attributes").write_text(_ATTRIBUTES)
        (self.folder / "info/exclude").write_text("__pycache__/\n")

    def run(self, *words: str, names: Iterable[str] = (), index: Path | None = None) -> bytes:
        """`names` go to its stdin."""
        variables = {
            "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": str(self.tree),
            "GIT_INDEX_FILE": str(index or self.folder / "index"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            **_AUTHOR,
        }
        given = b"".join(os.fsencode(name) + b"\0" for name in names)
        try:
            done = subprocess.run(["git", *words], input=given, cwd=self.tree, env=variables, capture_output=True)
        except FileNotFoundError:
            raise UsageError("--repo needs git, which was not found. Install it.") from None
        if done.returncode:
            raise AgentError(f"git failed on the copy for --repo: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def snapshot(self, present: Iterable[str], gone: Iterable[str] = ()) -> str:
        """Gives the tree's hash. `git add` would run git in any nested repository, under that one's configuration."""
        self.run("update-index", "--force-remove", "-z", "--stdin", names=gone)
        # With this threshold all goes into one pack, and not into a file each.
        quickly = ("-c", "core.bigFileThreshold=1", "-c", "core.compression=0")
        self.run(*quickly, "update-index", "--add", "--replace", "-z", "--stdin", names=present)
        return self.run("write-tree").decode().strip()
