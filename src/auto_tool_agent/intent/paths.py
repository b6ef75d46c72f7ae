"""The files and folders that a request names."""

import glob
import itertools
import os
import re
from pathlib import Path

_QUOTED = re.compile(r"""(?<!\w)(["'`])(.+?)\1(?!\w)|“(.+?)”""")
_S3_ADDRESS = re.compile(r"s3://[^\s\"'`,;]*[^\s\"'`,;.?!:)]")
_ABOUT_OBJECTS = re.compile(
    r"\b(objects?|keys|files?|folders?|prefix(es)?|buckets?|exists?|last modified|storage class|copy|upload|download"
    r"|delete|how (big|large)|size of\W*$)",
    re.I,
)
_MOST_WORDS, _WORDS_IN_A_NAME, _MOST_MATCHES = 2000, 4, 200


def possible_names(request: str) -> list[str]:
    """Whatever may be a path. A name may hold spaces, `~` or `*`."""
    words = request.split()[:_MOST_WORDS]
    phrases = [" ".join(words[at : at + size]) for at in range(len(words)) for size in range(1, _WORDS_IN_A_NAME + 1)]
    quoted = [found[2] or found[3] for found in _QUOTED.finditer(request)]
    return list(dict.fromkeys([*quoted, *(phrase.lstrip("\"'`([<").rstrip("\"'`)]>,;:?!.") for phrase in phrases)]))


def patterns_of_one_table(request: str) -> list[str]:
    """Such as costs/*.csv, unless the request tells the files apart."""
    from auto_tool_agent.intent.questions import has_form  # its patterns would slow every replay

    return [] if has_form(request, "about each file") else [name for name in possible_names(request) if "*" in name]


def s3_tables(request: str) -> list[str]:
    """The s3:// addresses whose content may be asked about: none if the request speaks of the objects themselves."""
    words = re.sub(r"\b(in|from|across|over) (all )?(the )?(\w+ )?files?\b", "", without_s3_addresses(request))
    return [] if _ABOUT_OBJECTS.search(words) else list(dict.fromkeys(s3_addresses(request)))


def s3_addresses(request: str) -> list[str]:
    return _S3_ADDRESS.findall(request)


def without_s3_addresses(request: str) -> str:
    return _S3_ADDRESS.sub("", request)


def existing_paths(names: list[str], working_dir: Path) -> list[Path]:
    return list(dict.fromkeys(path for name in names for path in _paths_for(name, working_dir)))


def _paths_for(name: str, working_dir: Path) -> list[Path]:
    if not re.search(r"\w", name) or "://" in name or "\0" in name:
        return []
    spelt = os.path.expanduser(name)  # noqa: PTH111 - leaves an unknown user's name alone, where Path raises
    matches = glob.iglob(spelt, root_dir=working_dir) if "*" in name else [spelt]  # noqa: PTH207
    paths = [Path(os.path.normpath(working_dir / match)) for match in itertools.islice(matches, _MOST_MATCHES)]
    existing = [path for path in paths if os.path.exists(path)]  # noqa: PTH110 - never raises
    if "/" in name or "." in name:
        return existing
    # A plain word may be meant as a word, and a stranger's folder may hold a link called "the".
    return [path for path in existing if not path.is_symlink()]
