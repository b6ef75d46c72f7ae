"""What the first message offers for a request: the tools that fit it, and how to write files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from auto_tool_agent.agent.prompts import TOOLS_SHOWN, fill, tool_list
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.library.built_ins import fitting_built_ins, named_built_ins, search_functions
from auto_tool_agent.library.sandbox import Sandbox

_LEAST_ROOM, _MOST_ROOM = 300, 900
_FEW_SIGNATURES = 600  # characters


@dataclass(frozen=True)
class Offer:
    named: list[str]
    """A line for each built-in that the request or the system prompt names, and host functions if they are few."""
    fitting: list[str]
    on_repo: str
    on_files: str

    @property
    def room(self) -> int:
        """What the briefing must leave for it."""
        wanted = len(tool_list(self.named, self.fitting[:1])) + len(self.on_repo) + len(self.on_files) + 4
        return min(max(wanted, _LEAST_ROOM), _MOST_ROOM)

    def text(self, room: int) -> str:
        notes = "\n".join(filter(None, [self.on_repo, self.on_files]))
        tools = tool_list(self.named, self.fitting, room - len(notes) - 2 * bool(notes))
        return "\n\n".join(filter(None, [tools, notes]))


def offer_for(
    intent: Intent, system_prompt: str, sandbox: Sandbox, given: Mapping[str, HostFunction], has_repo: bool
) -> Offer:
    """A tool of the sandbox takes the place of the built-in of its name, and a host function that of either."""
    request = intent.request
    named, fitting = named_built_ins(request, system_prompt), fitting_built_ins(intent)
    own = sandbox.current([tool.name for tool in (*named, *fitting)])
    found = sandbox.search(request, TOOLS_SHOWN)
    lines = {name: tool.line for name, tool in {**{t.name: t for t in (*found, *named, *fitting)}, **own}.items()}
    lines |= {name: function.line for name, function in given.items()}
    few, best = _functions_for(request, given.values())
    always = [lines[name] for name in dict.fromkeys([*(tool.name for tool in named), *few])]
    tools = [tool.name for tool in (*found[:1], *fitting, *found[1:])]
    others = dict.fromkeys(lines[name] for name in (*best, *tools, *given))
    return Offer(
        always,
        [line for line in others if line not in always][:TOOLS_SHOWN],
        on_repo=fill("repo") if has_repo else "",
        on_files=fill("files") if has_repo or intent.wants_files_written else "",
    )


def _functions_for(request: str, functions: Collection[HostFunction]) -> tuple[list[str], list[str]]:
    """All of their names if they are few, or else those that fit best."""
    if sum(len(function.heading) + 1 for function in functions) <= _FEW_SIGNATURES:
        return [function.name for function in functions], []
    return [], [function.name for function in search_functions(functions, request, TOOLS_SHOWN - 1)]
