"""Decides whether a step's answer stands, how a mistake is put to the model, and when it is stopped."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from auto_tool_agent.agent import programs
from auto_tool_agent.agent.agreement import agree
from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.doubts import Doubt, Evidence, doubts_about
from auto_tool_agent.agent.prose import is_about_an_attachment, is_finding, may_stand
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.agent.step import Step
from auto_tool_agent.agent.workbench import Workbench
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Warned
from auto_tool_agent.forge.lineage import cells_behind
from auto_tool_agent.forge.wholeness import shortfalls_behind
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.output.wishes import wishes_for
from auto_tool_agent.replay.solution import since_last_start

_SEND_BACKS = 2
# A failing line, or a wrong key where a hint follows: named in a lesson, it is written again.
_WHAT_IS_COPIED = re.compile(r"^(In \S+( cell)?|UnknownKey|KeyError): .*\n(?!Print )", re.M)
_DISAGREEMENT = Doubt("second attempt", "Two attempts gave different answers, so this one may be wrong.")
_UNCONFIRMED = Doubt("second attempt", "No second attempt confirmed this answer.")


class Review:
    def __init__(self, workshop: Workshop, workbench: Workbench, briefing: Briefing, is_weak: bool) -> None:
        """A weak model starts afresh after each mistake, and must then give the same answer twice."""
        self._workshop, self._workbench, self._briefing, self._is_weak = workshop, workbench, briefing, is_weak
        self._wishes = wishes_for(workshop.request, workshop.settings)
        self._counts: Counter[object] = Counter()
        self._stuck: str | None = None
        self._has_erred = False
        self._held: list[tuple[Step, list[Doubt]]] = []

    def judge(self, step: Step) -> Step:
        """The step as it stands: with its answer, or with an observation that says what is wrong."""
        if step.error:
            return self._judge_failure(step, step.error)
        if not step.cell:
            return step if step.wrote_files else self._judge_prose(step)
        if observation := programs.only_a_trial(step, self._workshop):
            return replace(step, answer=None, observation=observation, sent_back=True)
        return self._judge_answer(step, step.answer) if step.answer else step

    def stop_if_stuck(self) -> None:
        if self._stuck:
            raise GaveUp(self._stuck)

    def last_resort(self) -> Step | None:
        """For a run that can go no further: the soundest answer that was held back, as an incomplete one."""
        if not self._held:
            return None
        step, doubts = min(reversed(self._held), key=lambda held: len(held[1]))
        return self._accept(step, [replace(doubt, is_fault=True) for doubt in doubts] or [_UNCONFIRMED])

    def _judge_failure(self, step: Step, error: str) -> Step:
        times = self._count(("".join(step.cell.split()), error))
        if times > _SEND_BACKS:
            self._stuck = f"The model keeps repeating a cell that fails. Try another --model. The error is:\n{error}"
        self._has_erred = True
        is_repeat = times > 1 or self._count(error) > _SEND_BACKS
        lesson = _WHAT_IS_COPIED.sub("", error) + "\nWrite it another way." * is_repeat
        return replace(step, starts_afresh=self._is_weak or is_repeat, lesson=lesson)

    def _judge_prose(self, step: Step) -> Step:
        prose, request = read_reply(step.reply).prose, self._workshop.request
        has_looked = any(turn.succeeded and turn.shown.strip() for turn in self._workbench.turns)
        has_only_attachments = self._workshop.settings.attach and not self._briefing.sources
        if how_to_run := programs.how_to_run(prose, self._workshop):
            return self._send_back_prose(step, how_to_run)
        if self._workshop.settings.schema and (unmet := self._wishes.unmet(Answer.of(prose))):
            return self._send_back_prose(step, f"{unmet} Give the answer with code that ends in final_answer(value).")
        if may_stand(request, prose) or (has_only_attachments and is_about_an_attachment(request, prose)):
            return self._accept(replace(step, answer=Answer.of(prose)), [])
        if has_looked and is_finding(request, prose):
            return self._judge_answer(step, Answer.of(prose))
        return self._send_back_prose(step, self._workbench.no_code)

    def _send_back_prose(self, step: Step, observation: str) -> Step:
        if self._count("no code") > _SEND_BACKS:
            self._stuck = (
                "The model keeps replying with no code, so nothing supports what it says. Try another --model."
            )
        return replace(step, observation=observation)

    def _judge_answer(self, step: Step, answer: Answer) -> Step:
        answer = programs.without_fence(answer, self._workshop)
        step, evidence = replace(step, answer=answer), self._evidence(answer)
        doubts = list(self._doubts(evidence))
        if doubt := next((doubt for doubt in doubts if self._count(doubt.kind) <= doubt.send_backs), None):
            self._has_erred = True
            return self._hold(step, doubts, f"The answer was not accepted. {doubt.text} {doubt.remedy}".strip())
        is_about_data = self._briefing.sources and not evidence.is_prose
        if self._is_weak and self._has_erred and is_about_data and not _faults(doubts):
            match self._is_confirmed(answer, doubts):
                case None:
                    return self._hold(step, doubts, "")
                case False:
                    doubts.append(_DISAGREEMENT)
        if evidence.is_prose and evidence.may_have_read and not programs.is_a_program(evidence):
            self._say_how_much_was_seen(evidence)
        return self._accept(step, doubts)

    def _is_confirmed(self, answer: Answer, doubts: list[Doubt]) -> bool | None:
        """None if it takes another attempt to tell. An answer that raised no doubt outweighs those that did."""
        held = [(step.answer, its) for step, its in self._held if step.answer and not _faults(its)]
        sound = [rival for rival, its in held if not its]
        if any(agree(answer, rival) for rival in sound or [rival for rival, _ in held]):
            return True
        return None if self._count("attempt") <= _SEND_BACKS and (doubts or not sound) else False

    def _hold(self, step: Step, doubts: list[Doubt], lesson: str) -> Step:
        self._held.append((step, doubts))
        observation = f"{step.observation}\n{lesson or 'A second attempt will check this answer.'}".strip()
        return replace(
            step, answer=None, observation=observation, sent_back=True, starts_afresh=self._is_weak, lesson=lesson
        )

    def _accept(self, step: Step, doubts: list[Doubt]) -> Step:
        for doubt in _faults(doubts):
            self._workshop.emit(Warned(doubt.text, incomplete=True))
        assert step.answer
        return step if self._wishes.unmet(step.answer) else replace(step, answer=self._wishes.applied(step.answer))

    def _doubts(self, evidence: Evidence) -> Iterator[Doubt]:
        yield from programs.doubts_about_source_file(evidence.answer, self._workshop)
        if (unmet := self._wishes.unmet(evidence.answer)) and not programs.is_a_program(evidence):
            yield Doubt("wishes", f"It does not have the form that was asked for. {unmet}", send_backs=_SEND_BACKS)
        cells = {turn.number: turn.code for turn in since_last_start(self._workbench.turns) if turn.code}
        for shortfall in shortfalls_behind(cells, self._workshop):
            yield Doubt(shortfall.remedy, shortfall.text, shortfall.remedy, send_backs=1 if shortfall.remedy else 0)
        yield from doubts_about(evidence)

    def _evidence(self, answer: Answer) -> Evidence:
        workshop, turns = self._workshop, self._workbench.turns
        codes = [turn.code for turn in since_last_start(turns) if turn.code]
        cells = [codes[place] for place in cells_behind(codes)] if turns and turns[-1].answered else []
        tools = [tool.source for tool in workshop.table.versions_for("\n".join(cells)) if tool.model]
        shown = "\n".join([self._briefing.data, *(turn.shown for turn in turns if not turn.answered)])
        return Evidence(
            workshop.request, self._briefing, answer, cells, tools, shown, workshop.may_have_read([*codes, *tools])
        )

    def _say_how_much_was_seen(self, evidence: Evidence) -> None:
        if evidence.is_written_out:
            seen, read = len(evidence.shown.strip()), self._workshop.bytes_read()
            of_all = f" of about {read:,} bytes" if read > seen else ""
            self._workshop.emit(
                Warned(f"The model wrote this answer after seeing {seen:,} characters{of_all} of data.")
            )

    def _count(self, kind: object) -> int:
        self._counts[kind] += 1
        return self._counts[kind]


def _faults(doubts: list[Doubt]) -> list[Doubt]:
    return [doubt for doubt in doubts if doubt.is_fault]
