"""Tells whether two requests ask the same but for their values. When in doubt, they do not.

Only filler is dropped, and only sure synonyms are joined. Any other word counts, and so does the order of the words:
"users without groups" are not "groups without users".
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from auto_tool_agent.intent.values import Value, pieces_of
from auto_tool_agent.tools.aws import singular

_FILLER = "a an are do does has have in is of our please that the there we which whose with"
_OPENINGS = """
    all can could display fetch find get give i list me my need print return see show tell us want was were what what's
    would you
"""
"""These are filler only before the subject: a "list price" is no price, and "all tags" are not "any tags"."""
_ASKS_WHETHER = re.compile(r"\W*(is|are|do|does|has|have|was|were)\b", re.I)
_RANKS = re.compile(r"(?<!at )\b(\w+est|most|least|top|first|last|worst)\b", re.I)
_SYNONYMS = {
    ">=": r"at least|no less than|not less than|no fewer than|greater than or equal to",
    "<=": r"at most|no more than|not more than|less than or equal to",
    ">": r"(more|greater|higher|larger|bigger) than|over|above|exceed(s|ing)?",
    "<": r"(less|fewer|lower|smaller) than|under|below",
    "count": r"how many|(total )?number of|count",
    "sum": r"total|sum|add up",
    "mean": r"average|mean",
    "per": r"per|(for|of|in) (each|every)|(grouped|broken down) by",
    "not": r"without|(with|have|has) no|(do not|don't|does not|doesn't) have|lack(s|ing)?|(that )?(are|is) missing",
    "": r"^(calculate|compute|work out)",
}
_SYNONYM = re.compile("|".join(rf"(?<!\S)(?P<s{n}>{words})(?!\S)" for n, words in enumerate(_SYNONYMS.values())))
_SIGNS = re.compile(r"[^\s,.?:;\"'`]+")
_A_SERVICE = re.compile("s3|ec2|route53", re.I)
_FIGURES = {"count", "sum", "mean"}


@dataclass(frozen=True)
class Term:
    meaning: str
    """The same for words that mean the same. Empty for a value."""
    piece: Value | None = None
    """None for what several words, or a sign, say."""


def gist_of(request: str) -> list[Term]:
    """What it asks for, then how that is grouped, then the one source that it names."""
    terms = _terms(request)
    sources = [term for term in terms if term.piece and term.piece.kind in ("path", "url")]
    if len(sources) == 1:
        at = terms.index(sources[0])
        start = at - (at > 0 and terms[at - 1].meaning in ("from", "for", "at"))
        terms = [*terms[:start], *terms[at + 1 :], terms[at]]
    meanings = [term.meaning for term in terms]
    if len(_FIGURES.intersection(meanings)) == 1 and meanings[0] in _FIGURES and meanings.count("by") == 1:
        at = meanings.index("by")
        if at == len(terms) - 2 - len(sources) and not meanings[at - 1].endswith("ed"):  # not "sorted by", "owned by"
            terms[at] = Term("per")
    if meanings[:1] == ["per"] and meanings[2:3] and meanings[2] in _FIGURES:  # "For each team, the total cost"
        end = len(terms) - (len(sources) == 1)
        terms = [*terms[2:end], *terms[:2], *terms[end:]]
    return terms


def _terms(request: str) -> list[Term]:
    pieces = pieces_of(request)
    spoken: list[tuple[str, Value | None]] = []
    for before, piece in zip([None, *pieces], [*pieces, None], strict=True):
        between = request[before.end if before else 0 : piece.start if piece else len(request)]
        spoken += [(sign, None) for sign in _SIGNS.findall(between)] if pieces else []
        if piece:
            spoken.append((piece.text.lower().replace("\u2019", "'") if piece.kind == "word" else "\0", piece))
    text, at = " ".join(word for word, _ in spoken), 0
    terms = [Term("whether")] if pieces and _ASKS_WHETHER.match(request) else []
    plain = str if _RANKS.search(request) else singular  # "the largest file" is one, and "the largest files" are more
    while at < len(spoken):
        word, piece = spoken[at]
        if found := _SYNONYM.match(text, sum(len(earlier) + 1 for earlier, _ in spoken[:at])):
            meaning = next(meaning for n, meaning in enumerate(_SYNONYMS) if found[f"s{n}"])
            terms += [Term(meaning)] if meaning else []
            at += len(found[0].split())
            continue
        so_far = {one.meaning for one in terms} - {"", "from"}
        is_opening = not so_far or (word == "all" and so_far <= _FIGURES)
        is_filler = word in _FILLER.split() or (is_opening and word in _OPENINGS.split())
        is_filler |= word in ("all", "my") and at > 0 and spoken[at - 1][0] == "of"
        is_a_name = piece and at > 0 and word != "i" and piece.text != piece.text.lower()  # as a grade A is
        if is_a_name or not is_filler:
            terms.append(Term("" if word == "\0" else plain(word), piece))
        at += 1
    return terms


def paired(earlier: str, later: str, exact: Collection[Value | None] = ()) -> list[tuple[Value, Value]] | None:
    """Each value or word of the earlier request that the later has changed. None if they differ in any other way.

    The words in `exact` are values of the code's, so even another case or a plural is a change.
    """
    first, second = gist_of(earlier), gist_of(later)
    if not first or len(first) != len(second):
        return None
    changes = []
    for old, new in zip(first, second, strict=True):
        if old.meaning and old.meaning == new.meaning and not (old.piece and old.piece in exact):
            continue
        if not (old.piece and new.piece):
            return None
        is_one_service = _A_SERVICE.fullmatch(old.piece.text) and old.piece.text.lower() == new.piece.text.lower()
        if old.piece.value != new.piece.value and (old.piece in exact or not is_one_service):
            changes.append((old.piece, new.piece))
    return changes


def changed_values(earlier: str, later: str) -> list[tuple[Value, Value]]:
    """The strict case: empty unless every word and sign is the same, and each other value is of the same kind."""
    first, second = pieces_of(earlier), pieces_of(later)
    if len(first) != len(second) or _frame(earlier, first) != _frame(later, second):
        return []
    return [(old, new) for old, new in zip(first, second, strict=True) if old.text != new.text]


def _frame(request: str, pieces: list[Value]) -> list[str]:
    """The request with its kind in the place of each value."""
    for piece in (piece for piece in reversed(pieces) if piece.kind != "word"):
        held = request[piece.start : piece.end].replace(piece.text, f"\0{piece.kind}\0", 1)
        request = request[: piece.start] + held + request[piece.end :]
    return request.split()
