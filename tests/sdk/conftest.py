import psutil
import pytest

from auto_tool_agent.jail.jail import Jail


@pytest.fixture
def processes(monkeypatch):
    """Gives those that have been started since the test began. A jail for tests is started only if there are some."""
    monkeypatch.setattr(Jail, "prepare_for_tests", lambda _: None)
    before = set(psutil.Process().children())
    return lambda: set(psutil.Process().children()) - before
