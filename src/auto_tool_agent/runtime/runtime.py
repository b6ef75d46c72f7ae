"""A run's jail, broker, forge and tools, wired together. `Workshop.run` is the one way to run code."""

import copy
import json
import re
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.broker.call_log import Call, changes_made, stop_if_only_a_person_can_help
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import CallMade, Emit, Warned
from auto_tool_agent.core.options import Options
from auto_tool_agent.intent.paths import LOOKS_AT_PATHS, named_paths
from auto_tool_agent.intent.regions import narrowed
from auto_tool_agent.jail.backends import choose_backend
from auto_tool_agent.jail.jail import Jail, Outcome
from auto_tool_agent.jail.launch import Folders, Plan
from auto_tool_agent.jail.link import Functions
from auto_tool_agent.jail.rights import view_for
from auto_tool_agent.jail.toolchains import Toolchains
from auto_tool_agent.jail.view import View, is_within
from auto_tool_agent.library.packages import PackageError, Packages
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.table import SubagentToolTable, ToolTable
from auto_tool_agent.output.delivery import stamps_in, with_moved_paths
from auto_tool_agent.tools.toolbox.places import WRITABLE

_RENEW_SCOPE = "__import__('auto_tool_agent.guest.cells', fromlist=['_']).renew_scope()"


