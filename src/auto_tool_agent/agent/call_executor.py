"""`--style tools`: the functions that the model is offered, and the executor that runs each call of one as a cell."""

import ast
import contextlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from auto_tool_agent.agent.briefing import Offer
from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.agent.executor import CUT, CodeExecutor, failed
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.events import TextStreamed
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.forge.extract import CellParts
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.forge.statements import statements_of
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.library.built_ins import built_ins
from auto_tool_agent.library.call import Call
from auto_tool_agent.library.json_schema import schema_of
from auto_tool_agent.library.version import Version
from auto_tool_agent.models.base import Function, FunctionCall, Message, Reply, read_call
from auto_tool_agent.runtime.interpreter import Interpreter

Tool = Version | HostFunction

_MOST_OFFERED, _DESCRIPTION_CHARACTERS = 24, 600
MARK = re.compile(r"""<tool_call>|<function[= ]|\[TOOL_CALLS\]|<\|python_tag\|>|^\W*(json\W*)?\{\s*["']name["']""")
"""A reply with this meant to make a call."""

_START = re.compile(r'<function=([\w.-]+)>\s*(?=\{)|(?=\{\s*"(?:name|arguments|parameters|type|id)")')
_TOO_EARLY = "Refused: you had not seen the results of this reply's other calls. Call final_answer again, alone."
_NOT_RUN = "This call did not run, since an earlier one of this reply failed or answered."
_UNREADABLE = "Nothing ran: your call came as text that cannot be read. Make it through function calling."


def _fixed(name: str, description: str, required: list[str], **texts: str) -> Function:
    properties = {key: {"type": "string", "description": note} for key, note in texts.items()}
    return Function(name, description, {"type": "object", "properties": properties, "required": required})


WRITE_TOOL = _fixed(
    "write_tool",
    "Lint, test and load a new or mended tool.",
    ["source"],
    source="Python: one @tool function, with its imports and helpers",
    tests="Python: test_ functions that call it",
)
RUN_PYTHON = _fixed("run_python", "Run Python and see what it prints. Variables last.", ["code"], code="Python")
SEARCH_TOOLS = _fixed("search_tools", "Find more tools, which you can then call.", ["query"], query="a few words")
FINAL_ANSWER = _fixed(
    "final_answer",
    "End with the answer. Give one of the two arguments.",
    [],
    expression="for data: a variable such as result_1, or a Python expression over variables",
    text="only for prose of your own",
)
FIXED = {function.name: function for function in (WRITE_TOOL, RUN_PYTHON, SEARCH_TOOLS, FINAL_ANSWER)}


def find_tool(name: str, forge: Forge) -> Tool | None:
    """The one that this name means in a cell, offered or not."""
    return forge.functions.get(name) or forge.table.resolve([name]).get(name) or built_ins().get(name)


def names_in(lines: Iterable[str]) -> list[str]:
    """Those of a list of tools, in which each line starts with a signature."""
    return [name for line in lines if "(" in line and (name := line.partition("(")[0]).isidentifier()]


def functions_for(names: Iterable[str], forge: Forge) -> list[Function]:
    """The order stays, since a prompt cache and signed reasoning hold only while the list does."""
    give_up, *tools = [
        tool for name in dict.fromkeys(["give_up", *names]) if name not in FIXED and (tool := find_tool(name, forge))
    ]
    return [*FIXED.values(), *map(_declared, [give_up, *tools[-_MOST_OFFERED:]])]


def _declared(tool: Tool) -> Function:
    schema: dict[str, Any] = {"type": "object", "properties": {}}
    if isinstance(tool, Version):
        description, schema = tool.line if tool.record.is_broken else tool.description, schema_of(tool)
    elif tool.schema is None:
        description, schema = f"{tool.heading}\n{tool.summary}", schema | {"additionalProperties": True}
    else:
        description, schema = tool.summary, schema | dict(tool.schema)
    return Function(tool.name, clip(description, _DESCRIPTION_CHARACTERS), schema)


