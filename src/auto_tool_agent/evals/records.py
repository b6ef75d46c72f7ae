"""Reads the JSON objects of a task file, and takes typed fields from them."""

import ast
import gzip
import json
import re
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError

_SPACE = re.compile(r"\s*")
_HELP = "See docs/guides/evals.md."


@dataclass(frozen=True)
class JsonRecord:
    fields: dict[str, Any]
    place: str

    def id(self, name: str) -> str:
        value = self.fields.get(name)
        if isinstance(value, float) and value.is_integer():  # as a data frame writes it
            value = int(value)
        return str(value) if type(value) is int else self.text(name).strip()

    def text(self, name: str, optional: bool = False) -> str:
        value = self.fields.get(name)
        if optional and value in (None, ""):
            return ""
        if not isinstance(value, str) or not (optional or value.strip()):
            raise self.fault(f"{name} is missing" if value is None else f"{name} must be a text that is not empty")
        return _clean(value)

    def code(self, name: str, optional: bool = False) -> str:
        return self._parsed(name, self.text(name, optional))

    def statements(self, name: str) -> tuple[str, ...]:
        """An optional list of Python."""
        items = [] if self.fields.get(name) is None else self.fields[name]
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self.fault(f"{name} must be a list of texts")
        return tuple(self._parsed(name, _clean(item).strip()) for item in items if item.strip())

    def fault(self, text: str) -> UsageError:
        return UsageError(f"In {self.place}, {text}. {_HELP}")

    def _parsed(self, name: str, code: str) -> str:
        """A test that cannot run would fail every solution, and nobody would see why."""
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self.fault(f"{name} is not Python: {error}") from None
        return code


def read_records(path: Path) -> list[JsonRecord]:
    """From one object, a list of them or one to a line, gzipped or not, whatever the file's ending."""
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        values = _values_in(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        raise UsageError(f"Cannot read {path}: {error}. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"Cannot read {path}: {error}. Check the name, or fetch the file again.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is neither JSON nor JSON lines: {error}. {_HELP}") from None
    if not values:
        raise UsageError(f"{path} holds no task. {_HELP}")
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise UsageError(f"In {path}, task {number} is not a JSON object. {_HELP}")
    return [JsonRecord(value, f"task {number} of {path}") for number, value in enumerate(values, 1)]


def _values_in(text: str) -> list[Any]:
    values, position, decoder = [], 0, json.JSONDecoder()
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        values += value if isinstance(value, list) else [value]
    return values


def _clean(text: str) -> str:
    """JSON can hold a lone surrogate, which neither SQLite nor a model's server takes."""
    return text.replace("\r\n", "\n").encode(errors="replace").decode()
