"""Sets the loop up for each request: the model and its strategy, the briefing, the first messages and the checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from auto_tool_agent.agent.briefing import Briefing, brief, offer_for
from auto_tool_agent.agent.call_executor import FunctionCallExecutor
from auto_tool_agent.agent.checks.programs import ProgramChecks
from auto_tool_agent.agent.checks.review import Review
from auto_tool_agent.agent.conversation import Conversation, Reviewer, Step
from auto_tool_agent.agent.executor import CodeExecutor
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.model_pool import Budget, ModelPool
from auto_tool_agent.agent.precedents import Precedent, precedent_for
from auto_tool_agent.agent.prompts import FACTS_CHARACTERS, mending_text, paragraphs
from auto_tool_agent.agent.strategies import check_choice, check_strategy, strategy_for
from auto_tool_agent.agent.strategies.base import Shorthand
from auto_tool_agent.agent.transcript import earlier_turns, results_shown
from auto_tool_agent.agent.withholding import RULE, error_without_values
from auto_tool_agent.broker.base import some_of
from auto_tool_agent.broker.flow import letters
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Briefed, Notice, TextStreamed, Warned
from auto_tool_agent.forge.forge import Forge, Outcome
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.history.chats import ChatMessage
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.library.archive import Archive
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.models.base import Attachment, Message, Model, Reply, check_supported
from auto_tool_agent.recipes.keeping import Solution, since_last_start
from auto_tool_agent.recipes.moving import tools_to_mend
from auto_tool_agent.runtime.interpreter import Interpreter
from auto_tool_agent.runtime.runtime import Runtime

_FAILURE_CHARACTERS, _RIGHTS_SHOWN = 400, 40
_VARIABLES_GONE = "The variables of earlier requests are gone, so get the data again. The tools remain."


@dataclass(frozen=True)
class _DryRunReview:
    """Ends a dry run where it cannot tell what comes next. Sent back, the model would mend code that is right."""

    review: Review
    interpreter: Interpreter

    def judge(self, step: Step) -> Step:
        last = self.interpreter.last_answer_of_a_dry_run(step.answer)
        return replace(step, answer=last) if last else self.review.judge(step)

    def stop_if_stuck(self) -> None:
        self.review.stop_if_stuck()

    def last_resort(self) -> Step | None:
        return self.review.last_resort()


@dataclass
class _ForgeReview:
    """Tells the forge how each attempt has fared, since only a tool that has earned it stays."""

    review: Reviewer
    executor: CodeExecutor
    forge: Forge

    def __post_init__(self) -> None:
        self._cells_seen = len(self.executor.executed)

    def judge(self, step: Step) -> Step:
        judged, executed = self.review.judge(step), self.executor.executed
        codes, self._cells_seen = [cell.code for cell in executed[self._cells_seen :]], len(executed)
        outcome: Outcome = "failed" if step.error else "ran"
        if step.answer:
            behind = [cell.code for cell in since_last_start(executed) if cell.code]
            codes = [behind[place] for place in cells_behind(behind)]
        if step.answer or judged.answer:
            outcome = "disputed" if judged.is_disputed else "accepted" if judged.answer else "rejected"
        self.forge.note_attempt("\n".join(codes), outcome, self.executor.request)
        return judged

    def stop_if_stuck(self) -> None:
        self.review.stop_if_stuck()

    def last_resort(self) -> Step | None:
        return self.review.last_resort()


class CodeAgent:
    """Answers requests one after another. Each finds the variables and tools of those before it."""

    def __init__(self, model_pool: ModelPool, runtime: Runtime, model: str | None = None) -> None:
        self.replayed: Sequence[str] = ()
        """The cells that ran in its jail before its first request."""
        self._model_pool, self._runtime, self._model = model_pool, runtime, model
        self._executor: CodeExecutor | None = None
        self._cells_answered: int | None = None
        """How many had run at its last answer."""

    def solve(
        self,
        intent: Intent,
        system_prompt: str,
        replay_failure: str = "",
        attachments: Sequence[Attachment] = (),
        earlier: Sequence[ChatMessage] = (),
        is_of_this_setting: Callable[[Recipe], bool] = lambda _recipe: False,
    ) -> Solution:
        """The request grants nothing: the runtime's rights were settled when it was made.

        `is_of_this_setting` picks the recipes that may show which tool fits the request.
        """
        runtime, options, interpreter = self._runtime, self._runtime.options, self._runtime.interpreter
        needs_functions = options.style == "tools" and not runtime.depth  # a subagent may fall back on code
        # Its question comes before the briefing, during which none is asked.
        check_choice(self._model_pool.choice(self._model), needs_functions, attachments)
        if not runtime.depth:
            interpreter.jail.prepare_for_tests()
            self._mention_archive(intent)
        if options.no_samples:
            replay_failure = replay_failure and error_without_values(replay_failure)
            earlier = [replace(message, results="") for message in earlier]
        failure = (
            replay_failure and f"Earlier code for this request now fails:\n{clip(replay_failure, _FAILURE_CHARACTERS)}"
        )
        room = FACTS_CHARACTERS - len(failure)
        offer = offer_for(intent, system_prompt, runtime.forge.sandbox, runtime.forge.functions, bool(options.repo))

        # The jail looks at the data while this process imports the model's library.
        requests = [one.text for one in earlier if one.role == "user"]
        gathering = in_background(brief, intent, system_prompt, interpreter, room - offer.room, requests)
        model = self._model_pool.model(self._model)
        strategy = strategy_for(model, options.style)
        briefing = gathering.result()
        interpreter.jail.wait_until_ready()
        self._check_attachments(attachments, model)
        check_strategy(strategy, needs_functions)
        interpreter.jail.room = strategy.room_for_output(model.context_tokens)

        kind = FunctionCallExecutor if strategy.calls_functions else CodeExecutor
        executor = self._executor = self._executor or kind(interpreter, options.imports, self.replayed)
        # Its recipes will follow a mend, so the model must not write it from its name alone.
        to_mend = [
            mending_text("tool", source=one.source.strip())
            for one in tools_to_mend(intent.request, runtime.forge.sandbox)
        ]
        news = paragraphs(*to_mend, self._news_of_variables(earlier))
        executor.request, executor.model = intent.request, model.name
        executor.offer(offer)
        programs = ProgramChecks(intent, options.output, runtime.toolchains.languages, interpreter.jail)
        review = Review(intent, briefing, options, strategy, programs, executor, interpreter)
        turns = earlier_turns(earlier, strategy.sees_last_results)
        recalled = "\n".join(results_shown(earlier, strategy.sees_last_results).values())
        conversation = Conversation([], "", intent.request, model.context_tokens, turns, attachments)

        def start(lesson: str = "") -> None:
            """After a mistake, the sources are chosen again."""
            open_with(strategy.choose_sources(intent, review.briefing, self._ask, lesson), lesson)

        def open_with(briefing: Briefing, lesson: str = "") -> None:
            briefing = replace(briefing, recalled=recalled)
            if not lesson or briefing.text != review.briefing.text:
                runtime.emit(Briefed(briefing.text))
            review.briefing, tools = briefing, strategy.offered(offer, room - len(briefing.text))
            conversation.start = strategy.opening(system_prompt + self._rules(), intent, briefing.kinds)
            conversation.facts = paragraphs(tools, strategy.facts(briefing), failure, news)
            conversation.grammar = strategy.grammar(intent, briefing, has_tools=bool(tools))

        def start_from(precedent: Precedent) -> None:
            """The tool says which sources are needed, so the model is not asked to choose them."""
            is_briefed = {*map(letters, precedent.operations)} == {*map(letters, briefing.operations)}
            may_differ = precedent.operations and not is_briefed
            open_with(briefing.again(chosen=precedent.operations) if briefing.again and may_differ else briefing)
            conversation.start = [conversation.start[0], *precedent.turn]  # shown a tool being written, it writes one
            conversation.facts = paragraphs(strategy.facts(review.briefing), precedent.offer)
            conversation.grammar = precedent.grammar(strategy.grammar(intent, review.briefing, has_tools=False))
            conversation.after_the_first_step = start

        def start_in(shorthand: Shorthand) -> None:
            def expand(reply: Reply) -> str | None:
                if (full := shorthand.expand(reply)) is None:
                    runtime.emit(Notice("That does not fit the request, so the model is asked for code."))
                    review.doubt()
                elif full != reply.text:
                    runtime.emit(TextStreamed(f"\n{full}"))
                    if shorthand.assumption:
                        runtime.emit(Warned(shorthand.assumption))
                return full

            runtime.emit(Briefed(shorthand.facts))
            conversation.start, conversation.facts = shorthand.opening, shorthand.facts
            conversation.grammar, conversation.expand = shorthand.grammar, expand
            conversation.after_the_first_step = start

        has_more_to_heed = attachments or to_mend or earlier or options.schema or options.imports
        is_alone = not (has_more_to_heed or strategy.offered(offer, room - len(briefing.text)))
        may_follow = strategy.needs_a_precedent and not (attachments or failure or to_mend)
        if may_follow and (precedent := precedent_for(intent, briefing, runtime.forge.sandbox, is_of_this_setting)):
            start_from(precedent)
        elif is_alone and (shorthand := strategy.shorthand(system_prompt, intent, briefing)):
            start_in(shorthand)
        else:
            start()
            if strategy.distrusts_code(intent, briefing):
                review.doubt()
        conversation.before_a_fresh_start = start
        budget = Budget(self._model_pool.spending, options.max_steps, None if runtime.depth else options.max_iterations)

        reviewer = _DryRunReview(review, interpreter) if options.dry_run else review
        with runtime.forge.probation():
            step = solve(
                conversation, model, executor, _ForgeReview(reviewer, executor, runtime.forge), budget, runtime.emit
            )

        self._cells_answered = len(executor.executed)
        assert step.answer
        if options.schema and not runtime.broker.writes.unknown and (unmet := options.schema.unmet(step.answer)):
            raise GaveUp(f"{unmet} The model did not mend it. Loosen the schema, or try another --model.")
        briefing = review.briefing
        shown_first, delegated = f"{briefing.data}\n{replay_failure}", self._model_pool.has_worked_for_a_cell
        return Solution(intent, step.answer, executor.executed, not step.cell, shown_first, delegated, briefing.sources)

    def _ask(self, messages: Sequence[Message], grammar: str) -> str:
        return self._model_pool.ask(messages, self._model, grammar).text

    def _check_attachments(self, attachments: Sequence[Attachment], model: Model) -> None:
        if model.takes is not None:
            check_supported(attachments, model.name, model.takes)
        elif attachments:
            warning = f"It is not known whether {model.name} takes attachments. Its server may refuse or drop them."
            self._runtime.emit(Warned(warning))

    def _news_of_variables(self, earlier: Sequence[ChatMessage]) -> str:
        since = self._executor.executed[self._cells_answered :] if self._executor else []
        is_new = self._cells_answered is None and not self.replayed
        are_gone = is_new or any(cell.stopped_the_jail for cell in since)
        return _VARIABLES_GONE if earlier and are_gone else ""

    def _mention_archive(self, intent: Intent) -> None:
        runtime = self._runtime
        for tool in Archive(runtime.options.data_dir).fitting(intent.request):
            if not runtime.forge.sandbox.current([tool.name]):
                runtime.emit(Notice(f"An archived tool may fit. To use it: auto_tool_agent tools enable {tool.name}"))

    def _rules(self) -> str:
        """What this run adds to the system prompt."""
        options, secrets = self._runtime.options, self._runtime.broker.placeholders
        rules = {"Import only": options.imports, "For web requests, os.environ holds": secrets}
        rules["For sql(query, params, db=NAME), the databases are"] = options.database
        if options.schema:
            rules["The value of final_answer must fit this JSON Schema"] = [options.schema.text]
        lines = [self._rights(), *(f"{rule}: {', '.join(names)}." for rule, names in rules.items() if names)]
        return "".join(f"\n{line}" for line in lines + [RULE] * options.no_samples)

    def _rights(self) -> str:
        runtime = self._runtime
        if runtime.options.dry_run:
            return "This is a dry run. Write the code that makes the changes asked for: they are listed, not made."
        allowed = runtime.interpreter.may_change() + ["the working folder"] * runtime.workspace.is_a_copy
        granted = f"You may make changes with or in: {some_of(allowed, ', ', _RIGHTS_SHOWN)}. " if allowed else ""
        if runtime.broker.grants.can_ask:
            which = "other changes" if allowed else "changes"
            return f"{granted}Change only what the request asks for. The user is asked to approve {which}."
        return f"{granted}Change nothing else." if allowed else "Access is read-only."
