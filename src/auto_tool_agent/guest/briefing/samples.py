"""Shows rows as one sample and a few notes, with their fields ranked by how much a request needs them."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from auto_tool_agent.guest.briefing import series, texts
from auto_tool_agent.guest.briefing.calls import calls_for
from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.words import Words, stems

_ROWS, _NOTES, _TEXT_CHARACTERS = 1000, 3, 70
_VARIED = 2
_ORIGIN = [("Account",), ("Region",)]
_UNIT = re.compile(r"\b[Ii]n ([KMGT]i?B|[a-z]*bytes|[a-z]*seconds|minutes|hours|days)")
EACH = "[]"
"""In a path, every item of a list."""

WANTED = 10

_DEPTH, _FEW, _MOST_FIELDS = 6, 6, 400
_VAGUE = {"name", "value", "status", "state", "enabled", "type", "mode"}
_IN_MANY_KEYS = set(stems("id name arn"))
_AN_ID = re.compile(r"[0-9a-f]{8}|.{40}")
_NAMING = re.compile(r"(name|id|identifier|key|title|url|arn)$", re.I)

Path = tuple[str, ...]


@dataclass(frozen=True)
class Sample:
    row: str
    notes: list[str]
    names: list[str]
    sql_notes: list[str]
    """For a table's rows, the notes in SQL's terms."""
    statements: list[str]
    """Those that the notes offer, to get at a row's numbers."""
    order: str
    """The column that the notes offer to sort by."""
    singled_out: dict[str, str]

    @property
    def text(self) -> str:
        return "\n".join([self.row, *self.notes])

    @property
    def text_for_sql(self) -> str:
        return "\n".join([self.row, *self.sql_notes])


class Tag(str):
    """In a path, the name of an AWS tag."""


