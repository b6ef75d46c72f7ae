"""The ways in which an agent may hand in its candidate."""

import os
import re
import stat
from pathlib import Path

from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.agent.step import Step
from auto_tool_agent.agent.workbench import Workbench
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.models.seam import Model, Reply
from auto_tool_agent.solvers.edits import has_edits
from auto_tool_agent.solvers.python_source import defines_something, is_source, only_defines, program_in

MOST_BYTES = 2**20
_BLOCK = re.compile(r"^(`{3,})[^\n`]*\n(.*?\n)\1[ \t]*$", re.M | re.S)


class Desk(Workbench):
    """A reply that is itself the candidate is not run."""

    def __init__(self, workshop: Workshop, model: Model, file: Path, language: str, parent: str) -> None:
        super().__init__(workshop)
        self.model = model.name
        self._file, self._language, self._parent, self._is_weak = file, language, parent, model.embedded
        self._definitions = self._last_saved = ""

    def take_step(self, reply: Reply) -> Step:
        if not reply.truncated and (text := self._written_out(reply.text)):
            return Step(read_reply(reply.text).said, observation="", answer=Answer.of(text))
        step = super().take_step(reply)
        if self._language == "python" and defines_something(step.cell):
            self._definitions = program_in(step.cell, self._parent)
        return step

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

    def _written_out(self, reply: str) -> str:
        reading = read_reply(reply)
        cell, answers = reading.cell, "final_answer" in reading.cell
        if reading.files or (not cell and self._file.exists() and not self._last_saved):
            return ""
        if self._parent and has_edits(reading.prose if answers else reading.said):
            return reading.said
        if not self._language:
            return reading.said if not cell or (self._is_weak and not answers) else ""
        if not cell:
            return max((block[2] for block in _BLOCK.finditer(reading.prose)), key=len, default="")
        is_solution = (defines_something(cell) or not answers) if self._is_weak else only_defines(cell)
        if self._language != "python" or not is_solution:
            return ""
        self._definitions = ""
        return program_in(cell, self._parent)


def _without_fence(text: str) -> str:
    block = _BLOCK.match(text.strip())
    return block[2] if block and block.end() == len(text.strip()) else text


def _read_plain_file(path: Path) -> str:
    """The jail can write there, so a link, which the host would follow with more rights, counts as no file."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            is_plain = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            return file.read(MOST_BYTES + 1).decode(errors="replace") if is_plain else ""
    except OSError:
        return ""
