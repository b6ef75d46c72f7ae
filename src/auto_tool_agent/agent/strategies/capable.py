"""The strategy for capable models: they write tests, see their mistakes, and reply as they like."""

from dataclasses import dataclass

from auto_tool_agent.agent.briefing import Briefing, Offer
from auto_tool_agent.agent.prompts import fill, mending_text, paragraphs, solver_text
from auto_tool_agent.agent.strategies.base import Ask, Excerpts
from auto_tool_agent.agent.strategies.examples import example_for, program_example
from auto_tool_agent.guest.preview import LEAST_ROOM
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.models.base import Message

_MOST_ROOM = 16_000
_ON_PROGRAMS = "\nRun a program with run_code in run_python before you answer with the variable that holds its source."


@dataclass
class CapableStrategy:
    calls_functions: bool = False
    replies_in_one_block = starts_afresh = needs_agreement = looks_again = needs_a_precedent = False
    sees_last_results = True
    excerpts = Excerpts(feedback=2000, changes=3000, rival=None)

    def opening(self, system_prompt: str, intent: Intent, kinds: list[str]) -> list[Message]:
        example = example_for(intent.request, kinds, tested=True)
        if self.calls_functions:
            system_prompt += _ON_PROGRAMS * intent.wants_a_program
            text = fill("calls", system_prompt=system_prompt, tool=example.tool.strip(), test=example.test.strip())
            return [Message("system", text)]
        if program := program_example(system_prompt, intent, kinds):
            system_prompt += f"\nA program is run before it is given:\n{program.reply(tested=False)}"
        return [Message("system", fill("full", system_prompt=system_prompt, example=example.reply(tested=True)))]

    def choose_sources(self, intent: Intent, briefing: Briefing, ask: Ask, lesson: str = "") -> Briefing:
        """It chooses as it writes, from the candidates among its facts."""
        return briefing

    def shorthand(self, system_prompt: str, intent: Intent, briefing: Briefing) -> None:
        return None

    def distrusts_code(self, intent: Intent, briefing: Briefing) -> bool:
        return False

    def facts(self, briefing: Briefing) -> str:
        others = [line for key, line in briefing.candidates.items() if key not in briefing.operations]
        return paragraphs(briefing.text, fill("operations", operations="\n".join(others)) if others else "")

    def offered(self, offer: Offer, room: int) -> str:
        return offer.on_repo if self.calls_functions else offer.text(room)

    def grammar(self, intent: Intent, briefing: Briefing, has_tools: bool) -> str:
        return ""

    def room_for_output(self, context_tokens: int) -> int:
        """About a twelfth of the context, up to a limit, since each later step pays for it again."""
        return max(LEAST_ROOM, min(context_tokens // 4, _MOST_ROOM))

    def solver_opening(self, system_prompt: str, file: str, language: str, has_parent: bool) -> list[Message]:
        form = solver_text("system", file=file, shortcut=f" {solver_text('shortcut')}" * (language == "python"))
        return [Message("system", paragraphs(system_prompt, form, solver_text("edits") * has_parent))]

    def solver_grammar(self, language: str) -> str:
        return ""

    def mending_opening(self, system_prompt: str, wants_a_test: bool) -> list[Message]:
        return [Message("system", paragraphs(system_prompt, mending_text("system")))]
