"""Finds where a tool's code holds one of the request's values, and whether a parameter could stand there.

A parameter promises that another value gives the answer for that value. So each place that holds the value must be one
whose role is known, all must have the same role, and nothing in the code may have been worked out from the value.
"""

import ast
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from auto_tool_agent.intent.values import Value

_FACTORS = (7, 12, 24, 30, 60, 100, 365, 3600, 86400, *(base**power for base in (1000, 1024) for power in range(1, 5)))
TAKE_A_COUNT = {"head", "tail", "most_common", "nlargest", "nsmallest"}
_TAKE_A_TEXT = {"startswith": "prefix", "endswith": "suffix"}
_TAKE_A_KEY = {"get", "pop", "setdefault", "itemgetter", "groupby", "sort_values"}
_BOUNDS: dict[type, tuple[str, str]] = {
    **dict.fromkeys((ast.Gt, ast.GtE), ("min", "max")),
    **dict.fromkeys((ast.Lt, ast.LtE), ("max", "min")),
}
_SPELT = {
    **{2: "two february", 3: "three march", 4: "four april", 5: "five may", 6: "six june", 7: "seven july week weekly"},
    **{8: "eight august", 9: "nine september", 10: "ten october", 11: "eleven november", 12: "twelve december"},
    **{20: "twenty", 22: "ssh", 50: "fifty median", 100: "hundred", 3306: "mysql", 3389: "rdp", 5432: "postgres"},
}
_EDGE_OF_A_YEAR = re.compile(r"(\d{4})(-|-01-01|-12-31)?")
_A_YEAR = re.compile(r"(?<![\d.])(19|20)\d\d(?!\d)")
_IN_SQL = r"""(?i)(?:(?P<field>\w+)["`)]*\s*(?P<sign>[<>]=?|=|<>|!=)|\blimit)\s*(?P<literal>{})(?![\w.']|\s*[-+*/:|])"""


@dataclass(frozen=True)
class Site:
    node: ast.expr
    name: str
    """For the parameter, from the role that the value has here."""
    annotation: str
    form: str = "{}"
    """What takes the node's place, with the parameter's name for the braces."""
    in_query: tuple[int, int] | None = None
    """The place of the SQL literal that holds the value, if the node is a query."""