class BadCall(Exception):
    """Its text is for the model."""


def cell_of_fixed(call: FunctionCall, variables: Collection[str]) -> str:
    match call.name:
        case WRITE_TOOL.name:
            tests = _code(call, "tests") if call.arguments.get("tests") else ""
            return f"{_code(call, 'source')}\n\n{tests}".strip()
        case RUN_PYTHON.name:
            return _code(call, "code")
        case SEARCH_TOOLS.name:
            return f"print('\\n'.join(search_tools({_text(call, 'query')!r})) or 'No tool was found.')"
    return f"final_answer({_answer(call.arguments, variables)})"


def cell_of_tool(tool: Tool, arguments: Mapping[str, Any], variable: str) -> str:
    """Keeps the result in the variable, and prints a preview."""
    if not isinstance(tool, Version):
        return f"{variable} = {tool.name}(**{dict(arguments)!r})\nprint({variable})"
    try:
        expression = Call.from_json(tool, arguments).expression
    except UsageError as error:
        raise BadCall(str(error)) from None
    if _is_read_once(tool):  # an answer that is sent back would leave it empty
        expression = f"list({expression})"
    imports = "import datetime\n" if re.search(r"\bdatetime\.\w+\(", expression) else ""
    return f"{imports}{variable} = {expression}\nprint({variable})"


def _is_read_once(tool: Version) -> bool:
    return bool(re.search(r"\) -> (\w+\.)*(Iterator|Iterable|Generator)\b", tool.signature))


def _text(call: FunctionCall, key: str) -> str:
    if not isinstance(text := call.arguments.get(key), str) or not text.strip():
        raise BadCall(f'{call.name} needs a text as its argument "{key}".')
    return text


def _code(call: FunctionCall, key: str) -> str:
    text = _text(call, key)
    return (read_reply(text).cell if text.lstrip().startswith("```") else "") or text


def _answer(arguments: Mapping[str, Any], variables: Collection[str]) -> str:
    """Data that is written out becomes a literal, which the checks of an answer know as typed."""
    given = {key: value for key, value in arguments.items() if value not in (None, "")}
    if isinstance(expression := given.get("expression"), str):
        try:
            return ast.unparse(ast.parse(expression.strip(), mode="eval"))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise BadCall('The "expression" is not Python. Name a variable, or give prose as "text".') from None
    if len(given) != 1:
        raise BadCall(f'{FINAL_ANSWER.name} takes either "expression" or "text".')
    [value] = given.values()
    if isinstance(value, str) and value.strip() in variables:
        return value.strip()
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value, parse_constant=str)
    return repr(value)


def written_calls(text: str, is_function: Callable[[str], bool]) -> Iterator[FunctionCall]:
    """Only whole JSON that names a function counts."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while start := _START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError):
            return  # what follows may lie inside it, or rest on it
        call = {"name": start[1], "arguments": found} if start[1] else found.get("function", found)
        match call:
            case {"name": str(name), "arguments": arguments} | {"name": str(name), "parameters": arguments}:
                if is_function(name):
                    yield read_call(name, json.dumps(arguments))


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
        if tool := find_tool(self._lifter.name_of(call.name), self._forge):
            return cell_of_tool(tool, call.arguments, variable)
        nearest = did_you_mean(call.name, [*FIXED, *self._offered])
        raise BadCall(f'There is no function "{call.name}".{nearest} Find one with search_tools, or write it.')

    def _is_function(self, name: str) -> bool:
        return name in FIXED or find_tool(name, self._forge) is not None

    def _run(self, step: Step, parts: CellParts) -> Step:
        self._offered += [draft.name for draft in parts.drafts]
        # With a function for answering, `result = ...` is only a step on the way.
        if parts.code.endswith("\nfinal_answer(result)") and "final_answer(" not in step.cell:
            parts = replace(parts, rest=[*parts.rest, *statements_of("pass" if "print(" in step.cell else "result")])
        return super()._run(step, parts)
