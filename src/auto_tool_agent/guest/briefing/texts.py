"""Notes on what a table's text column hides: numbers, marks for a missing value, or one name in several spellings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.quantities import (
    A_MULTIPLE,
    dimensions_of,
    number_in,
    numbers_in,
    quantities_in,
    with_short_units,
)
from auto_tool_agent.tools.tables.columns import is_no_value
from auto_tool_agent.tools.tables.dates import is_date
from auto_tool_agent.tools.tables.numbers import are_identifiers, are_surely_identifiers, is_number

_TEXTS, _SHOWN, _LONGEST, _MOST_MARKS = 300, 3, 70, 6
_CODE = re.compile(
    r"(?!USD|EUR|GBP)[^\W\d]+(-[^\W\d]+)*[-_#/]?\d\S*( \d?[A-Z]{2,3})?|[\d.]+|\d{4}-[WQ]\d+|(\d+\.){3}\d+[:/]\d+|\S+@\S+|\w+://.*"
)
_PLACEHOLDER = re.compile(
    r"(?i)|tb[acd]|n/k|n\.?[dk]\.|unk(nown)?|missing|blank|empty|nil|to ?do|to follow|pending|awaited|xx+|nobody|vacant"
    r"|un(assigned|specified|defined|available|recorded|tagged|set|named|allocated|attributed|identified)"
    r"|no (data|value|answer|response|record|one)|to be \w+ed|awaiting \w+"
    r"|(not|none) (yet )?(set|given|known|available|applicable|on file|yet|\w+ed)"
)
_A_CONTACT = re.compile(r"[\d ()+./-]{6,}|\S+@\S+")
_OF_A_SCORE = re.compile(r"(?i)\b(scor|goals|points|conced|margin|marks?\b)|\d ?%")
_PENCE = re.compile(r"[\d.]+ ?[pc¢]")
_A_RANGE = re.compile(r"\d+ ?([-\N{EN DASH}]|to) ?\d+ [a-z]+")
_A_SCORE = re.compile(r"\d ?([-\N{EN DASH}/]|(out )?of) ?\d")
_AFTER_A_NUMBER = re.compile(r"\d ?(?:/ ?|per |an? |sq\.? ?)?(?!(?:k|m|bn|mn|[mb]illion|thousand)\b)([a-z]+)")
_TWO_PARTS = re.compile(r"\d+:[0-5]\d(\.\d+)?")
_WORDS_FOR_NONE = ("missing", "blank", "empty", "null")
_IN_SQL = "regexp_extract(replace({}, ',', ''), '[0-9][0-9.]*')::DOUBLE"


@dataclass(frozen=True)
class Preparation:
    """How to get at a column's real values."""

    statements: list[str]
    """Each adds a key to `row`."""
    note: str
    is_asked: bool
    """Whether the request speaks of that column."""
    gives: Mapping[str, object] = field(default_factory=dict)
    """For each statement that takes numbers out of a text, its key and a value."""


