"""What the first message offers for a request: the tools that fit it, and how to write files."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from auto_tool_agent.agent.prompts import TOOLS_SHOWN, fill, tool_list
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.library.built_ins import NAMES_A_TEXT_FILE, fitting_built_ins, named_built_ins, search_functions
from auto_tool_agent.runtime.runtime import Runtime

_LEAST_ROOM, _MOST_ROOM = 300, 900
_FEW_SIGNATURES = 600  # characters
_WRITES_FILES = re.compile(
    r"\b(write|rewrite|create|save|make|generate|edit|fix|append|update|refactor|implement)\b.*?"
    rf"(\b(?<!csv )(?<!json )(?<!excel )(files?|project|module|package|library|readme)\b|{NAMES_A_TEXT_FILE.pattern})",
    re.I,
)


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

    def text(self, room: int, embedded: bool) -> str:
        """The embedded model keeps to one form of reply, so it hears of no tags."""
        notes = "\n".join(filter(None, [self.on_repo, "" if embedded else self.on_files]))
        tools = tool_list(self.named, self.fitting, room - len(notes) - 2 * bool(notes))
        return "\n\n".join(filter(None, [tools, notes]))


def offer_for(request: str, system_prompt: str, runtime: Runtime) -> Offer:
    """A tool of the sandbox takes the place of the built-in of its name, and a host function that of either."""
    named, fitting = named_built_ins(request, system_prompt), fitting_built_ins(request)
    own = runtime.sandbox.current([tool.name for tool in (*named, *fitting)])
    found = runtime.sandbox.search(request, TOOLS_SHOWN)
    given = runtime.broker.host_functions.functions
    lines = {name: tool.line for name, tool in {**{t.name: t for t in (*found, *named, *fitting)}, **own}.items()}
    lines |= {name: function.line for name, function in given.items()}
    few, best = _functions_for(request, given.values())
    always = [lines[name] for name in dict.fromkeys([*(tool.name for tool in named), *few])]
    tools = [tool.name for tool in (*found[:1], *fitting, *found[1:])]
    others = dict.fromkeys(lines[name] for name in (*best, *tools, *given))
    has_repo = bool(runtime.options.repo)
    return Offer(
        always,
        [line for line in others if line not in always][:TOOLS_SHOWN],
        on_repo=fill("repo") if has_repo else "",
        on_files=fill("files") if has_repo or _WRITES_FILES.search(request[:2000]) else "",
    )


def _functions_for(request: str, functions: Collection[HostFunction]) -> tuple[list[str], list[str]]:
    """All of their names if they are few, or else those that fit best."""
    if sum(len(function.heading) + 1 for function in functions) <= _FEW_SIGNATURES:
        return [function.name for function in functions], []
    return [], [function.name for function in search_functions(functions, request, TOOLS_SHOWN - 1)]