@dataclass(frozen=True)
class Field:
    path: Path
    values: list[Any]
    rows: int
    rows_with_it: int
    blank: Any = None
    """What stands in a row that lacks it."""

    @cached_property
    def distinct(self) -> list[Any]:
        return [value for value, _ in Counter(self.values).most_common()]

    @property
    def texts(self) -> list[str]:
        """Its distinct ones, unless it lies in a list."""
        return [] if EACH in self.path else [value for value in self.distinct if isinstance(value, str)]

    @property
    def stems(self) -> set[str]:
        return {stem for key in self.path for stem in stems(key)}

    @property
    def own_stems(self) -> set[str]:
        """Of its own key, or of its parent's too where that says little, as in State.Name."""
        keys = [key for key in self.path if key != EACH]
        return set(stems(" ".join(keys[-2:] if keys[-1:] and keys[-1].lower() in _VAGUE else keys[-1:])))

    @property
    def is_sometimes_empty(self) -> bool:
        return self.rows_with_it < self.rows

    @property
    def differs(self) -> bool:
        return len(self.distinct) > 1 or 0 < self.rows_with_it < self.rows

    @property
    def is_category(self) -> bool:
        is_few = 0 < len(self.distinct) <= _FEW and len(self.distinct) < max(len(self.values), 2)
        return is_few and all(
            isinstance(value, str | bool) and not _AN_ID.search(str(value)) for value in self.distinct
        )

    @property
    def is_figure(self) -> bool:
        return bool(self.values) and type(self.values[0]) in (int, float) and not self.is_named_like_an_id

    @property
    def identifies(self) -> bool:
        is_unique = len(self.path) == 1 and len(self.distinct) == self.rows
        return is_unique and isinstance(self.values[0], str | int) and (self.rows > 2 or self.is_named_like_an_id)

    @property
    def is_named_like_an_id(self) -> bool:
        return bool(_NAMING.search(self.path[-1]))

    @property
    def is_a_label(self) -> bool:
        """As "Plot 7" is, whose number is no amount."""
        return self.is_named_like_an_id or (self.identifies and all(text[0].isalpha() for text in self.texts))

    @property
    def variety(self) -> float:
        """How much it may tell rows apart in a way that a request cares for."""
        if not self.differs or (len(self.path) > 1 and self.rows_with_it == 1 and self.rows > 3):
            return 0  # the keys of a map are data
        is_trait = self.is_category or self.is_sometimes_empty or isinstance(self.values[0], int | float)
        weight = 6 if is_trait and not self.is_named_like_an_id else 4 if is_trait else 3
        if EACH in self.path and len(self.distinct) < 2:  # it tells only that the list can be empty
            weight = 3
        return weight / math.pow(len(self.path) - self.path.count(EACH), 0.3)

    def singled_out_by(self, words: Words) -> list[Any]:
        """Those of its few values that the request names, if not all. A number needs a word of the key beside it."""
        if not len(self.distinct) <= 2 * _FEW <= len(self.values) / 2:
            return []
        numbers = re.findall(r"(?<![\w.])\d+(?!\.?\d)", words.text) if self.stems & set(words.ordered) else []
        named = [one for one in self.distinct if (words.mentions(one) if type(one) is str else str(one) in numbers)]
        return named if len(named) < len(self.distinct) else []

    def code(self, row: str) -> str:
        steps = (
            f".get({str(key)!r})" if isinstance(key, Tag) else "[i]" if key == EACH else f"[{key!r}]"
            for key in self.path
        )
        return row + "".join(steps)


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
    columns = [field for field in chosen if whole and len(field.path) == 1]
    preparations = {one.path: preparation_of(one, words) for one in columns}
    filled = {one.path[0]: one.values for one in columns if not one.is_sometimes_empty}
    order = series.order_of(filled, words) if has_form(words.text, "row before") else ""
    singled_out = {one.path[0]: literal(named[0]) for one in columns if (named := one.singled_out_by(words))}
    while True:
        paths = {field.path for field in chosen}
        row = max(
            rows[:100], key=lambda one: len({path for path, value in leaves(one) if value not in (None, "")} & paths)
        )
        notes = calls_for(rows, words, name, [field.path for field in chosen])
        notes += [f"{field.code(name)} is in {unit}" for field in chosen if (unit := _unit(field, row, words))]
        hidden = [found for field in chosen if (found := preparations.get(field.path))][:_NOTES]
        notes += [found.note for found in hidden] + [f"Sort the rows by {name}[{order!r}] first"] * bool(order)
        for field in wanted if whole else ():
            notes += texts.on_spellings(field.texts, field.code(name))
        notes += [note for field in chosen for note in _notes(field, name, words, field in wanted, is_partial)]
        if whole and any(len(path) > 1 for path in paths):  # a model looks for them beside the nested ones
            notes += [f"{field.code(name)} is a number" for field in chosen if field.is_figure]
        shown = literal(_pruned(row, paths))
        names = [str(value) for field in chosen if field.identifies for value in field.values if repr(value) in shown]
        in_sql = [note for field in chosen if whole for note in _sql_notes(field, words, is_partial)]
        statements = [statement for found in hidden for statement in found.statements]
        notes = list(dict.fromkeys(notes))[:_NOTES]
        sample = Sample(shown, notes, names, in_sql[:_NOTES], statements, order, singled_out)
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


def fields_of(rows: Sequence[Any]) -> list[Field]:
    values: dict[Path, list[Any]] = {}
    blanks: dict[Path, str] = {}
    holders: Counter[Path] = Counter()
    for row in rows:
        found = [(path, value) for path, value in leaves(row) if path in values or len(values) < _MOST_FIELDS]
        for path, value in found:
            values.setdefault(path, []).extend([] if value in (None, "") else [value])
            blanks |= {path: ""} if value == "" else {}
        holders.update({path for path, value in found if value not in (None, "")})
    parents = {path[:size] for path in values for size in range(len(path))}
    return [
        Field(path, found, len(rows), holders[path], blanks.get(path))
        for path, found in values.items()
        if path not in parents
    ]


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """What is empty counts as None."""
    if len(path) > _DEPTH:
        return
    if isinstance(value, dict | list) and not value:
        yield path, None
    elif getattr(value, "is_tags", False):
        yield from (((*path, Tag(name)), text) for name, text in value.items())
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, str(key)))
    elif isinstance(value, list):
        for item in value[:20]:
            yield from leaves(item, (*path, EACH))
    else:
        yield path, value


