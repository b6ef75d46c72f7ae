"""Hints for what is not there: a key, an index, a column, a table, a file, a name, an import or a parameter."""

import ast
import inspect
import itertools
import os
import re
import sys
import traceback
from pathlib import Path
from typing import Any

from auto_tool_agent.guest.hints.context import (
    UNKNOWN,
    ErrorContext,
    code,
    did_you_mean,
    fold,
    is_a,
    it_is,
    listed,
    nearest,
    sample,
)
from auto_tool_agent.guest.known import IMPORTS
from auto_tool_agent.guest.wire import CallFailed

_PLACES = 500
_FOLDERS, _FILES = 50, 200
_COLUMNS = """
    select tables.name, columns.name from sqlite_master tables, pragma_table_info(tables.name) columns
    where tables.type in ('table', 'view') and tables.name not like 'sqlite_%'
"""
_ARGUMENTS = re.compile(r"(\w+)\(\) (missing \d+ required|takes .* positional|got an unexpected|got multiple values)")
_FROM_JSON = {"true": "True", "false": "False", "null": "None"}


def missing_key(context: ErrorContext) -> str:
    # A row type that explains itself raises from its own code, and with a sentence in place of the key.
    if not (
        isinstance(context.error, KeyError) and context.is_in_written_code and isinstance(context.node, ast.Subscript)
    ):
        return ""
    key, owner = context.error.args[0], context.node.value
    value, name = context.value(owner), code(owner)
    if value is UNKNOWN:
        return f"Print {name} to see which keys it has."
    siblings = context.value(context.source_of(owner))
    if isinstance(siblings, list) and any(isinstance(row, dict) and key in row for row in siblings[:_PLACES]):
        return f"Only some rows have {sample(key)}. Write {name}.get({sample(key)}), which gives None for the others."
    if not isinstance(value, dict) or key in value:
        return ""
    if not isinstance(key, str):
        return f"{it_is(owner, value)} Use a key, not a position." if type(key) is int and value else ""
    near = nearest(key, value)
    if near and fold(near[0]) == fold(key):
        return did_you_mean(near) + it_is(owner, value)
    return (_nested_place(key, value, name) or did_you_mean(near)) + it_is(owner, value)


def missing_column(context: ErrorContext) -> str:
    error = context.error
    if isinstance(error, AttributeError) and is_a(error.obj, "DataFrame"):
        frame: Any = error.obj
        near = nearest(error.name or "", frame.columns)
        return f"{did_you_mean(near)}The columns are {listed(frame.columns)}." if near else ""
    if not isinstance(error, KeyError) or context.is_in_written_code:
        return ""
    key = str(error.args[0]).removeprefix("Column not found: ") if error.args else ""
    key = quoted[1] if (quoted := re.search(r"\['(.*?)'", key)) else key
    for _, value in context.parts():
        if is_a(value, "DataFrame") and key not in value.columns:
            return f"{did_you_mean(nearest(key, value.columns))}The columns are {listed(value.columns)}."
        if is_a(value, "Series") and key not in value.index:
            return f"{did_you_mean(nearest(key, value.index))}Its labels are {listed(value.index)}."
    return ""


def missing_part_of_pandas(context: ErrorContext) -> str:
    if not (isinstance(context.error, ImportError) and "pandas" in sys.modules and not context.is_in_written_code):
        return ""
    if "tabulate" in context.message:
        return "Do not format the table. Give final_answer the DataFrame itself."
    if re.search("pyarrow|fsspec|s3fs|sqlalchemy", context.message, re.I):
        return (
            "Read it with sql, as in pd.DataFrame(sql(\"select * from 'a.parquet' where ...\")). "
            "That takes globs and s3:// paths too, and with db=... a database."
        )
    return ""


