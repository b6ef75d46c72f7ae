"""Judges an answer that the model wrote and no code computed: a summary, general knowledge, a claim or an apology.

What the run tried, and how that went, decides first, since it holds in any language. Wording only adds to it.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

from auto_tool_agent.agent.checks.findings import Evidence
from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.recipes.keeping import ExecutedCell
from auto_tool_agent.recipes.literals import is_typed

DECLARATION = re.compile(r"\W*(this is )?general knowledge[*_]*[:.][*_]*\s*(?=\S)", re.I)
"""The prompts ask for these words, whatever the language of the answer."""

_APOLOGY = re.compile(
    r"\W*((i['\u2019]?m |i am )?sorry|i apologi[sz]e|unfortunately|as an ai)?\W*(but )?"
    r"(i|we)( am| was|['\u2019]m)? (can ?not|could not|(can|couldn|wasn)['\u2019]t|unable|not able|failed"
    r"|(do not|don['\u2019]t) have (\w+ )?(access|permission))"
    r"(?P<found_none>( able)?( to)? (find|see|spot|detect|identify|reproduce)\b)?",
    re.I,
)
_ERROR_MESSAGE = re.compile(
    r"\W*(\w*(error|exception)\b[^:\n]{0,40}:|an? (\w+ )?error (has )?occurred"
    r"|traceback \(|(failed|unable) to |could not )",
    re.I,
)
_APOLOGY_CHARACTERS, _MOST_TEXTS = 400, 4


class Basis(Enum):
    DATA = auto()
    """Code computed it, or the model wrote it after reading. The other checks decide."""
    KNOWLEDGE = auto()
    """Nothing was read, and nothing had to be."""
    CLAIM = auto()
    """Nothing was read, and it may be about the user's things."""
    EXCUSE = auto()
    """It stands in the place of data that the run did not get."""
    APOLOGY = auto()
    """It says itself that the request was not met."""


@dataclass(frozen=True)
class Attempts:
    """What was tried before an answer, with the answer's own cell."""

    earlier: Sequence[ExecutedCell]
    """For the earlier requests of a conversation."""
    cells: Sequence[ExecutedCell]
    calls: Sequence[Call]

    @cached_property
    def fruitful(self) -> list[ExecutedCell]:
        return [cell for cell in (*self.earlier, *self.cells) if _does_work(cell) and not self._has_failed(cell)]

    @property
    def end_in_failure(self) -> bool:
        tried = [cell for cell in self.cells if _does_work(cell)]
        return bool(tried) and self._has_failed(tried[-1])

    @property
    def were_refused(self) -> bool:
        return any(map(self._was_refused, self.cells))

    def _has_failed(self, cell: ExecutedCell) -> bool:
        return not cell.succeeded or self._was_refused(cell)

    def _was_refused(self, cell: ExecutedCell) -> bool:
        """Even if the cell caught the error. "Not found" is no refusal, since that can be the answer."""
        calls = [call for call in self.calls if cell.number and call.cell == cell.number]
        return bool(calls) and calls[-1].is_beyond_code


