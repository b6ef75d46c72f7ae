"""The turns of one conversation. Each is a run with its own report and limits, in a jail that they share."""

import math
import tempfile
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from auto_tool_agent.agent.prompts import read_prompt
from auto_tool_agent.agent.team import Team
from auto_tool_agent.agent.transcript import Transcript
from auto_tool_agent.api import Run
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.events import Event, Notice
from auto_tool_agent.core.regions import regions_named
from auto_tool_agent.core.said import Said
from auto_tool_agent.forge.lineage import cells_behind
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.jail.inbox import Inbox
from auto_tool_agent.jail.new_secrets import Stamps, has_new_secrets, stamps_of
from auto_tool_agent.output.made_files import MadeFiles
from auto_tool_agent.stopping import StoppableRun

if TYPE_CHECKING:
    from auto_tool_agent.agent.asking import Asker

_LIMITS = {"max_iterations", "max_steps", "max_cost", "max_tokens", "token_budget", "deadline"}
OF_A_TURN = {"model", "system_prompt", "schema", "output", "confirm", *_LIMITS}
"""The settings that may change from turn to turn. The others shape the jail."""
VARIABLES_GONE = "The variables are gone, so the data will be read again."


@dataclass(frozen=True)
class _Parts:
    workshop: Workshop
    team: Team
    files: MadeFiles
    inbox: Inbox
    hidden: Stamps

    def are_outdated(self, run: Run) -> bool:
        """The models and the broker hold the variables of the first turn, and the jail hides only its secrets."""
        old, new = self.workshop.environment, run.environment
        if (old.working_file, old.data_file) != (new.working_file, new.data_file):
            return True
        return has_new_secrets(self.workshop.view, self.hidden, self.workshop.settings, new)


class Session:
    """One turn at a time, from any thread. A turn that fails or is stopped can be followed by another."""

    def __init__(self, said: Iterable[Said] = ()) -> None:
        self.transcript = Transcript(said)
        self._parts: _Parts | None = None
        self._jail, self._folders = ExitStack(), ExitStack()
        self._run: Run | None = None
        self.stop = threading.Event()
        """The last turn's. It is set to call the turn off, and at its end, so that nothing left of it calls a model."""
        self._with_copies: dict[str, str] = {}

    @property
    def is_open(self) -> bool:
        return self._parts is not None

    @property
    def last_run(self) -> str:
        return self.transcript.said[-1].run_id if self.transcript.said else ""

    def answer(self, run: Run, stop: threading.Event) -> Answer:
        if not self.transcript.said:  # a turn that left no trace must not keep the next from its recipe
            self.close()
        if self._parts and self._parts.are_outdated(run):
            self.close()
            run.emit(Notice(f"A .env or another secret file has changed. {VARIABLES_GONE}"))
        self._run, self.stop, report, answer = run, stop, run.report, None
        is_spoilt = False
        try:
            parts = self._parts = self._parts or self._open(run)
            first_call, behind = len(parts.workshop.broker.ledger.calls), set[int]()
            try:
                report.status = "answered"  # until a check says otherwise
                answer, behind = self._go_on(run, parts) if self.transcript.said else (self._begin(run, parts), behind)
            finally:
                if is_spoilt := self.transcript.is_outdated and not run.settings.repo:
                    run.emit(Notice(f"A cell that was not used may have changed a variable. {VARIABLES_GONE}"))
                report.aws_scope = parts.workshop.broker.ledger.aws_scope(first_call, behind)
                self._end_turn(run, parts, answer)
        finally:
            self._run = None
            if run.settings.repo or is_spoilt or not self._parts:
                self.close()
        answer = run.outside_the_copy(answer, parts.workshop)
        return parts.files.with_final_paths(answer) if report.files else answer

    def close(self) -> None:
        """Ends the jail and its variables. A further turn opens another, and still finds the transcript."""
        self._parts, self._with_copies = None, {}
        vars(self).pop("_asker", None)
        with self._folders:
            self._jail.close()

    def _open(self, run: Run) -> _Parts:
        settings = run.settings
        read_prompt(settings.system_prompt, settings.data_dir)  # so that a wrong name starts no jail
        files = MadeFiles(settings.files_dir, run.default_files_dir)
        self._folders.callback(files.discard)
        copies = Path(self._folders.enter_context(tempfile.TemporaryDirectory(prefix="auto_tool_agent-"))).resolve()
        asked = "\n".join([*self.transcript.requests, run.request])  # all of them name paths and hosts
        run = replace(run, request=asked, settings=replace(settings, allow_read=(*settings.allow_read, copies)))
        stoppable = StoppableRun.of(run, lambda: self.stop.is_set())  # each turn has its own flag
        workshop, team = self._jail.enter_context(stoppable.opened(files.folder, self.emit))
        inbox = Inbox(copies, settings, run.environment, self.emit)
        return _Parts(workshop, team, files, inbox, stamps_of(workshop.view.hidden))

    def _begin(self, run: Run, parts: _Parts) -> Answer:
        advice = read_prompt(run.settings.system_prompt, run.settings.data_dir)
        try:
            return run.replay_or_ask(parts.workshop, parts.team, advice, lambda: self._asker_with(advice))
        finally:
            if run.report.replayed:  # later turns may use any tool
                parts.workshop.table.fix(None)
                self._asker.replayed = [step.cell for step in self.transcript.steps]

    def _go_on(self, run: Run, parts: _Parts) -> tuple[Answer, set[int]]:
        """Also gives the ledger's numbers of the cells, of any turn, that the answer rests on."""
        from auto_tool_agent.models.attachments import read_attachments
        from auto_tool_agent.replay.solution import since_last_start

        workshop, settings = parts.workshop, run.settings
        run.report.recipe = "it is a later turn of a conversation"
        named = map(regions_named, reversed([*self.transcript.requests, run.request]))
        changes = {name: getattr(settings, name) for name in OF_A_TURN}
        changes["region"] = settings.region or next(filter(None, named), ())
        changes["attach"] = () if "_asker" in vars(self) else settings.attach
        workshop.start_turn(run.request, replace(workshop.settings, **changes), run.deadline)
        parts.team.start_turn(run.report)
        request = self._with_copies[run.request] = parts.inbox.with_copies(run.request, workshop.view, workshop.backend)
        earlier = [replace(one, text=self._with_copies.get(one.text, one.text)) for one in self.transcript.said]
        asker = self._asker_with(read_prompt(settings.system_prompt, settings.data_dir))
        solution = asker.solve(request, "", read_attachments(changes["attach"]), earlier)
        ran = [turn for turn in since_last_start(solution.turns) if turn.code]
        return solution.answer, {ran[place].number for place in cells_behind([turn.code for turn in ran])}

    def _end_turn(self, run: Run, parts: _Parts, answer: Answer | None) -> None:
        self.transcript.end_turn(run.request, answer, run.report.run_id)
        parts.team.count_requests()
        parts.workshop.move_jails_deadline(math.inf)
        if run.settings.repo:  # its patch can be made only once the jail has ended
            self._jail.close()
        run.report.files = [str(path) for path in parts.files.hand_over(run.default_files_dir)]

    @cached_property
    def _asker(self) -> "Asker":
        from auto_tool_agent.agent.asking import Asker

        assert self._parts
        return Asker(self._parts.team, self._parts.workshop, advice="")

    def _asker_with(self, advice: str) -> "Asker":
        self._asker.advice = advice
        return self._asker

    def emit(self, event: Event) -> None:
        """To the turn that is under way."""
        if run := self._run:
            self.transcript.listen(event)
            run.emit(event)