def numbers_of(name: str, texts: Sequence[str], words: Words) -> Preparation | None:
    """A call is offered only if it works on all of the texts."""
    if not (figures := _with_numbers(name, texts, words)):
        return None
    cell, shown = f"row[{name!r}]", max(figures, key=lambda text: len(numbers_in(text)))
    calls: dict[str, tuple[str, object]] = {}
    for unit in _units_that_work(name, figures, words):
        is_a_measure = dimensions_of(unit) or unit in ("%", "cores") or " " in unit
        key = f"{name}_{unit.replace(' ', '_')}" if is_a_measure else unit or name
        calls[key] = f"number_in({cell}, {unit!r})".replace(", '')", ")"), number_in(shown, unit)
    if not calls and (small := _of_a_stopwatch(name, figures, words)):
        first, second = numbers_in(shown)
        calls[f"{name}_{small}"] = f"{cell} and 60 * numbers_in({cell})[0] + numbers_in({cell})[1]", 60 * first + second
    if not calls and (label := _of_some_texts(figures, words)):
        call = f"{cell} and (number_in({cell}, {label!r}) if {_start_of(label)!r} in {cell}.lower() else 0)"
        calls[label] = call, number_in(shown, label) if _start_of(label) in shown.lower() else 0
    if not calls and (each := _of_a_multiple(figures, words)):
        calls[f"{name}_first"] = f"(numbers_in({cell}) or [None])[0]", numbers_in(shown)[0]
        calls[f"{name}_second_{each}"] = f"number_in({cell}, '{each} each')", number_in(shown, f"{each} each")
    for place, part in enumerate([] if calls else _parts_of(figures)):
        calls[f"{name}_{part}"] = f"(numbers_in({cell}) or [None, None])[{place}]", numbers_in(shown)[place]
    empty = [f"\nrow[{key!r}] can be None" for key in calls if len(figures) < len(texts)]
    calls = calls or {f"{name}_numbers": (f"numbers_in({cell})", numbers_in(shown))}
    statements = [f"row[{key!r}] = {call}" for key, (call, _) in calls.items()]
    gives = [f"row[{key!r}] = {call} is {value}" for key, (call, value) in calls.items()]
    note = f"{cell} is text, such as {shown!r}. Then {', and '.join(gives)}{''.join(empty)}"
    return Preparation(statements, note, _is_asked(name, figures, words), {key: one for key, (_, one) in calls.items()})


def on_numbers_in_sql(name: str, texts: Sequence[str], words: Words, column: str) -> Iterator[str]:
    """How to take the number out is said only where that is all there is to do."""
    if figures := _with_numbers(name, texts, words):
        units = {one.word.removesuffix("s") for text in figures for one in quantities_in(text)} - {"", "%"}
        is_plain = len(units) <= 1 and all(numbers_in(text) == _as_sql_reads(text) != [] for text in texts)
        yield f"{column} is text, such as {_such_as(texts)}" + f". Its number is {_IN_SQL.format(column)}" * is_plain


def placeholders_in(texts: Sequence[str], words: Words) -> list[str]:
    """The marks for no value, if the request is about what is missing."""
    return marks_in(texts, words) if has_form(words.text, "lacks a value") else []


def marks_in(texts: Sequence[str], words: Words) -> list[str]:
    """Such as "N/A", or any words among phone numbers or addresses. One that the request names is a value."""
    bare = {text: text.strip("()[]<> ") for text in texts}
    odd = {text for text in texts if not _A_CONTACT.fullmatch(text)}
    odd = odd if len(odd) <= min(_MOST_MARKS, len(texts) / 4) and not re.search(r"[\d@]", "".join(odd)) else set()
    found = [text for text in texts if text in odd or is_no_value(bare[text]) or _PLACEHOLDER.fullmatch(bare[text])]
    marks = [text for text in found if not words.mentions(bare[text]) or bare[text].lower() in _WORDS_FOR_NONE]
    return marks[:_MOST_MARKS] if len(found) < len(texts) else []


def without_placeholders(name: str, texts: Sequence[str], words: Words) -> Preparation | None:
    """The reader leaves them in a column of text, since there they may be meant."""
    marks = placeholders_in(texts, words)
    return as_missing(name, f"in {marks}", "These mean missing") if marks else None


def as_missing(name: str, test: str, reason: str) -> Preparation:
    """Makes None of each cell that passes the test, such as "== -999"."""
    cell = f"row[{name!r}]"
    statement = f"{cell} = None if {cell} {test} else {cell}"
    return Preparation([statement], f"{reason}, so first: {statement}\n{cell} can be None", is_asked=True)


def on_spellings(texts: Sequence[str], code: str) -> Iterator[str]:
    """The reader leaves "North" and "NORTH" apart."""
    spellings = defaultdict[str, list[str]](list)
    for text in texts:
        spellings[text.lower()] += [text] * (not is_no_value(text))
    if len(most := max(spellings.values(), key=len, default=[])) > 1:
        yield f"{code} varies in case, as {most[0]!r} and {most[1]!r}. Always use {code}.lower()"


