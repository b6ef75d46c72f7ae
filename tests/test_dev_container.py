"""No Docker engine is needed: the files are parsed, and the scripts run against programs that only take notes."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from missing_programs import INSTALLED_BY_SCRIPT as PROGRAMS

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / ".devcontainer"
COMPOSE = yaml.safe_load((FOLDER / "compose.yaml").read_text())
SERVICE = COMPOSE["services"]["dev"]
DOCKERFILE = (FOLDER / "Dockerfile").read_text()


@pytest.fixture
def run_with(tmp_path):
    """Runs a script on a PATH whose given programs only note their arguments. Gives the result and the notes."""

    def run(programs, *command):
        folder, notes = tmp_path / "bin", tmp_path / "notes"
        folder.mkdir()
        notes.touch()
        for name in ("bash", "env", "dirname", "mkdir"):
            (folder / name).symlink_to(shutil.which(name))
        for name in programs:
            (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "{notes}"\n')
            (folder / name).chmod(0o755)
        result = subprocess.run(command, env={"PATH": folder, "HOME": tmp_path}, capture_output=True, text=True)
        return result, notes.read_text().splitlines()

    return run


def test_a_shell_in_the_named_container_lands_in_the_repository():
    editor = json.loads((FOLDER / "devcontainer.json").read_text())

    assert [f"{COMPOSE['name']}-{name}-1" for name in COMPOSE["services"]] == ["auto_tool_agent-dev-1"]
    assert (editor["dockerComposeFile"], editor["service"]) == ("compose.yaml", "dev")
    assert re.findall(r"^WORKDIR (.+)", DOCKERFILE, re.M) == [editor["workspaceFolder"]]
    assert f"..:{editor['workspaceFolder']}" in SERVICE["volumes"]


def test_the_container_is_not_root_and_has_no_added_privileges():
    assert re.findall(r"^USER (.+)", DOCKERFILE, re.M) == ["dev"]
    assert set(SERVICE) == {"build", "init", "cap_drop", "security_opt", "env_file", "environment", "volumes"}
    assert (SERVICE["cap_drop"], SERVICE["security_opt"]) == (["ALL"], ["no-new-privileges:true"])
    assert {volume.split(":")[0] for volume in SERVICE["volumes"]} == {"..", "~/.aws", *COMPOSE["volumes"]}


def test_settings_and_the_aws_configuration_are_passed_in():
    assert SERVICE["env_file"] == [{"path": "../.env", "required": False}]
    assert "~/.aws:/home/dev/.aws:ro" in SERVICE["volumes"]
    assert "AWS_PROFILE" in SERVICE["environment"]


def test_the_image_and_ci_run_the_same_script():
    assert re.search(r"^RUN .*/install-packages.sh", DOCKERFILE, re.M)
    assert ".devcontainer/install-packages.sh" in (ROOT / ".ci/run").read_text().splitlines()


def test_only_missing_packages_are_installed(run_with):
    _, notes = run_with({*PROGRAMS, "apt-get", "sudo"} - {"fpc", "go"}, FOLDER / "install-packages.sh")

    assert notes[-1].endswith("--no-install-recommends fp-compiler golang-go")


def test_apt_is_left_alone_when_nothing_is_missing(run_with):
    result, notes = run_with([*PROGRAMS, "apt-get", "sudo"], FOLDER / "install-packages.sh")

    assert (result.returncode, notes) == (0, [])


def test_the_script_starts_the_container_and_opens_a_shell(run_with, tmp_path):
    _, notes = run_with(["docker"], shutil.copy(ROOT / "run-dev-container.sh", tmp_path))

    assert any(note.endswith("compose.yaml up --build --detach") for note in notes)
    assert notes[-1] == "docker exec -it auto_tool_agent-dev-1 bash -l"


def test_the_script_says_that_docker_is_missing(run_with, tmp_path):
    result, _ = run_with([], shutil.copy(ROOT / "run-dev-container.sh", tmp_path))

    assert (result.returncode, result.stderr.count("Install Docker")) == (2, 1)
