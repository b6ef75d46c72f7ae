"""Every run starts in `start_run`. The command, the chat, the page, Python, MCP, solvers and evals all call it."""

import errno
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import former_texts, read_prompt
from auto_tool_agent.broker.broker import Broker, scope_key
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, Interrupted, UsageError
from auto_tool_agent.core.events import Emit, Event, Notice, Progress, StepFinished, Warned
from auto_tool_agent.core.grants import AskPerson, Grants
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report, check_whole, dry_run_in_words, note_event
from auto_tool_agent.history.answers import Provenance
from auto_tool_agent.history.recorder import Recorder, RunSettings, recorded
from auto_tool_agent.host_tools.registry import add_configured, add_host_tools
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.output.delivery import MadeFiles, check_destination, deliver, with_moved_paths, write_report
from auto_tool_agent.output.formats import Origin, for_reading, format_for
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.runtime.workspace import Workspace

if TYPE_CHECKING:
    from auto_tool_agent.agent.code_agent import CodeAgent
    from auto_tool_agent.library.recipes import Key, Recipe, Recipes
    from auto_tool_agent.output.schema import Schema
    from auto_tool_agent.output.spec import OutputSpec
    from auto_tool_agent.recipes.setting import Setting


def read_options(given: Mapping[str, Any], label: Callable[[str], str] = str, folder: Path = Path()) -> Options:
    """As `Options.of`, for a caller who may give a schema, or a LangChain chat model in place of a name."""
    model, opened = given.get("model"), dict[str, Any]()
    if not isinstance(model, str | None):
        from auto_tool_agent.models.chat import name_of

        model, opened["chat_model"] = name_of(model), model
    if given.get("schema") is not None:
        from auto_tool_agent.output.schema import read_schema

        opened["schema"] = read_schema(given["schema"])
    return replace(Options.of({**given, "model": model}, label, folder), **opened)


@contextmanager
def start_run(
    request: str | Intent,
    options: Options,
    listener: Emit,
    environment: Environment | None = None,
    *,
    report: Report | None = None,
    follows: str | None = None,
    is_recorded: bool = True,
    **parts: Any,
) -> Iterator["Run"]:
    """However the run ends, its report and the history say so, and an AgentError that ends it carries the report.

    `follows` marks a request that a person asked, which can be followed up: it is the id of the run before it in its
    conversation, or empty. `parts` are the optional fields of `Run`.
    """
    report, report_file = report or Report(), None
    report.dry_run, intent = options.dry_run, Intent(request) if isinstance(request, str) else request
    try:
        with recorded(report, listener) as recorder, _naming_a_full_folder():
            if options.report:
                check_destination(options.report)
                report_file = options.report
            if options.output:
                check_destination(options.output)
            if options.dry_run:  # -o and --files-dir name the user's files too
                format = for_reading(options.format or format_for(options.output))
                options = replace(options, output=None, files_dir=None, format=format)
            environment = environment or Environment.load(options.working_dir, options.data_dir)
            if is_recorded:
                settings = None if follows is None else RunSettings.of(options, follows)
                recorder.start(intent.request, options.data_dir, settings)
            parts |= {"recorder": recorder, "provenance": recorder.provenance}
            run = Run(intent, options, environment, report, recorder, **parts)
            with run.afterwards:
                yield run
    except AgentError as error:
        error.report = dict(vars(report))
        raise
    finally:
        if report_file:
            write_report(report, report_file)


@contextmanager
def _naming_a_full_folder() -> Iterator[None]:
    """A failed write names no file. Whatever writes elsewhere says so itself, so what is left is temporary."""
    try:
        yield
    except OSError as error:
        folder = tempfile.gettempdir()
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not str(error.filename or folder).startswith(folder):
            raise
        remedy = "Make room there, or set TMPDIR to another folder."
        raise AgentError(f"The temporary folder, {folder}, has no room: {error.strerror}. {remedy}") from error


