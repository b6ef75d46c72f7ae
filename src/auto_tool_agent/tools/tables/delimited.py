"""Cuts CSV, TSV and their kin into cells, and refuses quotes that would merge rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from auto_tool_agent.tools.tables.formats import AS_TEXT, PLAIN_ENDINGS, File
from auto_tool_agent.tools.tables.layout import NOTE, find_body, type_of
from auto_tool_agent.tools.tables.logs import log_format
from auto_tool_agent.tools.tables.numbers import is_number
from auto_tool_agent.tools.tables.table import Line, ReadOptions

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_SAMPLE_LINES = 100
_LONGEST_CELL = 50_000_000
_SEP_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")


@dataclass(frozen=True)
class Delimited:
    """A file that has been read as far as its header."""

    separator: str
    header: Sequence[str]
    body: Iterator[Line]

    @property
    def usual_decimal(self) -> str | None:
        """Where commas part the cells they are not decimal marks, and no log has any, unless the cells say so."""
        return "." if self.separator in ", " else None


def open_delimited(file: File, options: ReadOptions) -> Delimited:
    csv.field_size_limit(_LONGEST_CELL)
    rest = file.lines(options.encoding)
    sample = list(islice(rest, _SAMPLE_LINES))
    separator, fields = options.separator, None
    if sample and (declared := _SEP_LINE.fullmatch(sample[0])):
        sample[0], separator = "\n", declared[1]
    if options.header is None and (log := log_format(sample, file.ending in PLAIN_ENDINGS)):
        separator, fields = log.separator, log.fields
        sample, rest = [*["\n"] * log.skipped, *map(log.mended, sample[log.skipped :])], map(log.mended, rest)
    if not separator:
        separator = _separator(sample)
        # Every line of a log may have a comma, as in 10:00:00,123.
        if file.ending == ".log" or (file.ending in PLAIN_ENDINGS and not _is_regular(sample, separator)):
            raise ValueError(f"Its lines have no regular columns. {AS_TEXT} Or name what parts them: separator=' '.")
    texts: Iterable[str] = chain(sample, rest)
    if sample and _FENCE.fullmatch(sample[0]):
        texts = ("\n" if _FENCE.fullmatch(text) else text for text in texts)
    header, body = find_body(_lines(texts, separator), options.header, fields)
    return Delimited(separator, header, _within(body, len(header)) if header else body)


def _within(lines: Iterable[Line], width: int) -> Iterator[Line]:
    for number, cells in lines:
        if len(cells) > width and any(cells[width:]):
            raise ValueError(
                f"Line {number} has {len(cells)} cells but the header has {width}: {list(cells)!r:.200}. Put quotes"
                " around a value that holds the separator, or pass header=LINE (0 for none) or separator=."
            )
        yield number, cells


def _lines(texts: Iterable[str], separator: str) -> Iterator[Line]:
    """The csv module's strict mode refuses a space after a closing quote, so the quotes are judged here."""
    rest, again, taken = iter(texts), deque[str](), list[str]()

    def take() -> str | None:
        if (text := again.popleft() if again else next(rest, None)) is not None:
            taken.append(text)
        return text

    def reading() -> Iterator[list[str]]:
        return csv.reader(iter(take, None), delimiter=separator, skipinitialspace=True)

    is_sound, reader, number = _sound_record(separator).fullmatch, reading(), 1
    while (cells := next(reader, None)) is not None:
        if '"' in taken[0] and (not is_sound("".join(taken)) or (len(taken) > 1 and _are_rows(taken, separator))):
            if separator != "\t":
                raise ValueError(
                    f"Line {number} opens a quote that its cell does not close: {taken[0].strip()!r:.200}."
                    " Close it, or double it and put the cell in quotes."
                )
            again.extendleft(reversed(taken[1:]))  # most programs that write tabs quote nothing
            del taken[1:]
            cells, reader = taken[0].split(separator), reading()
        yield number, list(map(str.strip, cells))
        number += len(taken)
        taken.clear()


def _sound_record(separator: str) -> re.Pattern[str]:
    """A cell is in quotes, or starts with none. One such as `"Big" box` is let through, since it hides no separator."""
    mark, pad = re.escape(separator), "" if separator == " " else " *+"
    begun = "" if separator == "\t" else rf'|"(?:[^"{mark}\r\n]++|"")*+"[^{mark}\r\n]*+'
    cell = rf'{pad}(?:"(?:[^"]++|"")*+"{pad}(?=[{mark}\r\n]|\Z)|(?!")[^{mark}\r\n]*+{begun})'
    return re.compile(rf"(?>{cell})(?:{mark}(?>{cell}))*+[\r\n]*")


def _are_rows(texts: list[str], separator: str) -> bool:
    """Whether the lines of a record are like rows, of which one has a stray quote and a later one an inch mark."""
    rows = [text.split(separator) for text in texts if text.strip()]
    if len(set(map(len, rows))) > 1 or len(rows[0]) < 2 or len(rows) + len(rows[0]) < 5:
        return False
    has_values = any(all(type_of(cell.strip()) != "text" for cell in column) for column in zip(*rows, strict=True))
    return has_values or len(rows) > _SAMPLE_LINES // 10


def _separator(sample: list[str]) -> str:
    """The separator that most lines agree on. clevercsv, which is slow to import, is asked only to settle a tie."""
    texts = [text for text in sample if text.strip()]
    if len(texts) > 1 and not set(texts[0]) & set(_SEPARATORS) and all(is_number(text.strip()) for text in texts[1:]):
        return _NO_SEPARATOR  # one column, whose commas are inside its numbers
    agreeing = {one: _agreeing_lines(texts, one) for one in _SEPARATORS if not _is_inside_cells(sample, one)}
    most = max(agreeing.values(), default=0)
    best = [separator for separator, lines in agreeing.items() if lines == most]
    if most == 0:
        return _NO_SEPARATOR
    if len(best) == 1:
        return best[0]
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("".join(texts), delimiters=best)
    if not (dialect and dialect.delimiter):
        raise ValueError(f"Its cells may be parted by any of {best}. Pass the right one: separator={best[0]!r}.")
    return dialect.delimiter


def _is_inside_cells(sample: list[str], separator: str) -> bool:
    """Whether the lines that lack it are the cells of one column, and not titles above a table."""
    rows = list(csv.reader(sample, delimiter=separator, skipinitialspace=True))
    first = next((index for index, cells in enumerate(rows) if len(cells) > 1), 0)
    if first == 0 or not all(rows[:first]):
        return False
    wide = [cells for cells in rows if len(cells) > 1]
    among = sum(len(cells) == 1 and not re.search(NOTE, cells[0]) for cells in takewhile(bool, rows[first:]))
    has_values = len(wide) > 1 and any(type_of(cell.strip()) != "text" for cell in wide[1])
    if has_values and len(rows[first + 1]) == len(wide[0]):
        return among > 2 * len(wide)
    has_titles = any(" " in cells[0].strip() for cells in rows[:first])
    return len(wide) == 1 or (first > len(wide) and not has_titles) or 3 * among >= len(wide)


def _agreeing_lines(texts: list[str], separator: str) -> int:
    """How many lines this separator cuts into the same number of cells."""
    quote = None if separator == "\t" else '"'
    widths = Counter(map(len, csv.reader(texts, delimiter=separator, skipinitialspace=True, quotechar=quote)))
    return max((lines for width, lines in widths.items() if width > 1), default=0)


def _is_regular(sample: list[str], separator: str) -> bool:
    texts = [text for text in sample if text.strip()]
    return _agreeing_lines(texts, separator) >= max(2, 0.75 * len(texts))
