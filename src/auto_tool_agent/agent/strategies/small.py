"""The form that llama.cpp holds the embedded model's reply to, in its GBNF."""

import json

from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.checks.programs import asks_for_a_program
from auto_tool_agent.intent.purpose import asks_for_words

ONE_BLOCK = r"""
root ::= "```python\n" line+ "```"
line ::= ([^`\n] [^\n]*)? "\n"
"""
"""No time goes on prose before the block or after it."""

_ONE_TOOL = r"""
root ::= "```python\n" tool{optional} "final_answer(" rest "```"
tool ::= "@tool\ndef " [a-z] [a-z0-9_]* "(" rest "    \"\"\"" [^\n"]+ "\"\"\"\n" {reading} line* return
line ::= "\n"? "    " (" "+ [^ #\n] | [^ #\nr] | "r" [^e] | "re" [^t]) rest
return ::= "\n"? "    return " rest ("    " (" "+ [^ #\n] | [\])}}]) rest)* "\n" "\n"?
rest ::= [^\n]* "\n"
"""


def grammar_for(request: str, briefing: Briefing, has_tools: bool) -> str:
    """A tool must start by reading its data as the briefing did. Left free, the model invents parameters."""
    sources = [source for source in briefing.sources if source.call]
    if not sources or asks_for_words(request) or asks_for_a_program(request):
        return ONE_BLOCK
    if len(sources) > 1:
        reading = _quoted("".join(f"    {source.variable} = {source.call}\n" for source in sources))
    elif sources[0].kind == "table":  # its path may be a parameter
        reading = _quoted("    rows = read_table(") + " rest"
    else:
        reading = _quoted(f"    rows = {sources[0].call}\n")
    return _ONE_TOOL.format(optional="?" * has_tools, reading=reading)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