def missing_index(context: ErrorContext) -> str:
    if not (isinstance(context.error, IndexError) and isinstance(context.node, ast.Subscript)):
        return ""
    owner = context.node.value
    value = _split_parts(context, owner) if isinstance(owner, ast.Call) else context.value(owner)
    if type(value).__module__ == "sqlite3":
        return f"The row's columns are {listed(value.keys())}."
    if not isinstance(value, list | tuple):
        return ""
    if not value:
        return f"{code(owner)} is empty. Check for that before you take an item."
    parts = ", ".join(f"[{index}] {sample(part, 1)}" for index, part in enumerate(value[:12]))
    return f"{code(owner)} has only {len(value):,} item{'s' * (len(value) > 1)}: {parts}"


def unknown_in_database(context: ErrorContext) -> str:
    found = re.search(r"no such (table|column): \"?(?:\w+\.)?([^\s\"]+)", context.message)
    if not found or (tables := _tables_at_hand(context)) is None:
        return ""
    if not tables:
        return "This database has no tables. Check the path of its file."
    if found[1] == "table":
        return f"{did_you_mean(nearest(found[2], tables))}The tables are {listed(tables)}."
    query = " ".join([ast.unparse(context.node), *(value for _, value in context.parts() if isinstance(value, str))])
    named = [table for table in tables if re.search(rf"\b{re.escape(table)}\b", query, re.IGNORECASE)] or list(tables)
    near = nearest(found[2], (column for table in named for column in tables[table]))
    shown = [f"{listed([table])} has {listed(tables[table], 200 // len(named[:3]))}." for table in named[:3]]
    return did_you_mean(near) + " ".join(shown)


def missing_file(context: ErrorContext) -> str:
    if not (isinstance(context.error, FileNotFoundError) and context.error.filename):
        return ""
    if "_execute_child" in context.functions():  # a program is missing, and no file of the folder is meant
        return ""
    wanted = Path(os.fsdecode(context.error.filename))
    folder = next((parent for parent in wanted.parents if parent.is_dir()), Path())
    paths = _files_under(folder)
    made = Path(os.environ.get("AUTO_TOOL_AGENT_FILES", "."), wanted.name)
    if made.is_file() and made.resolve().parent != Path.cwd():
        return f"That file is in FILES. Write FILES / {wanted.name!r}."
    names = [wanted.name] if wanted.name in paths else nearest(wanted.name, paths, cutoff=0.7)
    if names:
        return f"Did you mean {' or '.join(repr(paths[name]) for name in names)}?"
    return f"The files there are {listed(paths.values())}." if paths else ""


def unknown_name(context: ErrorContext) -> str:
    if not (type(context.error) is NameError and (name := context.error.name)):
        return ""
    if name in _FROM_JSON:
        return f"Write {_FROM_JSON[name]}."
    names = [*context.variables, *_tools_like(context, name), *context.frame.f_builtins, *IMPORTS]
    near = nearest(name, (one for one in names if not one.startswith(("_", ".", "@"))), cutoff=0.78)
    return did_you_mean(near).strip() or f"Nothing has set {name}. Define or import it before this line."


def unknown_import(context: ErrorContext) -> str:
    if not (isinstance(context.error, ImportError) and (module := context.error.name)):
        return ""
    if found := re.match(r"cannot import name '(\w+)'", context.message):
        if statement := IMPORTS.get(found[1]):
            return f"Write: {statement}"
        names = [name for name in vars(sys.modules[module]) if not name.startswith("_")]
        return did_you_mean(nearest(found[1], names)).strip()
    if module.startswith("sandbox."):
        name = module.removeprefix("sandbox.")
        return f"There is no tool {name!r}. {did_you_mean(_tools_like(context, name))}".strip()
    return did_you_mean(nearest(module, [*sys.stdlib_module_names, *IMPORTS], cutoff=0.85)).strip()


def wrong_arguments(context: ErrorContext) -> str:
    found = _ARGUMENTS.search(context.message) if isinstance(context.error, TypeError) else None
    if not found:
        return "Give each parameter by name, as in Name=value." if "only accepts keyword" in context.message else ""
    name = found[1]
    called = [context.value(node.func) for node in ast.walk(context.node) if isinstance(node, ast.Call)]
    tool: Any = getattr(sys.modules.get(f"sandbox.{name}"), name, None)  # the cell may hold only a stand-in
    for function in [tool, *called]:
        if (inspect.isfunction(function) and function.__name__ == name) or _is_made_by(function, name):
            signature = inspect.signature(function)
            parameters = [one for one in signature.parameters.values() if one.name != "self"]
            shown = signature.replace(parameters=parameters, return_annotation=signature.empty)
            return f"Call it as {function.__name__}{shown}."
    return ""


