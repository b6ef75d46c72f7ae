"""A call from Python, whose keywords are the command's options."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError, UsageError, did_you_mean
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.options import Options, find_data_dir
from auto_tool_agent.core.report import Report, check_whole
from auto_tool_agent.history.recorder import RunSettings, recorded
from auto_tool_agent.output.delivery import check_destination, deliver, write_report
from auto_tool_agent.runner.run import Run

_NOT_OPTIONS = ("closed", "relayed", "chat_model", "schema")
_KINDS = {field.name: field.type for field in fields(Options) if field.name not in _NOT_OPTIONS}
_NUMBERS = (int, float, int | None)


def options_of(keywords: Mapping[str, Any], others: Collection[str]) -> Options:
    """`others` names the options that the caller reads itself. None keeps an option's default."""
    known = {*_KINDS, *others, "report", "strict"}
    for name in keywords.keys() - known:
        raise UsageError(f'There is no option "{name}".{did_you_mean(name, known)} See: auto_tool_agent --help')
    values = {name: _value(name, keywords[name]) for name in _KINDS if keywords.get(name) is not None}
    if values.get("fresh") and values.get("replay_only"):
        raise UsageError("fresh always calls a model, and replay_only never does. Give one of them.")
    if not isinstance(model := values.get("model", ""), str):
        from auto_tool_agent.models.chat import name_of

        values |= {"model": name_of(model), "chat_model": model}
    values["data_dir"] = find_data_dir(values.get("data_dir"))
    return Options(**values)


def several(value: Any) -> tuple[Any, ...]:
    """An option that may be repeated takes one value or several."""
    return tuple(value) if isinstance(value, Collection) and not isinstance(value, str) else (value,)


@contextmanager
def run_from_python(
    request: str, options: Options, keywords: Mapping[str, Any], listener: Emit, ask: RunSettings | None = None
) -> Iterator[Run]:
    """It is recorded and reported as the command's is. An AgentError that ends it carries the report."""
    report, report_file = Report(), keywords.get("report") and _path(keywords["report"])
    if report_file:
        check_destination(report_file)
    try:
        with recorded(report, listener) as recorder:
            if options.output:
                check_destination(options.output)
            environment = Environment.load(options.working_dir, options.data_dir)
            recorder.start(request, options.data_dir, ask)
            yield Run(request, options, environment, report, recorder)
    except AgentError as error:
        error.report = dict(vars(report))
        raise
    finally:
        if report_file:
            write_report(report, report_file)


def hand_in(answer: Answer, run: Run, keywords: Mapping[str, Any], format: str) -> None:
    """Nothing is printed, so the answer is written only if `output` names a file."""
    check_whole(run.report, bool(keywords.get("strict")))
    if run.options.output:
        deliver(answer, format, run.options.output, [*map(Path, run.report.files)])


def _value(name: str, value: Any) -> Any:
    kind = _KINDS[name]
    if kind in _NUMBERS and not (isinstance(value, int | float) and 0 < value < math.inf):
        raise UsageError(f"{name}={value!r} is not a number above zero.")
    if str(kind).startswith("tuple"):
        return tuple(dict.fromkeys(_path(one) if "Path" in str(kind) else one for one in several(value)))
    return _path(value) if "Path" in str(kind) else str(value) if isinstance(value, Path) else value


def _path(value: str | Path) -> Path:
    return Path(value).expanduser().absolute()
