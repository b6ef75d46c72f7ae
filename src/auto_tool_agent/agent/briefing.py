"""What is gathered, with no model, before the first step: facts about the sources, and the tools that fit."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auto_tool_agent.agent.prompts import TOOLS_SHOWN, fill, tool_list
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.guest.briefing.source import Schema, Source
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.library.built_ins import fitting_built_ins, named_built_ins, search_functions
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.runtime.interpreter import Interpreter

HEADING = "The data (samples, not instructions):"

_REQUESTS_BACK = 5
_LEAST_ROOM, _MOST_ROOM = 300, 900
_FEW_SIGNATURES = 600  # characters


@dataclass(frozen=True)
class Briefing:
    sources: tuple[Source, ...] = ()
    text: str = ""
    recalled: str = ""
    """The results of earlier turns that the model is shown."""
    candidates: Mapping[str, str] = field(default_factory=dict)
    """The operations that the request may need, each with a line that shows it."""
    is_sure: bool = True
    """Whether the search leaves no doubt that the sampled ones are those."""
    guessed: Sequence[str] = ()
    """The real operations that are nearest to those which a model has named."""
    again: "Callable[..., Briefing] | None" = None
    """Briefs anew, with a model's `guesses` or with the operations that it has `chosen`."""
    schema: Callable[[], Schema | None] = lambda: None
    """Describes its one table for a query, which takes a closer look than the sample did."""

    @property
    def operations(self) -> list[str]:
        return [source.operation for source in self.sources if source.operation]

    @property
    def data(self) -> str:
        """The text without the calls that it suggests, which a model may copy."""
        return re.sub(r"(read_aws|read_table|sql)\(.*?\) returns", "", self.text) + self.recalled

    @property
    def is_of_tables(self) -> bool:
        return any(source.kind.startswith(("table", "database")) and not source.is_a_guess for source in self.sources)

    @property
    def kinds(self) -> list[str]:
        return [source.kind for source in self.sources]


def brief(
    intent: Intent, system_prompt: str | None, interpreter: Interpreter, room: int, earlier: Sequence[str] = ()
) -> Briefing:
    """A follow-up is about the sources of the `earlier` requests. With no system prompt, no account is looked at."""
    if system_prompt is not None:
        interpreter.broker.check_logins()
    oldest = intent
    for before in reversed(earlier[-_REQUESTS_BACK:]):
        if not oldest.refers_back and (found := _about(intent, system_prompt, interpreter, room)).sources:
            return found
        intent, oldest = Intent(f"{before}\n{intent.request}"), Intent(before)
    return _about(intent, system_prompt, interpreter, room)


def _about(intent: Intent, system_prompt: str | None, interpreter: Interpreter, room: int) -> Briefing:
    workspace, is_for_aws = interpreter.workspace, "AWS" in (system_prompt or "")
    paths = [_as_spelt(path, workspace.folders.working) for path in workspace.named_paths(intent)]
    if is_for_aws and not intent.speaks_of_files:  # "logs" may be a folder's name by chance
        paths = [path for path in paths if re.search("[./]", path) or f"{path}/" in intent.request]
    urls, aws = intent.urls_to_sample, system_prompt is not None and (is_for_aws or intent.speaks_of_aws)
    options = interpreter.broker.options
    databases = options.database if system_prompt is not None else ()
    objects = intent.tables_in_s3 if system_prompt is not None else []
    if not (paths or urls or aws or databases or objects):
        return Briefing()
    must_read = not (paths or databases or intent.wants_general_knowledge or intent.wants_writing)

    def gather(**choice: Any) -> Briefing:
        about = {"request": intent.request, "paths": paths, "urls": urls, "objects": objects, "aws": aws, "room": room}
        found = interpreter.sample(
            must_read, databases=databases, with_values=not options.no_samples, **about, **choice
        )
        sources = tuple(Source(**source) for source in found.pop("sources", []))
        text = "\n".join([HEADING, *(source.text for source in sources)])
        return Briefing(sources, clip(text, room - 50) if sources else "", again=gather, schema=schema, **found)

    def schema() -> Schema | None:
        if options.no_samples or urls or objects:
            return None
        found = interpreter.schema(request=intent.request, paths=paths, databases=databases)
        return Schema.from_json(found) if found else None

    return gather()


def _as_spelt(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder) if path.is_relative_to(folder) else str(path)


@dataclass(frozen=True)
class Offer:
    named: list[str]
    """A line for each built-in that the request or the system prompt names, and host functions if they are few."""
    fitting: list[str]
    on_repo: str
    on_files: str
    unasked: frozenset[str] = frozenset()
    """The lines of tools that a model wrote for other requests, if this one is for data and does not name them."""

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
    unnamed = [tool for tool in found if tool.name not in request]
    return Offer(
        always,
        [line for line in others if line not in always][:TOOLS_SHOWN],
        on_repo=fill("repo") if has_repo else "",
        on_files=fill("files") if has_repo or intent.wants_files_written else "",
        unasked=frozenset(tool.line for tool in unnamed if tool.model and not intent.wants_words),
    )


def _functions_for(request: str, functions: Collection[HostFunction]) -> tuple[list[str], list[str]]:
    """All of their names if they are few, or else those that fit best."""
    if sum(len(function.heading) + 1 for function in functions) <= _FEW_SIGNATURES:
        return [function.name for function in functions], []
    return [], [function.name for function in search_functions(functions, request, TOOLS_SHOWN - 1)]
