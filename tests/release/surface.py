"""The public surface as lines of text, and the rule by which a later surface keeps an earlier one's promises."""

import argparse
import ast
import dataclasses
import inspect
import json
import re
import subprocess
import tempfile
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import get_args, get_type_hints

import anyio
from mcp import Client, StdioServerParameters
from release.snapshot import COMMAND

import auto_tool_agent
from auto_tool_agent import Agent, Result, UsageError, events, fast_solver, tools

ROOT = Path(__file__).parents[2]


def command_parsers():
    """This and `web_app` are the only two that look inside the package."""
    from auto_tool_agent.cli.completion import command_parsers

    return command_parsers()


def web_app():
    from auto_tool_agent.web.server import make_app

    return make_app(None)


def surface():
    """It runs the command, so the data folder must be a scratch one."""
    parts = [_python(), _keywords(), _entry_points(), _commands(), _variables(), _report(), _mcp_tools(), _routes()]
    return list(dict.fromkeys(line for part in parts for line in part))


def broken_promises(released, today):
    """The released lines that no longer hold, and what an old command or MCP tool has come to require."""
    calls = {line.partition("(")[0]: line for line in today if line.startswith("call ")}
    lost = [line for line in released if line not in today and not line.startswith("required ")]
    broken = [line for line in lost if not _takes_every_call(line, calls.get(line.partition("(")[0]))]
    required = [line for line in today if line.startswith("required ") and line not in released]
    return broken + [line for line in required if line.removeprefix("required ").partition(":")[0] in released]


def _takes_every_call(old_line, new_line):
    if new_line is None:
        return False
    (old, old_places), (new, new_places) = _parameters(old_line), _parameters(new_line)
    for name, (kind, default) in old.items():
        new_kind, new_default = new.get(name, (None, None))
        if new_kind is None or new_kind not in (kind, "either") or default not in (None, new_default):
            return False
    added = [default for name, (kind, default) in new.items() if name not in old and kind != "any number"]
    keeps_places = new_places == old_places if "*" in old else new_places[: len(old_places)] == old_places
    return keeps_places and None not in added


def _parameters(line):
    """Each one's kind and default, and the order of those that may be given by place."""
    given = ast.parse(f"def f{line[line.index('(') :]}: ...").body[0].args
    places = [*given.posonlyargs, *given.args]
    kinds = ["place"] * len(given.posonlyargs) + ["either"] * len(given.args) + ["name"] * len(given.kwonlyargs)
    defaults = [None] * (len(places) - len(given.defaults)) + given.defaults + given.kw_defaults
    rows = zip([*places, *given.kwonlyargs], kinds, defaults, strict=True)
    found = {one.arg: (kind, default and ast.unparse(default)) for one, kind, default in rows}
    found |= {stars: ("any number", None) for stars, one in [("*", given.vararg), ("**", given.kwarg)] if one}
    return found, [one.arg for one in places]


def _python():
    for module in (auto_tool_agent, events, tools):
        yield f"module {module.__name__}"
        for name in sorted(module.__all__):
            path = f"{module.__name__}.{name}"
            value = None if name == "SCOPES" else getattr(module, name)  # that one can be made only in a jail
            if inspect.isclass(value):
                yield from _class(path, value)
            else:
                yield _call(path, value) if callable(value) else f"name {path}"
    yield from _returned("fast_solver.result", get_type_hints(fast_solver)["return"])


def _class(path, kind):
    yield f"class {path}"
    public = {*auto_tool_agent.__all__, *events.__all__, "Exception"}
    yield from (f"class {path} is a kind of {base.__name__}" for base in kind.__mro__[1:] if base.__name__ in public)
    if kind is not Result and inspect.isfunction(kind.__init__):  # only the product makes a Result
        yield _call(path, kind)
    yield from _members(path, kind)


