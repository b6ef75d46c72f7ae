"""The strategy for small models, which copy what they see, repeat their mistakes, and invent when left free.

The grammars are in llama.cpp's GBNF.
"""

import json
from dataclasses import replace

from auto_tool_agent.agent.briefing import Briefing, Offer
from auto_tool_agent.agent.prompts import fill, mending_text, paragraphs, solver_text
from auto_tool_agent.agent.strategies.base import Ask, Excerpts, Shorthand
from auto_tool_agent.agent.strategies.choosing import choose
from auto_tool_agent.agent.strategies.examples import example_for, program_example
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.guest.preview import LEAST_ROOM
from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.models.base import Message

_ONE_BLOCK = r"""
root ::= "```python\n" line+ "```"
line ::= ([^`\n] [^\n]*)? "\n"
"""
"""No time goes on prose before the block or after it."""

_ONE_TOOL = r"""
root ::= "```python\n" (tool{optional} "final_answer(" rest | "give_up(\"" [^\n"]+ "\")\n") "```"
tool ::= "@tool\ndef " [a-z] [a-z0-9_]* "(" rest "    \"\"\"" [^\n"]+ "\"\"\"\n" {body} return
statement ::= "\n"? "    " ([^ #\nr] | "r" [^e] | "re" [^t]) rest inner*
inner ::= "\n"? "    " " "+ [^ #\n] rest
return ::= "\n"? "    return " rest ("    " (" "+ [^ #\n] | [\])}}]) rest)* "\n" "\n"?
rest ::= [^\n]* "\n"
"""


class SmallStrategy:
    calls_functions = False
    sees_last_results = False  # it would type them into its answer
    replies_in_one_block = starts_afresh = needs_agreement = looks_again = needs_a_precedent = True
    excerpts = Excerpts(feedback=300, changes=400, rival=1500)

    def opening(self, system_prompt: str, intent: Intent, kinds: list[str]) -> list[Message]:
        """It is not asked for tests: it writes them slowly, and mostly wrong. It follows an earlier turn best."""
        example = program_example(system_prompt, intent, kinds) or example_for(intent.request, kinds, tested=False)
        system = fill("program" if example.source == "program" else "brief", system_prompt=system_prompt)
        return [Message("system", system), *_exchange(example.question, example.reply(tested=False))]

    def choose_sources(self, intent: Intent, briefing: Briefing, ask: Ask, lesson: str = "") -> Briefing:
        return briefing if intent.wants_general_knowledge else choose(intent.request, briefing, ask, lesson)

    def shorthand(self, system_prompt: str, intent: Intent, briefing: Briefing) -> Shorthand | None:
        from auto_tool_agent.agent.strategies.queries import shorthand_for  # no other model pays for its import

        return shorthand_for(system_prompt, intent, briefing)

    def distrusts_code(self, intent: Intent, briefing: Briefing) -> bool:
        """Code that changes something must not run twice."""
        from auto_tool_agent.intent.table_request import TableRequest

        request = TableRequest(intent.request)
        is_hard = any(has_form(request.text, form) for form in ("statistic", "neighbours", "lacks a value"))
        is_hard |= any(source.statements for source in briefing.sources) or request.sequence.may_compare_rows
        only_asks = not (intent.wants_writing or intent.wants_files_written or request.wants_an_action)
        return briefing.is_of_tables and is_hard and only_asks

    def facts(self, briefing: Briefing) -> str:
        """It would try every operation that it heard of, so it hears only of the chosen ones."""
        return briefing.text

    def offered(self, offer: Offer, room: int) -> str:
        """It keeps to one form of reply, so it hears of no tags for files.

        It would call a tool that nearly fits, so it hears of none that was written for another request.
        """
        fitting = [line for line in offer.fitting if line not in offer.unasked]
        return replace(offer, fitting=fitting, on_files="").text(room)

    def grammar(self, intent: Intent, briefing: Briefing, has_tools: bool) -> str:
        """A tool starts by reading the chosen sources, with real parameters only. Left free, the model invents some."""
        sources = [source for source in briefing.sources if source.call]
        is_too_large = "table-too-large" in briefing.kinds
        if not (sources or is_too_large) or intent.wants_words or intent.wants_a_program:
            return _ONE_BLOCK
        if not sources:
            reading = _quoted('    query = f"""\n') + " inner*"
        elif len(sources) > 1:
            reading = " ".join(_reading(one.variable, one, intent) + _preparing(one.variable, one) for one in sources)
        elif sources[0].kind == "table":  # its path may be a parameter
            end = "[^\\n=)]+ " + _quoted(f"{sources[0].keywords})\n") if sources[0].keywords else "rest"
            reading = f"{_quoted('    rows = read_table(')} {end}{_preparing('rows', sources[0])}"
        else:
            reading = _reading("rows", sources[0], intent)
        return _ONE_TOOL.format(optional="?" * has_tools, body=f"{reading} statement*")

    def room_for_output(self, context_tokens: int) -> int:
        """It reads slowly, whatever its context holds."""
        return LEAST_ROOM

    def solver_opening(self, system_prompt: str, file: str, language: str, has_parent: bool) -> list[Message]:
        form = solver_text("small_code", language=language) if language else solver_text("small_prose")
        return [Message("system", paragraphs(system_prompt, form)), *_solver_example(language)]

    def solver_grammar(self, language: str) -> str:
        return language and _ONE_BLOCK.replace("python", language)

    def mending_opening(self, system_prompt: str, wants_a_test: bool) -> list[Message]:
        """It is asked for one thing at a time, each after an example of its own."""
        if not wants_a_test:
            return self.solver_opening(system_prompt, "", "python", has_parent=True)
        example = _exchange(mending_text("small_test_request"), mending_text("small_test_reply"))
        return [Message("system", paragraphs(system_prompt, mending_text("small_test"))), *example]


def _reading(variable: str, source: Source, intent: Intent) -> str:
    """The line that reads a source. It may add a real parameter, with a value that the request spells out."""
    start, values = _quoted(f"    {variable} = {source.call[:-1]}"), intent.spelt_out
    if not (source.parameters and values):
        return f'{start} ")\\n"'
    names, texts = (" | ".join(map(_quoted, words)) for words in (source.parameters, map(repr, values)))
    return f'{start} (", " ({names}) "=" ({texts}))? ")\\n"'


def _preparing(variable: str, source: Source) -> str:
    """Only told how to sort, or to take a number out of a text, the model does it its own way, and loses the unit.

    It cannot add to this loop, where it would count with a variable that it never set.
    """
    lines = [f"{variable}.sort(key=lambda row: row[{source.order!r}])"] * bool(source.order)
    lines += [f"for row in {variable}:"] * bool(source.statements) + [f"    {one}" for one in source.statements]
    return " " + _quoted("".join(f"    {line}\n" for line in lines)) if lines else ""


def _solver_example(language: str) -> list[Message]:
    if language == "python":
        return _exchange(solver_text("small_request"), solver_text("small_reply"))
    example = example_for(f"in {language}", ["program"], tested=False)
    if f'run_code("{language}"' not in example.tool:
        return []
    source = example.tool.split('"""')[1]
    return _exchange(example.question, f"```{language}\n{source}```")


def _exchange(question: str, reply: str) -> list[Message]:
    return [Message("user", question), Message("assistant", reply)]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
