"""How a cell finds a tool and reads it: among the run's host functions, the sandbox and the built-ins."""

from dataclasses import dataclass

from auto_tool_agent.broker.host_functions import HostFunctions
from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.library.built_ins import built_ins, search_built_ins, search_functions
from auto_tool_agent.library.sandbox import Sandbox

_SEARCH_RESULTS, _BUILT_INS_FOUND = 8, 5


@dataclass(frozen=True)
class Lookup:
    given: HostFunctions
    sandbox: Sandbox
    forge: Forge

    def tool_source(self, name: str) -> str:
        if name in self.given.functions:
            return self.given.source_of(name)
        if version := self.forge.latest([name]).get(name) or built_ins().get(name):
            return f"{version.source}\n{version.tests}".rstrip()
        raise LookupError(f'There is no tool "{name}".{did_you_mean(name, [*self.sandbox.names(), *built_ins()])}')

    def search_tools(self, query: str) -> list[str]:
        found = [*self.sandbox.search(query, _SEARCH_RESULTS), *search_built_ins(query, _BUILT_INS_FOUND)]
        own = self.sandbox.current([tool.name for tool in found])
        given = self.given.functions
        lines = [function.line for function in search_functions(given.values(), query, _SEARCH_RESULTS)]
        return lines + list(dict.fromkeys(own.get(tool.name, tool).line for tool in found if tool.name not in given))