class Code:
    """A tool, and the helpers and constants beside it, in which no parameter can stand."""

    def __init__(self, tool: ast.FunctionDef, beside: Sequence[ast.AST] = ()) -> None:
        self._tool = tool
        self._parents = {
            child: node for root in (tool, *beside) for node in ast.walk(root) for child in ast.iter_child_nodes(node)
        }
        self._inside = {node for statement in tool.body for node in ast.walk(statement)}
        self._constants = [
            node
            for root in (*tool.body, *beside)
            for node in ast.walk(root)
            if isinstance(node, ast.Constant) and type(node.value) in (str, int, float)
            if not isinstance(self._parents.get(node), ast.Expr)
        ]

    def sites_of(self, value: Value, given: Sequence[Value]) -> list[Site]:
        """Empty unless a parameter can take the value's place throughout. `given` are all the request's values."""
        sites = []
        for node in self.traces_of(value, given):
            is_plain = node in self._inside and not self._within(self._parents[node], ast.FormattedValue)
            if not (site := is_plain and self._site(node, value)):
                return []
            sites.append(site)
        is_one_role = len({(site.name, site.annotation) for site in sites}) == 1
        return list({site.node: site for site in sites}.values()) if is_one_role else []

    def traces_of(self, value: Value, given: Sequence[Value]) -> list[ast.Constant]:
        """The constants that hold the value, or may have been worked out from it."""
        others = [one.value for one in given if one.value != value.value]
        return [node for node in self._constants if self._is_a_trace(node, value, others)]

    @property
    def texts(self) -> list[tuple[ast.Constant, str]]:
        return [(node, node.value) for node in self._constants if isinstance(node.value, str)]

    def names_holding(self, value: Value) -> list[str]:
        """Keywords, attributes and texts that spell a number, as `dict(over_20=n)` and "top_five" do."""
        number = value.value if type(value.value) is int else None
        if number is None or number < 2:
            return []
        words = set(_SPELT.get(number, "").split())
        names = [node.attr for node in self._parents if isinstance(node, ast.Attribute)]
        names += [node.arg for node in self._parents if isinstance(node, ast.keyword) and node.arg]
        texts = [text for _, text in self.texts]
        in_digits = [name for name in names if re.search(rf"(^|_|top|last|over|under){number}(?!\d)", name, re.I)]
        return [*in_digits, *(text for text in (*names, *texts) if words & set(snake_case(text).split("_")))]

    def unexplained_numbers(self, given: Sequence[Value]) -> list[ast.Constant]:
        """Those that are neither the request's nor a unit's factor, and so may follow from a value in any way."""
        known = {0, 1, *_FACTORS, *(one.value for one in given)}
        numbers = [node for node in self._constants if not isinstance(node.value, str) and node.value not in known]
        return [node for node in numbers if not self._is_by_chance(node)]

    def is_set_once(self, name: str) -> bool:
        return sum(name == bound for bound in names_bound_in(self._tool)) == 1

    def _is_a_trace(self, node: ast.Constant, value: Value, others: Sequence[object]) -> bool:
        held, wanted = node.value, value.value
        if isinstance(wanted, date) or is_a_year(wanted):
            whole = date_in(self._parents.get(node)) or held
            if whole in others or str(whole) in map(str, others):
                return False
            comparison = self._parents.get(node)
            if isinstance(wanted, date) and isinstance(comparison, ast.Compare):
                parts = {one.attr for one in ast.walk(comparison) if isinstance(one, ast.Attribute)}
                if parts & {"month", "day"}:
                    return True
            return bool(_A_YEAR.search(str(held))) or (isinstance(held, int | float) and held > 1e9)
        if isinstance(wanted, str):
            if not isinstance(held, str) or held in others:
                return False
            is_a_part = len(held) > 2 and held.lower() in _parts(value) and not self._is_a_key(node)
            return is_a_part or bool(
                re.search(rf"(?<![^\W_]){re.escape(wanted)}(?![^\W_])", held.replace("\\", ""), re.I)
            )
        if isinstance(held, str):
            numbers = [] if held in others else re.findall(r"(?<![^\W_]|[.%])\d+(?:\.\d+)?", held.replace(",", ""))
            return any(float(one) == wanted or _follows_from(float(one), wanted, others) for one in numbers)
        if not isinstance(held, int | float) or self._is_by_chance(node):
            return False
        return held == abs(wanted) or _follows_from(held, wanted, others)

    def _is_by_chance(self, node: ast.Constant) -> bool:
        """The first or last item, a counter's step, the digits to round to, or a power."""
        parent = self._parents.get(node)
        match self._parents.get(parent) if isinstance(parent, ast.UnaryOp) else parent:
            case ast.Subscript() | ast.AugAssign():
                return node.value in (0, 1)
            case ast.Call(ast.Name("round") | ast.Attribute(attr="round"), [*_, digits]) | ast.BinOp(
                _, ast.Pow(), digits
            ):
                return digits is node
        return False

    def _site(self, node: ast.Constant, value: Value) -> Site | None:
        if isinstance(node.value, str) and self._is_the_query(node):
            return _in_query(node, value)
        if isinstance(self._parents[node], ast.JoinedStr):
            return None
        if isinstance(value.value, date):
            return self._date_site(node, value.value)
        if is_a_year(value.value) and (site := self._year_site(node, int(value.value))):
            return site
        if node.value != value.value:
            return None
        if name := self._variable_for(node):
            return Site(node, name, type(node.value).__name__)
        return self._text_site(node, value) if isinstance(node.value, str) else self._number_site(node)

    def _number_site(self, node: ast.Constant) -> Site | None:
        whole: ast.AST = node
        while isinstance(product := self._parents[whole], ast.BinOp) and isinstance(product.op, ast.Mult | ast.Div):
            if product.left is not whole or any(isinstance(one, ast.Name) for one in ast.walk(product.right)):
                return None
            whole = product  # as in 100 * 1024**3
        match self._parents[whole]:
            case ast.Compare() as comparison:
                field, bound = _compared(comparison, whole)
                is_whole = field in ("year", "month", "count", "days") or not bound
                name = f"{bound}_{field or 'value'}".lstrip("_")
                return Site(node, name, type(node.value).__name__ if is_whole else "float")
            case ast.Slice(None, upper, None) if upper is node:
                return Site(node, "count", "int")
            case ast.Call(ast.Attribute(attr=method), [first, *_]) if first is node:
                name = "count" if method in TAKE_A_COUNT else "port" if method in ("allows", "is_public") else ""
                return Site(node, name, "int") if name else None
            case ast.keyword(str(unit)) as keyword if _callee(self._parents[keyword]) == "timedelta" and whole is node:
                return Site(node, unit, type(node.value).__name__)
        return None

    def _text_site(self, node: ast.Constant, value: Value) -> Site | None:
        parent = self._parents[node]
        if self._is_a_tags_key(node):
            return Site(node, "tag", "str")
        if self._is_a_key(node):
            return None
        if value.kind in ("path", "url") and isinstance(parent, ast.Call | ast.keyword):
            return Site(node, value.kind, "str")
        match parent:
            case ast.Compare(_, [ast.Eq() | ast.NotEq()]):
                return Site(node, _compared(parent, node)[0] or "name", "str")
            case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if left is node and _field_in(right):
                return Site(node, "text", "str")
            case ast.Call(ast.Attribute(attr=method)) if method in _TAKE_A_TEXT:
                return Site(node, _TAKE_A_TEXT[method], "str")
            case ast.keyword(str(name)) if name != name.lower() or _callee(self._parents[parent]) == "read_aws":
                return Site(node, snake_case(name), "str")  # a parameter of AWS
            case ast.List([_]) if isinstance(keyword := self._parents[parent], ast.keyword) and keyword.arg:
                return (
                    Site(node, snake_case(keyword.arg).removesuffix("s"), "str") if keyword.arg[0].isupper() else None
                )
        return None

    def _date_site(self, node: ast.Constant, day: date) -> Site | None:
        parent = self._parents[node]
        if isinstance(parent, ast.Call) and date_in(parent) == day:
            whole, annotation = parent, ast.unparse(parent.func)
            if not self._is_known_to_a_cell(annotation.partition(".")[0]):
                return None
        elif node.value == day.isoformat() and not self._is_a_key(node):
            whole, annotation = node, "str"  # type: ignore[assignment]
        else:
            return None
        outer: ast.AST = whole
        while isinstance(self._parents[outer], ast.Call | ast.Attribute):  # as in date.fromisoformat("2025-03-01")
            outer = self._parents[outer]
        comparison = self._parents[outer]
        bound = _compared(comparison, outer)[1] if isinstance(comparison, ast.Compare) else ""
        name = self._variable_for(whole) or {"min": "start", "max": "end", "": "day"}[bound]
        return Site(whole, name, annotation)

    def _is_known_to_a_cell(self, name: str) -> bool:
        """Not if the tool binds it, unless by the very import that every cell has."""
        imports = [node for node in self._inside if isinstance(node, ast.ImportFrom) and node.module == "datetime"]
        usual = [alias for node in imports for alias in node.names if ast.unparse(alias) == name == "date"]
        return list(names_bound_in(self._tool)).count(name) == len(usual)

    def _year_site(self, node: ast.Constant, year: int) -> Site | None:
        """Its first day, its last, and the first of the next."""
        day = date_in(self._parents[node])
        edge = _EDGE_OF_A_YEAR.fullmatch(str(day or node.value))
        if not edge or not (day or isinstance(node.value, str)) or self._is_a_key(node):
            return None
        if int(edge[1]) != year and (int(edge[1]), edge[2]) != (year + 1, "-01-01"):
            return None
        form = "{}" if int(edge[1]) == year else "{} + 1"
        return Site(node, "year", "int", form if day else 'f"{{' + form + "}}" + (edge[2] or "") + '"')

    def _variable_for(self, node: ast.expr) -> str:
        """As in `limit = 20`, among the tool's own statements."""
        match self._parents[node]:
            case ast.Assign([ast.Name(name)]) as statement if statement in self._tool.body and self.is_set_once(name):
                return name
        return ""

    def _is_a_key(self, node: ast.Constant) -> bool:
        match self._parents.get(node):
            case ast.Subscript():
                return True
            case ast.Dict(keys):
                return node in keys
            case ast.Call(args=[first, *_]) as call:
                return first is node and _callee(call) in _TAKE_A_KEY and "://" not in str(node.value)
        return False

    def _is_a_tags_key(self, node: ast.Constant) -> bool:
        """Unlike a field's name, that is the user's own."""
        match self._parents[node]:
            case ast.Subscript(holder) | ast.Call(ast.Attribute(holder, "get"), [ast.Constant(), *_]) as lookup:
                is_the_key = node in (getattr(lookup, "slice", None), *getattr(lookup, "args", ())[:1])
            case ast.Compare(left, [ast.In() | ast.NotIn()], [holder]):
                is_the_key = left is node
            case _:
                return False
        return is_the_key and (_field_in(holder) or ast.unparse(holder)).lower() == "tags"

    def _is_the_query(self, node: ast.Constant) -> bool:
        """Of the tool's one call of `sql` or `execute`, which has no parameters yet."""
        call = self.query_call
        if not call or re.search(r"[?$%\\]|--|/\*", str(node.value)):
            return False
        query = call.args[0]
        uses = [one for one in self._inside if isinstance(one, ast.Name) and one.id == self._variable_for(node)]
        return query is node or (query in uses and len(uses) == 2)  # it is set, and then run

    @property
    def query_call(self) -> ast.Call | None:
        match [node for node in self._inside if _callee(node) in ("sql", "execute")]:
            case [ast.Call(ast.Name("sql") | ast.Attribute(attr="execute"), [_], keywords) as call]:
                return call if all(one.arg not in (None, "params") for one in keywords) else None
        return None

    def _within(self, node: ast.AST | None, kind: type) -> bool:
        return node is not None and (isinstance(node, kind) or self._within(self._parents.get(node), kind))


