"""What the terminal shows of a solver's candidates."""

from dataclasses import dataclass

from auto_tool_agent.core.events import CandidateScored

COLUMNS = ("Candidate", "Agent", "Parents", "Score", "")
_ROWS = 10


@dataclass(frozen=True)
class Board:
    candidates: tuple[CandidateScored, ...] = ()
    at_work: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, ...]]:
        """The best, the newest, and the agents at work."""
        best = {one.contest: one for one in self.candidates if one.is_best and one.score is not None}.values()
        shown = [one for one in self.candidates if one in best or one in self.candidates[-_ROWS:]]
        scored = [(str(one.id), one.agent, _parents(one), _score(one), "best" * (one in best)) for one in shown]
        return [*scored, *(("", name, "", "at work", "") for name in self.at_work)]


def describe_candidate(one: CandidateScored) -> str:
    parents = f", from {_parents(one)}" if one.parents else ""
    best = ", the best so far" if one.is_best and one.score is not None else ""
    return f"Candidate {one.id} ({one.agent}{parents}): {_score(one)}{best}"


def _parents(one: CandidateScored) -> str:
    return " + ".join(map(str, one.parents))


def _score(one: CandidateScored) -> str:
    if one.score is None:
        return "failed"
    return f"{one.score:.10g}" if one.measured else f"rung {one.score:g}, not measured"
