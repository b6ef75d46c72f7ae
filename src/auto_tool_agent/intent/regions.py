"""The AWS regions that a request names, which are its scope unless --region gives one."""

import re
from collections.abc import Collection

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
_UNDERSTOOD = (
    r"(?i)\b(this|current|default|same|home) (aws )?region\b|\b(multi|cross|single)[- ]region(al)?\b"
    r"|(\b(with|and|its|their|columns?|fields?|keys?|including|plus)\b( (the|its|their|aws))*"
    r"|[,:{\"'`]) ?region\b(?!s)"
)
_VAGUE = (
    r"regions?|r[eé]gi(?:ons?|ón|ones|ão|ões|one|oni|onen|o|o's)|регион\w*|globally|abroad|overseas|europe(?:an)?|asia"
    r"|emea|apac|americas?|africa|middle east|the (?:us|eu|uk)"
)
_HOSTS = {
    **{"virginia": "us-east-1", "ohio": "us-east-2", "california": "us-west-1", "oregon": "us-west-2"},
    **{"canada": "ca-central-1", "calgary": "ca-west-1", "s[aã]o paulo": "sa-east-1", "cape town": "af-south-1"},
    **{"ireland": "eu-west-1", "london": "eu-west-2", "paris": "eu-west-3", "stockholm": "eu-north-1"},
    **{"frankfurt": "eu-central-1", "zurich": "eu-central-2", "milan": "eu-south-1", "spain": "eu-south-2"},
    **{"bahrain": "me-south-1", "tel aviv": "il-central-1", "mumbai": "ap-south-1", "hyderabad": "ap-south-2"},
    **{"tokyo": "ap-northeast-1", "seoul": "ap-northeast-2", "osaka": "ap-northeast-3", "hong kong": "ap-east-1"},
    **{"singapore": "ap-southeast-1", "sydney": "ap-southeast-2", "jakarta": "ap-southeast-3"},
    "melbourne": "ap-southeast-4",
}
"""The places that regions are called after. They never set the scope, since "customers in London" names none."""


def hints_at_regions(request: str, read: Collection[str]) -> bool:
    """Whether it speaks of where to look, in words that `regions_named` does not know and that `read` may not meet."""
    rest = re.sub(_UNDERSTOOD, "", request)
    if meant := {region for place, region in _HOSTS.items() if _says(place, rest)}:
        return not meant <= set(read)
    return not regions_named(request) and (_says(_VAGUE, rest) or bool(re.search("リージョン|区域|리전", rest)))


def _says(pattern: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\w./=-])({pattern})(?![\w/-]|\.\w)", text, re.I))


def regions_named(request: str) -> tuple[str, ...]:
    """ "Outside eu-west-1" needs all of them."""
    if _EVERYWHERE.search(request):
        return ("all",)
    return tuple(dict.fromkeys(name.lower() for name in _REGION.findall(request)))


def narrowed(scope: tuple[str, ...], named: tuple[str, ...]) -> tuple[str, ...]:
    """The part of the scope that is named, or else all of it."""
    return (named if "all" in scope else tuple(region for region in scope if region in named)) or scope