def _in_query(node: ast.Constant, value: Value) -> Site | None:
    """The value is bound, and never pasted in. A date is left, since a literal's type is the database's to infer."""
    query, is_text = str(node.value), isinstance(value.value, str)
    literal = f"'{value.value}'" if is_text else str(value.value)
    found = re.search(_IN_SQL.format(re.escape(literal)), query)
    # A bound value is not the same expression twice, which GROUP BY may need, so only the clauses after FROM count.
    if found and not re.search(r"(?i)\b(where|having|limit)\b", query[: found.start("literal")]):
        return None
    if not found or value.kind == "date" or found["literal"] != literal or query[: found.start()].count("'") % 2:
        return None
    rest = query[: found.start("literal")] + query[found.end("literal") :]
    if is_a_year(value.value) and _A_YEAR.search(rest):
        return None
    numbers = [] if is_text else re.findall(r"(?<![\w.])\d+(?:\.\d+)?", rest)
    if str(value.value).lower() in rest.lower() or any(_follows_from(float(n), float(literal), ()) for n in numbers):
        return None
    bound = {">": "min_", "<": "max_"}.get((found["sign"] or "").rstrip("="), "")
    name = f"{bound}{snake_case(found['field'])}" if found["field"] else "count"
    return Site(
        node, name, "float" if bound and not is_text else type(value.value).__name__, in_query=found.span("literal")
    )


