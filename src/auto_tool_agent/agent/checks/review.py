"""Decides whether a step's answer stands, whether two attempts agree, and what the model is told of a mistake."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, partial

from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.checks.agreement import agree
from auto_tool_agent.agent.checks.evidence import findings_from
from auto_tool_agent.agent.checks.findings import Evidence, Finding, findings_about
from auto_tool_agent.agent.checks.own_words import DECLARATION, Attempts, Basis, basis_of
from auto_tool_agent.agent.checks.programs import ProgramChecks, is_a_program
from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.agent.executor import CodeExecutor
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Warned
from auto_tool_agent.core.options import Options
from auto_tool_agent.forge.lifting import as_called
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.output.spec import output_spec
from auto_tool_agent.recipes.keeping import since_last_start
from auto_tool_agent.recipes.playing import record_keys
from auto_tool_agent.runtime.interpreter import Interpreter

_SEND_BACKS, _MOST_STATEMENTS = 2, 12
# A failing line, or a wrong key where a hint follows: named in a lesson, it is written again.
_WHAT_IS_COPIED = re.compile(r"^(In \S+( cell)?|UnknownKey|KeyError): .*\n(?!Print )", re.M)
_OF_THE_SOURCE = re.compile(r"UnknownKey|KeyError|ParamValidationError|An error occurred \(")
_DISAGREEMENT = Finding("second attempt", "Two attempts gave different answers, so this one may be wrong.")
_UNCONFIRMED = Finding("second attempt", "No second attempt confirmed this answer.")
_CLAIM = Finding("claim", "The model said this without reading any source, so nothing supports it.")
_FROM_KNOWLEDGE = "This answer is the model's own. It was not read from any source."
_UNREAD = "Some of the data was not read."
_READ_OR_GIVE_UP = "Get the data with code, and let errors raise. If you cannot, call give_up(reason)."
_OR_DECLARE = 'If the request needs no data, begin your answer with "General knowledge:".'
_PROMISES_WORK = re.compile(r"\b(let me|let's|i('ll| will| need to| am going to| would need))\b", re.I)
_ROWS, _QUOTED_CHARACTERS = 100_000, 600


class _Agreement(Enum):
    CONFIRMED = auto()
    CONTRADICTED = auto()
    NEEDS_ANOTHER_ATTEMPT = auto()


@dataclass
class Review:
    intent: Intent
    briefing: Briefing
    options: Options
    strategy: Strategy
    programs: ProgramChecks
    executor: CodeExecutor
    interpreter: Interpreter

    def __post_init__(self) -> None:
        self._spec = output_spec(self.intent, self.options.schema)
        self._counts: Counter[object] = Counter()
        self._stuck: str | None = None
        self._is_in_doubt = False
        self._held: list[tuple[Step, list[Finding]]] = []
        self._unconfirmed: list[tuple[Answer, list[Finding]]] = []
        """Those held back only for want of a second attempt. An answer that was rejected confirms nothing."""
        self._statements: set[str] = set()
        self._first_cell = len(self.executor.executed)

    def judge(self, step: Step) -> Step:
        """The step as it stands: with its answer, or with an observation that says what is wrong."""
        if step.error:
            return self._judge_failure(step, step.error)
        if not step.cell:
            return step if step.wrote_files else self._judge_prose(step)
        if observation := self.programs.only_a_trial(step):
            return replace(step, answer=None, observation=observation, sent_back=True)
        return self._judge_answer(step, step.answer) if step.answer else step

    def doubt(self) -> None:
        """Makes even the first answer need a second attempt."""
        self._is_in_doubt = True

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
        self._is_in_doubt = True
        is_repeat = times > 1 or self._count(error) > _SEND_BACKS
        lesson = _WHAT_IS_COPIED.sub("", error) + "\nWrite it another way." * is_repeat
        afresh, doubts = self.strategy.starts_afresh or is_repeat, bool(_OF_THE_SOURCE.search(error))
        return replace(step, starts_afresh=afresh, lesson=lesson, doubts_the_source=doubts)

    def _judge_prose(self, step: Step) -> Step:
        prose, intent = read_reply(step.reply).prose, self.intent
        if how_to_run := self.programs.how_to_run(prose):
            return self._send_back_prose(step, how_to_run)
        if self.options.schema and (unmet := self._spec.unmet(Answer.of(prose))):
            return self._send_back_prose(step, f"{unmet} Give the answer with code that ends in final_answer(value).")
        if not _is_finished(prose):
            return self._send_back_prose(step, self.executor.no_code)
        self._statements.add(prose)
        answer = Answer.of(prose)
        if judged := self._judge_own_words(replace(step, answer=answer), replace(self._evidence(answer), cells=[])):
            return judged
        if self._is_about_attachments:
            return self._accept(replace(step, answer=answer), [])
        if intent.wants_an_explanation or intent.wants_general_knowledge or DECLARATION.match(prose):
            return self._judge_answer(step, answer)
        return self._send_back_prose(step, self.executor.no_code)

    def _judge_own_words(self, step: Step, evidence: Evidence) -> Step | None:
        """None for an answer that rests on data, which the other checks then judge."""
        text = evidence.items[0] if evidence.items else ""
        executed, may_declare = self.executor.executed, not self.strategy.needs_agreement
        attempts = Attempts(
            executed[: self._first_cell], executed[self._first_cell :], self.interpreter.broker.call_log.calls
        )
        basis = basis_of(evidence, attempts, is_a_statement=str(text) in self._statements, may_declare=may_declare)
        is_exempt = (self._is_about_attachments and evidence.is_written_out) or is_a_program(evidence)
        if basis is Basis.DATA or (is_exempt and basis is not Basis.APOLOGY):
            return None
        remedy = f"{_READ_OR_GIVE_UP} {_OR_DECLARE * may_declare}".strip()
        if basis is Basis.KNOWLEDGE:
            declared = DECLARATION.match(text)
            answer = Answer.of(text[declared.end() :]) if declared else evidence.answer
            if self._spec.unmet(answer) or any(self.programs.findings(answer)):
                return None
            self.interpreter.emit(Warned(_FROM_KNOWLEDGE))
            return self._accept(replace(step, answer=answer), [])
        self._is_in_doubt = True
        is_first = self._count("own words") == 1
        if basis is Basis.CLAIM:
            lesson = f"The answer was not accepted. Nothing was read that supports it. {remedy}"
            return self._hold(step, [_CLAIM], lesson) if is_first else self._accept(step, [_CLAIM])
        if basis is Basis.EXCUSE and is_first:
            return self._send_back(step, f"The answer was not accepted. It is a message in place of the data. {remedy}")
        error = f"The model gave a message in place of an answer: {clip(str(text), _QUOTED_CHARACTERS)}"
        return replace(step, answer=None, observation=error, error=error, gave_up=True)

    @property
    def _is_about_attachments(self) -> bool:
        return bool(self.options.attach) and not self.briefing.sources and not self.intent.speaks_of_own_data

    def _send_back_prose(self, step: Step, observation: str) -> Step:
        self._is_in_doubt = True
        if self._count("no code") > _SEND_BACKS:
            self._stuck = (
                "The model keeps replying with no code, so nothing supports what it says. Try another --model."
            )
        return replace(step, observation=observation)

    def _judge_answer(self, step: Step, answer: Answer) -> Step:
        answer = self.programs.without_fence(answer)
        step, evidence = replace(step, answer=answer), self._evidence(answer)
        if step.cell and (judged := self._judge_own_words(step, evidence)):
            return judged
        findings = list(self._findings(evidence))
        if finding := next((finding for finding in findings if self._count(finding.kind) <= finding.send_backs), None):
            self._is_in_doubt = True
            text = (self.options.no_samples and finding.without_values) or finding.text
            held = self._hold(step, findings, f"The answer was not accepted. {text} {finding.remedy}".strip())
            return replace(held, doubts_the_source=finding.doubts_the_source)
        self._is_in_doubt |= self._rambles([*evidence.cells, *(evidence.tools if step.wrote_tool else ())])
        if self._needs_agreement(evidence) and not _faults(findings):
            agreement = self._agreement(answer, findings)
            if agreement is _Agreement.NEEDS_ANOTHER_ATTEMPT:
                self._unconfirmed.append((answer, findings))
                return replace(self._hold(step, findings, ""), wants_another_way=self.briefing.is_of_tables)
            if agreement is _Agreement.CONTRADICTED:
                findings.append(_DISAGREEMENT)
        if evidence.is_prose and evidence.may_have_read and not is_a_program(evidence):
            self._say_how_much_was_seen(evidence)
        return self._accept(step, findings)

    def _needs_agreement(self, evidence: Evidence) -> bool:
        """Two essays or programs are never the same, so they cannot be compared."""
        if not (self.strategy.needs_agreement and self._is_in_doubt):
            return False
        if is_a_program(evidence) or (evidence.is_prose and evidence.is_written_out):
            return False
        return bool(self.briefing.sources) or (evidence.may_have_read and not self.interpreter.has_changed_something())

    def _rambles(self, written: list[str]) -> bool:
        """About tables, a small model's wrong code is mostly far longer than the example that it was shown."""
        if not (self.strategy.needs_agreement and self.briefing.is_of_tables):
            return False
        statements = [node for code in written for node in ast.walk(ast.parse(code)) if isinstance(node, ast.stmt)]
        return sum(not isinstance(one, ast.Import | ast.ImportFrom) for one in statements) > _MOST_STATEMENTS

    def _agreement(self, answer: Answer, findings: list[Finding]) -> _Agreement:
        """An answer that had no finding outweighs those that had."""
        sound = [rival for rival, its in self._unconfirmed if not its]
        if any(agree(answer, rival) for rival in sound or [rival for rival, _ in self._unconfirmed]):
            return _Agreement.CONFIRMED
        are_both_sound = sound and not findings
        if are_both_sound or len(self._unconfirmed) >= _SEND_BACKS:
            return _Agreement.CONTRADICTED
        return _Agreement.NEEDS_ANOTHER_ATTEMPT

    def _hold(self, step: Step, findings: list[Finding], lesson: str) -> Step:
        """Sends it back, and keeps it as a last resort."""
        self._held.append((step, findings))
        return self._send_back(step, lesson)

    def _send_back(self, step: Step, lesson: str) -> Step:
        observation = f"{step.observation}\n{lesson or 'A second attempt will check this answer.'}".strip()
        return replace(
            step,
            answer=None,
            observation=observation,
            sent_back=True,
            starts_afresh=self.strategy.starts_afresh,
            lesson=lesson,
            doubts_the_source=bool(lesson),
        )

    def _accept(self, step: Step, findings: list[Finding]) -> Step:
        for finding in _faults(findings):
            self.interpreter.emit(Warned(finding.text, incomplete=True))
        assert step.answer
        answer = step.answer if self._spec.unmet(step.answer) else self._spec.applied(step.answer)
        return replace(step, answer=answer, is_disputed=any(not one.is_beyond_code for one in _faults(findings)))

    def _findings(self, evidence: Evidence) -> Iterator[Finding]:
        yield from self.programs.findings(evidence.answer)
        if (unmet := self._spec.unmet(evidence.answer)) and not is_a_program(evidence):
            text = "It does not have the form that was asked for."
            yield Finding("form", f"{text} {unmet}", send_backs=_SEND_BACKS, without_values=text)
        cells = {cell.number: cell.code for cell in since_last_start(self.executor.executed) if cell.code}
        for shortfall in self.interpreter.shortfalls(cells, self.intent):  # those with one remedy are of one kind
            finding = Finding(shortfall.remedy, shortfall.text, shortfall.remedy, without_values=_UNREAD)
            yield finding if shortfall.remedy else replace(finding, send_backs=0, is_beyond_code=True)
        broker, record = self.interpreter.broker, self.interpreter.record_of(evidence.answer)
        requests = [intent.request for intent in broker.intents]
        found = [*findings_from(record, evidence, requests, broker.cassette), *findings_about(evidence)]
        yield from (one for one in found if self.strategy.looks_again or not one.is_a_doubt)

    def _evidence(self, answer: Answer) -> Evidence:
        executed = self.executor.executed
        codes = [cell.code for cell in since_last_start(executed) if cell.code]
        cells = [codes[place] for place in cells_behind(codes)] if executed and executed[-1].answered else []
        versions = self.interpreter.forge.table.versions_for("\n".join(cells))
        tools = [as_called(tool.source, tool.name, cells) for tool in versions if tool.model]
        shown = "\n".join([self.briefing.data, *(cell.shown for cell in executed if not cell.answered)])
        may_have_read = self.interpreter.may_have_read([*codes, *tools], self.intent)
        keys = cache(partial(record_keys, self.intent, self.interpreter))
        return Evidence(self.intent, self.briefing, answer, cells, tools, shown, may_have_read, record_keys=keys)

    def _say_how_much_was_seen(self, evidence: Evidence) -> None:
        if evidence.is_written_out:
            seen, read = len(evidence.shown.strip()), self.interpreter.bytes_read(self.intent)
            of_all = f" of about {read:,} bytes" if read > seen else ""
            self.interpreter.emit(
                Warned(f"The model wrote this answer after seeing {seen:,} characters{of_all} of data.")
            )

    def _count(self, kind: object) -> int:
        self._counts[kind] += 1
        return self._counts[kind]


def _faults(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.is_fault]


def _is_finished(prose: str) -> bool:
    is_a_promise = _PROMISES_WORK.search(prose[:200].replace("me know", ""))
    return bool(prose) and not is_a_promise and "final_answer(" not in prose
