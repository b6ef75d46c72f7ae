"""Scores a rewriting of a tool: its tests are the gate, and its calls and time on made-up data are the score."""

import ast
import statistics
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.forge.made_tests import Measured
from auto_tool_agent.forge.rewriting import draft_of
from auto_tool_agent.library.version import MadeTests, Version
from auto_tool_agent.solvers.fitness import Score, bounded

ROWS = 1000
_ROWS_OF_THE_FINAL = 1500  # data that no candidate has been scored on
_CALL_SECONDS = 0.05  # a made-up reply comes at once, and a real one does not
_ROUNDS = 3
_LEAST_SHARE, _LEAST_SECONDS = 0.2, 0.005


@dataclass(frozen=True)
class Figures:
    calls: int
    seconds: Sequence[float]
    """Of each time that it was measured."""

    def __str__(self) -> str:
        return f"{self.calls:,} call{'s' * (self.calls != 1)} and {statistics.median(self.seconds) * 1000:,.1f} ms"

    @property
    def cost(self) -> float:
        return max(self.calls * _CALL_SECONDS + statistics.median(self.seconds), _LEAST_SECONDS)

    def beats(self, other: "Figures") -> bool:
        """Calls are counted exactly. Time counts only if its slowest run is well below the other's quickest."""
        if self.calls != other.calls:
            return self.calls < other.calls and self.cost < other.cost
        quickest = min(other.seconds)
        return quickest - max(self.seconds) > max(quickest * _LEAST_SHARE, _LEAST_SECONDS)


class ToolFitness:
    def __init__(self, tool: Version, forge: Forge) -> None:
        """Whatever keeps the tool itself from being scored is raised here, before any model request."""
        self._tool, self._forge, self._maker, self._made = tool, forge, forge.maker, made_tests_of(tool)
        self._one_at_a_time = threading.Lock()  # or each would slow the other
        self._passed: dict[str, Version] = {}
        [result] = forge.check([Version(tool.name, tool.source, tool.tests)], tidy=True)
        if result.faults:
            remedy = f"Mend it first: auto_tool_agent tools edit {tool.name}"
            raise AgentError("\n".join([f"{tool.name} fails its own checks. {remedy}", *result.faults]))
        self._skipped, self._present = result.tests.skipped, forge.maker.measure(tool, self._made, ROWS)
        if self._present.error:
            raise AgentError(f"{tool.name} cannot be measured on made-up data. {self._present.error}")

    def score(self, text: str) -> Score:
        """How many times as cheap as the present version it is."""
        with self._one_at_a_time:
            measured = self._present if text == self._tool.source else self._measure(text)
        if measured.error:
            return Score(None, bounded(measured.error), measured=True)
        figures = _figures([measured])
        return Score(round(_figures([self._present]).cost / figures.cost, 2), f"It takes {figures}.", measured=True)

    def version_of(self, text: str) -> Version | None:
        """None unless it is a rewriting that has passed the gate."""
        return self._passed.get(text)

    def compare(self, rival: Version) -> tuple[Figures, Figures]:
        """The present version's figures and the rival's, measured by turns on other data."""
        rounds = [
            [self._maker.measure(one, self._made, _ROWS_OF_THE_FINAL) for one in (self._tool, rival)]
            for _ in range(_ROUNDS)
        ]
        for before, after in rounds:
            if error := before.error or after.error or "Their results differ." * (before.digest != after.digest):
                raise AgentError(f"{rival.name} is unchanged, since the best candidate failed on other data. {error}")
        return _figures([before for before, _ in rounds]), _figures([after for _, after in rounds])

    def _measure(self, text: str) -> Measured:
        tool = self._tool
        try:
            draft = draft_of(tool, text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return Measured(error=f"SyntaxError: {error}")
        if not draft.source:
            return Measured(error=f"It does not define {tool.name}.")
        version = Version(tool.name, draft.source, tool.tests)
        if _parameters(version) != _parameters(tool):
            return Measured(error=f"Its parameters must stay: {tool.signature}")
        [result] = self._forge.check([version], tidy=True, known={tool.name: draft.faults})
        if result.faults or result.tests.skipped > self._skipped:
            return Measured(error="\n".join(result.faults) or "It makes a test be skipped that ran before.")
        remade = self._maker.remake(result.version, self._made)
        found = [finding for finding in remade.made.findings if finding not in self._made.findings]
        if faults := [*map(str, remade.changes), *found, *filter(None, [remade.made.reason])]:
            return Measured(error="\n".join(["It fails the tests on made-up data.", *faults]))
        measured = self._maker.measure(result.version, self._made, ROWS)
        if not measured.error and measured.digest != self._present.digest:
            return Measured(error=f"On {ROWS:,} rows its result differs.")
        if not measured.error:
            self._passed[text] = result.version
        return measured


def made_tests_of(tool: Version) -> MadeTests:
    if tool.made and tool.made.text:
        return tool.made
    lack = (
        "no made tests, and so no data to be measured on"
        if tool.tests
        else "no tests, so a change could not be checked"
    )
    if tool.made and tool.made.reason:
        remedy = f"{tool.made.reason} Change it by hand: auto_tool_agent tools edit {tool.name}"
    else:
        remedy = f"A call that answers makes them: auto_tool_agent tools run {tool.name} --ARG VALUE"
    raise UsageError(f"{tool.name} has {lack}. {remedy}")


def _figures(runs: Sequence[Measured]) -> Figures:
    return Figures(max(one.calls for one in runs), [one.seconds for one in runs])


def _parameters(version: Version) -> str:
    return ast.dump(version.function.args) if version.function else ""
