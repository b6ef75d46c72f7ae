"""Runs cells in the jail, with their tools. `Interpreter.run` is the one way to run code."""

import re
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from auto_tool_agent.broker.base import Shortfall
from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.broker.call_log import Call, changes_made, stop_if_only_a_person_can_help
from auto_tool_agent.broker.record import Record
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import CallMade, Emit, Event, Warned
from auto_tool_agent.core.grants import Batch
from auto_tool_agent.core.report import ColumnTypes, FileRead
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.guest.wire import STAND_IN
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.jail.jail import CellResult, Jail
from auto_tool_agent.jail.link import Functions
from auto_tool_agent.jail.process import Folders
from auto_tool_agent.jail.view import is_within
from auto_tool_agent.library.packages import PackageError
from auto_tool_agent.output.destinations import stamps_in, with_moved_paths
from auto_tool_agent.runtime.dry_pass import DryPass
from auto_tool_agent.runtime.workspace import LOOKS_AT_PATHS, Workspace

if TYPE_CHECKING:
    from auto_tool_agent.forge.forge import Forge

_FILE_REFUSED = re.compile(r"Read-only file system|Permission denied|readonly database|unable to open database")


@dataclass(eq=False)
class Interpreter:
    jail: Jail
    workspace: Workspace
    broker: Broker
    forge: "Forge"
    open_jail: Callable[[Folders, Functions, Sequence[Path] | None], Jail]
    """Gives another jail with the same limits."""
    emit: Emit
    parent: "Interpreter | None" = None
    """A subagent's calls count as its parent's."""
    used_folder: bool = False
    """Whether any cell has used the working folder."""

    def __post_init__(self) -> None:
        self._writable_before = self._writable_noted = stamps_in(self.workspace.writable)
        self._ran: list[str] = []
        """The cells that have run since the jail last started."""
        self._outcomes: dict[int, tuple[str, Sequence[FileRead]]] = {}
        """The same cells with the files that each read, by their numbers in the call log."""
        self.column_types: ColumnTypes = {}
        """Of the tables that those cells read."""
        self._called: dict[str, int] = {}
        self._answered = weakref.WeakKeyDictionary[IO[bytes], int]()
        """The cell that gave each answer's spool."""

    def confirm(self, cell: str) -> None:
        if self.broker.options.confirm and not self.broker.grants.confirm(f"{cell}\n\nRun this cell?"):
            raise AgentError("You declined a cell, so the run has ended.")

    def run(self, code: str) -> CellResult:
        call_log = self.broker.call_log
        call_log.cell += 1
        first_call = len(call_log.calls)
        self.broker.grants.start_cell(partial(self._find_batch, code))
        try:
            outcome = self._run_in(self.jail, code)
        finally:
            self.broker.grants.start_cell(Batch)
        self._ran = [] if outcome.stopped else [*self._ran, code]
        self._note(call_log.cell, code, outcome)
        self._called |= {name: call_log.cell for name, use in outcome.uses.items() if use.returned}
        self.broker.end_cell()
        calls = call_log.calls[first_call:]
        self.used_folder |= outcome.used_folder
        if self.parent:
            self._hand_up(calls, self.parent)
        else:
            self._announce(calls)
        stop_if_only_a_person_can_help(calls, outcome.error)
        if self.broker.writes.is_dry:  # a stand-in neither breaks a tool nor proves it
            self._check_dry_run(outcome)
        elif not any(call.is_beyond_code for call in calls) or not outcome.error:  # an outage breaks no tool
            self.forge.record(outcome.uses)
        return replace(outcome, error=outcome.error + changes_made(calls)) if outcome.error else outcome

    def take_called(self) -> dict[str, int]:
        """The tools that have returned since the last time, each with the number of the last cell that called it."""
        called, self._called = self._called, {}
        return called

    def sample(self, must_read: bool, **about: Any) -> dict[str, Any]:
        """What a briefing holds. With `must_read`, a bad login ends the run before a model is paid."""
        with self.broker.sampling() as calls:
            found = self.jail.brief(**about)
        self._announce(calls)
        if must_read and calls and all(call.error in ("login", "disabled") for call in calls):
            raise UsageError(calls[0].message)
        return found

    def schema(self, **about: Any) -> dict[str, Any]:
        """Like a sample, it is no part of what the answer rests on."""
        with self.broker.sampling():
            return self.jail.schema(**about)

    def rehearse(self, cells: Sequence[str]) -> Answer | None:
        """Runs the cells in a fresh jail that changes nothing, with the broker's replies played back."""
        with self._second_jail(self.broker.playback) as (jail, files):
            for cell in cells:
                if (outcome := self._run_in(jail, cell)).error:
                    return None
        return outcome.answer and with_moved_paths(outcome.answer, files, self.workspace.folders.files)

    def last_answer_of_a_dry_run(self, answer: Answer | None) -> Answer | None:
        """None while the run can go on. Past that, it is the cell's answer, or else the writes up to there."""
        writes = self.broker.writes
        return (answer or Answer.of(writes.report.writes)) if writes.unknown else None

    def may_change(self) -> list[str]:
        """All that the rights which are held now let code change, outside the run's own folders."""
        workspace = self.workspace
        paths = map(str, workspace.users_paths) if workspace.is_confined else ["anything (--jail none)"]
        return [*self.broker.may_change(), *paths]

    def report_changes(self) -> None:
        """At the end of a run, adds the rights and the changed files. Calls are noted as they are made."""
        workspace, writes = self.workspace, self.broker.writes
        writes.allow(self.may_change())
        if writes.is_dry or not workspace.users_paths:
            return
        before, self._writable_noted = self._writable_noted, stamps_in(workspace.writable)
        old, new = dict(before), dict(self._writable_noted)
        for path in sorted({path for path, _ in before ^ self._writable_noted}):
            real = path.parent.resolve() / path.name
            is_users = is_within(real, workspace.users_paths) and not is_within(real, [workspace.folders.files])
            if is_users and not (path in old and path.is_dir()):
                action = "delete" if path not in new else "make folder" if path.is_dir() else "write"
                writes.note_file(action, str(real))

    def start_over(self) -> None:
        """Forgets the variables, the pinned tools and what has been read."""
        self.jail.restart()
        self._ran, self._outcomes, self.column_types = [], {}, {}
        self.forge.table.fix(None)
        self.broker.cassette.entries.clear()

    def shortfalls(self, cells: Mapping[int, str], intent: Intent) -> list[Shortfall]:
        """What the answer of the last of these cells lacks. They are given by their numbers in the call log."""
        numbers = list(cells)
        behind = {numbers[place] for place in cells_behind(list(cells.values()))}
        code = "\n".join(cells[number] for number in behind)
        return self.broker.shortfalls(behind, "\n".join([code, *self.forge.table.sources_for(code).values()]), intent)

    def record_of(self, answer: Answer) -> Record:
        """Of the cells that it rests on. If those read nothing, the model wrote it from what the others showed."""
        last = self._answered.get(answer.spool, self.broker.call_log.cell)
        numbers = [number for number in self._outcomes if number <= last]
        behind = [numbers[place] for place in cells_behind([self._outcomes[number][0] for number in numbers])]
        record = self._record(behind)
        return record if record.reads else self._record(numbers)

    def may_have_read(self, code: Sequence[str], intent: Intent) -> bool:
        """False only if this code surely read no data."""
        named = [path.name for one in (*self.broker.intents, intent) for path in self.workspace.named_paths(one)]
        hints = any(name in text or LOOKS_AT_PATHS.search(text) for text in code for name in named)
        return hints or self.used_folder or bool(self.broker.call_log.calls)

    def bytes_read(self, intent: Intent) -> int:
        """At most: the broker's replies, and the files that the request names."""
        files = [path for path in self.workspace.named_paths(intent) if path.is_file()]
        return self.broker.cassette.size + sum(path.stat().st_size for path in files)

    def has_changed_something(self) -> bool:
        """Outside the run's own folders."""
        broker = self.broker
        wrote = broker.host_functions.may_have_changed or any(call.changed for call in broker.call_log.calls)
        return wrote or stamps_in(self.workspace.writable) != self._writable_before

    def _note(self, number: int, code: str, outcome: CellResult) -> None:
        self._outcomes = {} if outcome.stopped else self._outcomes | {number: (code, outcome.files)}
        self.column_types = {} if outcome.stopped else _merged(self.column_types, outcome.types)
        if outcome.answer:
            self._answered[outcome.answer.spool] = number

    def _record(self, numbers: Sequence[int]) -> Record:
        cells = [self._outcomes[number][0] for number in numbers]
        tools = self.forge.table.versions_for("\n".join(cells))
        calls = [call for call in self.broker.call_log.calls if call.cell in numbers]
        files = [file for number in numbers for file in self._outcomes[number][1]]
        return Record([*cells, *(one.source for one in tools)], calls, files, {one.name: one.hash for one in tools})

    def _check_dry_run(self, outcome: CellResult) -> None:
        """Any failure after a withheld write may be the stand-in's doing, so no model is asked to mend it."""
        writes, error = self.broker.writes, (outcome.error or "").strip()
        if error and (writes.report.writes or (self.workspace.users_paths and _FILE_REFUSED.search(error))):
            writes.lose_track(f"the code then failed, perhaps only because no write was made:\n{error}")
        if outcome.answer and writes.report.writes and any(STAND_IN in str(one) for one in outcome.answer.items()):
            writes.lose_track("the answer holds a part of a write's reply")
        if writes.unknown and not self.parent:
            unknown = "This dry run is not whole: what a real run would do next is not known, since"
            self.emit(Warned(f"{unknown} {writes.unknown}", incomplete=True))

    def _find_batch(self, cell: str) -> Batch:
        """With no jail, nothing would keep a second pass from making changes."""
        if not (self.workspace.is_confined and self.broker.cassette.is_whole):
            return Batch()

        def pass_on_calls(event: Event) -> None:
            if isinstance(event, CallMade):
                self.emit(event)

        dry = self.broker.for_dry_pass(pass_on_calls)
        dry_pass = DryPass(self.broker, dry)
        with closing(dry), self._second_jail(dry_pass.functions, self.workspace.writable) as (jail, _):
            batch = dry_pass.batch(self._ran, cell, partial(self._run_in, jail))
            dry.end_cell()
        self._announce([call for call in dry.call_log.calls if not call.withheld])
        return batch

    @contextmanager
    def _second_jail(self, functions: Functions, withheld: Sequence[Path] | None = None) -> Iterator[tuple[Jail, Path]]:
        """It reads what the run's own does, and writes only to a `FILES` of its own."""
        with tempfile.TemporaryDirectory(prefix="auto_tool_agent-files-") as name:
            files = Path(name).resolve()
            view = replace(self.workspace.read_only_view, write=(files,))
            with closing(
                self.open_jail(Folders(self.workspace.folders.working, files, view), functions, withheld)
            ) as jail:
                jail.is_cancelled = self.jail.is_cancelled
                yield jail, files

    def _run_in(self, jail: Jail, code: str) -> CellResult:
        sources = self.forge.table.sources_for(code)
        functions = sorted(self.broker.host_functions.functions.keys() & re.findall(r"\w+", code))
        try:
            return jail.run(code, sources, self.forge.packages.folders_for([code, *sources.values()]), functions)
        except PackageError as error:
            return CellResult("", f"{error}\nNothing ran.")

    def _hand_up(self, calls: Sequence[Call], parent: "Interpreter") -> None:
        """The parent's cell announces them. They are of no cell there, since the subagent's answer is checked here."""
        call_log, is_part = parent.broker.call_log, self.broker.scope != parent.broker.scope
        call_log.calls.extend([replace(call, cell=0, part_of=call_log.cell if is_part else 0) for call in calls])
        parent.used_folder |= self.used_folder

    def _announce(self, calls: Sequence[Call]) -> None:
        for call in calls:
            self.emit(
                CallMade(call.kind, call.target, call.account, call.region, "dry run" if call.withheld else call.error)
            )


def _merged(earlier: ColumnTypes, later: ColumnTypes) -> ColumnTypes:
    """A column that is read again, perhaps with other options, has the type of the later reading."""
    return {table: {**earlier.get(table, {}), **later.get(table, {})} for table in {**earlier, **later}}