@dataclass(frozen=True)
class Run:
    """One request."""

    intent: Intent
    options: Options
    environment: Environment
    report: Report
    listener: Emit
    ask_person: AskPerson | None = None
    functions: Sequence[HostFunction] = ()
    """The caller's own, which cells and tools call by name."""
    is_stopped: Callable[[], bool] | None = None
    """Lets another thread call the run off, in mid-cell or in mid-reply."""
    save_as: str | None = None
    """The name that its recipe is to have."""
    started: float = field(default_factory=time.monotonic)
    afterwards: ExitStack = field(default_factory=ExitStack)
    """What is left to do once the answer has been delivered."""
    recorder: Recorder | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def deadline(self) -> float:
        return self.started + self.options.deadline

    @property
    def default_files_dir(self) -> Path:
        return self.options.working_dir / "outputs" / self.report.run_id

    @cached_property
    def system_prompt(self) -> str:
        return read_prompt(self.options.system_prompt, self.options.data_dir)

    def answer(self) -> Answer:
        """Replays the request's recipe, or else asks the model."""
        _ = self.system_prompt  # so that a wrong name starts no jail
        return self.in_runtime(self.replay_or_ask, makes_tests=True)

    def replay_or_ask(
        self, runtime: Runtime, model_pool: ModelPool, agent: "Callable[[], CodeAgent] | None" = None
    ) -> Answer:
        """A caller that will ask further requests gives its own `agent`."""
        # Imported here, while the jail starts.
        from auto_tool_agent.output.spec import output_spec
        from auto_tool_agent.recipes.playing import RecipeFailed, is_by, replay

        options, report, recipes = self.options, self.report, runtime.forge.sandbox.recipes
        key = self._key_in(runtime, self.intent.request, options, self.environment)
        spec, failure = output_spec(self.intent, options.schema), ""
        recipe = None if options.fresh or options.attach else recipes.find(key)
        if not recipe or self.save_as is not None:
            key = self._setting(runtime).widened(key, self.intent.request)
            recipe = None if options.fresh or options.attach else recipes.find(key)
            self._check_name(key, recipes)
        if recipe and recipe.offered:
            from auto_tool_agent.recipes.moving import take_offered

            recipe = take_offered(recipe, runtime.forge.sandbox, self.emit)
        if recipe and not is_by(recipe, options):
            self._do_without(f"The recipe was written by {recipe.model}, not {options.model}, so it is not used.")
        elif recipe:
            try:
                report.replayed = True
                answer = replay(recipe, self.intent, spec, runtime.interpreter)
            except RecipeFailed as error:
                if options.replay_only:
                    remedy = "The replay failed. Leave out --replay-only to have it mended."
                    raise AgentError(f"{remedy}\n{error}") from None
                report.replayed, failure = False, str(error)
                self.emit(Warned(f"The replay failed, so the model is asked.\n{error}"))
                runtime.interpreter.start_over()
            else:
                self.note_replay(recipe, answer, runtime)
                self._save(recipe, runtime)
                return answer
        elif not (options.fresh or options.attach) and (varied := self._replay_with_other_values(key, spec, runtime)):
            return varied

        from auto_tool_agent.agent.code_agent import CodeAgent

        return self._ask(agent() if agent else CodeAgent(model_pool, runtime), key, spec, failure, runtime)

    def _replay_with_other_values(self, key: "Key", spec: "OutputSpec | Schema", runtime: Runtime) -> Answer | None:
        from auto_tool_agent.recipes.matching import Doubt, match_for, replay_match

        report, setting = self.report, self._setting(runtime)
        try:
            if not (match := match_for(self.intent, setting)):
                self._do_without(setting.why_none(self.intent.request))
                return None
            report.replayed, report.parameters = True, match.variant.values
            answer = replay_match(match, self.intent, spec, runtime.interpreter)
        except Doubt as doubt:
            report.replayed, report.parameters = False, {}
            self._do_without(str(doubt))
            return None
        self.note_replay(match.recipe, answer, runtime)
        own = replace(match.variant.recipe, id=key.id(match.recipe.folder), request=self.intent.request)
        here = own.setting | {"scope": setting.scope}
        self._save(replace(own, name="", setting=here, series="", created="", replays=0), runtime)
        return answer

    def _do_without(self, reason: str) -> None:
        """Without a recipe: `reason` is empty unless one came near."""
        if self.options.replay_only:
            no_recipe = "There is no recipe for this request in this setting. Ask once without --replay-only."
            raise AgentError(f"{no_recipe}\n{reason}".strip())
        if reason:
            self.emit(Notice(reason))

    def _ask(
        self, agent: "CodeAgent", key: "Key", spec: "OutputSpec | Schema", failure: str, runtime: Runtime
    ) -> Answer:
        from auto_tool_agent.models.base import read_attachments
        from auto_tool_agent.recipes.keeping import keep_recipe
        from auto_tool_agent.recipes.naming import left_alone

        report, interpreter, recipes = self.report, runtime.interpreter, runtime.forge.sandbox.recipes
        attachments, setting, kept = read_attachments(self.options.attach), self._setting(runtime), None
        with self.following_mends(runtime):
            solution = agent.solve(
                self.intent, self.system_prompt, failure, attachments, (), setting.admits_from_any_folder
            )
        report.grounds = interpreter.record_of(solution.answer).grounds(solution.answer)
        if self.options.dry_run:
            report.recipe = "it is a dry run"
        elif attachments:  # they are no part of the key, so the recipe of the same words is left alone
            report.recipe = "the request has an attachment"
        else:
            key = setting.widened(key, self.intent.request)
            named = [one for one in setting.recipes_for(self.intent.request) if one.name and one.id in key.ids]
            report.recipe = keep_recipe(key, solution, spec, interpreter, report, self._seconds(), setting)
            if kept := recipes.find(key) if report.recipe == "kept" else None:
                self.note_recipe(kept, is_new=True)
            for name in (one.name for one in named if not (kept and one.name == self.save_as)):
                self.emit(Warned(left_alone(name)))
        self._save(kept, runtime)
        return solution.answer

    def _key_in(self, runtime: Runtime, request: str, options: Options, environment: Environment) -> "Key":
        return recipe_key(request, self.system_prompt, options, environment, runtime.forge.functions)

    def _setting(self, runtime: Runtime) -> "Setting":
        from auto_tool_agent.recipes.setting import Setting

        return Setting(self.options, self.environment, runtime.forge.sandbox, partial(self._key_in, runtime))

    def _check_name(self, key: "Key", recipes: "Recipes") -> None:
        """Before a model is paid."""
        if self.save_as is None:
            return
        from auto_tool_agent.recipes.naming import check_free, check_name

        check_name(self.save_as)
        for flag in (flag for flag in ("dry-run", "attach") if getattr(self.options, flag.replace("-", "_"))):
            raise UsageError(f"A run with --{flag} keeps no recipe, so it cannot be saved. Leave one of the two out.")
        check_free(self.save_as, recipes, key.ids, self.intent.request * self.options.fresh)

    def _save(self, recipe: "Recipe | None", runtime: Runtime) -> None:
        if self.save_as is None:
            return
        from auto_tool_agent.recipes.naming import give_name, why_not_saved

        report = self.report
        if report.status == "incomplete":
            self.emit(Warned(why_not_saved(self.save_as, "the answer is incomplete")))
        elif not recipe:
            self.emit(Warned(why_not_saved(self.save_as, report.recipe or "")))
        else:
            named = give_name(
                self._setting(runtime).made_default(recipe), self.save_as, runtime.forge.sandbox.recipes, self.emit
            )
            self.note_recipe(named, is_new=self.provenance.is_new_recipe or bool(report.parameters))
            report.recipe, report.recipe_name, self.provenance.parameters = "kept", named.name, {}

    def note_replay(self, recipe: "Recipe", answer: Answer, runtime: Runtime) -> None:
        report = self.report
        report.saved_seconds = max(round(recipe.seconds - self._seconds(), 3), 0)
        report.saved_tokens, report.recipe_name = recipe.tokens, recipe.name or None
        report.grounds = runtime.interpreter.record_of(answer).grounds(answer)
        self.note_recipe(recipe)

    def note_recipe(self, recipe: "Recipe", *, is_new: bool = False) -> None:
        """Its answers are compared only with those of the same parameters and scope."""
        provenance, options = self.provenance, self.options
        provenance.recipe, provenance.is_new_recipe = recipe.answers_id, is_new
        provenance.parameters = self.report.parameters
        if recipe.folder:
            provenance.scope["folder"] = str((options.repo or options.working_dir).resolve())

    def following_mends(self, runtime: Runtime) -> AbstractContextManager[None]:
        """Around the model's work: the recipes of a tool that the request has mended follow it."""
        from auto_tool_agent.recipes.moving import following_mends

        return nullcontext() if self.options.dry_run else following_mends(self.intent.request, runtime.forge, self.emit)

    def deliver(self, answer: Answer, to_stdout: bool = False) -> None:
        """Keeps it and writes it, unless it is incomplete and the run is strict."""
        check_whole(self.report, self.options.strict)
        self.keep(answer)
        self.write(answer, to_stdout)

    def keep(self, answer: Answer, *, is_needed: bool = False) -> bool:
        recorder, data_dir = self.recorder, self.options.data_dir
        return recorder is not None and recorder.keep(answer, data_dir, self.environment, is_needed=is_needed)

    def write(self, answer: Answer, to_stdout: bool, remark: str = "") -> bool:
        """To the file of `output`. False if a reader left early. A page and a workbook show the remark."""
        options = self.options
        if options.output or to_stdout:
            origin = Origin.now(f"{self.intent.request}\n{remark}".strip(), self.report)
            return deliver(answer, options.format, options.output, [*map(Path, self.report.files)], origin)
        return True

    def in_runtime(self, work: Callable[[Runtime, ModelPool], Answer], *, makes_tests: bool = False) -> Answer:
        """Does the work in a runtime that ends with it, and puts the files that it made in their place."""
        report, files = self.report, MadeFiles(self.options.files_dir, self.default_files_dir)
        try:
            with self.opened(files.folder, self.emit) as (runtime, model_pool):
                report.status = "answered"  # until a check says otherwise
                with self.reporting_changes(runtime):
                    answer = work(runtime, model_pool)
                if makes_tests:
                    self.owe_tests(runtime, is_its_end=True)
        finally:
            report.files = [str(path) for path in files.collect()]
        answer = self.outside_the_copy(answer, runtime.options.working_dir)
        return files.with_final_paths(answer) if report.files else answer

    def owe_tests(self, runtime: Runtime, *, is_its_end: bool) -> None:
        """The tools that lack made tests get them after the answer's delivery, for which the jail is kept."""
        if self.report.replayed or self.options.dry_run:
            return
        from auto_tool_agent.runtime.owed_tests import OwedTests

        with suppress(AgentError, OSError):
            if (owed := OwedTests.of(runtime.interpreter, self.intent.request)).orders:
                if is_its_end:
                    self.afterwards.enter_context(runtime.hand_over_jail(keep_cells=not owed.is_apart))
                self.afterwards.push(lambda error, *_: None if error else owed.make(self.options.data_dir, self.emit))

    @contextmanager
    def opened(self, files: Path, emit: Emit) -> Iterator[tuple[Runtime, ModelPool]]:
        """A jail with this run's rights, and a sandbox in which people's edits have been taken in."""
        options, environment, emit = self.options, self.environment, self._stopping(emit)
        configs = [(options.working_dir / path).resolve() for path in options.mcp_config]  # they often hold tokens
        options = replace(options, closed=(*options.closed, *configs))
        if options.confirm and not self.ask_person:
            raise UsageError("--confirm needs a terminal on stdin and stderr. Run it at one, or leave the option out.")
        broker = Broker(options, environment, Grants(options, self.intent, self.ask_person), emit)
        model_pool = ModelPool(options, environment, broker.grants, self.report, self.deadline, emit)
        try:
            with self._place_of_work(options, files) as options:
                workspace = Workspace.of(options, environment, self.intent, files, emit)
                runtime = Runtime(options, workspace, broker, self.deadline, emit)
                with closing(runtime), closing(model_pool):
                    broker.check_options()  # while the jail starts
                    self._equip(runtime, model_pool)
                    runtime.forge.adopt_edits()
                    yield runtime, model_pool
        finally:
            broker.report(self.report)

    @contextmanager
    def reporting_changes(self, runtime: Runtime) -> Iterator[None]:
        """However the work ends, the report says what it was allowed to change, and what it did."""
        runtime.broker.writes.start_run(self.report)
        try:
            yield
            self.provenance.scope |= runtime.broker.where_read()
        finally:
            self.provenance.secrets |= runtime.broker.grants.secrets_shown
            runtime.interpreter.report_changes()
            if self.options.dry_run and self.intent.request:
                self.emit(Warned(dry_run_in_words(self.report)))

    def outside_the_copy(self, answer: Answer, working_dir: Path) -> Answer:
        repo = self.options.repo
        return with_moved_paths(answer, working_dir, repo.resolve()) if repo else answer

    def emit(self, event: Event) -> None:
        note_event(self.report, event)
        self.listener(event)

    def _equip(self, runtime: Runtime, model_pool: ModelPool) -> None:
        runtime.equip = partial(add_host_tools, model_pool=model_pool, environment=self.environment)
        runtime.equip(runtime)
        runtime.broker.host_functions.add(self.functions)
        add_configured(runtime, self.options, self.environment)
        if self.is_stopped:
            runtime.interpreter.jail.is_cancelled = model_pool.is_stopped = self.is_stopped

    def _stopping(self, emit: Emit) -> Emit:
        def emit_or_stop(event: Event) -> None:
            emit(event)
            # At once after a step, or a cell that was stopped would seem faulty.
            if isinstance(event, StepFinished | Progress) and self.is_stopped and self.is_stopped():
                raise Interrupted

        return emit_or_stop

    def _place_of_work(self, options: Options, files: Path) -> AbstractContextManager[Options]:
        if not options.repo:
            return nullcontext(options)
        from auto_tool_agent.jail.repo_copy import working_in_a_copy

        return working_in_a_copy(options, self.environment, files, self.emit)

    def _seconds(self) -> float:
        return time.monotonic() - self.started


def recipe_key(
    request: str,
    system_prompt: str,
    options: Options,
    environment: Environment,
    functions: Mapping[str, HostFunction] = {},
) -> "Key":
    from auto_tool_agent.library.recipes import Key  # not before the jail has started

    schema = options.schema.text if options.schema else ""
    told = [text + schema for text in (system_prompt, *former_texts(system_prompt))]
    return Key.of(request, told, scope_key(options, environment), options, functions.values())
