"""Decides whether a step's answer stands, whether two attempts agree, and what the model is told of a mistake."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, partial
from typing import Any

from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.checks.findings import Evidence, Finding, ProgramChecks, findings_about, is_a_program
from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.agent.executor import CodeExecutor
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Warned
from auto_tool_agent.core.options import Options
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.output.spec import output_spec
from auto_tool_agent.recipes.keeping import since_last_start
from auto_tool_agent.recipes.playing import record_keys
from auto_tool_agent.runtime.interpreter import Interpreter

_SEND_BACKS = 2
# A failing line, or a wrong key where a hint follows: named in a lesson, it is written again.
_WHAT_IS_COPIED = re.compile(r"^(In \S+( cell)?|UnknownKey|KeyError): .*\n(?!Print )", re.M)
_DISAGREEMENT = Finding("second attempt", "Two attempts gave different answers, so this one may be wrong.")
_UNCONFIRMED = Finding("second attempt", "No second attempt confirmed this answer.")
_PROMISES_WORK = re.compile(r"\b(let me|let's|i('ll| will| need to| am going to| would need))\b", re.I)
_ROWS = 100_000

Column = list[object]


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
        self._has_erred = False
        self._held: list[tuple[Step, list[Finding]]] = []

    def judge(self, step: Step) -> Step:
        """The step as it stands: with its answer, or with an observation that says what is wrong."""
        if step.error:
            return self._judge_failure(step, step.error)
        if not step.cell:
            return step if step.wrote_files else self._judge_prose(step)
        if observation := self.programs.only_a_trial(step):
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
        return replace(step, starts_afresh=self.strategy.starts_afresh or is_repeat, lesson=lesson)

    def _judge_prose(self, step: Step) -> Step:
        prose, intent = read_reply(step.reply).prose, self.intent
        has_looked = any(cell.succeeded and cell.shown.strip() for cell in self.executor.executed)
        is_about_attachments = self.options.attach and not self.briefing.sources and not intent.speaks_of_own_data
        if how_to_run := self.programs.how_to_run(prose):
            return self._send_back_prose(step, how_to_run)
        if self.options.schema and (unmet := self._spec.unmet(Answer.of(prose))):
            return self._send_back_prose(step, f"{unmet} Give the answer with code that ends in final_answer(value).")
        if _is_finished(prose) and (intent.wants_general_knowledge or is_about_attachments):
            return self._accept(replace(step, answer=Answer.of(prose)), [])
        if _is_finished(prose) and has_looked and intent.wants_an_explanation:
            return self._judge_answer(step, Answer.of(prose))
        return self._send_back_prose(step, self.executor.no_code)

    def _send_back_prose(self, step: Step, observation: str) -> Step:
        if self._count("no code") > _SEND_BACKS:
            self._stuck = (
                "The model keeps replying with no code, so nothing supports what it says. Try another --model."
            )
        return replace(step, observation=observation)

    def _judge_answer(self, step: Step, answer: Answer) -> Step:
        answer = self.programs.without_fence(answer)
        step, evidence = replace(step, answer=answer), self._evidence(answer)
        findings = list(self._findings(evidence))
        if finding := next((finding for finding in findings if self._count(finding.kind) <= finding.send_backs), None):
            self._has_erred = True
            return self._hold(step, findings, f"The answer was not accepted. {finding.text} {finding.remedy}".strip())
        is_about_data = self.briefing.sources and not evidence.is_prose
        if self.strategy.needs_agreement and self._has_erred and is_about_data and not _faults(findings):
            match self._is_confirmed(answer, findings):
                case None:
                    return self._hold(step, findings, "")
                case False:
                    findings.append(_DISAGREEMENT)
        if evidence.is_prose and evidence.may_have_read and not is_a_program(evidence):
            self._say_how_much_was_seen(evidence)
        return self._accept(step, findings)

    def _is_confirmed(self, answer: Answer, findings: list[Finding]) -> bool | None:
        """None if it takes another attempt to tell. An answer that had no finding outweighs those that had."""
        held = [(step.answer, its) for step, its in self._held if step.answer and not _faults(its)]
        sound = [rival for rival, its in held if not its]
        if any(agree(answer, rival) for rival in sound or [rival for rival, _ in held]):
            return True
        return None if self._count("attempt") <= _SEND_BACKS and (findings or not sound) else False

    def _hold(self, step: Step, findings: list[Finding], lesson: str) -> Step:
        self._held.append((step, findings))
        observation = f"{step.observation}\n{lesson or 'A second attempt will check this answer.'}".strip()
        return replace(
            step,
            answer=None,
            observation=observation,
            sent_back=True,
            starts_afresh=self.strategy.starts_afresh,
            lesson=lesson,
        )

    def _accept(self, step: Step, findings: list[Finding]) -> Step:
        for finding in _faults(findings):
            self.interpreter.emit(Warned(finding.text, incomplete=True))
        assert step.answer
        return step if self._spec.unmet(step.answer) else replace(step, answer=self._spec.applied(step.answer))

    def _findings(self, evidence: Evidence) -> Iterator[Finding]:
        yield from self.programs.findings(evidence.answer)
        if (unmet := self._spec.unmet(evidence.answer)) and not is_a_program(evidence):
            yield Finding("form", f"It does not have the form that was asked for. {unmet}", send_backs=_SEND_BACKS)
        cells = {cell.number: cell.code for cell in since_last_start(self.executor.executed) if cell.code}
        for shortfall in self.interpreter.shortfalls(cells, self.intent):  # those with one remedy are of one kind
            yield Finding(shortfall.remedy, shortfall.text, shortfall.remedy, send_backs=1 if shortfall.remedy else 0)
        yield from (one for one in findings_about(evidence) if self.strategy.looks_again or not one.is_a_doubt)

    def _evidence(self, answer: Answer) -> Evidence:
        executed = self.executor.executed
        codes = [cell.code for cell in since_last_start(executed) if cell.code]
        cells = [codes[place] for place in cells_behind(codes)] if executed and executed[-1].answered else []
        tools = [tool.source for tool in self.interpreter.forge.table.versions_for("\n".join(cells)) if tool.model]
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


def agree(first: Answer, second: Answer) -> bool:
    """They must share the column that best tells their rows apart, and with it a column of figures if both have any."""
    (texts, figures), (other_texts, other_figures) = _columns(first), _columns(second)
    labels: list[tuple[Column, Column]] = []
    if texts and other_texts:
        best = [max(columns, key=lambda column: len(set(column))) for columns in (texts, other_texts)]
        pairs = itertools.product(texts, other_texts)
        labels = [
            (one, other) for one, other in pairs if Counter(one) == Counter(other) and (one in best or other in best)
        ]
        if not labels:
            return False
    if not (figures and other_figures):
        return bool(labels) or not (texts or figures or other_texts or other_figures)
    ours, theirs = labels[0] if labels else ([], [])
    return any(
        Counter(itertools.zip_longest(ours, one)) == Counter(itertools.zip_longest(theirs, other))
        for one, other in itertools.product(figures, other_figures)
    )


def _columns(answer: Answer) -> tuple[list[Column], list[Column]]:
    """Those of texts, and those of figures."""
    columns: dict[object, Column] = defaultdict(list)
    for row in _rows(list(itertools.islice(answer.items(), _ROWS)), answer.listed):
        cells = row.items() if isinstance(row, dict) else enumerate(row if isinstance(row, list) else [row])
        for name, value in cells:
            columns[name].append(round(Decimal(value), 2) if _is_figure(value) else str(value))
    figures = [column for column in columns.values() if all(isinstance(value, Decimal) for value in column)]
    return [column for column in columns.values() if column not in figures], figures


def _rows(items: list[Any], listed: bool) -> list[Any]:
    if listed or not isinstance(value := items[0], dict):
        return items
    if len(value) == 1:
        (only,) = value.values()
        return _rows(only, listed=True) if isinstance(only, list) else _rows([only], listed=False)
    return [{"": key, **item} if isinstance(item, dict) else [key, item] for key, item in value.items()]


def _is_figure(value: Any) -> bool:
    return isinstance(value, int | Decimal) and not isinstance(value, bool) and len(str(value)) < 25