def _members(path, kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for name in dict.fromkeys([*fields, *dir(kind), *(["__enter__", "__exit__"] * hasattr(kind, "__enter__"))]):
        if name in ("__enter__", "__exit__") or not (name.startswith("_") or hasattr(Exception, name)):
            is_method = not name.startswith("_") and inspect.isfunction(member := getattr(kind, name, None))
            yield _call(f"{path}.{name}", member) if is_method else f"attribute {path}.{name}"


def _returned(path, kind):
    """A class that has no public name, by the way in which a caller reaches it."""
    yield from _members(path, kind)
    for name, hint in get_type_hints(kind).items():
        for inner in filter(dataclasses.is_dataclass, [hint, *get_args(hint)]):
            yield from _returned(f"{path}.{name}", inner)


def _call(path, function):
    parameters = inspect.signature(function).parameters.values()
    plain = [one.replace(annotation=one.empty, default=_literal(one.default)) for one in parameters]
    return f"call {path}{inspect.Signature(plain)}"


def _literal(default):
    with suppress(ValueError, SyntaxError):
        return default if default is inspect.Parameter.empty else ast.literal_eval(repr(default))
    return ...


def _keywords():
    flags = [flag for action in command_parsers()["ask"]._actions for flag in action.option_strings]
    for name in sorted({"working_dir", *(flag[2:].replace("-", "_") for flag in flags if flag.startswith("--"))}):
        with suppress(UsageError), Agent(**{name: None}):
            yield f"keyword Agent({name}=)"


def _entry_points():
    for entry in distribution("auto_tool_agent").entry_points:
        # An installed script holds the function's path, and an editable install does not write the script again.
        if callable(entry.load()):
            yield f"script {entry.name} = {entry.value}"
    if subprocess.run([*COMMAND, "--version"], capture_output=True).returncode == 0:
        yield "script python -m auto_tool_agent"
    yield from (f"extra {name}" for name in distribution("auto_tool_agent").metadata.get_all("Provides-Extra"))
    yield from (f"shipped prompt {path.name}" for path in sorted(ROOT.glob("system_prompts/*.md")))
    yield from (f"shipped tool {path.stem[5:]}" for path in sorted(ROOT.glob("tools_archive/test_*.py")))


def _commands():
    for name, parser in command_parsers().items():
        yield from _command(f"command {name}", parser)


def _command(command, parser):
    yield command
    places = (f"argument {number}" for number, _ in enumerate(parser._actions, 1))
    below = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            below = action.choices
            continue
        names = [flag.replace("_", "-") for flag in action.option_strings] or [next(places)]
        takes = {0: "", "*": " VALUE...", "+": " VALUE...", "...": " VALUE..."}.get(action.nargs, " VALUE")
        yield from (f"{command}: {name}{takes}" for name in names)
        yield from (f"{command}: {names[-1]} {choice}" for choice in action.choices or ())
        if isinstance(action, argparse._AppendAction):
            yield f"{command}: {names[-1]} may be repeated"
        if action.nargs == "?":
            yield f"{command}: {names[-1]} may lack its value"
        if action.required and action.nargs not in ("*", "..."):
            yield f"required {command}: {names[-1]}"
    for name, child in below.items():
        yield from _command(f"{command} {name}", child)


def _variables():
    """Those of `.env.example`, and those that the manual offers and the source names."""

    def names_in(paths):
        return {name for path in paths for name in re.findall(r"\b[A-Z]{2,}(?:_[A-Z0-9]+)+\b", path.read_text())}

    named = names_in(ROOT.glob("docs/**/*.md")) & names_in(ROOT.glob("src/**/*.py"))
    named |= names_in([ROOT / ".env.example"])
    placeholders = {"GIT_URL", "RUN_ID", "DATA_FOLDER", "GITHUB_TOKEN", "DB_PASSWORD", "LC_ALL"}
    return [f"variable {name}" for name in sorted(named - placeholders)]


def _report():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*COMMAND, "--replay-only", "--report", "r.json", "anything"], cwd=folder, capture_output=True)
        report = json.loads(Path(folder, "r.json").read_text())
    for key, value in report.items():
        yield f"report {key}"
        yield from (f"report {key}.{inner}" for inner in (value if isinstance(value, dict) else ()))


def _mcp_tools():
    async def listed(folder):
        server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", "-d", folder], cwd=folder)
        async with Client(server) as client:
            return (await client.list_tools()).tools

    with tempfile.TemporaryDirectory() as folder:
        for tool in anyio.run(listed, folder):
            yield f"mcp {tool.name}"
            yield from (f"mcp {tool.name}: {name}" for name in tool.input_schema["properties"])
            yield from (f"required mcp {tool.name}: {name}" for name in tool.input_schema.get("required", ()))


def _routes():
    for path, methods in sorted(web_app().openapi()["paths"].items()):
        yield from (f"route {method.upper()} {re.sub('{.*?}', '{}', path)}" for method in methods)