def _with_numbers(name: str, texts: Sequence[str], words: Words) -> list[str]:
    """Those that hold a number, if most do, and either the request speaks of them or they are plainly amounts."""
    texts = texts[:_TEXTS]
    figures = [text for text in texts if len(text) <= _LONGEST and not is_date(text) and quantities_in(text)]
    if len(figures) <= len(texts) * 0.6 or are_surely_identifiers(name, []):
        return []
    if all(stems(text)[:-1] == stems(name)[:1] for text in figures):  # as "Bus 42" is, under "bus"
        return []
    if all(map(_CODE.fullmatch, figures)):  # unless only words such as "absent" kept the column from being numbers
        is_spoilt = len(figures) < len(texts) and all(map(is_number, figures)) and not are_identifiers(name, figures)
        return figures if is_spoilt else []
    are_amounts = 2 * sum(bool(re.match(r"\W?\d", text)) for text in figures) > len(figures) and any(
        len(found := quantities_in(text)) == 1 and (dimensions_of(found[0].word) or found[0].word in ("", "%"))
        for text in figures
    )
    are_amounts |= all(map(_PENCE.fullmatch, figures))
    are_amounts |= all(map(A_MULTIPLE.search, figures)) or all(map(_A_RANGE.fullmatch, figures))
    are_amounts |= bool(_OF_A_SCORE.search(words.text)) and all(map(_A_SCORE.search, figures))
    return figures if _is_asked(name, figures, words) or (are_amounts and "column" not in words.telling) else []


def _is_asked(name: str, figures: Sequence[str], words: Words) -> bool:
    """By the column's name, by a word or a sign in its cells, or by another unit for the same thing."""
    labels = {label for text in figures for one in quantities_in(text) for label in (one.word, one.heading)}
    dimensions = {dimension for label in labels for dimension in dimensions_of(label)}
    dimensions |= {"time"} if re.fullmatch(r"\d+(:\d\d)+[.\d]*", figures[0]) else set()
    is_named = not words.telling.isdisjoint(stems(" ".join([name, *labels, *_nouns_in(figures)])))
    is_named |= any(sign in words.text and sign in figures[0] for sign in "$€£") or _is_of_percents(figures, words)
    return is_named or any(dimensions.intersection(dimensions_of(unit)) for unit in _units_in(words))


def _is_of_percents(figures: Sequence[str], words: Words) -> bool:
    """By the sign, or by a word beside it, as in "5% ABV"."""
    percents = [one for text in figures for one in quantities_in(text) if one.word == "%"]
    is_named = any(map(words.mentions, {word for one in percents for word in (one.noun, one.heading)}))
    return is_named or bool(percents and re.search(r"(?i)(?<!what )%|\d per ?cent", words.text))


def _units_in(words: Words) -> list[str]:
    """The words "in", "a" and "I'm" name none."""
    text = f"{words.text} {with_short_units(words.text)}".lower()
    return [unit for unit in re.findall(r"(?<![^\W\d])(?<!')(?!in\b)[a-z]+\b", text) if dimensions_of(unit)]


def _nouns_in(figures: Sequence[str]) -> list[str]:
    """What their amounts are of, as in "16 GB RAM"."""
    nouns = (one.noun for text in figures for one in quantities_in(text) if dimensions_of(one.word) and one.noun)
    return list(dict.fromkeys(nouns))


def _works(unit: str, figures: Sequence[str]) -> bool:
    with suppress(ValueError):
        return all(number_in(text, unit) is not None for text in figures)
    return False


