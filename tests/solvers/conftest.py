from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.core.options import Options
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers.executors import open_executor
from auto_tool_agent.solvers.fitness import Fitness, Scorer


@pytest.fixture
def fitness(tmp_path):
    with ExitStack() as exits:

        def make(evaluator=None, test=None, seconds=20, ext=".py", executor=None, **options):
            if evaluator:
                Path("evaluator.py").write_text(evaluator)
            settings, emit = Options(**options), lambda _: None
            environment = Environment.load(settings.working_dir, settings.data_dir)
            (tmp_path / "files").mkdir(exist_ok=True)
            rights = Rights.of(settings, Workspace.of(settings, environment, Intent(""), tmp_path / "files", emit))
            scorer = Scorer(evaluator and Path("evaluator.py"), test, seconds)
            return Fitness(rights, float("inf"), scorer, ext, executor or exits.enter_context(open_executor(None)))

        yield make
