"""Puts the parts together for one request."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import read_prompt
from auto_tool_agent.broker.aws.connector import check_aws_options
from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import CandidateScored, Emit, Event, StepStarted, ToolSaved, ToolUsed, Warned
from auto_tool_agent.core.grants import AskPerson, Grants
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report
from auto_tool_agent.host_tools.registry import Caller, add_configured, host_functions
from auto_tool_agent.intent.regions import regions_named
from auto_tool_agent.library.recipes import Key
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.output.delivery import MadeFiles, with_moved_paths

if TYPE_CHECKING:
    from auto_tool_agent.agent.code_agent import CodeAgent
from auto_tool_agent.runtime.runtime import Runtime

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class Run:
    """One request. The caller owns the report, and so has it however the run ends."""

    request: str
    options: Options
    environment: Environment
    report: Report
    listener: Emit
    ask_person: AskPerson | None = None
    started: float = field(default_factory=time.monotonic)
    functions: Sequence[HostFunction] = ()
    """The caller's own, which cells and tools call by name."""

    @property
    def deadline(self) -> float:
        return self.started + self.options.deadline

    @property
    def default_files_dir(self) -> Path:
        return self.options.working_dir / "outputs" / self.report.run_id

    def answer(self) -> Answer:
        system_prompt = read_prompt(self.options.system_prompt, self.options.data_dir)
        return self.in_runtime(lambda runtime, model_pool: self.replay_or_ask(runtime, model_pool, system_prompt))

    def in_runtime(self, work: Callable[[Runtime, ModelPool], Answer]) -> Answer:
        """Does the work in a workshop that ends with it, and puts the files that it made in their place."""
        report, files = self.report, MadeFiles(self.options.files_dir, self.default_files_dir)
        try:
            with self.opened(files.folder, self.emit) as (runtime, model_pool):
                report.status = "answered"  # until a check says otherwise
                answer = work(runtime, model_pool)
        finally:
            report.files = [str(path) for path in files.collect()]
        answer = self.outside_the_copy(answer, runtime)
        return files.with_final_paths(answer) if report.files else answer

    @contextmanager
    def opened(self, files: Path, emit: Emit) -> Iterator[tuple[Runtime, ModelPool]]:
        """A jail with this run's rights, and a sandbox in which people's edits have been taken in."""
        options = replace(self.options, region=self.options.region or regions_named(self.request))
        configs = [(options.working_dir / path).resolve() for path in options.mcp_config]  # they often hold tokens
        options = replace(options, closed=(*options.closed, *configs))
        if options.confirm and not self.ask_person:
            raise UsageError("--confirm needs a terminal on stdin and stderr. Run it at one, or leave the option out.")
        check_aws_options(options)
        broker = Broker(options, self.environment, Grants(options, self.request, self.ask_person), emit)
        try:
            with (
                closing(Sandbox(options.data_dir, emit)) as sandbox,
                self._place_of_work(options, files) as options,
                closing(Runtime(options, self.environment, sandbox, broker, files, self.deadline, emit)) as runtime,
                ExitStack() as exits,
                closing(ModelPool(runtime, self.report, _equip)) as model_pool,
            ):
                _equip(model_pool, runtime, exits)
                broker.host_functions.add(self.functions)
                add_configured(runtime, self.options, exits)
                runtime.forge.adopt_edits()
                yield runtime, model_pool
        finally:
            self.report.aws_scope = broker.call_log.aws_scope()

    def outside_the_copy(self, answer: Answer, runtime: Runtime) -> Answer:
        repo = self.options.repo
        return with_moved_paths(answer, runtime.options.working_dir, repo.resolve()) if repo else answer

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

    def _place_of_work(self, options: Options, files: Path) -> AbstractContextManager[Options]:
        if not options.repo:
            return nullcontext(options)
        from auto_tool_agent.jail.repo_copy import working_in_a_copy

        return working_in_a_copy(options, self.environment, files, self.emit)

    def replay_or_ask(
        self,
        runtime: Runtime,
        model_pool: ModelPool,
        system_prompt: str,
        asker: "Callable[[], CodeAgent] | None" = None,
    ) -> Answer:
        """A caller that will ask further requests gives its own `asker`."""
        # Imported here, while the jail starts.
        from auto_tool_agent.models.attachments import read_attachments
        from auto_tool_agent.recipes.playing import RecipeFailed, find_recipe, replay

        functions = runtime.broker.host_functions.functions.values()
        told = system_prompt + (self.options.schema.text if self.options.schema else "")
        key, failure = Key.of(self.request, told, self.options, self.environment, functions), ""
        attachments = read_attachments(self.options.attach)
        if not attachments and (recipe := find_recipe(key, runtime)):
            try:
                return replay(recipe, runtime, self.report)
            except RecipeFailed as error:
                if self.options.replay_only:
                    raise AgentError(
                        f"The replay failed. Leave out --replay-only to have it mended.\n{error}"
                    ) from None
                self.emit(Warned(f"The replay failed, so the model is asked.\n{error}"))
                failure = str(error)
                runtime.start_over()
        # Imported here, so that a replay pays for none of it.
        from auto_tool_agent.agent.code_agent import CodeAgent
        from auto_tool_agent.recipes.keeping import keep_recipe

        solution = (asker() if asker else CodeAgent(model_pool, runtime, system_prompt)).solve(
            self.request, failure, attachments
        )
        if attachments:  # they are no part of the key, so the recipe of the same words is left alone
            self.report.recipe = "the request has an attachment"
        else:
            self.report.recipe = keep_recipe(key, solution, runtime, self.report)
        return solution.answer


def _equip(model_pool: ModelPool, runtime: Runtime, exits: ExitStack) -> None:
    runtime.broker.host_tools |= host_functions(Caller(runtime, exits, model_pool))
