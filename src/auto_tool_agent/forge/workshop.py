"""A run's jail, broker, forge and tools, wired together. `Workshop.run` is the one way to run code."""

from pathlib import Path

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.jail.process import Plan
from auto_tool_agent.jail.running import Jail, Outcome
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.table import ToolTable

_SEARCH_RESULTS = 8


class Workshop:
    def __init__(
        self, settings: Settings, sandbox: Sandbox, broker: Broker, files_dir: Path, deadline: float, emit: Emit
    ) -> None:
        self.sandbox, self.broker = sandbox, broker
        self.table = ToolTable(sandbox)
        functions = {**broker.functions, "tool_source": self._tool_source, "search_tools": self._search_tools}
        self.jail = Jail(Plan(settings.timeout, settings.memory, settings.working_dir, files_dir), functions, deadline)
        self.forge = Forge(sandbox, self.table, self.jail, emit)

    def run(self, code: str) -> Outcome:
        first_call = len(self.broker.ledger.calls)
        outcome = self.jail.run(code, self.table.sources_for(code))
        for call in self.broker.ledger.calls[first_call:]:
            if call.error == "login":  # no rewriting of the code can mend that
                raise UsageError(call.message)
        self.forge.record(outcome.uses)
        return outcome

    def close(self) -> None:
        self.jail.close()

    def _tool_source(self, name: str) -> str:
        if version := self.forge.latest([name]).get(name):
            return f"{version.source}\n{version.tests}".rstrip()
        nearest = did_you_mean(name, (version.name for version in self.sandbox.search(name, _SEARCH_RESULTS)))
        raise LookupError(f'There is no tool "{name}".{nearest}')

    def _search_tools(self, query: str) -> list[str]:
        return [version.line for version in self.sandbox.search(query, _SEARCH_RESULTS)]
