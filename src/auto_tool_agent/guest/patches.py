"""The jail's side of candidates that are patches: making one of a copy's changes, and running tests on one."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from auto_tool_agent.tools.languages.process import run_process, with_note

_PYTEST = ["-m", "pytest", "-q", "--tb=short", "--continue-on-collection-errors", "--maxfail=0"]
_CACHES = ("__pycache__", ".*_cache")


def changes_since(tree: str, folder: str) -> str:
    """It is made in here, since written code could swap a file for a link while the host read it."""
    variables = {**os.environ, "GIT_INDEX_FILE": str(Path(tempfile.mkdtemp(), "index"))}

    def git(*words: str) -> bytes:
        return subprocess.run(["git", *words], cwd=folder, env=variables, capture_output=True, check=True).stdout

    git("read-tree", tree)
    git("add", "--all", "--", ".", *(f":(exclude,glob)**/{name}/**" for name in _CACHES))
    try:
        return git("diff-index", "--cached", "--patch", "--binary", tree).decode()
    except UnicodeDecodeError:
        raise ValueError("A changed text file is not UTF-8, so it cannot be part of a solution.") from None


def enter_patched_copy(patch: Path, left_out: Sequence[str]) -> None:
    """Makes a writable copy of the working folder, with the patch applied, the working folder."""
    os.chdir(shutil.copytree(Path.cwd(), patch.parent / "repository" / Path.cwd().name, symlinks=True))
    if patch.stat().st_size:
        subprocess.run(["git", "apply", "--whitespace=nowarn", patch], capture_output=True, check=True)
    for name in left_out:
        Path(name).unlink()
    if Path("src").is_dir():  # else an installed copy of the package would be the one that is tested
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path("src").resolve()), os.getenv("PYTHONPATH")]))


def run_pytest(seconds: float) -> tuple[int, int, str]:
    """How many tests passed, how many were not skipped, and the output. One that ends early has run none."""
    results = Path(tempfile.mkdtemp(), "results.xml")
    done = run_process([sys.executable, *_PYTEST, f"--junitxml={results}"], Path.cwd(), seconds)
    is_whole = done.exit_code in (0, 1) and results.is_file()
    cases = [{part.tag for part in case} for case in ElementTree.parse(results).iter("testcase")] if is_whole else []
    ran = [tags for tags in cases if "skipped" not in tags]
    return sum(not tags & {"failure", "error"} for tags in ran), len(ran), with_note(done.stdout, done.stderr)
