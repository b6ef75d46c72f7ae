"""Finds the call of a live tool that answers a request, from the recipe of one that differs only in its values.

A tool that nearly fits gives a wrong answer that no check can see, so a call is found only where the evidence is whole.
A recipe is that evidence: it is kept only for a complete answer whose code holds nothing that would go stale.
"""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.forge.lifting import arguments_of, literal_for
from auto_tool_agent.forge.sites import date_in
from auto_tool_agent.intent.gist import paired
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.values import Value
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version
from auto_tool_agent.models.base import Message
from auto_tool_agent.recipes.matching import Doubt, values_for
from auto_tool_agent.recipes.parameters import Parameters

_TOOLS_TRIED = 20
_NAMES = ("name", "word")


@dataclass(frozen=True)
class Precedent:
    tool: Version
    request: str
    """The earlier one."""
    earlier_call: str
    call: str
    """With this request's values."""

    @property
    def operations(self) -> list[str]:
        """Those of AWS that the tool reads, as a briefing names them."""
        found = re.findall(r'read_aws\(\s*"([\w-]+)",\s*"(\w+)"', self.tool.source)
        return list(dict.fromkeys(map(":".join, found)))

    @property
    def turn(self) -> list[Message]:
        """The earlier request as a turn of the chat, which is what a small model follows best."""
        question = f"{self.offer}\n\nRequest: {self.request}"
        return [Message("user", question), Message("assistant", _block(self.earlier_call))]

    @property
    def offer(self) -> str:
        return f"Call this tool, if it answers the request:\n{self.tool.line}"

    def grammar(self, otherwise: str) -> str:
        """Allows the call with the request's own values, or a tool as the other grammar has it."""
        call = json.dumps(_block(self.call), ensure_ascii=False)
        return otherwise.replace("root ::= ", f"root ::= {call} | ", 1)


def _block(call: str) -> str:
    return f"```python\nfinal_answer({call})\n```"


def precedent_for(
    intent: Intent, briefing: Briefing, sandbox: Sandbox, is_of_this_setting: Callable[[Recipe], bool]
) -> Precedent | None:
    """Never a tool that has answered this very request: whoever asks it afresh wants other code.

    The setting counts, since under another system prompt the same words may mean something else.
    """
    likely = sandbox.search(intent.request, _TOOLS_TRIED)
    recipes = [recipe for tool in likely for recipe in reversed(sandbox.recipes.users_of(tool.name))]
    disowned = {name for one in recipes if one.request.split() == intent.request.split() for name in one.pins}
    for recipe in filter(is_of_this_setting, recipes):
        if disowned.isdisjoint(recipe.pins) and paired(recipe.request, intent.request) is not None:
            live = sandbox.current(recipe.pins)
            sound = {
                name: one.hash for name, one in live.items() if one.verdict != "failed" and not one.record.is_broken
            }
            if sound == recipe.pins and (found := _precedent(recipe, live, intent, briefing)):
                return found
    return None


def _precedent(recipe: Recipe, tools: Mapping[str, Version], intent: Intent, briefing: Briefing) -> Precedent | None:
    call = _only_call(recipe.cells)
    tool = tools.get(ast.unparse(call.func)) if call else None
    if not (call and tool and isinstance(function := tool.function, ast.FunctionDef)) or function.args.posonlyargs:
        return None
    arguments = arguments_of(function, call)
    if arguments is None or not all(isinstance(one, ast.Constant) or date_in(one) for one in arguments.values()):
        return None
    parameters = Parameters(recipe, list(tools.values()))
    passed = [one.piece for one in parameters.values() if one.name in arguments]
    if (changes := paired(recipe.request, intent.request, exact=passed)) is None:
        return None

    def can_stand_for(new: Value, old: Value) -> bool:
        is_a_source = old.kind in ("path", "url")
        is_alike = _is_of_a_kind(new, old, briefing)
        return is_alike and (not is_a_source or _has_the_same_shape(new, old, recipe, tool, briefing))

    try:
        values = values_for(changes, parameters, can_stand_for)
    except Doubt:
        return None
    if any(parameters[name].is_default for name in values):
        return None
    written = {name: _as_written(node) for name, node in arguments.items()}
    now = {name: literal_for(value, like=arguments[name]) for name, value in values.items() if name in arguments}
    return Precedent(tool, recipe.request, _call_of(tool, written), _call_of(tool, written | now))


def _only_call(cells: Sequence[str]) -> ast.Call | None:
    """What `final_answer` is given, if the cells do nothing else."""
    match [node for node in ast.parse("\n".join(cells)).body if not isinstance(node, ast.Import | ast.ImportFrom)]:
        case [ast.Expr(ast.Call(ast.Name("final_answer"), [ast.Call() as call], []))]:
            return call
    return None


def _as_written(argument: ast.expr) -> str:
    is_text = isinstance(argument, ast.Constant) and isinstance(argument.value, str)
    return literal_for(ast.literal_eval(argument)) if is_text else ast.unparse(argument)


def _call_of(tool: Version, arguments: Mapping[str, str]) -> str:
    return f"{tool.name}({', '.join(f'{name}={code}' for name, code in arguments.items())})"


def _is_of_a_kind(new: Value, old: Value, briefing: Briefing) -> bool:
    if new.kind == "word":  # "all" or "other" is no team's name, unless the data has it
        are_proper_names = new.start > 0 and all(one.text[0].isupper() and not one.text.isupper() for one in (old, new))
        return old.kind in _NAMES and (are_proper_names or repr(new.value) in briefing.data)
    return new.kind == old.kind or (new.kind == "name" and old.kind == "word")


def _has_the_same_shape(new: Value, old: Value, recipe: Recipe, tool: Version, briefing: Briefing) -> bool:
    """Whether the new source is read in the same way, and its sample has the columns that the tool names."""
    source = next((one for one in briefing.sources if new.text in one.text), None)
    known = next((types for table, types in recipe.types.items() if table.endswith(old.text.lstrip("./"))), None)
    if not source or (known is None) == source.kind.startswith("table"):
        return False
    if known is None:
        return new.text.rpartition(".")[2] == old.text.rpartition(".")[2] or new.kind == "url"
    is_read_whole = source.call == f"read_table({json.dumps(new.text, ensure_ascii=False)})"
    return (is_read_whole or "sql(" in tool.source) and not any(_misfits(known, tool.source, source.text))


def _misfits(columns: Mapping[str, Sequence[str]], code: str, sample: str) -> Iterator[str]:
    """The columns that the code names and the sample lacks, or has as text where they were not, or the reverse."""
    for column, types in columns.items():
        if re.search(rf"(?<!\w){re.escape(column)}(?!\w)", code):
            shown = re.search(rf"""{re.escape(repr(column))}: (None|["'])?""", sample)
            if not shown or (types and shown[1] != "None" and bool(shown[1]) != ("text" in types)):
                yield column