def _follows_from(held: float, wanted: float, others: Sequence[object]) -> bool:
    """As the next number does, the same in another unit, or a share for a percentage."""
    if held in (0, 1) or held in others:
        return False
    derived = [wanted - 1, wanted + 1, 1 - wanted / 100, 1 + wanted / 100]
    derived += [one for factor in _FACTORS for one in (wanted * factor, wanted / factor)]
    return any(math.isclose(held, one) for one in derived)


def _parts(value: Value) -> list[str]:
    """Such as the bucket and the prefix of an address, or the name of a file."""
    text = value.text.lower()
    parts = [part for part in re.split(r"[/:]+", text.partition("://")[2] or text) if part]
    return [*parts, *(f"{part}/" for part in parts), text.rstrip("/"), text.rpartition(".")[0]]


def _compared(comparison: ast.Compare, side: ast.AST) -> tuple[str, str]:
    """The field that the side is held against, and whether the side is its "min" or its "max"."""
    sides = [comparison.left, *comparison.comparators]
    at = next(place for place, one in enumerate(sides) if one is side)
    other, operator = (sides[at - 1], comparison.ops[at - 1]) if at else (sides[1], comparison.ops[0])
    field = _field_in(other) or next((one.id for one in ast.walk(other) if isinstance(one, ast.Name)), "")
    bound = _BOUNDS.get(type(operator), ("", ""))[at == 0]
    return (("count" if bound else "length") if _callee(other) == "len" else snake_case(field)), bound


def _field_in(expression: ast.AST) -> str:
    """The outermost key that it looks up. "State" tells more than the "Name" inside it."""
    keys = []
    for node in ast.walk(expression):
        match node:
            case ast.Subscript(slice=ast.Constant(str(key))) | ast.Attribute(attr=("year" | "month" | "days") as key):
                keys.append(key)
            case ast.Call(ast.Attribute(attr="get"), [ast.Constant(str(key)), *_]):
                keys.append(key)
    return next((key for key in keys if key not in ("Name", "Value")), "".join(keys[:1]))


def _callee(node: ast.AST) -> str:
    return str(getattr(node.func, "id", None) or getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


def is_a_year(value: object) -> bool:
    return type(value) is int and 1990 <= value < 2100 and value != 2048


def date_in(node: ast.AST | None) -> date | None:
    """The day of `date(2025, 3, 1)` or `datetime(2025, 3, 1)`."""
    match node:
        case ast.Call(_, [ast.Constant(int(year)), ast.Constant(int(month)), ast.Constant(int(day))], []):
            try:
                return date(year, month, day) if _callee(node) in ("date", "datetime") else None
            except (ValueError, OverflowError):
                return None
    return None


def names_bound_in(function: ast.FunctionDef) -> Iterator[str]:
    """Once for each place that binds the name, at any depth."""
    for node in ast.walk(function):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name) | ast.ExceptHandler(name=str(name)):
                yield name
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.MatchAs(name=str(name)) if node is not function:
                yield name
            case ast.alias(name, other):
                yield other or name.partition(".")[0]
            case ast.Global(names) | ast.Nonlocal(names):
                yield from names


def snake_case(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+", name)).lower()
