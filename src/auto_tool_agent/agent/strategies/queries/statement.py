"""Turns the model's query about the view into SQL about the real table.

DuckDB and PostgreSQL understand all of it. MySQL is sent only what is plain, and else has its columns fetched.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.agent.strategies.queries.query import TEXT, Query, figure_in, names_in, with_names
from auto_tool_agent.agent.strategies.queries.terms import WINDOW, Term, plain_name
from auto_tool_agent.agent.strategies.queries.view import View
from auto_tool_agent.guest.briefing.source import Column
from auto_tool_agent.tools.tables.engine import identifier, literal

PLACE, _IS_LATEST = "row_place", "is_latest"
_FUNCTIONS = {
    "AVG": ("average", "avg({})"),
    "COUNT": ("count", "count({})"),
    "LAST": ("latest", f"(array_agg({{}} ORDER BY {PLACE} DESC))[1]"),
    "MAX": ("highest", "max({})"),
    "MEDIAN": ("median", "percentile_cont(0.5) WITHIN GROUP (ORDER BY CAST({} AS FLOAT8))"),
    "MIN": ("lowest", "min({})"),
    "PERCENT": ("percent", "100.0 * count(CASE WHEN {} THEN 1 END) / nullif(count(*), 0)"),
    "STDDEV": ("standard_deviation", "stddev_samp({})"),
    "SUM": ("total", "sum({})"),
}
_OPERATORS = {"+": "plus", "-": "minus", "*": "times", "/": "per"}
_A_TEXT_TEST = rf"(\w+) (!?=|[<>]=?) ({TEXT})"


@dataclass(frozen=True)
class Statement:
    query: Query
    view: View

    @cached_property
    def columns(self) -> list[Column]:
        """Those that it reads."""
        terms = [*self._terms, *([*self._series, *self._ordering] if self._compares_rows else ())]
        return list({(one.table, one.name): one for term in terms for one in term.columns}.values())

    @cached_property
    def runs_on_the_server(self) -> bool:
        """Else it is about a table called `rows`."""
        is_plain = not any(term.is_derived for term in self._terms) and "MEDIAN(" not in " ".join(self.query.parts)
        is_understood = is_plain or self.view.schema.engine == "PostgreSQL"
        return bool(self.view.schema.db) and is_understood and not any(one.statement for one in self.columns)

    @property
    def needs_places(self) -> bool:
        """Whether each row must be numbered, since only the file's order says which came before."""
        is_a_sum = self.view.request.comparison == "running total" and not self.view.schema.db  # of a day's many rows
        return self._compares_rows and (is_a_sum or not self._ordering)

    @property
    def fetch(self) -> str:
        """Gets `rows` from a database."""
        names = dict.fromkeys(self._on_the_server(one.table, one.origin or one.name) for one in self.columns)
        return f"SELECT {', '.join(names)} FROM {self._table}"

    def lines(self) -> list[str]:
        query, table = self.query, self._table if self.runs_on_the_server else "rows"
        source, groups = "compared" if self._compares_rows else table, ", ".join(map(self._spelt, query.groups))
        is_ranked = (
            [f"{self._spelt(query.order)} IS NOT NULL"] if query.limit and query.order else []
        )  # NULL sorts anywhere
        order = f"{self._spelt(query.order)} {query.direction}" if query.order else groups
        can_keep_ties = not self.runs_on_the_server or self.view.schema.engine == "PostgreSQL"
        keeps_ties = bool(is_ranked) and query.limit == 1 and can_keep_ties
        tests = [*(self._test(one, source) for one in query.conditions), *[_IS_LATEST] * self._is_of_the_latest]
        clauses = {
            "SELECT": ", ".join(map(self._selected, query.items)),
            "FROM": source,
            "WHERE": " AND ".join([*tests, *is_ranked * (not groups)]),
            "GROUP BY": groups,
            "HAVING": "".join(is_ranked) * bool(groups),
            "QUALIFY": f"rank() OVER (ORDER BY {order}) = 1" * (keeps_ties and not self.runs_on_the_server),
            "ORDER BY": order or PLACE * (self._compares_rows and not query.figures),
            "FETCH FIRST": "1 ROWS WITH TIES" * (keeps_ties and self.runs_on_the_server),
            "LIMIT": query.limit * (not keeps_ties),
        }
        return [*self._comparison(table), *(f"{word} {text}" for word, text in clauses.items() if text)]

    def label(self, item: str) -> str:
        """The answer's name for it."""
        if term := self.view.terms.get(item):
            return term.name if term.is_derived or term.column.is_of_a_parent else term.column.name
        function, inner = figure_in(item) or ("", item)
        spoken = (
            "" if function == "PERCENT" else " ".join(_OPERATORS.get(one, one) for one in inner.split() if inner != "*")
        )
        return plain_name(f"{_FUNCTIONS[function][0] if function else ''} {spoken}")

    @cached_property
    def _terms(self) -> list[Term]:
        return [self.view.terms[name] for name in dict.fromkeys(names_in(*self.query.parts))]

    @cached_property
    def _compares_rows(self) -> bool:
        return any(term.compares_rows for term in self._terms)

    @property
    def _is_of_the_latest(self) -> bool:
        return self._compares_rows and self.view.request.wants_the_latest and "LAST(" not in " ".join(self.query.items)

    @cached_property
    def _ordering(self) -> list[Term]:
        return [term for term in self.view.own_terms if term.column.name == self.view.order][:1]

    @cached_property
    def _series(self) -> list[Term]:
        """A row is compared with the one before it of its own group, or of the one kind that is asked about."""
        tests = self.query.conditions * self.view.request.is_about_change
        chosen = [
            one
            for one in self.view.own_terms
            if one.is_category and any(t.startswith(f"{one.name} = '") for t in tests)
        ]
        found = [*(self.view.terms[name] for name in self.query.groups), *chosen, *self.view.series]
        return [term for term in self.view.own_terms if term in found and term not in self._ordering]

    @cached_property
    def _table(self) -> str:
        """With the parents that the query reads, and those that lead to them."""
        joins, needed = self.view.schema.joins, {column.table for column in self.columns}
        for table, clause in reversed(joins.items()):
            needed |= {child for child in joins if table in needed and f" ON {child}." in clause}
        return " ".join([self.view.schema.name, *(clause for table, clause in joins.items() if table in needed)])

    def _comparison(self, table: str) -> list[str]:
        """It comes first, so that a condition does not take away the row before."""
        if not self._compares_rows:
            return []
        keys = [(term.column.sort_key or "{0}").format(self._computed(term)) for term in self._ordering]
        order = ", ".join([*keys, *[PLACE] * self.needs_places])
        series = f"PARTITION BY {', '.join(map(self._computed, self._series))} " * bool(self._series)
        columns = "".join(f"{self._computed(term)} AS {self._quoted(term.name)}, " for term in self._terms)
        columns += f"lead(1) {WINDOW} IS NULL AS {_IS_LATEST}, " * self._is_of_the_latest
        window = f"WINDOW earlier AS ({series}ORDER BY {order})"
        place = f"row_number() OVER (ORDER BY {order})" if keys and self.needs_places else order
        return ["WITH compared AS (", f"    SELECT {columns}{place} AS {PLACE}", f"    FROM {table} {window}", ")"]

    def _selected(self, item: str) -> str:
        spelt, label = self._spelt(item), self._quoted(self.label(item))
        term, decimals = self.view.terms.get(item), self.view.request.given.decimals
        if decimals is not None and (term.is_amount if term else not item.startswith("COUNT")):
            spelt = f"round(CAST({spelt} AS DECIMAL(38, 9)), {decimals})"
        return spelt if spelt == label else f"{spelt} AS {label}"

    def _test(self, test: str, source: str) -> str:
        if against := re.fullmatch(r"(\w+ \S+) \(SELECT (.*) FROM \w+\)", test):
            kinds = " AND ".join(self._spelt(one) for one in self.query.conditions if re.match(r"\w+ = '", one))
            kinds *= not self.view.request.is_against_all
            among = f"{source} WHERE {kinds}" if kinds else source
            return f"{self._spelt(against[1])} (SELECT {self._spelt(against[2])} FROM {among})"
        if not (of_a_text := re.search(_A_TEXT_TEST, test)) or not self.view.terms[of_a_text[1]].is_own_text:
            return self._spelt(test)
        name, sign, text = of_a_text.groups()
        if sign not in ("=", "!="):  # March follows February only in the table
            return f"{PLACE} {sign} (SELECT min({PLACE}) FROM {source} WHERE {self._spelt(f'{name} = {text}')})"
        return self._spelt(f"({test} OR {name} IS NULL)" if sign == "!=" else test)

    def _spelt(self, expression: str) -> str:
        if figure := figure_in(expression):
            return _FUNCTIONS[figure[0]][1].format(self._spelt(figure[1]))
        expression = re.sub(r"^(\w+) / (\w+)$", r"1.0 * \1 / NULLIF(\2, 0)", expression)
        expression = re.sub(rf"{_A_TEXT_TEST}|(\w+) IS (NOT )?NULL", self._in_full, expression)
        return with_names(expression, self._named)

    def _in_full(self, test: re.Match[str]) -> str:
        """A test, for a column whose texts vary in case, or that has marks such as "N/A" for no value."""
        name, sign, text, nullable, negation = test.groups()
        term = self.view.terms[name or nullable]
        if name:
            return f"{name} {sign} LOWER({text})" if term.column.varies_in_case else test[0]
        marks = [mark.lower() if term.column.varies_in_case else mark for mark in term.column.marks]
        if not marks or term.is_derived:
            return test[0]
        listed = f"({', '.join(map(literal, marks))})"
        return f"{nullable} NOT IN {listed}" if negation else f"({test[0]} OR {nullable} IN {listed})"

    def _named(self, name: str) -> str:
        term = self.view.terms[name]
        if self._compares_rows:
            return self._quoted(name)
        return f"({self._computed(term)})" if term.is_derived and term.is_amount else self._computed(term)

    def _computed(self, term: Term) -> str:
        if self.runs_on_the_server:
            return term.sql.format(*(self._on_the_server(one.table, one.name) for one in term.columns))
        return term.sql.format(*(self._quoted(one.name) for one in term.columns))

    def _on_the_server(self, table: str, name: str) -> str:
        is_joined = self._table != self.view.schema.name
        return f"{table}." * is_joined + identifier(name, self.view.schema.quote)

    def _quoted(self, name: str) -> str:
        return identifier(name, self.view.schema.quote if self.runs_on_the_server else '"')
