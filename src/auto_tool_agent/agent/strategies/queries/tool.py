"""Writes the cell for a statement: a tool that reads the table and runs it, and the call that answers."""

import json
import re
import textwrap

from auto_tool_agent.agent.strategies.queries.query import names_in
from auto_tool_agent.agent.strategies.queries.statement import PLACE, Statement

_NAME_CHARACTERS = 60
_SIGNS = {
    " IS NULL": "missing",
    " IS NOT NULL": "given",
    " != ": "not",
    " >= ": "at_least",
    " <= ": "at_most",
    " > ": "over",
    " < ": "under",
}


def cell_for(statement: Statement) -> str:
    query, schema, name = statement.query, statement.view.schema, _name_of(statement)
    path = schema.path and _text(schema.path)
    result = f"sql(query, db={_text(schema.db)})" if statement.runs_on_the_server else "sql(query, rows=rows)"
    kind = "list[dict]"
    if query.figures and len(query.items) == 1:
        result += f"[0][{_text(statement.label(query.items[0]))}]"
        kind = "int" if query.items[0].startswith("COUNT") else "float"
    summary = " ".join(statement.view.request.whole.split()).replace("\\", "/").replace('"', "'")
    body = [f'"""{summary}"""', *_reading(statement)]
    body += [f"query = {_long_text(statement.lines())}", f"return {result}"]
    heading = f"@tool\ndef {name}({'path: str' * bool(path)}) -> {kind}:"
    return "\n".join([heading, *(textwrap.indent(line, "    ") for line in body), "", f"final_answer({name}({path}))"])


def _name_of(statement: Statement) -> str:
    """Such as median_price_by_town_for_rooms_over, or top_homes_by_price."""
    query, table = statement.query, statement.view.name
    what = statement.label(query.figures[0]) if query.figures else "top" if query.limit else "list"
    parts = [what] if "_" in what else [what, table]
    if by := query.groups or [*names_in(query.order)]:
        parts += ["by", *by]
    for place, test in enumerate(one for one in query.conditions if not one.endswith(" NOT NULL") or query.figures):
        parts += [
            "and" if place else "for",
            next(names_in(test)),
            *(word for one, word in _SIGNS.items() if one in test),
        ]
    words = " ".join(re.findall("[a-z0-9]+", " ".join(parts)))
    return textwrap.shorten(words, _NAME_CHARACTERS, placeholder="").replace(" ", "_")


def _reading(statement: Statement) -> list[str]:
    if statement.runs_on_the_server:
        return []
    schema = statement.view.schema
    fetching = f"list(sql({_text(statement.fetch)}, db={_text(schema.db)}))"
    steps = list(dict.fromkeys(line for column in statement.columns for line in column.statement.splitlines()))
    steps += [f"row[{_text(PLACE)}] = place"] * statement.needs_places
    loop = "for place, row in enumerate(rows):" if statement.needs_places else "for row in rows:"
    reading = fetching if schema.db else f"read_table(path{schema.arguments})"
    if schema.has_empty_rows:
        reading = f"[row for row in {reading} if any(cell is not None for cell in row.values())]"
    return [f"rows = {reading}", *[loop] * bool(steps), *(f"    {step}" for step in steps)]


def _long_text(lines: list[str]) -> str:
    if any("\\" in line or '"""' in line or not line.isprintable() for line in lines):
        return repr("\n".join(lines))
    return '"""\n' + "".join(f"    {line}\n" for line in lines) + '"""'


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
