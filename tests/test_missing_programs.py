"""A missing program skips its tests and is named at the end, but in CI it fails them."""

import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest
from missing_programs import require, unusable

@pytest.fixture(scope="session")
def browser():
    require("chromium")

def test_in_a_fixture(browser): pass
def test_several(): require("go", "gcc", "fpc")
def test_present(): require("gcc")
def test_kernel(): unusable("landlock", "it is switched off")
def test_another_reason(): pytest.skip("not today")
"""


@pytest.fixture
def run_pytest(tmp_path):
    """With only gcc on the path. Gives the exit status and the lines."""
    (tmp_path / "gcc").touch(mode=0o755)

    def run(tests, *options, **variables):
        Path("test_it.py").write_text(tests)
        variables |= {"PATH": tmp_path, "PYTHONPATH": Path(__file__).parent, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        words = [sys.executable, "-m", "pytest", "-q", "-p", "missing_programs", *options]
        done = subprocess.run(words, env=variables, capture_output=True, text=True)
        return done.returncode, done.stdout.splitlines()

    return run


@pytest.mark.parametrize("options", [[], ["-p", "xdist.plugin", "-n", "2"]], ids=["alone", "xdist"])
def test_the_last_lines_name_the_programs_and_the_command_that_installs_them(run_pytest, options):
    status, lines = run_pytest(TESTS, *options)

    assert status == 0 and lines[-1].startswith("1 passed, 4 skipped")
    assert lines[-4:-1] == [
        "Tests were skipped. Does not work here: landlock (it is switched off)",
        "Tests were skipped. Not installed: chromium, fpc, go",
        "To install them, run: .devcontainer/install-packages.sh",
    ]


def test_in_ci_they_fail(run_pytest):
    status, lines = run_pytest(TESTS, CI="true")

    assert status == 1 and lines[-1].startswith("2 failed, 1 passed, 1 skipped, 1 error")
    assert "Not installed: go, fpc. In CI no test is skipped for that." in lines


def test_a_program_that_the_script_does_not_install_cannot_be_required(run_pytest):
    status, lines = run_pytest("from missing_programs import require\ndef test_it(): require('cobol')")

    assert status == 1 and "Add cobol to .devcontainer/install-packages.sh" in "\n".join(lines)
