"""The AWS regions that a request names, which are its scope unless --region gives one."""

import re

_REGION = re.compile(
    r"(?<![\w./:-])((?:us|eu|ap|sa|ca|me|af|il|mx|cn)(?:-gov)?-(?:central|(?:north|south)?(?:east|west)?)-\d)[a-f]?"
    r"(?![\w/-]|\.\w)",
    re.I,
)
_EVERYWHERE = re.compile(
    r"\b((all|every|any)( (of )?(the|my|our|enabled|aws))* regions?|across regions"
    r"|(outside|except|other than|apart from|not|aren't|isn't)( (located|in|of|the|region))* [a-z]{2}(-[a-z]+)+-\d)",
    re.I,
)


def regions_named(request: str) -> tuple[str, ...]:
    """ "Outside eu-west-1" needs all of them."""
    if _EVERYWHERE.search(request):
        return ("all",)
    return tuple(dict.fromkeys(name.lower() for name in _REGION.findall(request)))


def narrowed(scope: tuple[str, ...], named: tuple[str, ...]) -> tuple[str, ...]:
    """The part of the scope that is named, or else all of it."""
    return (named if "all" in scope else tuple(region for region in scope if region in named)) or scope
