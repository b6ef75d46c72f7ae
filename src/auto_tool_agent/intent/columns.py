"""Reads "with columns a, b" and its everyday spellings from a request."""

import itertools
import re

# A request for a program speaks of that program's data, not of the answer.
ASKS_FOR_CODE = re.compile(
    r"\b(?:write|create|generate|define|implement|build|make)\s+(?:\S+\s+){0,3}?"
    r"(?:function|script|program|class|dataclass|model|interface|struct|schema|query|sql|migration|form|endpoint)\b",
    re.I,
)
SENTENCE_END = re.compile(r"[.?!;](?:\s|$)|\n")

_FILLER = r"(?:(?:only|just|exactly|the|these|following|a single|one|two|three|four|five|six|\d{1,2}) ){0,4}"
_CUE = re.compile(
    rf"\b(?:with|show|showing|return|output|print|give(?: me)?|select|keep|(?:use|using|include)(?= only| just)) "
    rf"{_FILLER}(?:column|field)s?\b(?: (?:named|called))? ?:?"
    rf"|\b(?:(?:use|using|include|the) {_FILLER})?(?:output )?(?:columns|fields)"
    r"(?: ?[:=]| (?:should|must) be\b:?)",
    re.I,
)
_FILE = r"\S+\.(?:csv|tsv|xlsx?|jsonl?|parquet|db)\b"
# What stands before a cue that describes the input, a search, or work to be done on columns.
_NOT_THE_ANSWER = re.compile(
    r"\b(?:(?:i|we) have|given|here is|there is|attached)\b[^?!]*$"
    rf"|(?:^|\b(?:read|load|open|parse|take|use|using|create|(?:write|save)\b.*) |^(?:in|from|for) )"
    rf"(?:(?:a|an|the|my) )?(?:\w+ )?{_FILE}[ ,(]*$"
    r"|\b(?:read|load|open|parse|which|find|how many|is there|are there)\b(?: \S+){0,3}? "
    r"(?:files?|tables?|sheets?|csvs?)(?: \S+){0,3}[ ,(]*$"
    r"|\b(?:how many|count)(?: the| all)? \w+(?: (?:in|of) \S+)? $"
    r"|\b(?:has|have|contains?|its|drop|remove|delete|hide|exclude|except|ignore|skip|without|not|don't|never|add|sum"
    r"|total|average|rename|swap|merge|join|compare|multiply|sort|group|by|on|of|in|input|missing|required)"
    r"(?: (?:up|the|these|those|following|it|them))* $",
    re.I,
)
_QUOTED = r"\"[^\"\n]+\"|`[^`\n]+`|'[^'\n]+'|\u201c[^\u201d\n]+\u201d|\u2018[^\u2019\n]+\u2019"
_TOKEN = re.compile(rf"{_QUOTED}|\w+(?:[-./:']\w+)*|\S|\n")
_BULLET = re.compile(r"\n\s?(?:[-*]|\d+[.)]) ")
_ASIDE = re.compile(r"(?<=[\w\"'`]) \([^()]*\)")
_PREPOSITION = r"in|for|from|as|per|with|at|on|to|by|across|within|since|over"
_MORE_SENTENCE = re.compile(
    r"(?:please|only|then|sorted|ordered|grouped|ranked|limited|filtered|descending|ascending"
    r"|nothing|top \d+|(?!and)\w+ first(?! \w))\b"
    rf"|(?:{_PREPOSITION}|where|that|which|if|when|but|so|using|excluding|including|save|write|show|put|skip|return"
    r"|give|keep|exclude|include|no|one|sort(?! key)"
    r"|(?:order|group|limit|format|output)(?= (?:by|it|them|to|as|the)\b))"
    r" (?!and\b)[\w\"'`]",
    re.I,
)
_NOT_IN_A_NAME = re.compile(
    r"^of |\b(?:the|an?|it|them|its|their|each|all|is|are|or|not|etc|like|such|empty|missing|null|blank|equal|set"
    r"|swapped|removed|dropped|added|renamed|merged|combined|summed|hidden|reversed)\b",
    re.I,
)
_MOST_CUES, _BEFORE, _AFTER, _MOST_WORDS = 20, 200, 1500, 3


def requested_columns(request: str) -> tuple[str, ...]:
    """The names, or none if the request has no list of them, or more than one."""
    text = re.sub(r"[^\S\n]+", " ", request)
    found = {_columns_at(cue) for cue in itertools.islice(_CUE.finditer(text), _MOST_CUES)} - {()}
    return found.pop() if len(found) == 1 else ()


def _columns_at(cue: re.Match[str]) -> tuple[str, ...]:
    before = cue.string[max(0, cue.start() - _BEFORE) : cue.start()]
    sentence = SENTENCE_END.split(before)[-1].lstrip()
    # A bare "Columns:" belongs to the sentence before it.
    if ASKS_FOR_CODE.search(before) or _NOT_THE_ANSWER.search(sentence or before):
        return ()
    listing = _ASIDE.sub("", _BULLET.sub(", ", cue.string[cue.end() : cue.end() + _AFTER]))
    names = _names(listing.lstrip(" \n,[("))
    bare = [name for name in names if not re.fullmatch(_QUOTED, name)]
    phrases = [name for name in bare if " " in name]
    if any(len(name.split()) > _MOST_WORDS or "_" in name or _NOT_IN_A_NAME.search(name) for name in phrases):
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
    for token in _TOKEN.finditer(listing):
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
        elif _MORE_SENTENCE.match(rest):
            clause = SENTENCE_END.split(rest)[0]
            if not closing and re.match(rf"(?:{_PREPOSITION}) \w+(?:,| and) (?!sort|order)", clause, re.I):
                return []  # "size in bytes, region"
            break
        elif len(word) > 1 or word.isalnum():
            items[-1].append(word)
        else:
            return []
    return [" ".join(words) for words in items if words]
