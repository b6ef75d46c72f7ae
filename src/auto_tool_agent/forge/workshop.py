"""A run's jail, broker, forge and tools, wired together. `Workshop.run` is the one way to run code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.broker.ledger import Call
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import NeedsGrant, UsageError, did_you_mean
from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.jail.backends import choose_backend
from auto_tool_agent.jail.launch import Folders, Plan
from auto_tool_agent.jail.rights import view_for
from auto_tool_agent.jail.running import Jail, Outcome
from auto_tool_agent.jail.view import View
from auto_tool_agent.library.packages import PackageError, Packages
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.table import ToolTable

_SEARCH_RESULTS, _CHANGES_SHOWN = 8, 10


class Workshop:
    def __init__(
        self,
        settings: Settings,
        environment: Environment,
        sandbox: Sandbox,
        broker: Broker,
        files_dir: Path,
        deadline: float,
        emit: Emit,
    ) -> None:
        self.settings, self.sandbox, self.broker = settings, sandbox, broker
        self.table = ToolTable(sandbox)
        self._packages = Packages(settings.data_dir, broker.grants, emit)
        backend, view = choose_backend(settings.jail, environment), View()
        if backend == "none":
            emit(Warned("--jail none: written code is not confined, and can read your keys and change your files."))
        else:
            view = view_for(settings, environment, broker.grants.request, files_dir, emit)
        plan = Plan(backend, settings.timeout, settings.memory, View(read=(self._packages.root,)), broker.placeholders)
        functions = {**broker.functions, "tool_source": self._tool_source, "search_tools": self._search_tools}
        self.jail = Jail(plan, Folders(settings.working_dir, files_dir, view), functions, deadline)
        self.forge = Forge(sandbox, self.table, self.jail, self._packages, emit)

    def run(self, code: str) -> Outcome:
        sources, ledger = self.table.sources_for(code), self.broker.ledger
        try:
            packages = self._packages.folders_for([code, *sources.values()])
        except PackageError as error:
            return Outcome("", f"{error}\nNothing ran.")
        ledger.cell += 1
        first_call = len(ledger.calls)
        outcome = self.jail.run(code, sources, packages)
        calls = ledger.calls[first_call:]
        _stop_if_only_a_person_can_help(calls, outcome)
        self.forge.record(outcome.uses)
        return replace(outcome, error=outcome.error + _changes_made(calls)) if outcome.error else outcome

    def close(self) -> None:
        self.jail.close()

    def _tool_source(self, name: str) -> str:
        if version := self.forge.latest([name]).get(name):
            return f"{version.source}\n{version.tests}".rstrip()
        nearest = did_you_mean(name, (version.name for version in self.sandbox.search(name, _SEARCH_RESULTS)))
        raise LookupError(f'There is no tool "{name}".{nearest}')

    def _search_tools(self, query: str) -> list[str]:
        return [version.line for version in self.sandbox.search(query, _SEARCH_RESULTS)]


def _stop_if_only_a_person_can_help(calls: Sequence[Call], outcome: Outcome) -> None:
    for call in calls:
        if call.error == "login":
            raise UsageError(call.message)
        if call.kind == "http" and call.flag and call.message in (outcome.error or ""):
            raise NeedsGrant(call.message, call.flag)


def _changes_made(calls: Sequence[Call]) -> str:
    changes = [call.target for call in calls if call.changed]
    more = f" and {len(changes) - _CHANGES_SHOWN} more" if len(changes) > _CHANGES_SHOWN else ""
    return (
        f"\nThese changes were made, so do not repeat them: {', '.join(changes[:_CHANGES_SHOWN])}{more}"
        if changes
        else ""
    )
