"""Finds what a model typed in place of computing it: tomorrow's replay of that would give today's answer."""

import ast
import datetime
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.services import FIXED_NAME
from auto_tool_agent.intent.words import stem
from auto_tool_agent.recipes.roles import Role, constants_in, roles_in

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(?<![\d.])(?:20\d\d[-/](?:0?[1-9]|1[0-2])(?:[-/]\d\d?)?|\d\d?[./-]\d\d?[./-]20\d\d|20\d\d[01]\d[0-3]\d"
    rf"|{_MONTH}[ /]+(?:\d\d?,? )?20\d\d|^20[1-9]\d(?=[-/]?$))(?!\d)",
    re.I,
)
_DATE_TYPES = {"date", "datetime", "Timestamp"}
_TOKEN = re.compile(r"\w(?:[\w.:/@+-]*\w)?")
_WORD = re.compile(r"[^\W_]+")
_AN_ID = re.compile(r"[0-9a-f]{8}|\d{5}|\w@\w")
_BEFORE_A_VALUE: dict[Role, re.Pattern[str]] = {
    "exclusion": re.compile(r"(!=|<>|\bis distinct from|\bnot i?like|\bnot in\s*[(\[]('[^']*',\s*)*)\s*$", re.I),
    "label": re.compile(r"\b(then|else)\s*$", re.I),
}
_SHORTEST_ABBREVIATION = 3
_PROSE_CHARACTERS = 60
_KEEP_CONSTANT = {"strip", "lstrip", "rstrip", "join", "format", "dedent", "dumps", "str", "list", "dict", "sorted"}


def dates_in(code: str, intent: Intent) -> list[str]:
    """The dates and timestamps in the code that the request does not give."""
    tree, found = ast.parse(code), []
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id=kind) | ast.Attribute(attr=kind)) if kind in _DATE_TYPES:
                parts = [*node.args, *(keyword.value for keyword in node.keywords)][:3]
                numbers = [part.value for part in parts if isinstance(part, ast.Constant) and type(part.value) is int]
                if len(numbers) == 3 and numbers[0] > 1970:
                    found.append("{:04}-{:02}-{:02}".format(*numbers))
    for value in _values(tree):
        if isinstance(value, str):
            found += _DATE.findall(value)
        elif _is_year(value) or _is_timestamp(value):
            found.append(str(int(value)))
    dates = [date for date in dict.fromkeys(found) if not FIXED_NAME.fullmatch(date)]
    request = intent.request.lower()
    return [date for date in dates if date.lower() not in request and not _is_of_a_named_year(date, intent)]


def _is_of_a_named_year(date: str, intent: Intent) -> bool:
    """ "March 2025" gives 2025-03-01 and 2025-04-01, and "in 2025" gives 2026-01-01. Nothing gives today's date."""
    year = re.search(r"(?<!\d)20\d\d(?!\d)", date)
    if not year or date == datetime.date.today().isoformat():
        return False
    starts_a_year, moves = bool(re.fullmatch(r"20\d\d(-01){0,2}", date)), intent.depends_on_today
    if int(year[0]) in intent.years:
        return starts_a_year or not moves
    return int(year[0]) - 1 in intent.years and starts_a_year and not moves


def copied_values(code: str, shown: str, request: str, exempt: Collection[object]) -> dict[str, set[Role]]:
    """The data values in the code that the model was shown and that the request does not give, with their roles."""
    shown, asked = (re.sub(r"(?<=\d),(?=\d{3}\b)", "", text) for text in (shown, request.lower()))
    tokens, roles = set(_TOKEN.findall(shown)), roles_in(code)
    keys = {*exempt, *_keys_shown(shown), *(value for value in roles if "key" in roles[value])}
    found: dict[str, set[Role]] = defaultdict(set)
    for value, its_roles in roles.items():
        text = str(value).strip()
        harmless = {"heading", "setting"} if looks_like_an_id(text) else {"heading", "setting", "label"}
        if value in keys or its_roles <= harmless or not re.search(r"\w.", text) or _is_given(text, asked):
            continue
        if text in tokens or (isinstance(value, str) and _stands_in(text, shown)):
            found[text] |= its_roles
        elif isinstance(value, str):  # a value inside a sentence, a query or a URL
            for part in parts_of(text):
                if part in tokens and part not in keys and not _is_given(part, asked):
                    found[part] |= _roles_in_query(part, text) or its_roles
    return {value: roles for value, roles in found.items() if roles != {"label"} or looks_like_an_id(value)}


def _roles_in_query(value: str, query: str) -> set[Role]:
    """Of a quoted value in SQL or in pandas' `query`, by the words before it. Empty if they do not tell."""
    starts = [query[: found.start()] for found in re.finditer(re.escape(f"'{value}'"), query)]
    told = {next((role for role, words in _BEFORE_A_VALUE.items() if words.search(one)), None) for one in starts}
    return set() if None in told else {role for role in told if role}


