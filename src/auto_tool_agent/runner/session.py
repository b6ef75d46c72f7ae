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

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import read_prompt
from auto_tool_agent.agent.transcript import Transcript
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.events import Event, Notice
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.history.chats import ChatMessage
from auto_tool_agent.intent.regions import regions_named
from auto_tool_agent.jail.inbox import Inbox
from auto_tool_agent.jail.rights import Stamps, has_new_secrets, stamps_of
from auto_tool_agent.output.delivery import MadeFiles
from auto_tool_agent.stopping import StoppableRun

if TYPE_CHECKING:
    from auto_tool_agent.agent.code_agent import CodeAgent
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runtime.runtime import Runtime

if TYPE_CHECKING:
    pass

_LIMITS = {"max_iterations", "max_steps", "max_cost", "max_tokens", "token_budget", "deadline"}
OF_A_TURN = {"model", "system_prompt", "schema", "output", "confirm", *_LIMITS}
"""The settings that may change from turn to turn. The others shape the jail."""
VARIABLES_GONE = "The variables are gone, so the data will be read again."


@dataclass(frozen=True)
class _Parts:
    runtime: Runtime
    model_pool: ModelPool
    files: MadeFiles
    inbox: Inbox
    hidden: Stamps

    def are_outdated(self, run: Run) -> bool:
        """The models and the broker hold the variables of the first turn, and the jail hides only its secrets."""
        old, new = self.runtime.environment, run.environment
        if (old.working_file, old.data_file) != (new.working_file, new.data_file):
            return True
        return has_new_secrets(self.runtime.view, self.hidden, self.runtime.options, new)


class Session:
    """One turn at a time, from any thread. A turn that fails or is stopped can be followed by another."""

    def __init__(self, said: Iterable[ChatMessage] = ()) -> None:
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
        return self.transcript.messages[-1].run_id if self.transcript.messages else ""

    def answer(self, run: Run, stop: threading.Event) -> Answer:
        if not self.transcript.messages:  # a turn that left no trace must not keep the next from its recipe
            self.close()
        if self._parts and self._parts.are_outdated(run):
            self.close()
            run.emit(Notice(f"A .env or another secret file has changed. {VARIABLES_GONE}"))
        self._run, self.stop, report, answer = run, stop, run.report, None
        is_spoilt = False
        try:
            parts = self._parts = self._parts or self._open(run)
            first_call, behind = len(parts.runtime.broker.call_log.calls), set[int]()
            try:
                report.status = "answered"  # until a check says otherwise
                answer, behind = (
                    self._go_on(run, parts) if self.transcript.messages else (self._begin(run, parts), behind)
                )
            finally:
                if is_spoilt := self.transcript.is_outdated and not run.options.repo:
                    run.emit(Notice(f"A cell that was not used may have changed a variable. {VARIABLES_GONE}"))
                report.aws_scope = parts.runtime.broker.call_log.aws_scope(first_call, behind)
                self._end_turn(run, parts, answer)
        finally:
            self._run = None
            if run.options.repo or is_spoilt or not self._parts:
                self.close()
        answer = run.outside_the_copy(answer, parts.runtime)
        return parts.files.with_final_paths(answer) if report.files else answer

    def close(self) -> None:
        """Ends the jail and its variables. A further turn opens another, and still finds the transcript."""
        self._parts, self._with_copies = None, {}
        vars(self).pop("_asker", None)
        with self._folders:
            self._jail.close()

    def _open(self, run: Run) -> _Parts:
        options = run.options
        read_prompt(options.system_prompt, options.data_dir)  # so that a wrong name starts no jail
        files = MadeFiles(options.files_dir, run.default_files_dir)
        self._folders.callback(files.discard)
        copies = Path(self._folders.enter_context(tempfile.TemporaryDirectory(prefix="auto_tool_agent-"))).resolve()
        asked = "\n".join([*self.transcript.requests, run.request])  # all of them name paths and hosts
        run = replace(run, request=asked, options=replace(options, allow_read=(*options.allow_read, copies)))
        stoppable = StoppableRun.of(run, lambda: self.stop.is_set())  # each turn has its own flag
        runtime, model_pool = self._jail.enter_context(stoppable.opened(files.folder, self.emit))
        inbox = Inbox(copies, options, run.environment, self.emit)
        return _Parts(runtime, model_pool, files, inbox, stamps_of(runtime.view.hidden))

    def _begin(self, run: Run, parts: _Parts) -> Answer:
        system_prompt = read_prompt(run.options.system_prompt, run.options.data_dir)
        try:
            return run.replay_or_ask(
                parts.runtime, parts.model_pool, system_prompt, lambda: self._asker_with(system_prompt)
            )
        finally:
            if run.report.replayed:  # later turns may use any tool
                parts.runtime.table.fix(None)
                self._asker.replayed = [step.cell for step in self.transcript.steps]

    def _go_on(self, run: Run, parts: _Parts) -> tuple[Answer, set[int]]:
        """Also gives the ledger's numbers of the cells, of any turn, that the answer rests on."""
        from auto_tool_agent.models.attachments import read_attachments
        from auto_tool_agent.recipes.solution import since_last_start

        runtime, options = parts.runtime, run.options
        run.report.recipe = "it is a later turn of a conversation"
        named = map(regions_named, reversed([*self.transcript.requests, run.request]))
        changes = {name: getattr(options, name) for name in OF_A_TURN}
        changes["region"] = options.region or next(filter(None, named), ())
        changes["attach"] = () if "_asker" in vars(self) else options.attach
        runtime.start_turn(run.request, replace(runtime.options, **changes), run.deadline)
        parts.model_pool.start_turn(run.report)
        request = self._with_copies[run.request] = parts.inbox.with_copies(run.request, runtime.view, runtime.backend)
        earlier = [replace(one, text=self._with_copies.get(one.text, one.text)) for one in self.transcript.messages]
        asker = self._asker_with(read_prompt(options.system_prompt, options.data_dir))
        solution = asker.solve(request, "", read_attachments(changes["attach"]), earlier)
        ran = [turn for turn in since_last_start(solution.turns) if turn.code]
        return solution.answer, {ran[place].number for place in cells_behind([turn.code for turn in ran])}

    def _end_turn(self, run: Run, parts: _Parts, answer: Answer | None) -> None:
        self.transcript.end_turn(run.request, answer, run.report.run_id)
        parts.model_pool.count_requests()
        parts.runtime.move_jails_deadline(math.inf)
        if run.options.repo:  # its patch can be made only once the jail has ended
            self._jail.close()
        run.report.files = [str(path) for path in parts.files.hand_over(run.default_files_dir)]

    @cached_property
    def _asker(self) -> "CodeAgent":
        from auto_tool_agent.agent.code_agent import CodeAgent

        assert self._parts
        return CodeAgent(self._parts.model_pool, self._parts.runtime, system_prompt="")

    def _asker_with(self, system_prompt: str) -> "CodeAgent":
        self._asker.system_prompt = system_prompt
        return self._asker

    def emit(self, event: Event) -> None:
        """To the turn that is under way."""
        if run := self._run:
            self.transcript.listen(event)
            run.emit(event)
