"""How an agent hands in a candidate (as its answer, a file or the cell), and how that is applied to its parent."""

import ast
import contextlib
import os
import re
import stat
import symtable
import textwrap
import warnings
from collections.abc import Collection
from pathlib import Path

from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.agent.executor import CodeExecutor
from auto_tool_agent.agent.prompts import solver_text
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.forge.lint import import_fault
from auto_tool_agent.forge.statements import Definition, bound_names, used_names
from auto_tool_agent.guest.known import import_for
from auto_tool_agent.models.base import Reply
from auto_tool_agent.runtime.interpreter import Interpreter
from auto_tool_agent.solvers.repository import BadPatch, Repository

_EDIT = re.compile(r"^<{5,9} SEARCH[ \t]*\n(.*?)^={5,9}[ \t]*\n(.*?)^>{5,9} REPLACE", re.M | re.S)
_EVOLVE_BLOCK = re.compile(r"^.*EVOLVE-BLOCK-START.*\n((?:.*\n)*?)(?=.*EVOLVE-BLOCK-END)", re.M)
_INSIDE = "between the EVOLVE-BLOCK marks"
MOST_BYTES = 2**20
_FENCED = re.compile(r"^(`{3,})[^\n`]*\n(.*?\n)\1[ \t]*$", re.M | re.S)
_DECLARATIONS = Definition | ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign


class BadEdit(ValueError):
    """The message tells the agent what to mend."""


def has_edits(text: str) -> bool:
    return bool(_EDIT.search(text))


def blocks_of(text: str) -> list[str]:
    return [block[1] for block in _EVOLVE_BLOCK.finditer(text)]


def child_of(parent: str, text: str) -> str:
    """The text holds edits, or a whole new version, or what is to stand in the parent's only block."""
    spans = [block.span(1) for block in _EVOLVE_BLOCK.finditer(parent)]
    if has_edits(text):
        bodies = [parent[start:end] for start, end in spans] or [parent]
        for search, replacement in _EDIT.findall(text):
            bodies = _edited(bodies, search, replacement, f" {_INSIDE}" if spans else "")
    else:
        bodies = (blocks_of(text) or _bare_block(parent, spans, text)) if spans else [text]
    if not spans:
        return bodies[0]
    if len(bodies) != len(spans) or any("EVOLVE-BLOCK-" in body for body in bodies):
        raise BadEdit(f"Keep the marks as they are, and change only what is {_INSIDE}.")
    for (start, end), body in reversed(list(zip(spans, bodies, strict=True))):
        parent = parent[:start] + body + "\n" * (body[-1:] not in ("", "\n")) + parent[end:]
    return parent


def _edited(bodies: list[str], search: str, replacement: str, where: str) -> list[str]:
    """Whole lines are looked for first, and then a part of one."""
    if not search.strip():
        raise BadEdit("A SEARCH part is empty. Copy into it the lines that are to change.")
    tries = [(f"^{re.escape(search)}", replacement), (re.escape(search[:-1]), replacement.removesuffix("\n"))]
    for pattern, new in tries:
        found = [(place, hit) for place, body in enumerate(bodies) for hit in re.finditer(pattern, body, re.M)]
        if len(found) > 1:
            raise BadEdit(f"This SEARCH matches {len(found)} places, so nothing changed. Add lines to it:\n{search}")
        for place, hit in found:
            body = bodies[place]
            return [*bodies[:place], body[: hit.start()] + new + body[hit.end() :], *bodies[place + 1 :]]
    raise BadEdit(f"This SEARCH matches nothing{where}, so nothing changed. Copy the lines exactly:\n{search}")


def _bare_block(parent: str, spans: list[tuple[int, int]], text: str) -> list[str]:
    """None if the text is rather the whole file with its marks left out."""
    start, end = spans[0]
    frame = {line.strip() for line in (parent[:start] + parent[end:]).split("\n") if "EVOLVE-BLOCK-" not in line} - {""}
    if len(frame) > 1 and frame <= {line.strip() for line in text.split("\n")}:
        return []
    first = parent[start:end].lstrip("\n")
    return [textwrap.indent(textwrap.dedent(text), first[: len(first) - len(first.lstrip(" \t"))])]