def basis_of(evidence: Evidence, attempts: Attempts, *, is_a_statement: bool, may_declare: bool) -> Basis:
    """`is_a_statement` is for what the model has said in a plain reply. `may_declare` trusts its `DECLARATION`."""
    intent, texts = evidence.intent, [text for item in evidence.items[:_MOST_TEXTS] for text in _texts_in(item)]
    is_written = not evidence.cells or is_typed(evidence.cells)
    if _is_a_caught_error(evidence, attempts, is_written):
        return Basis.EXCUSE
    if not is_written or not texts or len(texts) > _MOST_TEXTS:
        return Basis.DATA
    has_read = bool(attempts.fruitful or evidence.briefing.recalled)
    if not intent.may_want_an_apology and any(_apologises(text, has_read) for text in texts):
        return Basis.APOLOGY

    is_one_text = not evidence.answer.listed and isinstance(evidence.items[0], str)
    is_a_sentence = any(map(_is_a_sentence, texts))
    is_own = intent.names_own_things or any(not source.kind.startswith("aws") for source in evidence.briefing.sources)
    seems_own = is_own or intent.names_an_identifier or bool(evidence.briefing.sources)
    needs_no_data = (
        intent.wants_general_knowledge
        or (not is_a_statement and intent.wants_writing)
        or (may_declare and not is_own and bool(DECLARATION.match(texts[0])))
    )
    has_failed = attempts.end_in_failure and (attempts.were_refused or not needs_no_data)
    if has_failed and (is_a_sentence or (seems_own and is_one_text)) and not _cites_data(texts, attempts, evidence):
        return Basis.EXCUSE
    if has_read or not is_one_text:
        return Basis.DATA
    if needs_no_data or not (seems_own or is_a_sentence or is_a_statement):
        return Basis.KNOWLEDGE
    return Basis.EXCUSE if seems_own and is_a_sentence and not is_a_statement else Basis.CLAIM


def _is_a_caught_error(evidence: Evidence, attempts: Attempts, is_written: bool) -> bool:
    """Lines of a log look like errors too, so the code must have typed the text or be able to catch one."""
    items, nodes = evidence.items, [node for code in evidence.code for node in ast.walk(ast.parse(code))]
    handlers = [node for node in nodes if isinstance(node, ast.ExceptHandler)]
    if not items or not (handlers or is_written):
        return False
    if attempts.end_in_failure and len(items) == 1 and (texts := list(_texts_in(items[0]))):
        fallbacks = [text for handler in handlers for text in _constants_in(handler) if _is_a_sentence(text)]
        if len(texts) <= 2 and any(fallback in text for fallback in fallbacks for text in texts):
            return True
    is_a_summary = is_written and bool(attempts.fruitful) and not attempts.end_in_failure
    return not (evidence.intent.speaks_of_errors or is_a_summary) and all(map(_looks_like_an_error, items))


def _looks_like_an_error(item: Any) -> bool:
    if isinstance(item, dict):
        return [key.lower() for key in item] == ["error"] and isinstance(next(iter(item.values())), str)
    return isinstance(item, str) and bool(_ERROR_MESSAGE.match(item))


def _apologises(text: str, has_read: bool) -> bool:
    """After reading, "I could not find any" is a finding, and a long text has more to say than its first words."""
    found = _APOLOGY.match(text)
    return found is not None and not (has_read and (found["found_none"] or len(text) > _APOLOGY_CHARACTERS))


def _cites_data(texts: list[str], attempts: Attempts, evidence: Evidence) -> bool:
    """Whether it holds a word or a figure that only a cell which worked can have shown the model."""
    seen = _terms(evidence.briefing.recalled, *(cell.shown for cell in attempts.fruitful))
    errors = (cell.shown for cell in attempts.cells if cell not in attempts.fruitful)
    return bool(_terms(*texts) & (seen - _terms(evidence.intent.request, *errors)))


def _terms(*texts: str) -> set[str]:
    return set(re.findall(r"[a-z\d]{4,}|\d\d+|[^\W\x00-\x7f]{4,}", " ".join(texts).lower()))


def _does_work(cell: ExecutedCell) -> bool:
    """False for a cell that only hands in what the model wrote, or only defines things."""
    if not cell.succeeded or cell.wrote_files:
        return True
    called = {ast.unparse(node.func) for node in ast.walk(ast.parse(cell.code)) if isinstance(node, ast.Call)}
    return bool(called - {"final_answer", "print"} or (cell.shown.strip() and not cell.answered))


def _is_a_sentence(text: str) -> bool:
    """As against a label such as "done". Some scripts put no spaces between words."""
    return len(text.split()) >= 3 or sum(not letter.isascii() for letter in text) >= 6


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif isinstance(value, str):
        yield value


def _constants_in(tree: ast.AST) -> Iterator[str]:
    return (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
