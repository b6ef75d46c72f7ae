"""Carries out a reply: its tools go through the forge, and the rest of its cell runs in the jail."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace

from auto_tool_agent.agent.briefing import Offer
from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.agent.reply import FileTag, ParsedReply, read_reply
from auto_tool_agent.agent.withholding import WITHHELD, without_values
from auto_tool_agent.forge.checks import Checked
from auto_tool_agent.forge.extract import CellParts, Draft, take_apart, tools_defined_by, with_outdated_tools
from auto_tool_agent.forge.lifting import Lifter, with_own_name
from auto_tool_agent.forge.lint import import_fault
from auto_tool_agent.forge.statements import statements_of
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.jail.jail import VARIABLES_GONE, CellResult
from auto_tool_agent.library.built_ins import built_ins
from auto_tool_agent.models.base import Function, Reply
from auto_tool_agent.recipes.keeping import ExecutedCell
from auto_tool_agent.runtime.interpreter import Interpreter

_FAULT_CHARACTERS = 3000
CUT = "Your reply was cut at the token limit, so nothing ran and nothing was saved. Write less in one reply."
_NOTHING_ELSE = "The rest of the reply was not carried out."


class CodeExecutor:
    go_on = "Go on, and end with final_answer(value)."
    no_code = (
        "Nothing ran: your reply has no ```python block. Get the data with code, and end with final_answer(value). "
        'For findings in your own words, use final_answer("your text"). If it cannot be done, give_up(reason).'
    )

    def __init__(self, interpreter: Interpreter, imports: Collection[str], replayed: Sequence[str] = ()) -> None:
        """`imports` are the only modules allowed, if any are named. `replayed` holds cells that have run already."""
        self.executed = [ExecutedCell(cell, cell, "", True, number=number) for number, cell in enumerate(replayed, 1)]
        self._interpreter, self._forge, self._imports = interpreter, interpreter.forge, imports
        self._shows_values = not interpreter.broker.options.no_samples
        self.request = self.model = ""
        """What the tools that it saves are recorded as written for, and by."""
        self._earlier = [statement for cell in replayed for statement in statements_of(cell)]
        self._drafts: dict[str, Draft] = {}
        self._lifter = Lifter(self._is_another_tool, self._has_callers)
        self._news: list[str] = []

    def offer(self, offer: Offer) -> None:
        """Takes note of the tools that fit a request. A cell needs none, since it can call any tool."""

    def functions(self) -> Sequence[Function]:
        """Those that the model may call in its next reply."""
        return ()

    def news(self) -> str:
        """What people have changed in the sandbox since the model was last told."""
        self._adopt_edits()
        news, self._news = "\n".join(self._news), []
        return clip(news, _FAULT_CHARACTERS)

    def take_step(self, reply: Reply) -> Step:
        reading = read_reply(reply.text)
        step = Step(reading.said, observation="", cell=reading.cell)
        if reply.truncated:
            return failed(step, CUT)
        if reading.files:
            return self._take_files_and_cell(step, reading)
        return self._take_cell(step) if reading.cell else step

    def _take_files_and_cell(self, step: Step, reading: ParsedReply) -> Step:
        outcome = write_files(reading.files, self._interpreter)
        self._earlier = [] if outcome.stopped else self._earlier
        self.executed.append(
            ExecutedCell("", "", "", not outcome.error, outcome.stopped, wrote_files=bool(outcome.output))
        )
        if outcome.error:
            step = failed(step, outcome.error)
        else:
            step = self._take_cell(step) if reading.cell else replace(step, observation=self.go_on)
        lines = [outcome.output, step.observation, VARIABLES_GONE if outcome.stopped else ""]
        return replace(step, observation="\n".join(filter(None, lines)), wrote_files=True)

    def _take_cell(self, step: Step) -> Step:
        self._adopt_edits()
        try:
            with warnings.catch_warnings(action="ignore"):  # such as a bad escape in the model's string
                defined = {name for statement in self._earlier for name in statement.binds}
                code = with_outdated_tools(self._general(step.cell, defined), self._drafts.values())
                parts = take_apart(code, self._earlier, self._forge.latest)
                refusal = import_fault(step.cell, self._imports, defined)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return failed(step, _describe_syntax_error(error))
        if refusal:
            return failed(step, refusal)
        self._interpreter.confirm(step.cell)
        self._drafts |= {draft.name: draft for draft in parts.drafts if draft.source}
        results = self._forge.submit(parts.drafts, self.request, self.model) if parts.drafts else []
        step = replace(step, observation="\n".join(map(self._describe, results)), wrote_tool=bool(results))
        if any(result.faults for result in results):
            self.executed.append(ExecutedCell(step.cell, "", "", succeeded=False))
            # The model will write the tool again, but perhaps not the imports and helpers beside it.
            self._earlier += [statement for statement in parts.rest if statement.is_import or statement.name]
            return failed(replace(step, observation=""), f"{step.observation}\nThe rest of the cell did not run.")
        return self._run(step, parts)

    def _general(self, cell: str, defined: Collection[str]) -> str:
        """The same cell, with the request's values as the arguments of its tools."""
        tools = tools_defined_by(cell, self._earlier)
        known = {*defined, *self._forge.functions}
        cell = with_own_name(cell, tools, lambda name: name in known or bool(self._forge.latest([name])))
        return self._lifter.lifted(cell, tools, self.request)

    def _is_another_tool(self, name: str) -> bool:
        live = self._forge.sandbox.current([name]).get(name)
        return name in self._forge.functions or name in built_ins() or bool(live and live.request != self.request)

    def _has_callers(self, name: str) -> bool:
        last = self._forge.latest([name]).get(name)
        sandbox = self._forge.sandbox
        return bool(last and (last.tests or sandbox.importers_of(name) or sandbox.recipes.users_of(name)))

    def _run(self, step: Step, parts: CellParts) -> Step:
        outcome = self._interpreter.run(parts.code)
        if not self._shows_values:
            outcome = without_values(outcome, step.cell, self._interpreter.column_types)
        self._earlier = [] if outcome.stopped else [*self._earlier, *parts.rest]
        shown = f"{outcome.output}\n{outcome.error or ''}"
        number, answered = self._interpreter.broker.call_log.cell, outcome.answer is not None
        self.executed.append(
            ExecutedCell(step.cell, parts.code, shown, not outcome.error, outcome.stopped, answered, number)
        )
        output = f"Output:\n{outcome.output.rstrip()}" if outcome.output.strip() else ""
        ending = outcome.error or (
            "" if outcome.answer else self.go_on if output else f"The cell printed nothing. {self.go_on}"
        )
        lines = [step.observation, output, ending, VARIABLES_GONE if outcome.stopped else ""]
        observation = "\n".join(filter(None, lines))
        return replace(
            step, observation=observation, error=outcome.error, gave_up=outcome.gave_up, answer=outcome.answer
        )

    def _describe(self, result: Checked) -> str:
        if result.faults:
            return _describe_faults(result, self._shows_values)
        version = result.version
        return f"The tool {version.signature if self._lifter.has_changed(version.name) else version.name} is loaded."

    def _adopt_edits(self) -> None:
        self._news += [f"A person added or changed the tool {version.line}" for version in self._forge.adopt_edits()]