class Runtime:
    def __init__(
        self,
        options: Options,
        environment: Environment,
        sandbox: Sandbox,
        broker: Broker,
        files_dir: Path,
        deadline: float,
        emit: Emit,
        parent: "Runtime | None" = None,
    ) -> None:
        self.options, self.environment, self.sandbox, self.broker = options, environment, sandbox, broker
        self.request, self.deadline, self.emit = broker.grants.request, deadline, emit
        self._parent, self._children = parent, set[Runtime]()
        self.depth: int = parent.depth + 1 if parent else 0
        self.table: ToolTable = SubagentToolTable(sandbox, parent.table) if parent else ToolTable(sandbox)
        self.called_a_model = False
        """Whether a cell has had a model work for it."""
        self.used_folder = False
        """Whether any cell has used the working folder."""
        self._packages = Packages(options.data_dir, broker.grants, emit)
        backend, view = choose_backend(options.jail, environment), View()
        if parent:
            view = parent._view_with(files_dir)
        elif backend == "none":
            emit(Warned("--jail none: written code is not confined, and can read your keys and change your files."))
        else:
            view = view_for(options, environment, self.request, files_dir, emit)
        packages = View(read=(self._packages.root,))
        self.toolchains = Toolchains(options.data_dir)
        writable = {WRITABLE: json.dumps([str(path.resolve()) for path in options.allow_write])}
        plan = Plan(backend, options.timeout, options.memory, packages, {**broker.placeholders, **writable})
        self._plan = self.toolchains.added_to(plan)
        self._folders = Folders(options.working_dir, files_dir, view)
        self.jail = self._open_jail(self._folders, broker.functions)
        # Imported here, while the jail starts.
        from auto_tool_agent.forge.forge import Forge
        from auto_tool_agent.forge.lookup import Lookup

        self.forge = Forge(
            sandbox, self.table, self.jail, self._packages, emit, bool(parent), broker.host_functions.functions
        )
        self._lookup = Lookup(broker.host_functions, sandbox, self.forge)
        self._writable_before = stamps_in(options.allow_write)

    @property
    def seconds(self) -> float:
        """Since the run started."""
        return self.options.deadline - (self.deadline - time.monotonic())

    @property
    def backend(self) -> str:
        return self._plan.backend

    @property
    def view(self) -> View:
        return self._folders.view

    def start_turn(self, request: str, options: Options, deadline: float) -> None:
        """For a later request of the same person. Of the settings, those that shaped the jail must be the same."""
        self.broker.start_turn(request, options)
        self._move_on(options, deadline)

    def start_task(self, regions: tuple[str, ...]) -> None:
        """For a child, in its parent's present turn. Its scope is the parent's, or the part that `regions` names."""
        assert self._parent
        options = replace(self.options, region=narrowed(self._parent.options.region, regions))
        self.broker.follow(self._parent.broker, options)
        self._move_on(options, self._parent.deadline)

    def move_jails_deadline(self, deadline: float) -> None:
        """Its children's too, since one that is kept for a later turn would die at the end of this one's time."""
        self.jail.move_deadline(deadline)
        for child in list(self._children):
            child.move_jails_deadline(deadline)

    def read_only_view(self) -> View:
        """All that a cell can read, with nothing to write."""
        view = self._folders.view
        return View(view.read + view.write, (), view.hidden)

    def for_child(self, options: Options, files_dir: Path | None, emit: Emit) -> "Runtime":
        """One with this one's rights, whatever its request comes to name. Its tools stay its own."""
        # A copy shares what has been granted and denied, but not the silence of a briefing.
        broker = Broker(options, self.environment, copy.copy(self.broker.grants), emit)
        broker.host_functions.add(self.broker.host_functions.functions.values())
        files = files_dir.resolve() if files_dir else self._folders.files
        broker.requests = self.broker.requests
        child = Runtime(options, self.environment, self.sandbox, broker, files, self.deadline, emit, self)
        child.jail.is_called_off = self.jail.is_called_off
        self._children.add(child)
        return child

    def named_paths(self, request: str = "") -> list[Path]:
        """Those that the request names. A child learns of none that its jail cannot read, not even by a pattern."""
        paths, view = named_paths(request or self.request, self.options.working_dir), self._folders.view
        attached = {path.resolve() for path in self.options.attach}  # the model reads these, not code
        if not (self._parent or self.options.relayed) or self._plan.backend == "none":
            return [path for path in paths if not attached or path.resolve() not in attached]
        trees = [tree.resolve() for tree in (*view.read, *view.write)]
        return [path for path in paths if is_within(real := path.resolve(), trees) and not is_within(real, view.hidden)]

    def confirm(self, cell: str) -> None:
        if self.options.confirm and not self.broker.grants.confirm(f"{cell}\n\nRun this cell?"):
            raise AgentError("You declined a cell, so the run has ended.")

    def run(self, code: str) -> Outcome:
        call_log = self.broker.call_log
        call_log.cell += 1
        first_call = len(call_log.calls)
        outcome = self._run_in(self.jail, code)
        calls = call_log.calls[first_call:]
        if self._parent:
            # The parent's cell announces them. They are of no cell there, since the child's answer is checked here.
            parents, is_part = self._parent.broker.call_log, self.options.region != self._parent.options.region
            parents.calls.extend([replace(call, cell=0, part_of=parents.cell if is_part else 0) for call in calls])
            self._parent.used_folder |= outcome.used_folder or self.used_folder
        else:
            self._announce(calls)
        stop_if_only_a_person_can_help(calls, outcome.error)
        self.used_folder |= outcome.used_folder
        if not any(call.is_beyond_code for call in calls) or not outcome.error:  # an outage breaks no tool
            self.forge.record(outcome.uses)
        return replace(outcome, error=outcome.error + changes_made(calls)) if outcome.error else outcome

    def look_around(self, **about: Any) -> list[dict[str, Any]]:
        """The briefing's sources. No answer rests on its calls, so the ledger and the tape forget them."""
        calls, taped = self.broker.call_log.calls, self.broker.cassette.entries
        first_call, first_entry = len(calls), len(taped)
        with self.broker.grants.without_questions():
            sources = self.jail.brief(**about)
        self._announce(calls[first_call:])
        del calls[first_call:]
        # The jail remembers its account and will not ask again, but a rehearsal's jail will.
        taped[first_entry:] = [entry for entry in taped[first_entry:] if entry.arguments.get("service") == "sts"]
        return sources

    def may_have_read(self, code: Sequence[str]) -> bool:
        """False only if this code surely read no data."""
        named = [path.name for path in self.named_paths("\n".join([*self.broker.requests, self.request]))]
        hints = any(name in text or LOOKS_AT_PATHS.search(text) for text in code for name in named)
        return hints or self.used_folder or bool(self.broker.call_log.calls)

    def bytes_read(self) -> int:
        """At most: the broker's replies, and the files that the request names."""
        return self.broker.cassette.size + sum(path.stat().st_size for path in self.named_paths() if path.is_file())

    def rehearse(self, cells: Sequence[str]) -> Answer | None:
        """Runs the cells in a fresh jail that changes nothing, with the broker's replies played back."""
        view = self._folders.view
        with tempfile.TemporaryDirectory(prefix="auto_tool_agent-files-") as name:
            files = Path(name).resolve()
            folders = Folders(self._folders.working, files, View(view.read + view.write, (files,), view.hidden))
            with closing(self._open_jail(folders, self.broker.playback)) as jail:
                for cell in cells:
                    if (outcome := self._run_in(jail, cell)).error:
                        return None
        return outcome.answer and with_moved_paths(outcome.answer, files, self._folders.files)

    def has_changed_something(self) -> bool:
        """Outside the run's own folders."""
        wrote = self.broker.host_functions.may_have_changed or any(call.changed for call in self.broker.call_log.calls)
        return wrote or stamps_in(self.options.allow_write) != self._writable_before

    def start_over(self) -> None:
        """Forgets the variables, the pinned tools and what has been read."""
        self.jail.restart()
        self.table.fix(None)
        self.broker.cassette.entries.clear()

    def close(self) -> None:
        self.jail.close()
        self.toolchains.close()
        if self._parent:
            self._parent._children.discard(self)

    def _move_on(self, options: Options, deadline: float) -> None:
        is_elsewhere = options.region != self.options.region
        self.options, self.deadline = options, deadline
        self.move_jails_deadline(deadline)
        if is_elsewhere:
            self.jail.run(_RENEW_SCOPE, {}, [])

    def _view_with(self, files_dir: Path) -> View:
        view, own = self._folders.view, self._folders.files
        return replace(view, write=(*(tree for tree in view.write if tree != own), files_dir))

    def _announce(self, calls: Sequence[Call]) -> None:
        for call in calls:
            self.emit(CallMade(call.kind, call.target, call.account, call.region, call.error))

    def _open_jail(self, folders: Folders, functions: Functions) -> Jail:
        ours = {
            "tool_source": lambda name: self._lookup.tool_source(name),
            "search_tools": lambda query: self._lookup.search_tools(query),
        }
        return Jail(self._plan, folders, {**functions, **ours}, self.deadline)

    def _run_in(self, jail: Jail, code: str) -> Outcome:
        sources = self.table.sources_for(code)
        functions = sorted(self.broker.host_functions.functions.keys() & re.findall(r"\w+", code))
        try:
            return jail.run(code, sources, self._packages.folders_for([code, *sources.values()]), functions)
        except PackageError as error:
            return Outcome("", f"{error}\nNothing ran.")