def _units_that_work(name: str, figures: Sequence[str], words: Words) -> list[str]:
    """Those that the request names, or else the commonest. "" stands for none."""
    works = partial(_works, figures=figures)
    counts = Counter(word for text in figures for one in quantities_in(text) for word in (one.word, one.heading))
    labels = [word for word, _ in counts.most_common(8)]
    kinds = {word.removesuffix("s") for text in figures for word in _AFTER_A_NUMBER.findall(text.lower())}
    if works("") and len(kinds) < 2:  # "£9/month" and "£90/year" cannot be added
        return [""]
    if _is_of_percents(figures, words) and works("%"):
        return ["%"]
    periods = [f"per {one.replace('annual', 'year')}" for one in re.findall("month|year|annual", words.text.lower())]
    nouns = [noun for noun in _nouns_in(figures) if words.mentions(noun)]
    of_nouns = [f"{unit} {noun}" for unit in _units_in(words) for noun in nouns]
    wanted = [*of_nouns, *periods, *_units_in(words), *["cores"] * ("cpu" in name.lower())]
    if asked := next(filter(works, reversed(wanted)), None):  # that of the answer tends to come last
        return [asked]
    if named := [label for label in labels if len(label) > 1 and set(stems(label)) & words.telling and works(label)]:
        return named[:2]
    usual = [label for label in labels if dimensions_of(label) and works(label)]
    shared = (
        [one for one in dimensions_of(usual[0]) if all(one in dimensions_of(label) for label in usual)] if usual else []
    )
    return usual[:1] if shared else []


def _of_a_stopwatch(name: str, figures: Sequence[str], words: Words) -> str:
    """The unit of the second part of "4:34", if a fraction, the column's name or the request's unit tells it."""
    if not all(map(_TWO_PARTS.fullmatch, figures)):
        return ""
    said = " ".join([name.lower(), *_units_in(words)])
    if "." in "".join(figures) or re.search(r"ss\b|\bsec", said):
        return "seconds"
    return "minutes" if re.search(r"\bh(h|rs?|ours?)?\b", said) else ""


def _of_some_texts(figures: Sequence[str], words: Words) -> str:
    """What the request counts in lists such as "2 adults, 1 child", which leave out what they have none of."""
    labels = Counter(one.word for text in figures for one in quantities_in(text))
    if any(not label or dimensions_of(label) for label in labels):
        return ""
    named = (label for label in sorted(labels, key=len, reverse=True) if words.mentions(label))
    return next((one for one in named if _works(one, [text for text in figures if _start_of(one) in text.lower()])), "")


def _start_of(label: str) -> str:
    """What its singular has too."""
    return re.sub(r"(ren|ies|es|s)$", "", label)


def _of_a_multiple(figures: Sequence[str], words: Words) -> str:
    """A unit for the second part of texts such as "6 x 750 ml" and "2 x 1.5 l". With a length, it is an area."""
    pairs = [quantities_in(text) for text in figures]
    if any(len(pair) != 2 or dimensions_of(pair[0].word) or "length" in dimensions_of(pair[1].word) for pair in pairs):
        return ""
    units = filter(dimensions_of, [*reversed(_units_in(words)), pairs[0][1].word])
    return next((unit for unit in units if _works(f"{unit} each", figures)), "")


def _parts_of(figures: Sequence[str]) -> list[str]:
    """Names for the two numbers of texts such as "3 of 8", "10 - 15" or "5 x 24", with the unit that they keep to.

    A number whose unit varies cannot be taken as it stands, and gets no name.
    """
    pairs = [quantities_in(text) for text in figures]
    if any(len(pair) != 2 for pair in pairs) or _TWO_PARTS.fullmatch(figures[0]):
        return []
    units, names = {one.word for pair in pairs for one in pair if dimensions_of(one.word)}, ["first", "second"]
    if all(one.number <= other.number for one, other in pairs) and not A_MULTIPLE.search(figures[0]):
        names = ["part", "whole"] if re.search(r"\bof\b|/", pairs[0][1].before) else ["low", "high"]
    return [] if len(units) > 1 else ["_".join([name, *units]) for name in names]


def _such_as(texts: Sequence[str]) -> str:
    """One of each form."""
    forms = {re.sub(r"[^\W\d]{4,}", "a", re.sub(r"\d[\d,.]*", "0", text)): text for text in reversed(texts)}
    return " or ".join(repr(text[:_LONGEST]) for text in sorted(forms.values(), key=texts.index)[:_SHOWN])


def _as_sql_reads(text: str) -> list[int | float]:
    return numbers_in("".join(re.findall(r"[0-9][0-9.]*", text.replace(",", ""))[:1]))