def ranked(fields: list[Field], words: Words, subject: set[str]) -> list[tuple[float, Field]]:
    """`subject` holds the stems of what a row is. From WANTED up, the request speaks of a field or it names the row."""
    asked, naming = words.telling - subject, naming_field(fields, subject)
    keys = {key: set(stems(key)) - subject for field in fields for key in field.path}
    spread = Counter(stem for own in keys.values() for stem in own)
    # With State there, StateReason is not meant.
    claimed = {stem for own in keys.values() if len(own) == 1 for stem in own} | _IN_MANY_KEYS
    tops = [keys[field.path[0]] for field in fields]
    first_of = {field.path[0]: field for field in reversed(fields)}

    def score(field: Field) -> float:
        # Where the request speaks of a list or a structure, one field of it is enough to show it.
        own = (field.stems if field is first_of[field.path[0]] else field.own_stems) - subject
        is_whole = keys[field.path[0]] <= asked or (keys[field.path[-1]] <= asked and keys[field.path[-1]] not in tops)
        shared = own & asked if is_whole else own & asked - claimed
        by_name = sum(40 / math.sqrt(spread[stem]) for stem in shared) * math.sqrt(len(shared) / max(len(own), 1))
        values = [value for value in field.distinct[:200] if words.mentions(value)]
        by_value = 40 * any(set(stems(str(value))) - subject for value in values)
        return 100 * (field is naming) + (by_name + by_value) * (1 if field.differs else 0.7) + field.variety

    scores = {field.path: score(field) for field in fields}
    # A condition on an item of a list tends to need the item's other fields.
    lists = {path[: path.index(EACH) + 1] for path, score in scores.items() if EACH in path and score >= WANTED}
    for field in fields:
        if len(field.distinct) > 1 and any(field.path[: len(path)] == path for path in lists):
            scores[field.path] += WANTED * field.is_category
    return sorted(((scores[field.path], field) for field in fields), key=lambda pair: -pair[0])


def naming_field(fields: list[Field], subject: set[str]) -> Field | None:
    """The one that a person would know a row by."""

    def rank(field: Field) -> tuple[bool, int]:
        ending = _NAMING.search(field.path[0])
        order = ["name", "title", "identifier", "id", "key", "url", "arn"]
        return len(field.stems - subject) > 1, order.index(ending[0].lower()) if ending else len(order)

    return min((field for field in fields if field.identifies), key=rank, default=None)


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


def preparation_of(column: Field, words: Words) -> texts.Preparation | None:
    name = column.path[0]
    if column.is_a_label:
        return texts.without_placeholders(name, column.texts, words)
    return (
        texts.numbers_of(name, column.texts, words)
        or series.without_its_code(name, column.values)
        or texts.without_placeholders(name, column.texts, words)
    )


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
    elif (field.is_category and field.differs and not field.path[-1].lower().endswith("id")) or (
        field.is_figure and len(field.distinct) <= _FEW and field.singled_out_by(words)
    ):
        yield f"{code} is {' or '.join(values)}"
    elif ids := [text for text in field.texts if _AN_ID.search(text) and words.mentions(text)]:
        yield f"{code} == {literal(ids[0])} picks the rows that the request is about"  # else it takes the sample's
    elif field.is_sometimes_empty and field.differs:
        yield f"{code} can be {field.blank!r}"
    elif isinstance(first, datetime.date) and words.is_about_time:
        now = "date.today()" if type(first) is datetime.date else f"datetime.now({'UTC' * bool(first.tzinfo)})"  # type: ignore[attr-defined]
        yield f"{code} is no text: use .year, .month or .strftime('%Y-%m'), or compare it with {now} - timedelta(...)"


def _sql_notes(field: Field, words: Words, is_partial: bool) -> Iterator[str]:
    if EACH in field.path:
        return
    column, first = ".".join('"{}"'.format(key.replace('"', '""')) for key in field.path), field.distinct[:1]
    if not field.is_a_label:
        yield from texts.on_numbers_in_sql(field.path[-1], field.texts, words, column)
    if field.is_category and field.differs and not field.path[-1].lower().endswith("id"):
        others = ["another"] * (is_partial and isinstance(first[0], str)) + ["NULL"] * field.is_sometimes_empty
        yield f"{column} is {' or '.join([*map(literal, field.distinct), *others])}"
    elif field.is_sometimes_empty and field.differs:
        yield f"{column} can be NULL"
    elif first and isinstance(first[0], datetime.date) and words.is_about_time:
        yield f"{column} is no text: use year(), month() or strftime({column}, '%Y-%m'), or current_date - INTERVAL"