def looks_like_an_id(text: str) -> bool:
    return bool(_AN_ID.search(text))


def ids_in(text: str) -> set[str]:
    """Of data or of code, which may spell a line break out. Documents and mocks use the account 123456789012."""
    words = re.findall(r"\w(?:[\w.@+-]*\w)?", re.sub(r"\\[nrt]", " ", text))
    return {word for word in words if looks_like_an_id(word)} - {"123456789012"}


def _is_given(text: str, asked: str) -> bool:
    """As it stands, or word by word: "high-urgency" gives "high", "production" "prod", and "failures" "FAILED"."""
    if _stands_in(text.lower(), asked) or FIXED_NAME.fullmatch(text):
        return True
    said, words = _WORD.findall(asked), _WORD.findall(text.lower())
    return all(any(_is_a_form_of(word, one) for one in said) for word in words)


def _is_a_form_of(word: str, said: str) -> bool:
    if not (word.isalpha() and said.isalpha()):
        return word == said
    root = stem(word)
    return root == stem(said) or (len(root) >= _SHORTEST_ABBREVIATION and said.startswith(root))


def parts_of(text: str) -> list[str]:
    """What may be a data value inside a longer text."""
    return [*re.findall(r"'([^']{2,})'", text), *re.findall(r"[\w.-]*\d[\w.-]*\w", text)]


def literals_of(code: str) -> set[object]:
    return set(_values(ast.parse(code)))


def _values(tree: ast.AST) -> Iterator[str | float]:
    return (value for _, value in constants_in(tree))


def _keys_shown(shown: str) -> set[str]:
    """Those of a tally, such as {'red': 4, 'blue': 2}, are data."""
    shown = re.sub(r"""\{(["'][^"'\n]+["']: [\d.]+(, )?){2,}\}""", "", shown)
    listed = [key for keys in re.findall(r"with keys (.+?):?$", shown, re.M) for key in keys.split(", ")]
    return {*listed, *re.findall(r"""["']([^"'\n]+)["']: """, shown)}


def _stands_in(text: str, whole: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(text)}(?![\w-]|\.\w)", whole))


def _is_year(number: float) -> bool:
    return number in range(2015, datetime.date.today().year + 3)


def _is_timestamp(number: float) -> bool:
    """Seconds or milliseconds since 1970, from 2008 to 2096. Round sizes in bytes are not."""
    return any(1.2e9 < number / unit < 4e9 for unit in (1, 1000)) and bool(number % 2**20 and number % 5e8)


def is_typed(cells: list[str]) -> bool:
    """Whether every `final_answer` of the last cell gets a constant, directly or through variables, unconditionally."""
    tree = ast.parse("\n".join(cells))
    values: dict[str, list[ast.expr | None]] = defaultdict(list)
    assigned = {id(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()):
                values[name].append(assigned.get(id(node)))
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                values[name].append(None)
            case ast.Attribute(value=ast.Name(id=name), attr=method) if method not in _KEEP_CONSTANT:
                values[name].append(None)

    def is_constant(node: ast.AST | None, seen: frozenset[str] = frozenset()) -> bool:
        match node:
            case None:
                return False
            case ast.Name(id=name):
                # An empty container is there to be filled.
                filled = [value for value in values[name] if value is None or ast.unparse(value) not in ("[]", "{}")]
                return name not in seen and bool(filled) and all(is_constant(value, seen | {name}) for value in filled)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="json" | "textwrap"), attr=name)):
                return name in _KEEP_CONSTANT and all(is_constant(part, seen) for part in [*node.args, *node.keywords])
            case ast.BinOp(op=operator) if not isinstance(operator, ast.Add):
                return False
        return all(is_constant(child, seen) for child in ast.iter_child_nodes(node))

    last = ast.parse(cells[-1])
    calls = [node for node in ast.walk(last) if isinstance(node, ast.Call) and ast.unparse(node.func) == "final_answer"]
    unconditional = [node.value for node in last.body if isinstance(node, ast.Expr) and node.value in calls]
    return len(calls) == len(unconditional) == 1 and all(map(is_constant, [*calls[0].args, *calls[0].keywords]))


def is_mostly_written(answer: Answer, literals: Iterable[object]) -> bool:
    """Whether it is a text of which most stands in the code, as an essay or a program does."""
    if answer.listed or not isinstance(text := answer.value, str):
        return False
    lines = {line.strip() for literal in literals if isinstance(literal, str) for line in literal.split("\n")}
    written = sum(len(line) for line in lines if len(line) > 3 and line in text)
    return written >= max(_PROSE_CHARACTERS, len("".join(text.split())) / 2)
