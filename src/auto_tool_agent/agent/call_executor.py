"""`--style tools`: the executor that reads a reply's function calls, and runs each as a cell."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.agent.executor import CUT, CodeExecutor, failed
from auto_tool_agent.agent.function_calls import (
    FINAL_ANSWER,
    FIXED,
    MARK,
    SEARCH_TOOLS,
    BadCall,
    cell_of_fixed,
    cell_of_tool,
    find_tool,
    functions_for,
    names_in,
    written_calls,
)
from auto_tool_agent.agent.offers import Offer
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.core.events import TextStreamed
from auto_tool_agent.forge.extract import Parts
from auto_tool_agent.forge.statements import statements_of
from auto_tool_agent.models.base import Function, FunctionCall, Message, Reply
from auto_tool_agent.runtime.interpreter import Interpreter

_TOO_EARLY = "Refused: you had not seen the results of this reply's other calls. Call final_answer again, alone."
_NOT_RUN = "This call did not run, since an earlier one of this reply failed or answered."
_UNREADABLE = "Nothing ran: your call came as text that cannot be read. Make it through function calling."


class FunctionCallExecutor(CodeExecutor):
    go_on = "Go on, and end by calling final_answer."
    no_code = "Nothing ran: your reply has no function call. Get the data with calls, and end by calling final_answer."

    def __init__(self, interpreter: Interpreter, imports: Collection[str], replayed: Sequence[str] = ()) -> None:
        super().__init__(interpreter, imports, replayed)
        self._offered: list[str] = []
        self._variables: list[str] = []

    def offer(self, offer: Offer) -> None:
        self._offered += names_in([*offer.named, *offer.fitting]) + ["save_string_to_file"] * bool(offer.on_files)

    def functions(self) -> Sequence[Function]:
        return functions_for(self._offered, self._forge)

    def take_step(self, reply: Reply) -> Step:
        reading = read_reply(reply.text)
        if reply.calls:
            said = reply.text if reply.provider_fields else reading.said  # a signed turn goes back as it came
            made = Message("assistant", said, calls=reply.calls, provider_fields=reply.provider_fields)
            if reply.truncated:
                return Step(reading.said, CUT, error=CUT, made=made, results=[CUT] * (len(reply.calls) - 1) + [None])
            step = self._take_calls(reply.calls)
            block = f"```python\n{step.cell}\n```" if step.cell else ""
            return replace(step, reply=f"{reading.said}\n{block}".strip(), made=made)
        if reply.truncated or reading.cell or reading.files:
            return super().take_step(reply)
        if calls := list(written_calls(reading.said, self._is_function)):
            step = self._take_calls(calls)
            return replace(step, reply=reading.said, observation=step.shown, results=())
        step = Step(reading.said, observation="")
        return failed(step, _UNREADABLE) if MARK.search(reading.said) else step

    def _take_calls(self, calls: Sequence[FunctionCall]) -> Step:
        """In order, as the lines of a cell would run. The last that ran gives the step its observation."""
        only_answers = all(call.name == FINAL_ANSWER.name for call in calls)
        steps: dict[int, Step] = {}
        results: list[str | None] = []
        for place, call in enumerate(calls):
            if call.name == FINAL_ANSWER.name and not only_answers:
                results.append(_TOO_EARLY)
            elif any(step.error or step.answer for step in steps.values()):
                results.append(_NOT_RUN)
            else:
                steps[place] = self._take_call(call)
                results.append(steps[place].observation)
        results[max(steps)] = None
        cell = "\n".join(step.cell for step in steps.values() if step.cell)
        wrote_tool = any(step.wrote_tool for step in steps.values())
        return replace(steps[max(steps)], cell=cell, wrote_tool=wrote_tool, results=results)

    def _take_call(self, call: FunctionCall) -> Step:
        variable = "" if call.name in FIXED else f"result_{len(self._variables) + 1}"
        try:
            cell = self._cell(call, variable)
        except BadCall as error:
            return failed(Step("", ""), f"{error}\nThis call did not run.")
        self._interpreter.emit(TextStreamed(f"\n```python\n{cell}\n```\n"))
        step = self._take_cell(Step("", "", cell))
        if call.name == SEARCH_TOOLS.name:
            self._offered += names_in(step.observation.split("\n"))
        if not variable or step.error:
            return step
        self._variables.append(variable)
        return replace(step, observation=f"The whole result is in the variable {variable}.\n{step.observation}")

    def _cell(self, call: FunctionCall, variable: str) -> str:
        if call.fault:
            raise BadCall(f"The arguments of {call.name} {call.fault}. Send them again as one JSON object.")
        if call.name in FIXED:
            return cell_of_fixed(call, self._variables)
        if tool := find_tool(call.name, self._forge):
            return cell_of_tool(tool, call.arguments, variable)
        nearest = did_you_mean(call.name, [*FIXED, *self._offered])
        raise BadCall(f'There is no function "{call.name}".{nearest} Find one with search_tools, or write it.')

    def _is_function(self, name: str) -> bool:
        return name in FIXED or find_tool(name, self._forge) is not None

    def _run(self, step: Step, parts: Parts) -> Step:
        self._offered += [draft.name for draft in parts.drafts]
        # With a function for answering, `result = ...` is only a step on the way.
        if parts.code.endswith("\nfinal_answer(result)") and "final_answer(" not in step.cell:
            parts = replace(parts, rest=[*parts.rest, *statements_of("pass" if "print(" in step.cell else "result")])
        return super()._run(step, parts)
