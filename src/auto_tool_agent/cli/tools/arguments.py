"""A tool's parameters as options: `--name value`, `--name=value`, and `--name` or `--no-name` for a bool."""

import ast
import contextlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auto_tool_agent.cli.tools.values import TRUTHS, as_code, converted, is_switch
from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.library.version import Version


@dataclass(frozen=True)
class Parameter:
    annotation: ast.expr | None
    is_required: bool = False
    is_positional: bool = False


@dataclass(frozen=True)
class Call:
    tool: Version
    values: dict[str, Any]

    @classmethod
    def of(cls, tool: Version, words: Sequence[str]) -> "Call":
        parameters = parameters_of(tool)
        if tool.function and (others := tool.function.args.kwarg):
            named = [_name_in(word) for word in words if word.startswith("--") and not _negated(word, parameters)]
            parameters = dict.fromkeys(named, Parameter(others.annotation)) | parameters
        texts, unknown = sort_words(words, parameters)
        if unknown:
            nearest = did_you_mean(unknown[0], [f"--{name}" for name in parameters])
            raise _mistake(tool, f"takes no argument {unknown[0]}.{nearest}")
        if missing := [f"--{name}" for name, one in parameters.items() if one.is_required and name not in texts]:
            raise _mistake(tool, f"needs {', '.join(missing)}.")
        return cls(tool, {name: _value(tool, name, texts[name], parameters[name]) for name in texts})

    @property
    def request(self) -> str:
        """The call in words, from which the paths and hosts that it names are read."""
        words = [word for name, value in self.values.items() for word in (f"--{name}", *_leaves(value))]
        return " ".join([self.tool.name, *words]).encode(errors="replace").decode()

    @property
    def code(self) -> str:
        name, named = self.tool.name, dict(self.values)
        placed = [as_code(named.pop(key)) for key, one in parameters_of(self.tool).items() if one.is_positional]
        call = f"{name}({', '.join([*placed, f'**{as_code(named)}'])})"
        if isinstance(self.tool.function, ast.AsyncFunctionDef):
            call = f"asyncio.run({call})"
        return f"import datetime, decimal, pathlib\nfinal_answer({call})"


def parameters_of(tool: Version) -> dict[str, Parameter]:
    if tool.function is None:
        return {}
    signature = tool.function.args
    ordered = [*signature.posonlyargs, *signature.args]
    defaults = [*[None] * (len(ordered) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
    parameters = {}
    for argument, default in zip([*ordered, *signature.kwonlyargs], defaults, strict=True):
        is_positional = argument in signature.posonlyargs
        annotation = argument.annotation or _type_of(default)
        parameters[argument.arg] = Parameter(annotation, default is None or is_positional, is_positional)
    return parameters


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


def _type_of(default: ast.expr | None) -> ast.expr | None:
    if isinstance(default, ast.Call):  # such as Path("data")
        return default.func
    with contextlib.suppress(ValueError, TypeError):
        if default and (value := ast.literal_eval(default)) is not None:
            return ast.Name(type(value).__name__)
    return None


def _value(tool: Version, name: str, texts: list[str], parameter: Parameter) -> Any:
    if not texts:
        raise _mistake(tool, f"needs a value after --{name}.")
    try:
        return converted(texts, parameter.annotation)
    except ValueError:
        kind = ast.unparse(parameter.annotation) if parameter.annotation else "text"
        raise _mistake(tool, f"takes one {kind} for --{name}, not {', '.join(map(repr, texts))}.") from None


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield f'"{value}"' if isinstance(value, str | Path) else str(value)


def _mistake(tool: Version, text: str) -> UsageError:
    return UsageError(f"{tool.name} {text}\nIts signature: {tool.signature}")
