"""Reads the form that a request asks of its answer: "with columns a, b", or a shape such as [{"name": "string"}]."""

import ast
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

# The long patterns stay texts until a cue needs them, since every replay imports this module.
# A request for a program speaks of that program's data, not of the answer.
_ASKS_FOR_CODE = (
    r"(?i)\b(?:write|create|generate|define|implement|build|make)\s+(?:\S+\s+){0,3}?"
    r"(?:function|script|program|class|dataclass|model|interface|struct|schema|query|sql|migration|form|endpoint)\b"
)
SENTENCE_END = re.compile(r"[.?!;](?:\s|$)|\n")

_FILLER = r"(?:(?:only|just|exactly|the|these|following|a single|one|two|three|four|five|six|\d{1,2}) ){0,4}"
_CUE = (
    rf"(?i)\b(?:with|show|showing|return|output|print|give(?: me)?|select|keep|(?:use|using|include)(?= only| just)) "
    rf"{_FILLER}(?:column|field)s?\b(?: (?:named|called))? ?:?"
    rf"|\b(?:(?:use|using|include|the) {_FILLER})?(?:output )?(?:columns|fields)"
    r"(?: ?[:=]| (?:should|must) be\b:?)"
)
_FILE = r"\S+\.(?:csv|tsv|xlsx?|jsonl?|parquet|db)\b"
# What stands before a cue that describes the input, a search, or work to be done on columns.
_NOT_THE_ANSWER = (
    r"(?i)\b(?:(?:i|we) have|given|here is|there is|attached)\b[^?!]*$"
    rf"|(?:^|\b(?:read|load|open|parse|take|use|using|create|(?:write|save)\b.*) |^(?:in|from|for) )"
    rf"(?:(?:a|an|the|my) )?(?:\w+ )?{_FILE}[ ,(]*$"
    r"|\b(?:read|load|open|parse|which|find|how many|is there|are there)\b(?: \S+){0,3}? "
    r"(?:files?|tables?|sheets?|csvs?)(?: \S+){0,3}[ ,(]*$"
    r"|\b(?:how many|count)(?: the| all)? \w+(?: (?:in|of) \S+)? $"
    r"|\b(?:has|have|contains?|its|drop|remove|delete|hide|exclude|except|ignore|skip|without|not|don't|never|add|sum"
    r"|total|average|rename|swap|merge|join|compare|multiply|sort|group|by|on|of|in|input|missing|required)"
    r"(?: (?:up|the|these|those|following|it|them))* $"
)
_QUOTED = r"\"[^\"\n]+\"|`[^`\n]+`|'[^'\n]+'|\u201c[^\u201d\n]+\u201d|\u2018[^\u2019\n]+\u2019"
_TOKEN = rf"{_QUOTED}|\w+(?:[-./:']\w+)*|\S|\n"
_BULLET = r"\n\s?(?:[-*]|\d+[.)]) "
_ASIDE = r"(?<=[\w\"'`]) \([^()]*\)"
_PREPOSITION = r"in|for|from|as|per|with|at|on|to|by|across|within|since|over"
_MORE_SENTENCE = (
    r"(?i)(?:please|only|then|sorted|ordered|grouped|ranked|limited|filtered|descending|ascending"
    r"|nothing|top \d+|(?!and)\w+ first(?! \w))\b"
    rf"|(?:{_PREPOSITION}|where|that|which|if|when|but|so|using|excluding|including|save|write|show|put|skip|return"
    r"|give|keep|exclude|include|no|one|sort(?! key)"
    r"|(?:order|group|limit|format|output)(?= (?:by|it|them|to|as|the)\b))"
    r" (?!and\b)[\w\"'`]"
)
_NOT_IN_A_NAME = (
    r"(?i)^of |\b(?:the|an?|it|them|its|their|each|all|is|are|or|not|etc|like|such|empty|missing|null|blank|equal|set"
    r"|swapped|removed|dropped|added|renamed|merged|combined|summed|hidden|reversed)\b"
)
_MOST_CUES, _BEFORE, _AFTER, _MOST_WORDS = 20, 200, 1500, 3


def requested_columns(request: str) -> tuple[str, ...]:
    """The names, or none if the request has no list of them, or more than one."""
    if not re.search("(?i)column|field", request):
        return ()
    text = re.sub(r"[^\S\n]+", " ", request)
    found = {_columns_at(cue) for cue in itertools.islice(re.finditer(_CUE, text), _MOST_CUES)} - {()}
    return found.pop() if len(found) == 1 else ()


def _columns_at(cue: re.Match[str]) -> tuple[str, ...]:
    before = cue.string[max(0, cue.start() - _BEFORE) : cue.start()]
    sentence = SENTENCE_END.split(before)[-1].lstrip()
    # A bare "Columns:" belongs to the sentence before it.
    if re.search(_ASKS_FOR_CODE, before) or re.search(_NOT_THE_ANSWER, sentence or before):
        return ()
    listing = re.sub(_ASIDE, "", re.sub(_BULLET, ", ", cue.string[cue.end() : cue.end() + _AFTER]))
    names = _names(listing.lstrip(" \n,[("))
    bare = [name for name in names if not re.fullmatch(_QUOTED, name)]
    phrases = [name for name in bare if " " in name]
    if any(len(name.split()) > _MOST_WORDS or "_" in name or re.search(_NOT_IN_A_NAME, name) for name in phrases):
        return ()
    if phrases and any("_" in name or name not in bare for name in names):
        return ()  # beside names spelt with care, loose words are the rest of the sentence
    if any(name.lower() in ("etc", "others", "more") for name in bare):
        return ()
    # "With columns aligned" and "with column x" (among others) are not lists of one.
    if len(names) == 1 and not re.search(r"only|just|single|one|:" if bare else r"only|just|s\b", cue[0], re.I):
        return tuple(names) if "_" in names[0] and re.search(r"s\b", cue[0]) else ()
    return tuple(dict.fromkeys(name if name in bare else name[1:-1] for name in names))


