"""Puts the parts together for one request."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from auto_tool_agent.agent.prompts import read_prompt
from auto_tool_agent.agent.team import Team
from auto_tool_agent.broker.aws_options import check_aws_options
from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import CandidateScored, Emit, Event, StepStarted, ToolSaved, ToolUsed, Warned
from auto_tool_agent.core.grants import AskPerson, Grants
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.core.regions import regions_named
from auto_tool_agent.core.report import Report
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.hosted.table import Caller, add_configured, host_functions
from auto_tool_agent.library.recipes import Key
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.output.made_files import MadeFiles, with_moved_paths

if TYPE_CHECKING:
    from auto_tool_agent.agent.asking import Asker


@dataclass(frozen=True)
class Run:
    """One request. The caller owns the report, and so has it however the run ends."""

    request: str
    settings: Settings
    environment: Environment
    report: Report
    listener: Emit
    ask_person: AskPerson | None = None
    started: float = field(default_factory=time.monotonic)
    functions: Sequence[HostFunction] = ()
    """The caller's own, which cells and tools call by name."""

    @property
    def deadline(self) -> float:
        return self.started + self.settings.deadline

    @property
    def default_files_dir(self) -> Path:
        return self.settings.working_dir / "outputs" / self.report.run_id

    def answer(self) -> Answer:
        advice = read_prompt(self.settings.system_prompt, self.settings.data_dir)
        return self.in_workshop(lambda workshop, team: self.replay_or_ask(workshop, team, advice))

    def in_workshop(self, work: Callable[[Workshop, Team], Answer]) -> Answer:
        """Does the work in a workshop that ends with it, and puts the files that it made in their place."""
        report, files = self.report, MadeFiles(self.settings.files_dir, self.default_files_dir)
        try:
            with self.opened(files.folder, self.emit) as (shop, team):
                report.status = "answered"  # until a check says otherwise
                answer = work(shop, team)
        finally:
            report.files = [str(path) for path in files.collect()]
        answer = self.outside_the_copy(answer, shop)
        return files.with_final_paths(answer) if report.files else answer

    @contextmanager
    def opened(self, files: Path, emit: Emit) -> Iterator[tuple[Workshop, Team]]:
        """A jail with this run's rights, and a sandbox in which people's edits have been taken in."""
        settings = replace(self.settings, region=self.settings.region or regions_named(self.request))
        configs = [(settings.working_dir / path).resolve() for path in settings.mcp_config]  # they often hold tokens
        settings = replace(settings, closed=(*settings.closed, *configs))
        if settings.confirm and not self.ask_person:
            raise UsageError("--confirm needs a terminal on stdin and stderr. Run it at one, or leave the option out.")
        check_aws_options(settings)
        broker = Broker(settings, self.environment, Grants(settings, self.request, self.ask_person), emit)
        try:
            with (
                closing(Sandbox(settings.data_dir, emit)) as sandbox,
                self._place_of_work(settings, files) as settings,
                closing(Workshop(settings, self.environment, sandbox, broker, files, self.deadline, emit)) as shop,
                ExitStack() as exits,
                closing(Team(shop, self.report, _equip)) as team,
            ):
                _equip(team, shop, exits)
                broker.given.add(self.functions)
                add_configured(shop, self.settings, exits)
                shop.forge.adopt_edits()
                yield shop, team
        finally:
            self.report.aws_scope = broker.ledger.aws_scope()

    def outside_the_copy(self, answer: Answer, workshop: Workshop) -> Answer:
        repo = self.settings.repo
        return with_moved_paths(answer, workshop.settings.working_dir, repo.resolve()) if repo else answer

    def emit(self, event: Event) -> None:
        match event:
            case Warned(text, incomplete):
                self.report.warnings += [text] if text not in self.report.warnings else []
                self.report.status = "incomplete" if incomplete else self.report.status
            case StepStarted():
                self.report.steps += 1
            case CandidateScored():
                self.report.candidates.append(vars(event))
            case ToolSaved(name) if name not in self.report.tools_written:
                self.report.tools_written.append(name)
            case ToolUsed(name) if name not in self.report.tools_used:
                self.report.tools_used.append(name)
        self.listener(event)

    def _place_of_work(self, settings: Settings, files: Path) -> AbstractContextManager[Settings]:
        if not settings.repo:
            return nullcontext(settings)
        from auto_tool_agent.jail.repo_copy import working_in_a_copy

        return working_in_a_copy(settings, self.environment, files, self.emit)

    def replay_or_ask(
        self, workshop: Workshop, team: Team, advice: str, asker: "Callable[[], Asker] | None" = None
    ) -> Answer:
        """A caller that will ask further requests gives its own `asker`."""
        # Imported here, while the jail starts.
        from auto_tool_agent.models.attachments import read_attachments
        from auto_tool_agent.replay.playing import RecipeFailed, find_recipe, replay

        functions = workshop.broker.given.functions.values()
        told = advice + (self.settings.schema.text if self.settings.schema else "")
        key, failure = Key.of(self.request, told, self.settings, self.environment, functions), ""
        attachments = read_attachments(self.settings.attach)
        if not attachments and (recipe := find_recipe(key, workshop)):
            try:
                return replay(recipe, workshop, self.report)
            except RecipeFailed as error:
                if self.settings.replay_only:
                    raise AgentError(
                        f"The replay failed. Leave out --replay-only to have it mended.\n{error}"
                    ) from None
                self.emit(Warned(f"The replay failed, so the model is asked.\n{error}"))
                failure = str(error)
                workshop.start_over()
        # Imported here, so that a replay pays for none of it.
        from auto_tool_agent.agent.asking import Asker
        from auto_tool_agent.replay.keeping import keep_recipe

        solution = (asker() if asker else Asker(team, workshop, advice)).solve(self.request, failure, attachments)
        if attachments:  # they are no part of the key, so the recipe of the same words is left alone
            self.report.recipe = "the request has an attachment"
        else:
            self.report.recipe = keep_recipe(key, solution, workshop, self.report)
        return solution.answer


def _equip(team: Team, workshop: Workshop, exits: ExitStack) -> None:
    workshop.broker.hosted |= host_functions(Caller(workshop, exits, team))
