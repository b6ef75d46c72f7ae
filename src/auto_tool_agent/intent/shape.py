"""Reads a shape such as [{"bucket_name": "string"}] from a request, and tells it from the request's own data."""

import ast
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from auto_tool_agent.intent.columns import ASKS_FOR_CODE


@dataclass(frozen=True)
class Record:
    """A dict with these keys. An `open` one is only an example of a mapping, such as {"env": "prod"}."""

    fields: dict[str, "Shape"]
    open: bool = False


@dataclass(frozen=True)
class ListOf:
    item: "Shape"


Kind = Literal["any", "string", "integer", "number", "boolean"]
Shape = Kind | Record | ListOf

_TYPE_WORDS: dict[str, Shape] = {
    **dict.fromkeys(["string", "str", "text", "date", "datetime"], "string"),
    **dict.fromkeys(["integer", "int"], "integer"),
    **dict.fromkeys(["number", "float", "double", "decimal"], "number"),
    **dict.fromkeys(["boolean", "bool"], "boolean"),
    **dict.fromkeys(["array", "list"], ListOf("any")),
    **dict.fromkeys(["object", "dict"], Record({}, open=True)),
    "timestamp": "any",  # digits as often as text
    "any": "any",
    "...": "any",
}
_EXAMPLES: dict[type, Kind] = {bool: "boolean", int: "number", float: "number"}  # text may describe any value

_FILLER = r"an?|the|this|these|following|exact|exactly|json|list|array|of|objects?|below|is|be|in|with"
_LIKENESS = r"like|shaped?|schema|structured?|form|format|formatted|template|example|e\.g"
_ANSWERING = r"return|output|answer|respond|reply|results?|give me"
_CUE = rf"{_LIKENESS}|{_ANSWERING}|as|json"
_INTRODUCES = re.compile(rf"\b(?:{_CUE})\b(?:\W+(?:{_CUE}|{_FILLER})\b)*+\W*$")
_SPEAKS_OF_THE_ANSWER = re.compile(rf"\b(?:{_ANSWERING}|as|json|shaped?|format|formatted|form|schema|structured?)\b")
_SPEAKS_OF_INPUT = re.compile(
    r"(?:(?<!should )(?<!must )\b(?:has|have|looks?)|\b(?:is|are|contains?|holds?|match(?:es|ing)?|against|such|input"
    r"|for|from|of|csv|yaml|xml|markdown|table|tagged|body|payload|same|my|lines|events|messages)"
    rf"|\S\.\w+)(?:\W+(?:{_FILLER})\b)*+\W*$"
)
_WORKS_ON_DATA = re.compile(
    r"\b(?:convert|transform|turn|parse|validate|check|pretty|reformat|flatten|fix|explain|post|send|given|i have"
    r"|describe|infer|what is the (?:shape|schema|structure|format)|is this)\b"
)
_POINTS_AT_DATA = re.compile(r"\b(?:this|these|following|below) (?!week|month|year|account|$)")
_BRACKET_OR_TEXT = re.compile(r'"[^"\n]{0,200}"|[][{}]')
_FIELD_NAME = re.compile(r"(?!(?:string|str)$)[^\W\d][\w -]*(?<!-\d)")  # not "<region>", "2026-01" or "us-east-1"
_MOST_CANDIDATES, _LONGEST, _BEFORE = 20, 3000, 200


def requested_shape(request: str) -> Shape | None:
    """The shape, or None if the request has none, or more than one."""
    shapes = []
    for start, end in itertools.islice(_bracketed(request), _MOST_CANDIDATES):
        node = _parsed(request[start:end])
        if node and _is_wish(node, request[max(0, start - _BEFORE) : start].lower()):
            shapes.append(_shape(node))
    return shapes[0] if len(shapes) == 1 else None


def _bracketed(text: str) -> Iterator[tuple[int, int]]:
    start = depth = 0
    for token in _BRACKET_OR_TEXT.finditer(text):
        if token[0] in "[{":
            start, depth = start if depth else token.start(), depth + 1
        elif token[0] in "]}" and depth:
            depth -= 1
            if not depth and token.end() - start <= _LONGEST:
                yield start, token.end()


