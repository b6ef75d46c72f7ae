"""Installed outside the checkout, the product runs its main job."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from harness import doubling_tool
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]


def run(*arguments, **options):
    return subprocess.run(arguments, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_an_installed_copy_runs_the_main_job(source, scripted, tmp_path):
    clone, environment, uv = tmp_path / "clone", tmp_path / "environment", find_uv_bin()
    for name in ("src", "system_prompts", "tools_archive"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    run(uv, "venv", "--python", sysconfig.get_path("scripts") + "/python", environment)
    # The dependencies are borrowed from this environment, so that the test needs no registry.
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (environment / "bin/ruff").symlink_to(Path(sysconfig.get_path("scripts"), "ruff"))
    if source == "wheel":
        run(uv, "build", "--offline", "--no-build-isolation", "--python", environment, clone)
        target = next(clone.glob("dist/*.whl"))
    else:
        for git in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "."],
        ):
            run("git", *git, cwd=clone)
        target = f"git+{clone.as_uri()}"
    run(
        uv, "pip", "install", "--no-index", "--no-cache", "--no-deps", "--no-build-isolation", "-p", environment, target
    )
    shutil.rmtree(clone)
    scripted.replies = [doubling_tool()]
    variables = os.environ | {"HOME": str(tmp_path / "home"), "AUTO_TOOL_AGENT_DATA_DIR": ""}

    assert json.loads(run(environment / "bin/auto_tool_agent", "-f", "json", "double 21", env=variables)) == 42
    assert (tmp_path / "home/.auto_tool_agent/sandbox/test_double.py").is_file()
