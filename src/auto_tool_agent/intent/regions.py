"""The AWS regions that a request names, which are its scope unless --region gives one."""

import re

_REGION = re.compile(
    r"(?<![\w./:-])((?:us|eu|ap|sa|ca|me|af|il|mx|cn)(?:-gov)?-(?:central|(?:north|south)?(?:east|west)?)-\d)[a-f]?"
    r"(?![\w/-]|\.\w)",
    re.I,
)
_EVERYWHERE = re.compile(
    r"\b((all|every|each|any|whichever|whatever)( (of )?(the|my|our|enabled|active|available|aws))* regions?"
    r"|(across|per|by|in which|in what)( (aws|the|my|our))* regions?|(which|what|how many) (aws )?regions"
    r"|region by region|everywhere|worldwide"
    r"|(outside|except|other than|apart from|not|aren't|isn't)( (located|in|of|the|region))* [a-z]{2}(-[a-z]+)+-\d)",
    re.I,
)
_UNDERSTOOD = re.compile(
    r"\b(this|current|default|same|home) (aws )?region\b|\b(multi|cross|single)[- ]region(al)?\b"
    r"|(\b(with|and|its|their|columns?|fields?|keys?|including|plus)\b( (the|its|their|aws))*"
    r"|[,:{\"'`]) ?region\b(?!s)",
    re.I,
)
_PLACES = (
    r"regions?|r[eé]gi(ons?|ón|ones|ão|ões|one|oni|onen|o|o's)|регион\w*"
    r"|globally|abroad|overseas|europe(an)?|asia"
    r"|emea|apac|americas?|africa|middle east|the (us|eu|uk)|virginia|ohio|california|oregon|canada|ireland|london"
    r"|paris|frankfurt|zurich|milan|spain|stockholm|bahrain|mumbai|hyderabad|tokyo|osaka|seoul|singapore|sydney"
    r"|melbourne|jakarta|hong kong|cape town|s[aã]o paulo"
)


def hints_at_regions(request: str) -> bool:
    """Whether it speaks of where to look, in words that `regions_named` does not know. A column's name says nothing."""
    rest = _UNDERSTOOD.sub("", request)
    return bool(re.search(rf"(?<![\w./-])({_PLACES})(?![\w/-]|\.\w)|リージョン|区域|리전", rest, re.I))


def regions_named(request: str) -> tuple[str, ...]:
    """ "Outside eu-west-1" needs all of them."""
    if _EVERYWHERE.search(request):
        return ("all",)
    return tuple(dict.fromkeys(name.lower() for name in _REGION.findall(request)))


def narrowed(scope: tuple[str, ...], named: tuple[str, ...]) -> tuple[str, ...]:
    """The part of the scope that is named, or else all of it."""
    return (named if "all" in scope else tuple(region for region in scope if region in named)) or scope