def failed(step: Step, error: str) -> Step:
    return replace(step, observation=error, error=error)


def _describe_faults(result: Checked, shows_values: bool) -> str:
    name = result.version.name
    faults = clip("\n".join(f"- {fault}" for fault in result.faults), _FAULT_CHARACTERS)
    if result.tests.failures and not shows_values:  # a test may read the user's data
        faults = f"- Its tests failed, and their output is {WITHHELD}."
    remedy = (
        "Either the tool or the test is wrong: write the wrong one again."
        if result.tests.failures
        else "Write it again."
    )
    return f"The tool {name} was rejected:\n{faults}\n{remedy}"


def _describe_syntax_error(error: Exception) -> str:
    line = f"In the cell: {clip(error.text.strip(), 200)}\n" if isinstance(error, SyntaxError) and error.text else ""
    return f"{line}SyntaxError: {getattr(error, 'msg', error)}. Nothing ran."


def write_files(tags: Sequence[FileTag], interpreter: Interpreter) -> CellResult:
    """Its output tells the model what was written. It stops at the first fault."""
    if fault := next((tag.fault for tag in tags if tag.fault), None):
        return CellResult("", f"{fault} Nothing was written, and nothing ran.")
    told: list[str] = []
    for tag in tags:
        function = "append_string_to_file" if tag.appends else "save_string_to_file"
        # By its full name, since a written tool may have the short one.
        call = f"auto_tool_agent.tools.{function}({tag.content!r}, {tag.name!r})"
        interpreter.confirm(call)
        outcome = interpreter.run(f"import auto_tool_agent.tools\nprint({call})")
        if outcome.error:
            cause = outcome.error.partition("\n")[2] if outcome.error.startswith("In the cell") else outcome.error
            error = f"{tag.name} could not be written. {cause}\n{_NOTHING_ELSE}"
            return CellResult("\n".join(told), error, stopped=outcome.stopped)
        place = "" if outcome.output.strip() == tag.name else f", as {outcome.output.strip()}"
        told.append(f"{'Appended' if tag.appends else 'Saved'} {len(tag.content):,} characters to {tag.name}{place}.")
    return CellResult("\n".join(told))
