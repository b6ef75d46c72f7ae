"""The form that a request asks of its answer: fitting an answer to it, and saying where one does not fit."""

import functools
import json
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.intent.form import ListOf, Record, Shape
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.output.table import data_in, key_of_rows

if TYPE_CHECKING:
    from auto_tool_agent.output.schema import Schema

_MOST_KEYS_SHOWN = 12
_KINDS = {str: "string", int: "integer", Decimal: "number", bool: "boolean", dict: "dict", list: "list"}


@dataclass(frozen=True)
class OutputSpec:
    shape: Shape = "any"
    or_one_row: bool = False  # "with fields a, b" does not say whether there is a list

    @property
    def columns(self) -> tuple[str, ...]:
        """The keys of a requested row. A dict that wraps a list is no row."""
        row = self._row_shape
        if not isinstance(row, Record) or row.open:
            return ()
        wraps = row is self.shape and any(isinstance(part, ListOf) for part in row.fields.values())
        return () if wraps else tuple(row.fields)

    def applied(self, answer: Answer) -> Answer:
        """The answer with all that code can mend: the keys' spelling and order, and the wrapping of its rows."""
        if self.shape == "any":
            return answer
        answer = self._unwrapped(answer)
        return replace(answer, columns=self.columns, mend=self._named if answer.listed else self._row)

    def unmet(self, answer: Answer) -> str | None:
        """A message for the model, if the answer would not fit even after `applied`."""
        found = None if self.shape == "any" else self._fault(self.applied(answer))
        return found and f"answer{found}. The request wants {described(self.shape)}. Pass that to final_answer."

    def _fault(self, answer: Answer) -> str | None:
        if not answer.listed:
            value = answer.value
            is_row = self.or_one_row and isinstance(value, dict)
            return " is None" if value is None else fault(self._row_shape if is_row else self.shape, value)
        for at, item in enumerate(answer.items()):
            if not isinstance(self.shape, ListOf):
                return fault(self.shape, [])
            if found := " is None" if item is None and self.columns else fault(self.shape.item, item):
                return f"[{at}]{found}"
        return None

    def _unwrapped(self, answer: Answer) -> Answer:
        """Takes the data out of text, and the rows out of a dict."""
        if answer.listed:
            return answer
        if isinstance(value := answer.value, str):
            return self._unwrapped(found) if (found := data_in(value)) else answer
        if not (isinstance(value, dict) and isinstance(self.shape, ListOf)):
            return answer
        if self.columns and not fault(self.shape.item, self._row(value)):
            return answer if self.or_one_row else Answer.of([value])
        return answer if (key := key_of_rows(value)) is None else Answer.of(value[key])

    @property
    def _row_shape(self) -> Shape:
        return self.shape.item if isinstance(self.shape, ListOf) else self.shape

    def _row(self, item: Any) -> Any:
        return fitted(self._row_shape, item)

    def _named(self, item: Any) -> Any:
        """A bare value can only belong to the one column that was asked for."""
        if isinstance(item, dict | list) or len(self.columns) != 1:
            return self._row(item)
        return {self.columns[0]: item}


def output_spec(intent: Intent, schema: "Schema | None" = None) -> "OutputSpec | Schema":
    """A schema leaves no room for another form. A doubtful form is left for the model to read."""
    if schema:
        return schema
    if intent.shape:
        return OutputSpec(intent.shape)
    if intent.columns:
        return OutputSpec(ListOf(Record(dict.fromkeys(intent.columns, "any"))), or_one_row=True)
    return OutputSpec()


def fitted(shape: Shape, value: Any) -> Any:
    """The value with its keys spelt and ordered as requested. Others are dropped, but only if none is missing."""
    if isinstance(shape, ListOf) and isinstance(value, list):
        return [fitted(shape.item, item) for item in value]
    if not (isinstance(shape, Record) and isinstance(value, dict)):
        return value
    sources, others = _matched(tuple(shape.fields), tuple(value))
    record = {name: fitted(shape.fields[name], value[key]) for name, key in sources}
    if shape.open or len(record) < len(shape.fields):
        record.update((key, value[key]) for key in others)
    return record


def fault(shape: Shape, value: Any) -> str | None:
    """The first misfit of a fitted value, as words to follow its name. It names keys and types, never data."""
    if shape == "any" or value is None:
        return None
    if isinstance(shape, ListOf) and isinstance(value, list):
        return next((f"[{at}]{found}" for at, item in enumerate(value) if (found := fault(shape.item, item))), None)
    if isinstance(shape, Record) and isinstance(value, dict):
        return None if shape.open else _record_fault(shape, value)
    kind = _KINDS[type(value)]
    if shape == kind or (shape, kind) == ("number", "integer"):
        return None
    if (shape, kind) == ("integer", "number") and value == value.to_integral_value():
        return None
    wanted = "dict" if isinstance(shape, Record) else "list" if isinstance(shape, ListOf) else shape
    return f" has type {kind}, not {wanted}"


def described(shape: Shape) -> str:
    if isinstance(shape, ListOf):
        return f"[{described(shape.item)}]"
    if isinstance(shape, Record):
        fields = [f"{_quoted(name)}: {described(part)}" for name, part in shape.fields.items()]
        return "{" + ", ".join([*fields, "..."] if shape.open else fields) + "}"
    return "..." if shape == "any" else shape


def _record_fault(shape: Record, value: dict[str, Any]) -> str | None:
    if missing := [name for name in shape.fields if name not in value]:
        keys = ", ".join(_quoted(key[:40]) for key in list(value)[:_MOST_KEYS_SHOWN])
        return f" lacks {', '.join(map(_quoted, missing))} (it has {keys or 'no keys'})"
    for name, part in shape.fields.items():
        if found := fault(part, value[name]):
            return f"[{_quoted(name)}]{found}"
    return None


@functools.lru_cache(maxsize=256)  # a million rows have only a few sets of keys
def _matched(names: tuple[str, ...], keys: tuple[str, ...]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each requested name with the key that holds it, and the keys left over. Two likely keys are no match."""
    sources, others = [], [key for key in keys if key not in names]
    for name in names:
        if name in keys:
            sources.append((name, name))
        elif len(alike := [key for key in others if _letters(key) == _letters(name)]) == 1:
            sources.append((name, alike[0]))
            others.remove(alike[0])
    return sources, others


def _letters(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
