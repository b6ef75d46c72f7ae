"""What kind of question a request is: its form, which picks a worked example, and what it asks in an audit."""

import re
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.intent.words import Words, stems

_COUNT = r"\b(how many|count|number of)\b"
_NOT = r"\b(without|w/o|not|no|{})\b|n't\b"
_CONDITION = r"\b(which|that|whose|where|without|not|no|never|only|than|un\w+ed|{}|find)\b|n't\b"
_ROW_BEFORE = (
    r"\b(previous|preceding|consecutive|successive)\b|\b(?P<unit>\w+)[ -](over|on)[ -](?P=unit)\b"
    r"|\bthe \w+ (just |directly )?before\b(?! (?!(it|that|in|them|this|him|her|for|and|by|was|at)\b)\w)"
    r"|\b(?P<step>day|week|month|year|close|reading)[ -]to[ -](?P=step)\b|\b(last two|two (latest|most recent))\b"
    r"|\b(an?|one) (hour|day|week|month|year) (earlier|before)\b|\bpredecessor"
    r"|\b(one-day|daily|weekly|monthly|yearly|(bigg|larg|great|steep|sharp)est) (\w+ )?"
    r"(gain|rise|fall|drop|change|jump|increase|decrease|growth)"
    r"|\bbetween two \w+(?=.*\b(days|hours|minutes)\b)"
    r"|\bthan\b.{0,50}\b(before|earlier|last time)\b(?! (?!it\b|that\b|them\b)\w)"
    r"|\b(is|are|has|gives|shows|holds|keeps|records) (only )?(an? |the )?(cumulative|running totals?)\b"
    r"|\b(odometer|counter|lifetime|running total|cumulative|meter)\b(?=.*\b(in|during) (each|every) \w)"
    r"|\b(than|from|to|with|since|on|over|minus|of|against) (\w+ )?the (prior|(row|line|one) above)\b"
    r"|\bone (\w+[ -]){1,6}(the|its|their) (next|following)\b|\b(gap|interval|days|time)s?\b,? (\w+,? ){0,2}between\b"
)
_EXTREME = r"\b((?<!\bat )most|max\w*|(bigg|larg|great|steep|sharp|high|furth|farth|long|fast)est)\b"
_NEIGHBOUR = r"\b(right|just|directly|immediately|comes?|came|(is|was) listed|row|line|entry) ({}) (?!it\b)\S"
_A_MEASURE = r"(k[gm]|kwh|[gt]b|miles|hours|minutes|percent|(kilo\w*|gram|met(re|er)|lit(re|er)|tonne)s)\b"
_A_COUNT = rf"\b(how (many(?! {_A_MEASURE})|often)|count|(?<!mean )(?<!average )(?<!median )(?<!total )number of)\b"
_STATISTIC = r"\b(average|avg|mean|median|typical\w*)\b"
_MISSING = r"\b(missing|blanks?|empty|null|incomplete|gaps)\b"
_OF_GROUPS = r"\b(per|each|every|by)\b"
_SHARE = r"\b((?<!\d )percent(age)?|share|proportion|fraction)\b|\bwhat %|% of\b"
_A_PERIOD = r"(day|week|month|quarter|year|hour|date|row|line|entry|reading|time)"
_OF_SUBJECTS = rf"\b(each|every|per) (?!{_A_PERIOD}\b)"
_DAYS_BETWEEN = rf"^(?=.*\b(days|gap|interval|wait)\b)(?=.*\bbetween\b)(?=.*({_ROW_BEFORE}))"
_FORMS = {
    "one count": r"^\W*(how many|count|what is the (number|total))\b(?!.*\b(per|each|by|and)\b)",
    "count": _COUNT,
    "no count": rf"^(?!.*{_COUNT})",
    "count or size": r"\b(how many|count|number of|total|size)\b",
    "count per group": rf"{_COUNT}.*\b(per|each|by)\b|\b(per|each)\b.*{_COUNT}",
    "sum per group": r"\b(total|sum|how much)\b.*\b(per|each|by)\b|\b(per|each)\b.*\b(total|sum|how much)\b",
    "statistic per group": r"\b(max\w*|min|minimum|\w+est)\b.*\b(per|each)\b"
    rf"|{_STATISTIC}.*{_OF_GROUPS}|\b(per|each|every)\b.*{_STATISTIC}",
    "best group": r"^(?!.*\b(each|top|\d+ \w+s)\b)(?=.*\b(which|what|who)\b)"
    rf"(.*\b(\w+est (total|sum|count|number of)|(the most|fewest) \w+s)\b|(?=.*{_STATISTIC}).*\b(\w\w+est|most)\b)",
    "group with most missing": rf"^(?=.*(?<!\bat )\b(most|fewest|least)\b)(?=.*{_MISSING})",
    "missing per column": rf"^(?=.*\b(each|every|which|per|by) (of the )?(column|field)s?\b)(?=.*{_MISSING})",
    "incomplete rows": rf"\b(in)?complete\b|^(?=.*\b(at least one|any|one or more|no) (\w+ )?(field|column|value|cell))"
    rf"(?=.*{_MISSING})",
    "against a statistic": rf"\b(above|below|over|under|than|exceeds?) (the )?(overall )?{_STATISTIC}",
    "share": _SHARE,
    "share per group": rf"^(?=.*({_SHARE}))(?=.*{_OF_GROUPS})",
    "statistic of totals": rf"^(?!.*\beach\b)(?=.*{_STATISTIC})"
    r".*\b(total\b.*\bper|totals?\W*$|(daily|weekly|monthly) total|(per|a) \w+,? on average|on average,.*\bper)\b",
    "statistic per period": rf"^(?!.*\beach\b)(?=.*{_STATISTIC})"
    r"(.*\b(daily|weekly|monthly) total|(?=.*\b(how m\w+|total|number of)\b).*\b(per|a) (day|week|month)\b)",
    "a count": rf"^(?!.*\b(per|each|by)\b)(?!.*\b(altogether|together|in total|in all)\b).*{_A_COUNT}",
    "statistic": r"\b(average|avg|mean|median|deviation|variance|percentile|correlation)\b",
    "median": r"\bmedian\b",
    "median per group": r"^(?=.*\bmedian\b).*\b(per|each|by)\b",
    "row before": _ROW_BEFORE,
    "neighbours": f"{_ROW_BEFORE}|{_NEIGHBOUR.format('after|below|behind|following|before|above|ahead of')}",
    "days between rows": _DAYS_BETWEEN,
    "days between rows per group": rf"^(?=.*{_OF_SUBJECTS})(?={_DAYS_BETWEEN})",
    "statistic of changes": rf"^(?=.*{_STATISTIC})(?=.*({_ROW_BEFORE}))",
    "count of changes": rf"^(?!.*\b(each|every)\b)(?=.*{_A_COUNT})(?=.*({_ROW_BEFORE}))",
    "change per group": rf"^(?=.*{_OF_SUBJECTS})(?=.*({_EXTREME}|{_STATISTIC}|{_A_COUNT}))"
    rf"(?=.*({_ROW_BEFORE}))",
    "each change": rf"^(?=.*\b(each|every)\b)(?=.*({_ROW_BEFORE}))",
    "largest fall": rf"^(?=.*{_EXTREME})(?=.*\b(fall|fell|drop|decreas|declin|los[est]))(?=.*({_ROW_BEFORE}))",
    "largest rise": rf"^(?=.*{_EXTREME})(?=.*({_ROW_BEFORE}))",
    "just after": _NEIGHBOUR.format("after|below|behind|following"),
    "just before": _NEIGHBOUR.format("before|above|ahead of|preceding") + r"|\bone (row|line|place) (up|above)",
    "about each file": r"\b(each|every|per|which|by|many|list) (\w+ ){0,2}files?\b|\b(each|which) of\b",
    "groups": r"\b(per|each|by)\b",
    "groups or total": r"\b(per|each|by|total)\b",
    "figure": r"\b(how (many|much|long|far)|count|number of|total|sum|average|mean|add up)\b",
    "no figure": r"^(?!.*\b(how many|count|number of|total|sum|per|by|most)\b)",
    "ranking": r"\b(top|bottom|(?<!\bat )(most|least)|fewest)\b"
    r"|\b(high|low|larg|small|bigg|long|short|slow|fast|old|new|cheap|heavi|light|tall|young|earli|lat)est\b",
    "filter": _CONDITION.format(r"missing|[a-z]+-[0-9a-f]{17}"),
    "selection": r"\b(which|that|whose|where|only|find)\b",
    "lacks": _NOT.format("lacks?|lacking|missing"),
    "lacks a value": _NOT.format(
        r"lack\w*|missing|blanks?|empty|never|neither|nobody|nothing|none|yet|null|incomplete|gaps|un\w+ed"
        r"|unknown|absent|short of|await\w*|forgot\w*|omitted|still (need|to|waiting|owe)\w*"
    ),
    "is empty": _NOT.format("lacks?|lacking|missing|empty|unused"),
    "is unused": _NOT.format("unused"),
    "each with its own": "^(?!.*(" + _CONDITION.format(r"disabled|missing|lack\w*") + r")).*\b(each|every|their|its)\b",
    "in c": r"\bc\b(?!#)",
    "in cpp": r"c\+\+|\bcpp\b",
    "in bash": r"\b(bash|shell)\b",
    "in go": r"\b((in|a|using) go|go program|golang)\b",
    "in java": r"\bjava\b",
    "in javascript": r"\b(javascript|node|nodejs|js)\b",
    "in pascal": r"\b(pascal(?!.s)|delphi)\b",
    "in php": r"\bphp\b",
    "in rust": r"\brust\b",
}

