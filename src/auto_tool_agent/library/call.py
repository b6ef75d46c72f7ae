"""One call of a tool: read from JSON or from a command line, and written as a cell."""

import ast
from collections import defaultdict, deque
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.library.parameters import (
    BOOLEAN_WORDS,
    Parameter,
    alternatives,
    from_json,
    from_words,
    is_switch,
    other_parameters_of,
    parameters_of,
)
from auto_tool_agent.library.version import Version


@dataclass(frozen=True)
class Call:
    tool: Version
    values: dict[str, Any]

    @classmethod
    def from_json(cls, tool: Version, arguments: Mapping[str, Any]) -> "Call":
        parameters = parameters_of(tool)
        if others := other_parameters_of(tool):
            parameters = dict.fromkeys(arguments, others) | parameters
        for name in arguments.keys() - parameters.keys():
            raise _usage_error(tool, f'takes no argument "{name}".{did_you_mean(name, parameters)}')
        _check_required(tool, parameters, arguments)
        # Models send null for an argument that they mean to leave out.
        kept = {name: value for name, value in arguments.items() if not _is_left_out(value, parameters[name])}
        return cls(tool, {name: _json_argument(tool, name, value, parameters[name]) for name, value in kept.items()})

    @property
    def request(self) -> str:
        """The call in words, from which the paths and hosts that it names are read."""
        words = [word for name, value in self.values.items() for word in (f"--{name}", *_leaves(value))]
        return " ".join([self.tool.name, *words]).encode(errors="replace").decode()

    @property
    def profiles(self) -> list[str]:
        """The AWS profiles that it names. A session can be made only for one that is in the run's scope."""
        named = self.values.get("profile") if "profile_name" in self.tool.source else None
        return [one for one in (named if isinstance(named, list | tuple | set) else [named]) if isinstance(one, str)]

    @property
    def code(self) -> str:
        return f"import datetime, decimal, pathlib\nfinal_answer({self.expression})"

    @property
    def expression(self) -> str:
        name, named = self.tool.name, dict(self.values)
        placed = [_as_code(named.pop(key)) for key, one in parameters_of(self.tool).items() if one.is_positional]
        call = f"{name}({', '.join([*placed, f'**{_as_code(named)}'])})"
        if isinstance(self.tool.function, ast.AsyncFunctionDef):
            call = f"asyncio.run({call})"
        return call


def parse_call(tool: Version, words: Sequence[str]) -> Call:
    """Reads `--name value` and `--name=value`, and `--name` or `--no-name` for a bool."""
    parameters = parameters_of(tool)
    if others := other_parameters_of(tool):
        named = [_name_in(word) for word in words if word.startswith("--") and not _is_negated(word, parameters)]
        parameters = dict.fromkeys(named, others) | parameters
    texts, unknown = split_options(words, parameters)
    if unknown:
        nearest = did_you_mean(unknown[0], [f"--{name}" for name in parameters])
        raise _usage_error(tool, f"takes no argument {unknown[0]}.{nearest}")
    _check_required(tool, parameters, texts, prefix="--")
    return Call(tool, {name: _option_argument(tool, name, texts[name], parameters[name]) for name in texts})


def split_options(words: Sequence[str], parameters: dict[str, Parameter]) -> tuple[dict[str, list[str]], list[str]]:
    """The texts given for each parameter, and the other words."""
    texts, others, waiting = defaultdict(list), [], deque(words)
    while waiting:
        word = waiting.popleft()
        name = _name_in(word)
        if _is_negated(word, parameters):
            texts[name.removeprefix("no_")].append("false")
        elif not word.startswith("--") or name not in parameters:
            others.append(word)
        elif "=" in word:
            texts[name].append(word.partition("=")[2])
        elif is_switch(parameters[name].annotation):
            texts[name].append(waiting.popleft() if waiting and waiting[0].lower() in BOOLEAN_WORDS else "true")
        else:
            texts[name] += [waiting.popleft()] if waiting and not waiting[0].startswith("--") else []
    return dict(texts), others


def _name_in(word: str) -> str:
    return word.removeprefix("--").partition("=")[0].replace("-", "_")


def _is_negated(word: str, parameters: dict[str, Parameter]) -> bool:
    name = _name_in(word)
    switch = parameters.get(name.removeprefix("no_")) if word.startswith("--no") and "=" not in word else None
    return name not in parameters and switch is not None and is_switch(switch.annotation)


def _option_argument(tool: Version, name: str, texts: list[str], parameter: Parameter) -> Any:
    if not texts:
        raise _usage_error(tool, f"needs a value after --{name}.")
    try:
        return from_words(texts, parameter.annotation)
    except ValueError:
        kind = ast.unparse(parameter.annotation) if parameter.annotation else "text"
        raise _usage_error(tool, f"takes one {kind} for --{name}, not {', '.join(map(repr, texts))}.") from None


def _json_argument(tool: Version, name: str, value: Any, parameter: Parameter) -> Any:
    try:
        return from_json(value, parameter.annotation)
    except ValueError:
        kind = ast.unparse(parameter.annotation) if parameter.annotation else "value"
        raise _usage_error(tool, f"takes one {kind} for {name}, not {value!r:.200}.") from None


def _is_left_out(value: Any, parameter: Parameter) -> bool:
    takes_none = any(kind == "none" for kind, _ in alternatives(parameter.annotation))
    return value is None and not parameter.is_required and not takes_none


def _check_required(tool: Version, parameters: dict[str, Parameter], given: Container[str], prefix: str = "") -> None:
    if missing := [prefix + name for name, one in parameters.items() if one.is_required and name not in given]:
        raise _usage_error(tool, f"needs {', '.join(missing)}.")


def _usage_error(tool: Version, text: str) -> UsageError:
    return UsageError(f"{tool.name} {text}\nIts signature: {tool.signature}")


def _as_code(value: Any) -> str:
    """An expression that makes the value, given the modules datetime, decimal and pathlib."""
    match value:
        case Path():
            return f"pathlib.Path({str(value)!r})"
        case Decimal():
            return f"decimal.{value!r}"
        case float():
            return f"float('{value}')"  # inf and nan have no literal
        case dict():
            return "{" + ", ".join(f"{_as_code(key)}: {_as_code(item)}" for key, item in value.items()) + "}"
        case list() | tuple() | set() | frozenset():
            return f"{type(value).__name__}([{', '.join(map(_as_code, value))}])"
    return repr(value)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield f'"{value}"' if isinstance(value, str | Path) else str(value)
