"""CSV, TSV and their kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from auto_tool_agent.tools.tables.columns import typed_table
from auto_tool_agent.tools.tables.formats import AS_TEXT, PLAIN_ENDINGS, open_text
from auto_tool_agent.tools.tables.layout import find_table
from auto_tool_agent.tools.tables.numbers import is_number
from auto_tool_agent.tools.tables.table import Line, ReadOptions, Table

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_END = "\x1e"
_SAMPLE_LINES = 100
_LONGEST_CELL = 50_000_000
_SEP_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")


def read_delimited(path: Path, options: ReadOptions) -> Table:
    """The table in a file of separated values."""
    csv.field_size_limit(_LONGEST_CELL)
    with open_text(path, options) as file:
        sample = list(islice(file, _SAMPLE_LINES))
        if sample and (declared := _SEP_LINE.fullmatch(sample[0])):
            sample[0], options = "\n", replace(options, separator=declared[1])
        separator = options.separator or _separator(sample)
        if path.suffix.lower() in PLAIN_ENDINGS and not (options.separator or _is_regular(sample, separator)):
            raise ValueError(f"Its lines have no regular columns. {AS_TEXT} Or name what parts them: separator=' '.")
        texts: Iterable[str] = chain(sample, file)
        if sample and _FENCE.fullmatch(sample[0]):
            texts = ("\n" if _FENCE.fullmatch(text) else text for text in texts)
        grid = find_table(_lines(texts, separator), options, unnamed_cells=False)
    # Where commas part the cells they are not decimal marks, unless the cells themselves say so.
    return typed_table(grid, options, usual_decimal="." if separator == "," else None)


def _lines(texts: Iterable[str], separator: str) -> Iterator[Line]:
    # The reader's strict mode refuses a space after a closing quote. An end mark finds an open quote without it.
    reader = csv.reader(chain(texts, [_END]), delimiter=separator, skipinitialspace=True)
    strip = lru_cache(maxsize=50_000)(str.strip)  # repeated values then share their memory
    number = 1
    for cells in reader:
        if cells and cells[-1].endswith(_END):
            if cells != [_END]:
                raise ValueError(f"Line {number} opens a quote that is never closed. Close it, or double it.")
            return
        yield number, list(map(strip, cells))
        number = reader.line_num + 1


def _separator(sample: list[str]) -> str:
    """The separator that most lines agree on. clevercsv, which is slow to import, is asked only to settle a tie."""
    texts = [text for text in sample if text.strip()]
    if len(texts) > 1 and not set(texts[0]) & set(_SEPARATORS) and all(is_number(text.strip()) for text in texts[1:]):
        return _NO_SEPARATOR  # one column, whose commas are inside its numbers
    agreeing = {separator: _agreeing_lines(texts, separator) for separator in _SEPARATORS}
    most = max(agreeing.values())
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


def _agreeing_lines(texts: list[str], separator: str) -> int:
    """How many lines this separator cuts into the same number of cells."""
    widths = Counter(len(cells) for cells in csv.reader(texts, delimiter=separator, skipinitialspace=True))
    return max((lines for width, lines in widths.items() if width > 1), default=0)


def _is_regular(sample: list[str], separator: str) -> bool:
    texts = [text for text in sample if text.strip()]
    return _agreeing_lines(texts, separator) >= max(2, 0.75 * len(texts))
