"""The candidates of one contest. Each text is scored once, and none is ever dropped."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from auto_tool_agent.solvers.fitness import Score
from auto_tool_agent.solvers.selection import Candidate, Origin, essence, ranked


class Pool:
    """Safe to use from several threads."""

    def __init__(
        self,
        score: Callable[[str], Score],
        judge: Callable[[str, str], int],
        on_added: Callable[[Sequence[Candidate]], None],
        earlier: Sequence[Candidate] = (),
    ) -> None:
        """`judge` gives 1, 0 or -1 as its first text is better than its second, as good or worse."""
        self.candidates = tuple(earlier)
        self._score, self._judge, self._on_added = score, judge, on_added
        self._known = {essence(one.text): one for one in earlier}
        self._turns: dict[str, threading.Lock] = {}
        self._adding = threading.Lock()

    def add(self, text: str, origin: Origin) -> tuple[Candidate, bool]:
        """The candidate with this text, and whether it is new."""
        key = essence(text)
        with self._turns.setdefault(key, threading.Lock()):
            if key in self._known:
                return self._known[key], False
            score = self._score(text)
            with self._adding:
                candidate = Candidate(len(self.candidates) + 1, text, self._settled(text, score), origin)
                self.candidates += (candidate,)
                self._known[key] = candidate
                self._on_added(self.candidates)
            return candidate, True

    def _settled(self, text: str, score: Score) -> Score:
        """What is not measured meets the best so far, and stands a rung above it, beside it or below it."""
        if score.value is None or not math.isfinite(score.value):
            return replace(score, value=None)
        rivals = [one for one in ranked(self.candidates) if one.score.value is not None]
        if score.measured or not rivals:
            return score
        return replace(score, value=rivals[0].worth + self._judge(text, rivals[0].text))
