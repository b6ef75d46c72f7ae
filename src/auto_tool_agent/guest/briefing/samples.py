"""Shows rows as one sample and a few notes, with the fields that matter."""

import datetime
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from auto_tool_agent.guest.briefing.fields import EACH, WANTED, Field, Path, Tag, fields_of, leaves, ranked
from auto_tool_agent.intent.words import Words, stems

_ROWS, _NOTES, _TEXT_CHARACTERS = 1000, 3, 70
_VARIED = 2
_ORIGIN = [("Account",), ("Region",)]
_UNIT = re.compile(r"\b[Ii]n ([KMGT]i?B|[a-z]*bytes|[a-z]*seconds|minutes|hours|days)")
_ABOUT_TIME = re.compile(
    r"\b(day|week|month|quarter|year|hour|minute|since|before|after|between|old|new|ago|recent|overdue|expir|20\d\d)",
    re.I,
)


@dataclass(frozen=True)
class Sample:
    row: str
    notes: list[str]
    names: list[str]

    @property
    def text(self) -> str:
        return "\n".join([self.row, *self.notes])


def sample_of(
    rows: Sequence[Any],
    words: Words,
    room: int,
    subject: Collection[str] = (),
    name: str = "row",
    whole: bool = False,
    is_partial: bool = False,
) -> Sample:
    """With `whole`, every field is shown that there is room for. Else only those that are asked for, or differ."""
    rows, is_partial = rows[:_ROWS], is_partial or len(rows) > _ROWS
    scored = ranked(fields_of(rows), words, set(subject))
    wanted = [field for score, field in scored if score >= WANTED]
    others = [field for score, field in scored if score < WANTED and (whole or score >= _VARIED)]
    others = others or [field for _, field in scored if field not in wanted and field.path not in _ORIGIN]
    chosen = wanted + (others if whole else others[: max(3, 5 - len(wanted))])
    while True:
        paths = {field.path for field in chosen}
        row = max(
            rows[:100], key=lambda one: len({path for path, value in leaves(one) if value not in (None, "")} & paths)
        )
        notes = [f"{field.code(name)} is in {unit}" for field in chosen if (unit := _unit(field, row, words))]
        notes += [note for field in chosen for note in _notes(field, name, words, field in wanted, is_partial)]
        if whole and any(len(path) > 1 for path in paths):  # a model looks for them beside the nested ones
            notes += [f"{field.code(name)} is a number" for field in chosen if field.is_figure]
        shown = literal(_pruned(row, paths))
        names = [str(value) for field in chosen if field.identifies for value in field.values if repr(value) in shown]
        sample = Sample(shown, list(dict.fromkeys(notes))[:_NOTES], names)
        if len(sample.text) <= room or len(chosen) <= 1:
            return sample
        chosen.pop()


def literal(value: Any) -> str:
    """As Python, shortened."""
    match value:
        case dict():
            return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ", ".join([*map(literal, value[:2]), *["..."] * (len(value) > 2)]) + "]"
        case datetime.datetime():
            return f"datetime{(*value.timetuple()[:5],)}".replace(")", ", tzinfo=UTC)" if value.tzinfo else ")")
        case datetime.date():
            return f"date{(*value.timetuple()[:3],)}"
        case str() if len(value) > _TEXT_CHARACTERS:
            return repr(f"{value[: _TEXT_CHARACTERS - 30]}...{value[-27:]}")
    return repr(value)[: _TEXT_CHARACTERS * 2]


def _pruned(value: Any, paths: Collection[Path]) -> Any:
    below = {key: [path[1:] for path in paths if path[:1] == (key,)] for key in {path[0] for path in paths if path}}
    if getattr(value, "is_tags", False):
        return [{key: tag[key] for key in list(tag)[:2]} for tag in value if next(iter(tag.values())) in below][:1]
    if isinstance(value, dict) and below:
        keys = [*(key for key in value if str(key) in below), *(key for key in below if key not in value)]
        known = [key for key in keys if key in value or key in getattr(value, "members", ())]
        return {key: _pruned(value[key], below[str(key)]) for key in known}
    if isinstance(value, list) and EACH in below:
        items = [_pruned(item, below[EACH]) for item in value[:3]]
        return items[:1] if isinstance(value[0] if value else None, dict) else items
    return value


def _unit(field: Field, row: Any, words: Words) -> str | None:
    """From the API's documentation, unless the key says it. People who ask for GB mean AWS's GiB."""
    shape = getattr(row, "members", {}).get(field.path[0])
    found = _UNIT.search(shape.documentation) if shape and field.is_figure and len(field.path) == 1 else None
    if not found or set(stems(found[1])) & field.stems:
        return None
    spoken = found[1].replace("iB", "B")
    return f"{spoken} already" if words.mentions(spoken) else found[1]


def _notes(field: Field, row: str, words: Words, is_wanted: bool, is_partial: bool) -> Iterator[str]:
    code, first = field.code(row), next(iter(field.distinct), None)
    values = [*map(literal, field.distinct), *[repr(field.blank)] * field.is_sometimes_empty]
    if is_partial and isinstance(first, str):  # else a model writes a branch for each, and drops the rest
        values.append("another")
    if isinstance(field.path[-1], Tag):
        if is_wanted:
            yield f"{code} is {' or '.join(values if field.is_category else ['the value of that tag', 'None'])}"
    elif EACH in field.path:
        outer = Field(field.path[: field.path.index(EACH)], [], 0, 0).code(row)
        asked = [value for value in field.distinct if set(stems(str(value))) & words.telling]
        if asked and field.is_category and len(field.distinct) > 1:
            yield f"{code} can be {' or '.join(map(literal, asked))}"
        if field.is_sometimes_empty and field.path.count(EACH) == 1:
            yield f"{outer} can be []"
    elif field.is_category and field.differs and not field.path[-1].lower().endswith("id"):
        yield f"{code} is {' or '.join(values)}"
    elif field.is_sometimes_empty and field.differs:
        yield f"{code} can be {field.blank!r}"
    elif isinstance(first, datetime.date) and _ABOUT_TIME.search(words.text):
        now = "date.today()" if type(first) is datetime.date else f"datetime.now({'UTC' * bool(first.tzinfo)})"  # type: ignore[attr-defined]
        yield f"{code} is no text: use .year, .month or .strftime('%Y-%m'), or compare it with {now} - timedelta(...)"