class SubmissionExecutor(CodeExecutor):
    """A reply that is itself the candidate is not run."""

    def __init__(
        self,
        interpreter: Interpreter,
        imports: Collection[str],
        strategy: Strategy,
        file: Path,
        language: str,
        parent: str,
    ) -> None:
        super().__init__(interpreter, imports)
        self._file, self._language, self._parent = file, language, parent
        self._has_one_block = strategy.replies_in_one_block
        self._definitions = self._last_saved = ""
        self.if_nothing = solver_text("nothing", file=file.name)

    def take_step(self, reply: Reply) -> Step:
        if not reply.truncated and (text := self._written_out(reply.text)):
            return Step(read_reply(reply.text).said, observation="", answer=Answer.of(text))
        step = super().take_step(reply)
        if self._language == "python" and defines_something(step.cell):
            self._definitions = program_in(step.cell, self._parent)
        return step

    def is_still_at_work(self, step: Step) -> bool:
        return bool(step.cell) and not step.answer

    def handed_in(self, answer: Answer | None) -> str:
        """The file that was saved, or else the answer's text, or else the last definitions. Empty if there is none."""
        saved = _read_plain_file(self._file)
        is_fresh, self._last_saved = saved != self._last_saved, saved
        if saved.strip() and is_fresh:
            return saved
        value = answer.value if answer and not answer.listed else None
        text = _without_fence(value) if isinstance(value, str) and value.strip() else ""
        if answer and saved.strip() and "\n" not in text:  # such as "done"
            return saved
        if self._definitions and not (is_source(text) or has_edits(text)):
            return self._definitions
        return text

    def candidate_from(self, text: str, parent: str | None) -> str:
        """It is held to `--imports` and `--confirm`, as a cell is."""
        text = text if parent is None else child_of(parent, text)
        _check_size(text)
        if self._file.suffix == ".py" and is_source(text):
            with contextlib.suppress(SyntaxError):  # its score will say so
                if fault := import_fault(text, self._imports, ()):
                    raise BadEdit(fault)
        self._interpreter.confirm(text)
        return text

    def _written_out(self, reply: str) -> str:
        reading = read_reply(reply)
        cell, answers = reading.cell, "final_answer" in reading.cell
        if reading.files or (not cell and self._file.exists() and not self._last_saved):
            return ""
        if self._parent and has_edits(reading.prose if answers else reading.said):
            return reading.said
        if not self._language:
            return reading.said if not cell or (self._has_one_block and not answers) else ""
        if not cell:
            return max((block[2] for block in _FENCED.finditer(reading.prose)), key=len, default="")
        is_solution = (defines_something(cell) or not answers) if self._has_one_block else only_defines(cell)
        if self._language != "python" or not is_solution:
            return ""
        self._definitions = ""
        return program_in(cell, self._parent)


class PatchExecutor(CodeExecutor):
    """The agent changes a copy of the repository, and what it has changed is the candidate."""

    def __init__(self, interpreter: Interpreter, imports: Collection[str], repository: Repository) -> None:
        super().__init__(interpreter, imports)
        self._repository = repository
        self.if_nothing = solver_text("no_change")

    def is_still_at_work(self, step: Step) -> bool:
        return (bool(step.cell) or step.wrote_files) and not step.answer

    def handed_in(self, answer: Answer | None) -> str:
        call = f"changes_since({self._repository.tree!r}, {str(self._interpreter.workspace.folders.working)!r})"
        cell = f"from auto_tool_agent.guest.patches import changes_since\nfinal_answer({call})"
        outcome = self._interpreter.jail.run(cell, {}, [])
        if not outcome.answer:
            raise BadEdit(f"Your changes could not be made into a patch.\n{outcome.error}")
        return str(outcome.answer.value)

    def candidate_from(self, text: str, parent: str | None) -> str:
        """The copy began with the parent's changes, so the patch holds them."""
        _check_size(text)
        try:
            self._repository.new_tests(text)
        except BadPatch as error:
            raise BadEdit(str(error)) from None
        return text


