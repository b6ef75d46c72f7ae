"""The worked example that fits a request: one about the same kind of source, and of the same form."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from auto_tool_agent.agent.briefing import HEADING
from auto_tool_agent.agent.checks.programs import asks_for_a_program
from auto_tool_agent.agent.prompts import fill
from auto_tool_agent.models.base import Message


@dataclass(frozen=True)
class Example:
    source: str
    request: str
    tool: str
    answer: str
    facts: str = ""
    test: str = ""
    when: str = ""

    @property
    def question(self) -> str:
        return (f"{HEADING}\n{self.facts.strip()}\n\n" if self.facts else "") + f"Request: {self.request}"

    def reply(self, tested: bool) -> str:
        parts = [self.tool.strip(), self.test.strip() * tested, f"final_answer({self.answer})"]
        return "```python\n" + "\n\n".join(filter(None, parts)) + "\n```"


def all_examples() -> list[Example]:
    text = (Path(__file__).parents[1] / "templates" / "examples.toml").read_text(encoding="utf-8")
    return [Example(**fields) for fields in tomllib.loads(text)["example"]]


def first_messages(system_prompt: str, request: str, kinds: list[str], embedded: bool) -> list[Message]:
    """The embedded model is not asked for tests: it writes them slowly, and mostly wrong. It follows a turn best."""
    example = example_for(request, kinds, tested=not embedded)
    if asks_for_a_program(request) or ("run_code" in system_prompt and not kinds):
        program = example_for(request, ["program"], tested=False)
        if embedded:
            example = program
        else:
            system_prompt += f"\nA program is run before it is given:\n{program.reply(tested=False)}"
    if not embedded:
        return [Message("system", fill("full", system_prompt=system_prompt, example=example.reply(tested=True)))]
    system = Message("system", fill("program" if example.source == "program" else "brief", system_prompt=system_prompt))
    return [system, Message("user", example.question), Message("assistant", example.reply(tested=False))]


def example_for(request: str, kinds: list[str], tested: bool) -> Example:
    """`kinds` are those of the briefing's sources. With `tested`, only an example that has a test will do."""
    sources = ["+".join(kinds), *reversed(kinds), "none"]
    examples = [example for example in all_examples() if example.test or not tested]
    return next(
        example
        for source in sources
        for example in examples
        if example.source == source and re.search(example.when, request, re.I)
    )
