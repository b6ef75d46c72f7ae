"""A tool's parameters as options: `--name value`, `--name=value`, and `--name` or `--no-name` for a bool."""

import ast
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.library.call import Call, mistake
from auto_tool_agent.library.parameters import Parameter, other_parameters_of, parameters_of
from auto_tool_agent.library.values import TRUTHS, converted, is_switch
from auto_tool_agent.library.version import Version


def call_from(tool: Version, words: Sequence[str]) -> Call:
    parameters = parameters_of(tool)
    if others := other_parameters_of(tool):
        named = [_name_in(word) for word in words if word.startswith("--") and not _negated(word, parameters)]
        parameters = dict.fromkeys(named, others) | parameters
    texts, unknown = sort_words(words, parameters)
    if unknown:
        nearest = did_you_mean(unknown[0], [f"--{name}" for name in parameters])
        raise mistake(tool, f"takes no argument {unknown[0]}.{nearest}")
    if missing := [f"--{name}" for name, one in parameters.items() if one.is_required and name not in texts]:
        raise mistake(tool, f"needs {', '.join(missing)}.")
    return Call(tool, {name: _value(tool, name, texts[name], parameters[name]) for name in texts})


def sort_words(words: Sequence[str], parameters: dict[str, Parameter]) -> tuple[dict[str, list[str]], list[str]]:
    """The texts given for each parameter, and the other words."""
    texts, others, waiting = defaultdict(list), [], deque(words)
    while waiting:
        word = waiting.popleft()
        name = _name_in(word)
        if _negated(word, parameters):
            texts[name.removeprefix("no_")].append("false")
        elif not word.startswith("--") or name not in parameters:
            others.append(word)
        elif "=" in word:
            texts[name].append(word.partition("=")[2])
        elif is_switch(parameters[name].annotation):
            texts[name].append(waiting.popleft() if waiting and waiting[0].lower() in TRUTHS else "true")
        else:
            texts[name] += [waiting.popleft()] if waiting and not waiting[0].startswith("--") else []
    return dict(texts), others


def _name_in(word: str) -> str:
    return word.removeprefix("--").partition("=")[0].replace("-", "_")


def _negated(word: str, parameters: dict[str, Parameter]) -> bool:
    name = _name_in(word)
    switch = parameters.get(name.removeprefix("no_")) if word.startswith("--no") and "=" not in word else None
    return name not in parameters and switch is not None and is_switch(switch.annotation)


def _value(tool: Version, name: str, texts: list[str], parameter: Parameter) -> Any:
    if not texts:
        raise mistake(tool, f"needs a value after --{name}.")
    try:
        return converted(texts, parameter.annotation)
    except ValueError:
        kind = ast.unparse(parameter.annotation) if parameter.annotation else "text"
        raise mistake(tool, f"takes one {kind} for --{name}, not {', '.join(map(repr, texts))}.") from None
