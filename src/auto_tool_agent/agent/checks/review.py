"""Decides whether a step's answer stands, how a mistake is put to the model, and when it is stopped."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.checks import programs
from auto_tool_agent.agent.checks.agreement import agree
from auto_tool_agent.agent.checks.findings import Evidence, Finding, findings_about
from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.agent.executor import CodeExecutor
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Warned
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.forge.wholeness import shortfalls_behind
from auto_tool_agent.intent.purpose import is_about_an_attachment, is_finding, may_stand
from auto_tool_agent.output.spec import output_spec
from auto_tool_agent.recipes.solution import since_last_start
from auto_tool_agent.runtime.runtime import Runtime

_SEND_BACKS = 2
# A failing line, or a wrong key where a hint follows: named in a lesson, it is written again.
_WHAT_IS_COPIED = re.compile(r"^(In \S+( cell)?|UnknownKey|KeyError): .*\n(?!Print )", re.M)
_DISAGREEMENT = Finding("second attempt", "Two attempts gave different answers, so this one may be wrong.")
_UNCONFIRMED = Finding("second attempt", "No second attempt confirmed this answer.")


class Review:
    def __init__(self, runtime: Runtime, executor: CodeExecutor, briefing: Briefing, is_weak: bool) -> None:
        """A weak model starts afresh after each mistake, and must then give the same answer twice."""
        self._runtime, self._executor, self._briefing, self._is_weak = runtime, executor, briefing, is_weak
        self._spec = output_spec(runtime.request, runtime.options)
        self._counts: Counter[object] = Counter()
        self._stuck: str | None = None
        self._has_erred = False
        self._held: list[tuple[Step, list[Finding]]] = []

    def judge(self, step: Step) -> Step:
        """The step as it stands: with its answer, or with an observation that says what is wrong."""
        if step.error:
            return self._judge_failure(step, step.error)
        if not step.cell:
            return step if step.wrote_files else self._judge_prose(step)
        if observation := programs.only_a_trial(step, self._runtime):
            return replace(step, answer=None, observation=observation, sent_back=True)
        return self._judge_answer(step, step.answer) if step.answer else step

    def stop_if_stuck(self) -> None:
        if self._stuck:
            raise GaveUp(self._stuck)

    def last_resort(self) -> Step | None:
        """For a run that can go no further: the soundest answer that was held back, as an incomplete one."""
        if not self._held:
            return None
        step, findings = min(reversed(self._held), key=lambda held: len(held[1]))
        return self._accept(step, [replace(finding, is_fault=True) for finding in findings] or [_UNCONFIRMED])

    def _judge_failure(self, step: Step, error: str) -> Step:
        times = self._count(("".join(step.cell.split()), error))
        if times > _SEND_BACKS:
            self._stuck = f"The model keeps repeating a cell that fails. Try another --model. The error is:\n{error}"
        self._has_erred = True
        is_repeat = times > 1 or self._count(error) > _SEND_BACKS
        lesson = _WHAT_IS_COPIED.sub("", error) + "\nWrite it another way." * is_repeat
        return replace(step, starts_afresh=self._is_weak or is_repeat, lesson=lesson)

    def _judge_prose(self, step: Step) -> Step:
        prose, request = read_reply(step.reply).prose, self._runtime.request
        has_looked = any(turn.succeeded and turn.shown.strip() for turn in self._executor.turns)
        has_only_attachments = self._runtime.options.attach and not self._briefing.sources
        if how_to_run := programs.how_to_run(prose, self._runtime):
            return self._send_back_prose(step, how_to_run)
        if self._runtime.options.schema and (unmet := self._spec.unmet(Answer.of(prose))):
            return self._send_back_prose(step, f"{unmet} Give the answer with code that ends in final_answer(value).")
        if may_stand(request, prose) or (has_only_attachments and is_about_an_attachment(request, prose)):
            return self._accept(replace(step, answer=Answer.of(prose)), [])
        if has_looked and is_finding(request, prose):
            return self._judge_answer(step, Answer.of(prose))
        return self._send_back_prose(step, self._executor.no_code)

    def _send_back_prose(self, step: Step, observation: str) -> Step:
        if self._count("no code") > _SEND_BACKS:
            self._stuck = (
                "The model keeps replying with no code, so nothing supports what it says. Try another --model."
            )
        return replace(step, observation=observation)

    def _judge_answer(self, step: Step, answer: Answer) -> Step:
        answer = programs.without_fence(answer, self._runtime)
        step, evidence = replace(step, answer=answer), self._evidence(answer)
        findings = list(self._findings(evidence))
        if finding := next((finding for finding in findings if self._count(finding.kind) <= finding.send_backs), None):
            self._has_erred = True
            return self._hold(step, findings, f"The answer was not accepted. {finding.text} {finding.remedy}".strip())
        is_about_data = self._briefing.sources and not evidence.is_prose
        if self._is_weak and self._has_erred and is_about_data and not _faults(findings):
            match self._is_confirmed(answer, findings):
                case None:
                    return self._hold(step, findings, "")
                case False:
                    findings.append(_DISAGREEMENT)
        if evidence.is_prose and evidence.may_have_read and not programs.is_a_program(evidence):
            self._say_how_much_was_seen(evidence)
        return self._accept(step, findings)

    def _is_confirmed(self, answer: Answer, findings: list[Finding]) -> bool | None:
        """None if it takes another attempt to tell. An answer that raised no doubt outweighs those that did."""
        held = [(step.answer, its) for step, its in self._held if step.answer and not _faults(its)]
        sound = [rival for rival, its in held if not its]
        if any(agree(answer, rival) for rival in sound or [rival for rival, _ in held]):
            return True
        return None if self._count("attempt") <= _SEND_BACKS and (findings or not sound) else False

    def _hold(self, step: Step, findings: list[Finding], lesson: str) -> Step:
        self._held.append((step, findings))
        observation = f"{step.observation}\n{lesson or 'A second attempt will check this answer.'}".strip()
        return replace(
            step, answer=None, observation=observation, sent_back=True, starts_afresh=self._is_weak, lesson=lesson
        )

    def _accept(self, step: Step, findings: list[Finding]) -> Step:
        for finding in _faults(findings):
            self._runtime.emit(Warned(finding.text, incomplete=True))
        assert step.answer
        return step if self._spec.unmet(step.answer) else replace(step, answer=self._spec.applied(step.answer))

    def _findings(self, evidence: Evidence) -> Iterator[Finding]:
        yield from programs.findings_about_source_file(evidence.answer, self._runtime)
        if (unmet := self._spec.unmet(evidence.answer)) and not programs.is_a_program(evidence):
            yield Finding("wishes", f"It does not have the form that was asked for. {unmet}", send_backs=_SEND_BACKS)
        cells = {turn.number: turn.code for turn in since_last_start(self._executor.turns) if turn.code}
        for shortfall in shortfalls_behind(cells, self._runtime):
            yield Finding(shortfall.remedy, shortfall.text, shortfall.remedy, send_backs=1 if shortfall.remedy else 0)
        yield from findings_about(evidence)

    def _evidence(self, answer: Answer) -> Evidence:
        runtime, turns = self._runtime, self._executor.turns
        codes = [turn.code for turn in since_last_start(turns) if turn.code]
        cells = [codes[place] for place in cells_behind(codes)] if turns and turns[-1].answered else []
        tools = [tool.source for tool in runtime.table.versions_for("\n".join(cells)) if tool.model]
        shown = "\n".join([self._briefing.data, *(turn.shown for turn in turns if not turn.answered)])
        return Evidence(
            runtime.request, self._briefing, answer, cells, tools, shown, runtime.may_have_read([*codes, *tools])
        )

    def _say_how_much_was_seen(self, evidence: Evidence) -> None:
        if evidence.is_written_out:
            seen, read = len(evidence.shown.strip()), self._runtime.bytes_read()
            of_all = f" of about {read:,} bytes" if read > seen else ""
            self._runtime.emit(Warned(f"The model wrote this answer after seeing {seen:,} characters{of_all} of data."))

    def _count(self, kind: object) -> int:
        self._counts[kind] += 1
        return self._counts[kind]


def _faults(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.is_fault]
