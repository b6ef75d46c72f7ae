"""One scoring as a value that can travel, and the fresh jail that it runs in."""

import os
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.options import Options, find_data_dir
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.jail.backends import choose_backend
from auto_tool_agent.jail.jail import Jail
from auto_tool_agent.jail.launch import Folders, JailConfig
from auto_tool_agent.jail.rights import view_for
from auto_tool_agent.jail.toolchains import Toolchains
from auto_tool_agent.jail.view import View
from auto_tool_agent.runtime.workspace import Workspace

_THIS_PROCESS = os.urandom(8).hex()
_SPARE_SECONDS = 5  # the guest keeps the time itself, and so can say what was printed until then


@dataclass(frozen=True)
class Rights:
    """What a scoring may read, and its limits. It holds no key."""

    options: Options
    backend: str
    view: View
    origin: str
    """The process in which the view holds."""

    @classmethod
    def of(cls, options: Options, workspace: Workspace) -> "Rights":
        return cls(options, workspace.backend, workspace.read_only_view, _THIS_PROCESS)


@dataclass(frozen=True)
class Trial:
    rights: Rights
    action: str
    """A function of `guest/scoring.py`."""
    arguments: Mapping[str, Any]
    seconds: float


def run_trial(trial: Trial) -> tuple[float | None, str]:
    """Gives the value, if there is one, and what was said."""
    rights = trial.rights
    cell = f"from auto_tool_agent.guest import scoring\nfinal_answer(scoring.{trial.action}(**{trial.arguments!r}))"
    with tempfile.TemporaryDirectory(prefix="auto_tool_agent-trial-", ignore_cleanup_errors=True) as name:
        files = Path(name).resolve()
        if rights.origin != _THIS_PROCESS:
            rights = _on_this_worker(rights, files)
        options = rights.options
        plan = JailConfig(rights.backend, trial.seconds + _SPARE_SECONDS, options.memory)
        folders = Folders(options.working_dir, files, rights.view + View(write=(files,)))
        with (
            closing(Toolchains(options.data_dir)) as toolchains,
            closing(Jail(toolchains.added_to(plan), folders, {}, time.monotonic() + 60 + plan.seconds)) as jail,
        ):
            jail.wait_until_ready()
            outcome = jail.run(cell, {}, [])
            match outcome.answer and outcome.answer.value:
                case {"value": value, "said": str(said)}:
                    return None if value is None else float(value), said
    return None, outcome.error or outcome.output


def worker_backend(wanted: str, environment: Environment) -> str:
    """A worker leaves code unconfined only if both the run and its own environment say so."""
    refused = environment.get("AUTO_TOOL_AGENT_JAIL") == "none" and wanted != "none"
    return choose_backend("auto" if refused else None, environment)


def _on_this_worker(rights: Rights, files: Path) -> Rights:
    """The same paths may hold other secrets here, so they are searched again."""
    given = rights.options
    options = Options(
        data_dir=find_data_dir(),
        working_dir=given.working_dir if given.working_dir.is_dir() else files,
        allow_read=tuple(path for path in rights.view.read if path.exists()),
        closed=rights.view.hidden,
        memory=given.memory,
    )
    environment = Environment.load(options.working_dir, options.data_dir)
    view = view_for(options, environment, Intent(""), files, lambda _: None)
    view = replace(view, read=tuple(path for path in view.read if path in options.allow_read))
    return Rights(options, worker_backend(rights.backend, environment), view, _THIS_PROCESS)