_PUBLIC = (
    "public publicly open anyone anybody anywhere everyone world internet exposed unrestricted anonymous anonymously"
)
_RIGHTS = "allow permit permission grant admin administrator administrative privilege wildcard action"
_FUTURE = "expire expiry next until left remaining"


def has_form(request: str, form: str) -> bool:
    return bool(re.search(_FORMS[form], request, re.I))


def says(pattern: str) -> cached_property[bool]:
    """A property of something with a `text`: whether that holds the pattern."""
    return cached_property(lambda reading: bool(re.search(pattern, reading.text, re.I)))


def _speaks_of(words: str, or_pattern: str = r"(?!)") -> property:
    wanted = set(stems(words))
    return property(lambda audit: bool(audit.words.telling & wanted or re.search(or_pattern, audit.words.text)))


@dataclass(frozen=True)
class Audit:
    """Which of the things that audits look at a request speaks of."""

    words: Words

    an_address = _speaks_of("", r"(?i)\b(?!0\.0\.0\.0)\d+(\.\d+){3}\b|\b[0-9a-f]{4}:[0-9a-f]*:")
    the_internet = _speaks_of(_PUBLIC, r"0\.0\.0\.0")
    traffic = _speaks_of(f"{_RIGHTS} port ingress inbound incoming traffic reachable")
    outbound_traffic = _speaks_of("egress outbound outgoing")
    anyone = _speaks_of(_PUBLIC, r"\*")
    other_accounts = _speaks_of("other another cross external outside foreign third shared")
    actions = _speaks_of(_RIGHTS, r"\*|\w:[A-Z]")
    days = _speaks_of(f"day week month year age ago old older {_FUTURE}")
    the_future = _speaks_of(_FUTURE)
