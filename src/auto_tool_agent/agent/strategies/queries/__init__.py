"""A small model's first attempt at a plain question about one table is a query, and its tool is written here.

Left to write Python, the model invents names and loses its way in loops. A query can be held to the table's real
columns and to what the request says, and takes a fifth of the tokens.
"""

from dataclasses import dataclass, replace

from auto_tool_agent.agent.briefing import HEADING, Briefing
from auto_tool_agent.agent.prompts import paragraphs, query_texts, shipped_texts
from auto_tool_agent.agent.strategies.queries.conditions import Grounds
from auto_tool_agent.agent.strategies.queries.fit import completed, fits, is_forced, is_offered
from auto_tool_agent.agent.strategies.queries.grammar import Grammar
from auto_tool_agent.agent.strategies.queries.query import Query
from auto_tool_agent.agent.strategies.queries.reach import is_plain, is_within_reach
from auto_tool_agent.agent.strategies.queries.sequence import comparison_in
from auto_tool_agent.agent.strategies.queries.statement import Statement
from auto_tool_agent.agent.strategies.queries.tool import cell_for
from auto_tool_agent.agent.strategies.queries.view import View
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.table_request import TableRequest
from auto_tool_agent.models.base import Message, Reply


@dataclass(frozen=True)
class QueryShorthand:
    opening: list[Message]
    facts: str
    grammar: str
    grounds: Grounds

    @property
    def assumption(self) -> str:
        return self.grounds.view.schema.assumption

    def expand(self, reply: Reply) -> str | None:
        if not reply.text.startswith("SELECT"):
            return reply.text
        if is_forced(reply, self.grounds.view.request):
            return None
        written, grounds = Query.parse(reply.text), self.grounds
        if not (written and is_offered(written, grounds) and fits(query := completed(written, grounds), grounds)):
            return None
        return f"```python\n{cell_for(Statement(query, grounds.view))}\n```"


def shorthand_for(system_prompt: str, intent: Intent, briefing: Briefing) -> QueryShorthand | None:
    """Not under a system prompt of the user's own, whose rules the grammar would keep the model from following."""
    request, is_shipped = TableRequest(intent.request), any(system_prompt in one for one in shipped_texts().values())
    match briefing.sources:
        case [Source("table" | "text" | "database" | "database-with-amounts", is_a_guess=False)] if is_shipped:
            schema = briefing.schema() if is_plain(intent, request) else None
        case _:
            return None
    if not schema:
        return None
    request = replace(request, comparison=comparison_in(request, schema))
    if not is_within_reach(grounds := Grounds(view := View(schema, request))):
        return None
    grammar, facts = Grammar(grounds).text, f"{HEADING}\n{view.text()}"
    return QueryShorthand(_opening(system_prompt, request), facts, grammar, grounds) if grammar else None


def _opening(system_prompt: str, request: TableRequest) -> list[Message]:
    """There are only four, so a warm server has mostly read it already."""
    texts = query_texts()
    example = texts[request.comparison or "plain"]
    messages = [Message("system", paragraphs(system_prompt, texts["rule"]))]
    for place, (question, query) in enumerate(example["turns"]):
        table = f"{HEADING}\n{example['table']}\n" * (place == 0)
        messages += [Message("user", f"{table}Request: {question}"), Message("assistant", query)]
    return messages