def _split_parts(context: ErrorContext, call: ast.Call) -> Any:
    """What `line.split(...)` or `line.strip().split(...)` gave, worked out from the text."""
    match call:
        case ast.Call(ast.Attribute(ast.Call(ast.Attribute(source, "strip"), []), "split"), _, []):
            stripped = True
        case ast.Call(ast.Attribute(source, "split"), _, []):
            stripped = False
        case _:
            return UNKNOWN
    text, arguments = context.value(source), [context.value(argument) for argument in call.args]
    if type(text) is not str or any(argument is UNKNOWN for argument in arguments):
        return UNKNOWN
    return (text.strip() if stripped else text).split(*arguments)


def _nested_place(key: str, value: dict[Any, Any], name: str) -> str:
    """Looks at the nearest levels first. AWS's lists of Key and Value pairs count as places too."""
    places: list[tuple[str, Any]] = [(name, value)]
    for path, inner in places:
        if len(places) > _PLACES:
            break
        if isinstance(inner, dict):
            if real := [one for one in list(inner)[:_PLACES] if isinstance(one, str) and fold(one) == fold(key)]:
                loop = " Loop over each list in place of [0]." if "[0]" in path.removeprefix(name) else ""
                return f"{sample(real[0])} is inside {path}.{loop} "
            nested = [(one, item) for one, item in inner.items() if isinstance(item, dict | list)]
            places += [(f"{path}[{sample(one)}]", item) for one, item in nested[:50] if one != "ResponseMetadata"]
        elif any(isinstance(tag, dict) and tag.get("Key") == key for tag in inner[:50]):
            return f"{sample(key)} is a tag. Write {{t['Key']: t['Value'] for t in {path}}}.get({sample(key)}). "
        elif inner and isinstance(inner[0], dict | list):
            places.append((f"{path}[0]", inner[0]))
    return ""


def _tables_at_hand(context: ErrorContext) -> dict[str, list[str]] | None:
    import sqlite3

    values: list[Any] = [*(value for _, value in context.parts()), *context.variables.values()]
    for value in values:
        connection = value.connection if isinstance(value, sqlite3.Cursor) else value
        if isinstance(connection, sqlite3.Connection):
            try:
                rows = sqlite3.Cursor(connection).execute(_COLUMNS).fetchall()
            except sqlite3.Error:  # such as one that is closed
                return None
            return {table: [row[1] for row in group] for table, group in itertools.groupby(rows, lambda row: row[0])}
    return None


def _files_under(folder: Path) -> dict[str, str]:
    """Each name with its first path, in as many folders as can be read at once."""
    paths: dict[str, str] = {}
    for parent, folders, files in itertools.islice(os.walk(folder), _FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        for name in sorted(name for name in files if not name.startswith("."))[:_FILES]:
            paths.setdefault(name, str(Path(parent, name)))
    return paths


def _is_made_by(value: Any, function: str) -> bool:
    return isinstance(value, type) and function in ("__init__", "__new__")


def _tools_like(context: ErrorContext, name: str) -> list[str]:
    """The jail has only the tools that cells have named, but the host's refusal of a name gives its nearest."""
    loaded = (module.removeprefix("sandbox.") for module in sys.modules if module.startswith("sandbox."))
    if near := nearest(name, loaded, cutoff=0.78):
        return near
    frames = (frame for frame, _ in traceback.walk_tb(context.error.__traceback__))
    ask: Any = next(filter(None, (frame.f_globals.get("tool_source") for frame in frames)), None)
    if getattr(ask, "__module__", "") == "auto_tool_agent.guest.cells":
        try:
            ask(name)
        except CallFailed as refusal:
            return re.findall(r"Did you mean (\w+)\?", str(refusal))
    return []