def _check_size(text: str) -> None:
    if len(text.encode(errors="replace")) > MOST_BYTES:
        raise BadEdit(f"A solution holds at most {MOST_BYTES:,} bytes. Write a shorter one.")


def _without_fence(text: str) -> str:
    block = _FENCED.match(text.strip())
    return block[2] if block and block.end() == len(text.strip()) else text


def _read_plain_file(path: Path) -> str:
    """The jail can write there, so a link, which the host would follow with more rights, counts as no file."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            is_plain = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            return file.read(MOST_BYTES + 1).decode(errors="replace") if is_plain else ""
    except OSError:
        return ""


def defines_something(code: str) -> bool:
    return any(isinstance(node, Definition) for node in _statements(code))


def only_defines(code: str) -> bool:
    """Running it would show nothing, so it is no trial."""
    is_quiet = all(isinstance(node, _DECLARATIONS) or _is_text(node) or _is_main(node) for node in _statements(code))
    return is_quiet and defines_something(code) and "final_answer" not in code


def is_source(text: str) -> bool:
    """As against a result, such as "42" or "done", which may parse too."""
    nodes = [node for statement in _statements(text) for node in ast.walk(statement)]
    return any(isinstance(node, _DECLARATIONS | ast.Call) for node in nodes)


def program_in(cell: str, known: str = "") -> str:
    """Without its trials and `@tool`, and with the imports that neither it nor `known` has. Comments stay."""
    statements = _statements(cell)
    dropped = _trials(statements)
    kept = [node for node in statements if node not in dropped]
    marks = [mark for node in kept if isinstance(node, Definition) for mark in node.decorator_list if _is_tool(mark)]
    gone = _lines_of([*dropped, *marks]) - _lines_of([node for node in kept if not isinstance(node, Definition)])
    code = "\n".join(line for number, line in enumerate(cell.split("\n"), 1) if number not in gone).strip("\n") + "\n"
    (used, bound), (_, given) = _names(code), _names(known)
    wanted = (import_for(name, code) for name in sorted(used - bound - given))
    imports = [line for line in wanted if line and "auto_tool_agent" not in line]
    return "\n".join([*imports, "", code]) if imports and "__future__" not in code else code


def _trials(statements: list[ast.stmt]) -> list[ast.stmt]:
    """A cell that answers with a result is a trial but for its definitions. Any other may be a script."""
    answers = [node for node in statements if "final_answer" in _mentions(node)]
    ours = [node for node in statements if isinstance(node, ast.ImportFrom) and "tool" in _mentions(node)]
    if not answers:
        return [*ours, *(node for node in statements if isinstance(node, ast.Assert))]
    others = [node for node in statements if node not in answers + ours]
    kept: list[ast.stmt] = [node for node in others if isinstance(node, Definition | ast.Import | ast.ImportFrom)]
    defined = {node.name for node in kept if isinstance(node, Definition)}
    for node in reversed(others):
        needed = {name for one in kept for name in _names(ast.unparse(one))[0]} - defined
        if node not in kept and _names(ast.unparse(node))[1] & needed:
            kept.append(node)
    return [node for node in statements if node not in kept]


def _statements(code: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _names(code: str) -> tuple[set[str], set[str]]:
    """Those that it uses, and those that it binds."""
    try:
        with warnings.catch_warnings(action="ignore"):
            table = symtable.symtable(code, "<cell>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set(), set()
    return used_names(table), bound_names(table)


def _mentions(statement: ast.stmt) -> set[str]:
    nodes = list(ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name)} | {
        node.name for node in nodes if isinstance(node, ast.alias)
    }


def _lines_of(nodes: list[ast.stmt | ast.expr]) -> set[int]:
    lines: set[int] = set()
    for node in nodes:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        lines.update(range(first, (node.end_lineno or first) + 1))
    return lines


def _is_tool(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).partition("(")[0] == "tool"


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_main(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
