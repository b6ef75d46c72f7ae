"""Runs tools' tests with pytest. AWS is moto here, and a test that needs the host is skipped."""

import contextlib
import io
import os
import shutil
import tempfile
import traceback
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import pytest

from auto_tool_agent.guest import failure
from auto_tool_agent.guest.preview import clip, preview
from auto_tool_agent.guest.tool_loader import ToolLoader
from auto_tool_agent.guest.wire import Message

_OPTIONS = [
    *("-c", os.devnull, "--noconftest", "--disable-plugin-autoload", "--import-mode=importlib"),
    *("--continue-on-collection-errors", "--capture=sys", "--tb=no", "-q", "-p", "no:cacheprovider"),
    *("-o", "truncation_limit_lines=0", "-o", "truncation_limit_chars=0"),
]
_SIDE_CHARACTERS = 240


def skip_call(function: str, /, **_: Any) -> NoReturn:
    pytest.skip("it needs the network or the host", allow_module_level=True)


def warm_up() -> None:
    """pytest's first session loads its plug-ins, which takes as long as a few tests."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        pytest.main([*_OPTIONS, f"--rootdir={folder}", f"--confcutdir={folder}", folder])


def run_tests(tools: Mapping[str, str], tests: Mapping[str, str], aws: bool) -> Message:
    """Gives, for each tool in `tests`, how many passed and were skipped, and each failure."""
    ToolLoader().update(tools)
    folder = Path(os.environ["TMPDIR"], "written_tests")
    folder.mkdir()
    for name, source in tests.items():
        (folder / f"test_{name}.py").write_text(source)
    verdicts = _Verdicts(tests, _start_moto() if aws else None)
    place = os.path.relpath(folder)  # pytest takes a "[" in the temporary folder's name for a test's parameters
    status = pytest.main([*_OPTIONS, f"--rootdir={folder}", f"--confcutdir={folder}", place], plugins=[verdicts])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
        for verdict in verdicts.by_tool.values():
            verdict["failures"].append(f"pytest did not finish: {status!r}")
    return verdicts.by_tool


def _start_moto() -> Any:
    """Started before the tools are imported, since a tool may make its client then."""
    from moto import mock_aws

    os.environ["AWS_DEFAULT_REGION"] = "us-east-1"
    moto = mock_aws()
    moto.start()
    return moto


class _Verdicts:
    def __init__(self, tests: Mapping[str, str], moto: Any) -> None:
        self.by_tool: Message = {name: {"passed": 0, "skipped": 0, "failures": []} for name in tests}
        self._moto = moto

    def pytest_collection_finish(self) -> None:
        self._folder = Path.cwd()
        self._before = set(self._folder.iterdir())

    def pytest_runtest_logfinish(self) -> None:
        """No test finds what another has left."""
        for path in set(self._folder.iterdir()) - self._before:
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
        if self._moto:
            self._moto.reset()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        verdict = self._of(item)
        if report.skipped or (call.excinfo and _moto_lacks_it(call.excinfo.value)):
            verdict["skipped"] += 1
        elif report.failed:
            reason = getattr(report.longrepr, "errorstring", "") or (
                call.excinfo and failure.describe(call.excinfo.value)
            )
            verdict["failures"].append(f"{item.name} failed.\n{reason or report.longreprtext}")
        elif call.when == "call":
            verdict["passed"] += 1
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_assertrepr_compare(self, left: Any, right: Any) -> Generator[None, list[list[str]], list[list[str]]]:
        """Adds both values to a failed comparison, where pytest has cut them to thirty characters."""
        explanations = yield
        for lines in explanations:
            lines[1:] = [line for line in lines[1:] if line and not line.startswith("Use -v")]
            if "..." in lines[0]:
                sides = {"Left": left, "Right": right}.items()
                lines[1:1] = [f"{side} side: {clip(preview(value), _SIDE_CHARACTERS)}" for side, value in sides]
        return explanations

    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value
            self._of(node)["failures"].append(
                f"It could not be imported.\n{failure.describe(error.__cause__ or error)}"
            )

    def _of(self, node: pytest.Item | pytest.Collector) -> Any:
        return self.by_tool[node.path.stem.removeprefix("test_")]


def _moto_lacks_it(error: BaseException) -> bool:
    raised_in_moto = f"{os.sep}moto{os.sep}" in traceback.extract_tb(error.__traceback__)[-1].filename
    return (isinstance(error, NotImplementedError) and raised_in_moto) or "Not yet implemented" in str(error)
