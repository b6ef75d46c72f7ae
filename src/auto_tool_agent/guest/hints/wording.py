"""The phrases that hints share. Data is always short and in quotes."""

import ast
import difflib
import itertools
import re
from collections.abc import Iterable
from datetime import date
from typing import Any

from auto_tool_agent.guest.preview import shape

_CANDIDATES = 2000


def nearest(word: str, names: Iterable[Any], cutoff: float = 0.6) -> list[str]:
    """The same word in another case or with other separators, or else up to three that are like it."""
    wanted = fold(word)
    folded = {name: fold(name) for name in itertools.islice(names, _CANDIDATES) if isinstance(name, str)}
    folded.pop(word, None)
    if same := [name for name, letters in folded.items() if letters == wanted]:
        return same[:3]
    scores = {name: _likeness(wanted, letters) for name, letters in folded.items()}
    least = max(cutoff, max(scores.values(), default=0) - 0.1)
    return sorted((name for name in scores if scores[name] >= least), key=lambda name: -scores[name])[:3]


def fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:80]).lower()


def did_you_mean(names: Iterable[str]) -> str:
    """A sentence with a space after it, or nothing."""
    choices = " or ".join(map(sample, names))
    return f"Did you mean {choices}? " if choices else ""


def listed(values: Iterable[Any], characters: int = 150) -> str:
    return _joined(map(sample, values), characters)


def sample(value: Any, depth: int = 2) -> str:
    """A short repr. That of any other class might be written code, and is not called."""
    if isinstance(value, dict):
        pairs = (f"{sample(key, 0)}: {sample(item, depth - 1)}" for key, item in value.items())
        return f"{{{_joined(pairs, 50) if depth > 0 else '...'}}}"
    if isinstance(value, list | tuple):
        items = _joined((sample(item, depth - 1) for item in value), 50) if depth > 0 else "..."
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, str | bytes):
        return repr(value[:60]) + "..." * (len(value) > 60)
    if isinstance(value, date):
        return repr(value.isoformat())
    return repr(value)[:40] if type(value) in (int, float, bool, type(None)) else f"<{type(value).__name__}>"


def code(node: ast.AST | None) -> str:
    """The expression as the model could write it again."""
    return text if node and len(text := ast.unparse(node)) <= 50 else "value"


def it_is(node: ast.AST | None, value: Any) -> str:
    """Such as "rows is a list of 2 dicts with keys 'a', 'b'."."""
    if value is None:
        return f"{code(node)} is None."
    if isinstance(value, list | tuple | dict) and not value:
        return f"{code(node)} is an empty {'dict' if isinstance(value, dict) else type(value).__name__}."
    if isinstance(value, dict):
        return f"{code(node)} is a dict with keys {listed(value)}."
    kind = shape(value).partition(" with keys ")[0]  # the keys are data, and so are quoted here
    start = f"{code(node)} is {'an' if kind[0] in 'aeiou' else 'a'} {kind}"
    if isinstance(value, list | tuple) and isinstance(value[0], dict):
        return f"{start} with keys {listed(value[0], 110)}."
    return f"{start}." if (shown := sample(value)).startswith("<") else f"{start}: {shown}."


def _joined(texts: Iterable[str], characters: int) -> str:
    shown: list[str] = []
    for text in texts:
        if shown and len(", ".join([*shown, text])) > characters:
            return ", ".join([*shown, "..."])
        shown.append(text)
    return ", ".join(shown)


def _likeness(wanted: str, letters: str) -> float:
    ratio = difflib.SequenceMatcher(None, wanted, letters).ratio()
    short, long = sorted((wanted, letters), key=len)
    is_part = (len(short) > 3 and short in long) or (len(short) > 1 and short == wanted and long.endswith(short))
    return max(ratio, 0.7 + ratio / 10) if is_part else ratio
