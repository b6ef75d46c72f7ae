"""Has the loop mend one tool: first a test that fails on it, and then a version that passes. It saves nothing."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace

from auto_tool_agent.agent.briefing import brief
from auto_tool_agent.agent.conversation import Conversation, Step
from auto_tool_agent.agent.executor import CUT, CodeExecutor, failed
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.model_pool import Budget, ModelPool
from auto_tool_agent.agent.prompts import FACTS_CHARACTERS, mending_text, paragraphs
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.agent.strategies import strategy_for
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Notice
from auto_tool_agent.forge.extract import Draft
from auto_tool_agent.forge.lint import import_fault
from auto_tool_agent.forge.rewriting import draft_of, names_of_tests, with_tests
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.library.version import Version
from auto_tool_agent.models.base import Reply, read_attachments
from auto_tool_agent.runtime.interpreter import Interpreter

_FAULT_CHARACTERS = 3000


def mend(tool: Version, complaint: str, system_prompt: str, model_pool: ModelPool, interpreter: Interpreter) -> Version:
    """With no complaint, it mends what the made tests found, and those are the tests that fail. Raises GaveUp."""
    options, model = interpreter.broker.options, model_pool.model(None)
    strategy, findings = strategy_for(model, "code"), tool.made.findings if tool.made else []
    executor = MendingExecutor(interpreter, options.imports, strategy, tool, by_findings=not complaint)
    budget = Budget(model_pool.spending, options.max_steps, options.max_iterations)
    samples = brief(Intent(complaint), None, interpreter, FACTS_CHARACTERS).text
    facts = paragraphs(samples, *_facts(tool, findings if complaint else [], with_its_tests=not strategy.starts_afresh))
    wrong, conversation = re.sub(r"(?<![.!?])$", ".", complaint or " ".join(findings)), None
    try:
        while not executor.mended:
            if not conversation or strategy.starts_afresh:
                request = mending_text(
                    "write_test" if executor.needs_a_test else "write_tool", name=tool.name, complaint=wrong
                )
                opening = strategy.mending_opening(system_prompt, executor.needs_a_test)
                conversation = Conversation(
                    opening, facts, request, model.context_tokens, (), read_attachments(options.attach)
                )
                conversation.grammar = strategy.solver_grammar("python")
            step = solve(conversation, model, executor, _Review(strategy), budget, interpreter.emit)
            conversation.add(step, "")
    except GaveUp as error:
        lacking = "No test was written that fails on it" if executor.needs_a_test else "No new version passed the tests"
        remedy = f"Say more exactly what is wrong, try another --model, or run: auto_tool_agent tools edit {tool.name}"
        raise GaveUp(f"{tool.name} is unchanged. {lacking}.\n{error}\n{remedy}") from None
    return replace(executor.mended, model=model.name)


def _facts(tool: Version, findings: Sequence[str], with_its_tests: bool) -> list[str]:
    request, error = tool.request or "", tool.record.last_error or ""
    return [
        mending_text("tool", source=tool.source.strip()),
        mending_text("tests", tests=tool.tests.strip()) * bool(tool.tests and with_its_tests),
        mending_text("origin", request=clip(request, 300)) * bool(request),
        mending_text("last_error", error=clip(error, 300)) * bool(error and tool.record.failures_in_a_row),
        "\n- ".join([mending_text("findings"), *findings]) * bool(findings),
    ]


class MendingExecutor(CodeExecutor):
    """A step has an answer once a test has failed as it should, and again once the tool is mended."""

    def __init__(
        self, interpreter: Interpreter, imports: Collection[str], strategy: Strategy, tool: Version, by_findings: bool
    ) -> None:
        super().__init__(interpreter, imports)
        self.needs_a_test = not by_findings
        self.mended: Version | None = None
        self._tool, self._by_findings, self._tests = tool, by_findings, tool.tests
        self._skipped: int | None = None
        # A model whose word needs a second is never shown the new test. It would bend the tool to fit a wrong one.
        self._is_blind = strategy.needs_agreement

    def news(self) -> str:
        """None: a person's edit meanwhile is noticed when the new version is saved."""
        return ""

    def take_step(self, reply: Reply) -> Step:
        reading = read_reply(reply.text)
        step = Step(reading.said, observation="", cell=reading.cell)
        if reply.truncated:
            return failed(step, CUT)
        if not step.cell:
            return failed(step, self._what_is_next())
        try:
            with warnings.catch_warnings(action="ignore"):
                draft, refusal = draft_of(self._tool, step.cell), import_fault(step.cell, self._imports, ())
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return failed(step, f"SyntaxError: {error}. Nothing ran.")
        if refusal or draft.faults:
            return failed(step, refusal or "\n".join(draft.faults))
        self._interpreter.confirm(step.cell)
        return self._take_draft(step, draft) if draft.source or draft.tests else self._look(step)

    def _take_draft(self, step: Step, draft: Draft) -> Step:
        if draft.tests and (self.needs_a_test or not self._is_blind):
            is_first, (shows_it, said) = self.needs_a_test, self._try_tests(draft.tests)
            if shows_it and (not draft.source or self._is_blind):
                return replace(step, observation=said, answer=Answer.of(None) if is_first else None)
            if not shows_it and (is_first or not draft.source):
                return failed(step, said)
        if self.needs_a_test or not draft.source:
            return failed(step, self._what_is_next())
        if faults := self._try_tool(draft.source):
            step = failed(step, mending_text("rejected", name=self._tool.name, faults=_listed(faults)))
            is_hidden = self._is_blind and not self._by_findings
            return replace(step, lesson=mending_text("not_mended", name=self._tool.name) * is_hidden)
        return replace(step, answer=Answer.of(None))

    def _try_tests(self, added: str) -> tuple[bool, str]:
        """They take the place of any that were added before, if one of them fails on the tool as it is."""
        tool = self._tool
        tests = with_tests(tool.tests, added)
        [result] = self._forge.check([Version(tool.name, tool.source, tests)], tidy=True)
        ran = {failure: re.match(r"(\w+)(\[.*\])? failed\.", failure) for failure in result.tests.failures}
        if faults := [*result.lint_faults, *(failure for failure, found in ran.items() if not found)]:
            return False, mending_text("test_is_faulty", faults=_listed(faults))
        new = names_of_tests(tests) - names_of_tests(tool.tests)
        if not (failures := [failure for failure, found in ran.items() if found and found[1] in new]):
            return False, mending_text("test_passes", name=tool.name)
        self.needs_a_test, self._tests, self._skipped = False, result.version.tests, result.tests.skipped
        names = ", ".join(dict.fromkeys(failure.partition(" failed.")[0] for failure in failures))
        self._interpreter.emit(Notice(f"{names} fails on {tool.name} as it is."))
        return True, mending_text("test_fails", name=tool.name, failures=_listed(failures))

    def _try_tool(self, source: str) -> Sequence[str]:
        [result] = self._forge.check([Version(self._tool.name, source, self._tests)], tidy=True)
        faults = list(result.faults)
        if self._skipped is not None and result.tests.skipped > self._skipped:
            faults.append(mending_text("skipped"))
        if not faults and self._by_findings:
            faults = self._still_found(result.version)
        self.mended = None if faults else result.version
        return faults

    def _still_found(self, version: Version) -> list[str]:
        """Nobody has asked for other results, so those that were sound must stay. Else `return []` would mend all."""
        assert self._tool.made
        remade = self._forge.maker.remake(version, self._tool.made)
        if not remade.made.text:
            return [f"It cannot be run on the made-up data. {remade.made.reason}"]
        faulty = tuple(re.findall(r"^def (\w+)\(\):\n +# Found: ", self._tool.made.text, re.M))
        sound = [one for one in remade.changes if not any(name.endswith(one.test) for name in faulty)]
        return [*remade.made.findings, *(f"This result must stay. {one}" for one in sound)]

    def _look(self, step: Step) -> Step:
        outcome = self._interpreter.run(step.cell)
        if outcome.gave_up:
            return replace(step, error=outcome.error, gave_up=True)
        said = "\n".join(filter(None, [outcome.output.rstrip(), outcome.error]))
        if outcome.answer or self._is_blind:
            return failed(step, self._what_is_next())
        return replace(step, observation=said or "The cell printed nothing.", error=outcome.error)

    def _what_is_next(self) -> str:
        return mending_text("test_first" if self.needs_a_test else "tool_now", name=self._tool.name)


class _Review:
    """The tests are the checks here, so it only says what is remembered of a mistake."""

    def __init__(self, strategy: Strategy) -> None:
        self._starts_afresh = strategy.starts_afresh

    def judge(self, step: Step) -> Step:
        return (
            replace(step, starts_afresh=self._starts_afresh, lesson=step.lesson or step.error) if step.error else step
        )

    def stop_if_stuck(self) -> None:
        """The budget's iterations end it."""

    def last_resort(self) -> None:
        """Half a mend is none."""


def _listed(faults: Sequence[str]) -> str:
    return clip("\n".join(f"- {fault}" for fault in faults), _FAULT_CHARACTERS)
