"""Keeps this machine's paths, credentials and data out of a recipe that is shared."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from auto_tool_agent.intent.paths import existing_paths
from auto_tool_agent.jail.view import is_within
from auto_tool_agent.library.recipes import Recipe

_PATH = re.compile(r"(?:(?<![\w./~<*})\]-])|(?<=file://))~?(?:/[\w.@%+=*-]+)+/?")
_THE_SAME_EVERYWHERE = [Path(tree) for tree in ("/bin", "/dev", "/proc", "/usr/bin")]
_SECRET_VARIABLE = re.compile(r"(^|_)(API_?KEY|KEY|KEY_ID|TOKEN|SECRET|PASSWORD|PASSWD)$", re.I)
_SHORTEST_SECRET = 8
_LITERAL = r"(?!PLACEHOLDER_FOR_)[\w.~+/%=!-]"
_ISSUED = re.compile(
    r"\b(A[KS]IA(?!\w*EXAMPLE)[A-Z0-9]{16}|gh[pousr]_\w{30}|github_pat_\w{30}|glpat-[\w-]{20}|xox[a-z]-[\w-]{10}"
    r"|sk[-_][\w-]{30}|AIza[\w-]{35}|eyJ[\w-]{10,}\.eyJ|hooks\.slack\.com/services/\w+/\w+/\w)|PRIVATE KEY-----\s*\w"
)
# Tests make such things up, so these count only elsewhere.
_LIKELY = {
    "a password in a URL": r"://[^\s/:@{}'\"]*:(?!PLACEHOLDER_FOR_)[^\s/@{}'\"]+@|https?://[\w-]{16,}@",
    "a key in a URL": rf"[?&]([\w-]*(token|secret|passw\w*|api[_-]?key|signature|credential)|sig)={_LITERAL}{{4}}"
    rf"|[?&](key|auth|code|appid|access[_-]?key)={_LITERAL}{{16}}",
    "what looks like a password or a key": r"(passw(or)?d|token|(api|secret|access)[ _-]?key|client_secret|bearer)"
    rf"(\"?'?\s*(: str )?[:=]\s*[\"']|:? (is )?[\"']?)(?={_LITERAL}*\d)(?={_LITERAL}*[a-z]){_LITERAL}{{12}}",
}


class Privacy:
    def __init__(self, recipe: Recipe, variables: Mapping[str, str], data_dir: Path) -> None:
        self._folder = Path(recipe.folder) if Path(recipe.folder).is_absolute() else None
        self._sources = [name for name in (*recipe.shapes, *recipe.types) if name.startswith("/")]
        self._own_trees = [tree for tree in (Path.home(), data_dir, self._folder) if tree and tree.name]
        self._secrets = {
            name: value
            for name, value in variables.items()
            if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_SECRET and not value.isalpha()
        }

    def relative(self, text: str) -> str:
        """With the paths of what lies in the recipe's folder as relative ones.

        The folder's own path stays, since code may cut it off other paths, or compare them with it.
        """
        if not (folder := self._folder):
            return text
        spellings = "|".join(map(re.escape, [str(folder), f"~/{os.path.relpath(folder, Path.home())}"]))

        def shortened(path: re.Match[str]) -> str:
            first = path[1].rstrip(".")
            is_known = any(source.startswith(f"{folder}/{first}") for source in self._sources)
            return path[1] if first and (is_known or existing_paths([f"{first}*"], folder)) else path[0]

        return re.sub(rf"(?<![\w./:~-])(?:{spellings})/([\w.@%+=*-]+)", shortened, text)

    def paths_in(self, text: str) -> Iterator[str]:
        """Those of this machine. A name such as /aws/lambda/shop, or an API's /v1/users, leads to nothing here."""
        yield from (source for source in self._sources if source in text)
        for name in (found.rstrip(".") for found in _PATH.findall(text)):
            path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path raises if there is no home
            is_here = len(path.parts) > 2 and os.path.lexists(Path(*path.parts[:3]))
            if is_within(path, self._own_trees) or (is_here and not is_within(path, _THE_SAME_EVERYWHERE)):
                yield name

    def credentials_in(self, text: str, is_a_test: bool) -> Iterator[str]:
        """What each is, and never its value."""
        yield from (f"the value of {name}" for name, value in self._secrets.items() if value in text)
        if _ISSUED.search(text):
            yield "an access key or a token"
        yield from (what for what, form in _LIKELY.items() if not is_a_test and re.search(form, text, re.I))


class Vocabulary:
    """The words of a recipe's request and code. Any other name in its sources, such as a file's or a key's, is data."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._words = _words("\n".join(texts))

    def has(self, name: str) -> bool:
        return _words(name) <= self._words

    def has_source(self, source: str) -> bool:
        """Never an absolute path. A kind of web reply has # for each number."""
        if source.startswith("/"):
            return False
        return _words(source) <= {re.sub(r"\d+", "", word) for word in self._words} | self._words | {"http", "https"}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
