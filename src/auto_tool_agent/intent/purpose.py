"""Decides whether a reply with no code may stand as the answer. When in doubt it may not."""

import re

_NAMES_A_SOURCE = re.compile(r"https?://|(?<!\S)[~.]{0,2}/\w|\w\.[a-z][a-z0-9]{0,6}\b(?<!e\.g)(?<!i\.e)", re.I)
_OWN_OR_CURRENT = re.compile(
    r"\b(my|our|mine|(do|have|am|did) (i|we) (have|got|own|us\w+|run\w*|pay\w*|spen\w+)|this|these|here|there"
    r"|today|yesterday|now|current\w*|latest|last|recent\w*|(big|larg|small|old|new)est)\b",
    re.I,
)
_ASKS_FOR_KNOWLEDGE = re.compile(
    r"\W*(please )?(hi|hello|hey|thanks|say|explain|define|translate|tell me (about|a)|who (are you|is|was|wrote)"
    r"|write (a|an) |what can you|what (is|does|was)|what's|what are (?!the\b)|why (is|are|do|does)"
    r"|how (do|does|can|to|should)|when (is|was|did|should)|where is)",
    re.I,
)
_IS_CONCEPTUAL = re.compile(
    r"\b(what(?: is|'s) an?|difference between|define|what does .* (mean|stand for)\W*$|how (do|can) i"
    r"|explain (what an?|how .* works?))\b|^\W*(what is|explain) (aws |amazon )?\w+\W*$",
    re.I,
)
_NAMES_DATA = re.compile(
    r"\b(aws|account|region|bucket|instance|volume|queue|function|table|database|cluster|user|role|group|vpc|subnet"
    r"|log|file|folder|row|bill|cost|size|total|sum|average|mean|median|data|alarm|count|number|status|s3|ec2|iam|rds|lambda)s?\b",
    re.I,
)
_ASKS_FOR_FINDINGS = re.compile(
    r"\b(why|explain|summar\w+|review|diagnose|investigate|analy[sz]e|assess|recommend|suggest|should|wrong|cause)\b",
    re.I,
)
_OWN_DATA = re.compile(r"\b(my|our) (\w+ )?(aws|account|bucket|instance|volume|queue|database|cluster)s?\b", re.I)
_ASKS_FOR_WRITING = re.compile(
    r"\W*(please )?(write|draft|generate|create|make|code|explain|translate|how (do|can|to))\b", re.I
)
_PROMISES_WORK = re.compile(r"\b(let me|let's|i('ll| will| need to| am going to| would need))\b", re.I)


def may_stand(request: str, prose: str) -> bool:
    """True for a question of knowledge with a finished answer, such as "What is an S3 bucket?"."""
    if not _is_finished(prose) or _NAMES_A_SOURCE.search(request) or _OWN_OR_CURRENT.search(request):
        return False
    return bool(
        _IS_CONCEPTUAL.search(request) or (_ASKS_FOR_KNOWLEDGE.match(request) and not _NAMES_DATA.search(request))
    )


def is_about_an_attachment(request: str, prose: str) -> bool:
    """True for a finished answer to a request that names none of the user's other data."""
    return _is_finished(prose) and not _OWN_DATA.search(request)


def is_finding(request: str, prose: str) -> bool:
    """True for a finished explanation of data that the model has looked at, where the request asks for one."""
    return bool(_ASKS_FOR_FINDINGS.search(request)) and _is_finished(prose)


def asks_for_writing(request: str) -> bool:
    return bool(_ASKS_FOR_WRITING.match(request))


def asks_for_words(request: str) -> bool:
    """Whether the answer is a text of the model's own, and not data."""
    return asks_for_writing(request) or bool(_ASKS_FOR_FINDINGS.search(request))


def _is_finished(prose: str) -> bool:
    return (
        bool(prose) and not _PROMISES_WORK.search(prose[:200].replace("me know", "")) and "final_answer(" not in prose
    )
