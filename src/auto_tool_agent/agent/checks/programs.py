"""What is special about a program as the answer: it must have been run, and its file must hold it alone."""

import re
from collections.abc import Iterator, Mapping

from auto_tool_agent.agent.checks.findings import Evidence, Finding
from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.guest.preview import preview
from auto_tool_agent.jail.launch import search_path
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.tools.languages.table import Language, language_called

_LANGUAGE = r"(python|c\+\+|cpp|c|java|pascal|php|javascript|node(\.?js)?|go|golang|rust|bash)(?![\w+#])"
_ASKS_FOR_A_PROGRAM = re.compile(
    r"\b(write|code|create|implement|make|build|generate|give)( me)? an? ((?!(of|per|by|for|with|and) )\S+ ){0,3}"
    r"(program|script|app|game)\b(?! (list|report|inventory))"
    rf"|^\W*(in|using) {_LANGUAGE},? (please )?(write|code|create|implement|make|build)\b(?! a tool)"
    rf"|^\W*(please )?(write|code|implement)\b(?!.*\btool\b).*\b(in|an?) {_LANGUAGE}",
    re.I,
)
_FENCE = re.compile(r"^[ \t]*(?:`{3,}|~{3,})[ \t]*([\w+#]+)", re.M)
_ONE_FENCE = re.compile(r"\s*(`{3,})[^\n`]*\n(.*\n)\1\s*", re.S)
_CHECKER = "auto_tool_agent.tools.languages.running"
_RESULT_KEYS = {"exit_code", "phase", "diagnostics"}
_RUN_IT = '''Nothing ran: only a ```python block runs. Put the program in one, run it, and answer with its source:
```python
source = r"""THE PROGRAM"""
run_code("{language}", source, stdin="A USER'S INPUT").check()
final_answer(source)
```'''


def asks_for_a_program(request: str) -> bool:
    return bool(_ASKS_FOR_A_PROGRAM.search(request))


def is_a_program(evidence: Evidence) -> bool:
    """A text that the model wrote out, in place of data."""
    is_text = not evidence.answer.listed and isinstance(evidence.items[0], str)
    was_run = any("run_code(" in cell for cell in evidence.cells)
    return is_text and (was_run or asks_for_a_program(evidence.request)) and evidence.is_written_out


def how_to_run(prose: str, runtime: Runtime) -> str | None:
    """For a reply that only shows a program. A few lines that illustrate an explanation are none."""
    fenced = [language_called(name, runtime.toolchains.languages) for name in _FENCE.findall(prose)]
    wanted = _language_of_output(runtime)
    # A shell block beside a program only says how to compile it.
    language = wanted or min(filter(None, fenced), key=lambda one: one.name == "bash", default=None)
    if not language or not language.find_program(search_path()):
        return None
    is_whole_program = language.main and re.search(language.main, prose, re.M)
    is_offered = wanted or is_whole_program or asks_for_a_program(runtime.request)
    return _RUN_IT.format(language=language.name) if is_offered else None


def only_a_trial(step: Step, runtime: Runtime) -> str | None:
    """`result = run_code(...)` ends a cell as an answer does. Gives the observation, if it was meant as a look."""
    result = step.answer.value if step.answer and not step.answer.listed and "final_answer" not in step.cell else None
    if not isinstance(result, Mapping) or not result.keys() >= _RESULT_KEYS:
        return None
    if result["exit_code"] == 0 and not asks_for_a_program(runtime.request) and not _language_of_output(runtime):
        return None
    return f"{step.observation or preview(result)}\nGo on. Once the program works, end with final_answer."


def without_fence(answer: Answer, runtime: Runtime) -> Answer:
    text = answer.value if _language_of_output(runtime) and not answer.listed else None
    fenced = isinstance(text, str) and _ONE_FENCE.fullmatch(text)
    return Answer.of(fenced[2]) if fenced else answer


def findings_about_source_file(answer: Answer, runtime: Runtime) -> Iterator[Finding]:
    """What goes into a file such as tasks.cpp must compile. A source that has been run is not compiled again."""
    if not (language := _language_of_output(runtime)):
        return
    remedy = "Give final_answer the program's source alone, as one text, once run_code has passed it."
    if answer.listed or not isinstance(source := answer.value, str):
        if asks_for_a_program(runtime.request):
            yield Finding("source", f"It is not the source of a program in {language.name}.", remedy, send_backs=2)
    elif language.find_program(search_path()):
        check = f"__import__('{_CHECKER}', fromlist=['']).check_compiles({language.name!r}, {source!r})"
        if error := runtime.jail.run(check, {}, []).error:
            yield Finding("source", error.rpartition("ProgramFailed: ")[2], remedy, send_backs=2)


def _language_of_output(runtime: Runtime) -> Language | None:
    output = None if runtime.depth else runtime.options.output
    return language_called(output.suffix, runtime.toolchains.languages) if output and output.suffix else None
