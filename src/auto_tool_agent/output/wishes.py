"""What a request itself asks of its answer's form: its columns, or its shape in JSON."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.output.prose import data_in
from auto_tool_agent.output.shapes import ListOf, Record, Shape, described, fault, fitted
from auto_tool_agent.output.table import key_of_rows
from auto_tool_agent.output.wished_columns import wished_columns
from auto_tool_agent.output.wished_shape import wished_shape

if TYPE_CHECKING:
    from auto_tool_agent.output.schema import Schema


@dataclass(frozen=True)
class Wishes:
    shape: Shape = "any"
    or_one_row: bool = False  # "with fields a, b" does not say whether there is a list

    @property
    def columns(self) -> tuple[str, ...]:
        """The keys of a wished row. A dict that wraps a list is no row."""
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
        """A message for the model, if the answer would miss a wish even after `applied`."""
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


def wishes_for(request: str, settings: Settings) -> "Wishes | Schema":
    """A schema leaves no room for other wishes."""
    return settings.schema or read_wishes(request)


def read_wishes(request: str) -> Wishes:
    """A false wish would fail a right answer, so a doubtful one is left for the model to read."""
    if shape := wished_shape(request):
        return Wishes(shape)
    if columns := wished_columns(request):
        return Wishes(ListOf(Record(dict.fromkeys(columns, "any"))), or_one_row=True)
    return Wishes()