def _names(listing: str) -> list[str]:
    """The items of the list that opens the text; none if its end is in doubt, as half a list would drop columns."""
    items: list[list[str]] = [[]]
    closing = False  # after "and" comes the last name
    for token in re.finditer(_TOKEN, listing):
        word, rest = token[0], listing[token.start() :]
        if word == "\n" and not items[-1]:
            continue
        if word in ".;?!\n)]" or (word == "," and closing):
            if rest.startswith(".."):
                return []
            break
        if word.lower() in (",", "and", "&"):
            closing = word != ","
            items.append([])
        elif re.match(_MORE_SENTENCE, rest):
            clause = SENTENCE_END.split(rest)[0]
            if not closing and re.match(rf"(?:{_PREPOSITION}) \w+(?:,| and) (?!sort|order)", clause, re.I):
                return []  # "size in bytes, region"
            break
        elif len(word) > 1 or word.isalnum():
            items[-1].append(word)
        else:
            return []
    return [" ".join(words) for words in items if words]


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

_SHAPE_FILLER = r"an?|the|this|these|following|exact|exactly|json|list|array|of|objects?|below|is|be|in|with"
_LIKENESS = r"like|shaped?|schema|structured?|form|format|formatted|template|example|e\.g"
_ANSWERING = r"return|output|answer|respond|reply|results?|give me"
_SHAPE_CUE = rf"{_LIKENESS}|{_ANSWERING}|as|json"
_INTRODUCES = rf"\b(?:{_SHAPE_CUE})\b(?:\W+(?:{_SHAPE_CUE}|{_SHAPE_FILLER})\b)*+\W*$"
_SPEAKS_OF_THE_ANSWER = rf"\b(?:{_ANSWERING}|as|json|shaped?|format|formatted|form|schema|structured?)\b"
_SPEAKS_OF_INPUT = (
    r"(?:(?<!should )(?<!must )\b(?:has|have|looks?)|\b(?:is|are|contains?|holds?|match(?:es|ing)?|against|such|input"
    r"|for|from|of|csv|yaml|xml|markdown|table|tagged|body|payload|same|my|lines|events|messages)"
    rf"|\S\.\w+)(?:\W+(?:{_SHAPE_FILLER})\b)*+\W*$"
)
_WORKS_ON_DATA = (
    r"\b(?:convert|transform|turn|parse|validate|check|pretty|reformat|flatten|fix|explain|post|send|given|i have"
    r"|describe|infer|what is the (?:shape|schema|structure|format)|is this)\b"
)
_POINTS_AT_DATA = r"\b(?:this|these|following|below) (?!week|month|year|account|$)"
_BRACKET_OR_TEXT = re.compile(r'"[^"\n]{0,200}"|[][{}]')
_FIELD_NAME = r"(?!(?:string|str)$)[^\W\d][\w -]*(?<!-\d)"  # not "<region>", "2026-01" or "us-east-1"
_MOST_CANDIDATES, _LONGEST = 20, 3000


def requested_shape(request: str) -> Shape | None:
    """The shape, or None if the request has none, or more than one."""
    shapes = []
    for start, end in itertools.islice(_bracketed(request), _MOST_CANDIDATES):
        node = _parsed(request[start:end])
        if node and _is_requested(node, request[max(0, start - _BEFORE) : start].lower()):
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


def _is_requested(node: ast.expr, before: str) -> bool:
    sentence = re.split(r"(?<!e\.g)[.?!]\s+(?=\w)", before)[-1]
    introduction = re.search(_INTRODUCES, sentence)
    opening, cue = (sentence[: introduction.start()], introduction[0]) if introduction else (sentence, "")
    if re.search(_ASKS_FOR_CODE, before) or _is_json_schema(node):
        return False
    leaves = list(_leaves(node))
    typed = 2 * sum(_word(leaf) in _TYPE_WORDS for leaf in leaves) > len(leaves)
    answering = re.match(rf"as\b|.*\b(?:{_ANSWERING})\b", cue, re.S) and not opening.endswith("such ")
    if not answering and (re.search(_SPEAKS_OF_INPUT, opening) or re.search(_WORKS_ON_DATA, sentence)):
        return False
    if typed:
        return bool(cue) or not re.search(r"\b(?:this|these|following|in|to|on|with)\W*$", opening)
    # Example values look just like data, so they need a plainer introduction.
    if isinstance(node, ast.List) and len(node.elts) > 2:
        return False
    if re.search(_WORKS_ON_DATA, sentence) or re.search(_POINTS_AT_DATA, opening):
        return False
    likens = rf"\b(?:{_LIKENESS}|as)\b" if opening else rf"\w\W+(?:{_LIKENESS})\b|^format:"
    return bool(re.search(likens, cue) and re.search(_SPEAKS_OF_THE_ANSWER, sentence))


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
    named = {name: shape for name, shape in fields.items() if re.fullmatch(_FIELD_NAME, name)}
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
