"""Sets the loop up for each request: the model, the first messages and the checks."""

from collections.abc import Sequence
from dataclasses import replace

from auto_tool_agent.agent import prompts
from auto_tool_agent.agent.briefing import brief
from auto_tool_agent.agent.budget import Budget
from auto_tool_agent.agent.call_executor import FunctionCallExecutor, first_messages_for_calls
from auto_tool_agent.agent.checks.review import Review
from auto_tool_agent.agent.conversation import Conversation
from auto_tool_agent.agent.executor import CodeExecutor
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.offers import offer_for
from auto_tool_agent.agent.strategies.examples import first_messages
from auto_tool_agent.agent.strategies.small import grammar_for
from auto_tool_agent.agent.transcript import earlier_turns, results_shown
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import GaveUp, UsageError
from auto_tool_agent.core.events import Briefed, Notice, Warned
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.history.chats import ChatMessage
from auto_tool_agent.library.archive import Archive
from auto_tool_agent.models.attachments import Attachment, check_taken
from auto_tool_agent.recipes.solution import Solution
from auto_tool_agent.runtime.runtime import Runtime

_FAILURE_CHARACTERS = 400
_VARIABLES_GONE = "The variables of earlier requests are gone, so get the data again. The tools remain."


class CodeAgent:
    """Answers requests one after another. Each finds the variables and tools of those before it."""

    def __init__(self, model_pool: ModelPool, runtime: Runtime, system_prompt: str, model: str | None = None) -> None:
        self.system_prompt = system_prompt
        self.replayed: Sequence[str] = ()
        """The cells that ran in its jail before its first request."""
        self._model_pool, self._runtime, self._model = model_pool, runtime, model
        self._executor: CodeExecutor | None = None
        self._cells_answered: int | None = None
        """How many had run at its last answer."""

    def solve(
        self,
        request: str,
        replay_failure: str = "",
        attachments: Sequence[Attachment] = (),
        earlier: Sequence[ChatMessage] = (),
    ) -> Solution:
        """The request grants nothing: the workshop's rights were settled when it was made."""
        runtime, system_prompt, emit = self._runtime, self.system_prompt, self._runtime.emit
        runtime.request, options = request, runtime.options
        choice = self._model_pool.choice(
            self._model
        )  # its question comes before the briefing, during which none is asked
        if choice.is_local:  # known without loading it
            check_taken(attachments, choice.name, ())
        _calls_functions(runtime, choice.is_local)  # so that nothing is downloaded for a run that is refused
        if not runtime.depth:
            runtime.jail.prepare_for_tests()
            _mention_archive(runtime)
        failure = (
            replay_failure and f"Earlier code for this request now fails:\n{clip(replay_failure, _FAILURE_CHARACTERS)}"
        )
        room = prompts.FACTS_CHARACTERS - len(failure)
        offer = offer_for(request, system_prompt, runtime)
        # The jail looks at the data while this process imports the model's library.
        requests = [one.text for one in earlier if one.role == "user"]
        gathering = in_background(brief, runtime, "AWS" in system_prompt, room - offer.room, requests)
        model = self._model_pool.model(self._model)
        with_results = not model.embedded  # it would type them into its answer
        briefing = replace(gathering.result(), recalled="\n".join(results_shown(earlier, with_results).values()))
        runtime.jail.wait_until_ready()
        if model.takes is not None:
            check_taken(attachments, model.name, model.takes)
        elif attachments:
            emit(Warned(f"It is not known whether {model.name} takes attachments. Its server may refuse or drop them."))
        emit(Briefed(briefing.text))
        bench = FunctionCallExecutor if _calls_functions(runtime, model.embedded) else CodeExecutor
        executor = self._executor or bench(runtime, self.replayed)
        executor.model = model.name
        system_prompt += _rules_of_the_run(runtime)
        if isinstance(executor, FunctionCallExecutor):
            executor.offer(offer)
            tools, start = offer.on_repo, first_messages_for_calls(system_prompt, request, briefing.kinds)
        else:
            tools = offer.text(room - len(briefing.text), model.embedded)
            start = first_messages(system_prompt, request, briefing.kinds, model.embedded)
        facts = "\n\n".join(filter(None, [tools, briefing.text, failure, self._news_of_variables(earlier)]))
        turns = earlier_turns(earlier, with_results)
        conversation = Conversation(start, facts, request, model.context_tokens, turns, attachments)
        conversation.grammar = grammar_for(request, briefing, has_tools=bool(tools))
        self._executor = executor
        review = Review(runtime, executor, briefing, is_weak=model.embedded)
        budget = Budget(self._model_pool.spending, options.max_steps, None if runtime.depth else options.max_iterations)
        step = solve(conversation, model, executor, review, budget, emit)
        self._cells_answered = len(executor.turns)
        assert step.answer
        if options.schema and (unmet := options.schema.unmet(step.answer)):
            raise GaveUp(f"{unmet} The model did not mend it. Loosen the schema, or try another --model.")
        return Solution(
            step.answer, executor.turns, is_prose=not step.cell, shown_first=f"{briefing.data}\n{replay_failure}"
        )

    def _news_of_variables(self, earlier: Sequence[ChatMessage]) -> str:
        since = self._executor.turns[self._cells_answered :] if self._executor else []
        is_new = self._cells_answered is None and not self.replayed
        are_gone = is_new or any(turn.stopped_the_jail for turn in since)
        return _VARIABLES_GONE if earlier and are_gone else ""


def _calls_functions(runtime: Runtime, embedded: bool) -> bool:
    """A child that was given the embedded model writes code, whatever its parent does."""
    if (style := runtime.options.style) not in ("code", "tools"):
        raise UsageError(f'There is no style "{style}". Use "code" or "tools".')
    if style == "tools" and embedded and not runtime.depth:
        raise UsageError("The embedded model has no function calling. Use --style code, or choose another --model.")
    return style == "tools" and not embedded


def _mention_archive(runtime: Runtime) -> None:
    for tool in Archive(runtime.options.data_dir).fitting(runtime.request):
        if not runtime.sandbox.current([tool.name]):
            runtime.emit(Notice(f"An archived tool may fit. To use it: auto_tool_agent tools enable {tool.name}"))


def _rules_of_the_run(runtime: Runtime) -> str:
    imports, secrets = runtime.options.imports, runtime.broker.placeholders
    rules = {"Import only": imports, "For web requests, os.environ holds": secrets}
    if schema := runtime.options.schema:
        rules["The value of final_answer must fit this JSON Schema"] = [schema.text]
    return "".join(f"\n{rule}: {', '.join(names)}." for rule, names in rules.items() if names)