def _parsed(source: str) -> ast.expr | None:
    """Python's grammar reads JSON, and the way people sketch it: single quotes, bare words, a trailing "..."."""
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(re.sub(r",\s*\.\.\.\s*}", ', "...": ...}', source), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return node if any(isinstance(part, ast.Dict) and part.keys for part in ast.walk(node)) else None


def _is_wish(node: ast.expr, before: str) -> bool:
    sentence = re.split(r"(?<!e\.g)[.?!]\s+(?=\w)", before)[-1]
    introduction = _INTRODUCES.search(sentence)
    opening, cue = (sentence[: introduction.start()], introduction[0]) if introduction else (sentence, "")
    if ASKS_FOR_CODE.search(before) or _is_json_schema(node):
        return False
    leaves = list(_leaves(node))
    typed = 2 * sum(_word(leaf) in _TYPE_WORDS for leaf in leaves) > len(leaves)
    answering = re.match(rf"as\b|.*\b(?:{_ANSWERING})\b", cue, re.S) and not opening.endswith("such ")
    if not answering and (_SPEAKS_OF_INPUT.search(opening) or _WORKS_ON_DATA.search(sentence)):
        return False
    if typed:
        return bool(cue) or not re.search(r"\b(?:this|these|following|in|to|on|with)\W*$", opening)
    # Example values look just like data, so they need a plainer introduction.
    if isinstance(node, ast.List) and len(node.elts) > 2:
        return False
    if _WORKS_ON_DATA.search(sentence) or _POINTS_AT_DATA.search(opening):
        return False
    likens = rf"\b(?:{_LIKENESS}|as)\b" if opening else rf"\w\W+(?:{_LIKENESS})\b|^format:"
    return bool(re.search(likens, cue) and _SPEAKS_OF_THE_ANSWER.search(sentence))


def _is_json_schema(node: ast.expr) -> bool:
    keys = set(map(_word, node.keys)) if isinstance(node, ast.Dict) else set()
    return "$schema" in keys or ("type" in keys and bool(keys & {"properties", "items"}))


def _leaves(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.Dict | ast.List):
        for part in node.values if isinstance(node, ast.Dict) else node.elts:
            yield from _leaves(part)
    else:
        yield node


def _shape(node: ast.expr, in_list: bool = False) -> Shape:
    if isinstance(node, ast.List):
        items = [_shape(item, in_list=True) for item in node.elts if _word(item) != "..."]
        return ListOf(items[0] if items and all(item == items[0] for item in items) else "any")
    if isinstance(node, ast.Dict):
        return _record(node, in_list)
    if (word := _word(node)) in ("true", "false"):
        return "boolean"
    example = node.value if isinstance(node, ast.Constant) else None
    return _TYPE_WORDS.get(word, _EXAMPLES.get(type(example), "any"))


def _record(node: ast.Dict, in_list: bool) -> Record:
    fields = {_name(key): _shape(value) for key, value in zip(node.keys, node.values, strict=True)}
    named = {name: shape for name, shape in fields.items() if _FIELD_NAME.fullmatch(name)}
    # In {"cat": 3, "dog": 2} the keys may be data too, and closing it would drop every other animal.
    only_examples = all(
        isinstance(part, ast.Constant | ast.Name) and _word(part) not in _TYPE_WORDS for part in node.values
    )
    may_be_mapping = not in_list and only_examples and len(set(fields.values())) == 1
    return Record(named, open=may_be_mapping or not named or len(named) < len(fields))


def _name(node: ast.expr | None) -> str:
    if isinstance(node, ast.Constant):
        return "..." if node.value is ... else node.value if isinstance(node.value, str) else ""
    return node.id if isinstance(node, ast.Name) else ""


def _word(node: ast.expr | None) -> str:
    return _name(node).strip("<>").lower()
