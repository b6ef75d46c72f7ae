"""What the solvers share: agents at work side by side, one pool of candidates, and its record on disk."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from auto_tool_agent.agent.team import Team
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import AgentsAtWork, CandidateScored, ContestEnded, Event, FromChild
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.solvers import lineage
from auto_tool_agent.solvers.attempt import attempt
from auto_tool_agent.solvers.chart import chart
from auto_tool_agent.solvers.examiner import Order
from auto_tool_agent.solvers.executors import open_executor
from auto_tool_agent.solvers.fitness import Fitness
from auto_tool_agent.solvers.folder import claimed
from auto_tool_agent.solvers.judging import judge
from auto_tool_agent.solvers.pool import Pool
from auto_tool_agent.solvers.problem import Effort, Problem, Result
from auto_tool_agent.solvers.selection import Candidate, has_reached, ranked

AT_ONCE = 8
_WINNERS = {"single": "solution", "fast": "final_solution", "evolve": "best_solution"}
_ENDINGS = {"target": "The target is reached. ", "plateau": "No more gain. ", "budget": "The budget is used up. "}


@contextmanager
def open_contest(
    solver: str,
    team: Team,
    workshop: Workshop,
    problem: Problem,
    folder: Path,
    effort: Effort,
    executor: Executor | None,
) -> Iterator["Contest"]:
    """Whatever is wrong with the set-up is found here, before any model request."""
    with nullcontext(executor) if executor else open_executor(None) as workers:
        fitness = Fitness(workshop, problem.measure, problem.ext, workers)
        fitness.check()
        for model in [*(effort.models or [None]), effort.final_model]:
            team.choice(model)
        with claimed(folder, effort.resume) as place:
            contest = Contest(solver, team, workshop, problem, place, effort, fitness)
            try:
                yield contest
            finally:
                contest.close()


class Contest:
    def __init__(
        self,
        solver: str,
        team: Team,
        workshop: Workshop,
        problem: Problem,
        folder: Path,
        effort: Effort,
        fitness: Fitness,
    ) -> None:
        self.team, self.problem, self.effort, self.folder = team, problem, effort, folder
        self._workshop, self._name = workshop, f"{solver}-{os.urandom(3).hex()}"
        self._heading = lineage.heading_for(solver, problem)
        self._winner, self._lineage = folder / f"{_WINNERS[solver]}{problem.ext}", folder / lineage.LINEAGE
        self._chart = folder / "scores.svg"
        earlier = lineage.read(self._lineage, self._heading) if effort.resume else []
        opinion = partial(judge, team, effort.final_model, problem.task, self.emit)
        self.pool = Pool(fitness.score, opinion, self._added, earlier)
        # An agent can read the folder, and the fast solver's are not to see each other's work.
        self._saves_at_once = solver == "evolve"
        self._saved, self._is_closed = 0, False
        self._saving, self._telling, self._places = threading.Lock(), threading.Lock(), threading.Semaphore(AT_ONCE)
        self._working: list[str] = []
        for count in range(len(earlier)):
            self._announce(earlier[: count + 1])
        self.save()

    def emit(self, event: Event) -> None:
        self._workshop.emit(FromChild(self.problem.label, event) if self.problem.label else event)

    def run(self, orders: Sequence[Order]) -> list[Candidate | None]:
        """Each agent's best, in the same order."""
        futures = [in_background(self._attempt, order) for order in orders]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]

    def reason_to_stop(self) -> str:
        return "target" if has_reached(self.pool.candidates, self.effort.target) else "budget" * bool(self._overdraft())

    def save(self) -> None:
        """The lineage goes first, so that a resumed run knows of whatever the other files hold."""
        with self._saving:
            candidates = self.pool.candidates
            if self._is_closed or len(candidates) == self._saved:
                return
            if self._saved:
                lineage.append(self._lineage, candidates[self._saved :])
            else:
                lineage.start(self._lineage, self._heading, candidates)
            self._saved = len(candidates)
            write_atomically(self._winner, [ranked(candidates)[0].text])
            write_atomically(self._chart, chart(candidates))

    def result(self, stopped: str, *others: Path) -> Result:
        if not (candidates := self.pool.candidates):
            raise self._overdraft() or GaveUp("No agent handed in a solution. Try another --model, or reword the task.")
        self.save()
        best = ranked(candidates)[0]
        result = Result(best.text, best.score, (self._winner, *others, self._lineage, self._chart), stopped, candidates)
        summary = f"The best of {len(candidates)} is number {best.id}, from {best.origin.agent}: {result.verdict}."
        self.emit(ContestEnded(_ENDINGS.get(stopped, "") + summary))
        return result

    def close(self) -> None:
        """After an interrupt, agents may still be at work. They write nothing more."""
        self.save()
        with self._saving:
            self._is_closed = True

    def _attempt(self, order: Order) -> Candidate | None:
        with self._places:
            if self._is_closed or self.reason_to_stop():
                return None
            with self._telling:
                self._working.append(order.agent)
                self.emit(AgentsAtWork(tuple(self._working)))
            found = attempt(self.team, self._workshop, self.problem, self.effort, self.pool, order)
            with self._telling:
                self._working.remove(order.agent)
                self.emit(AgentsAtWork(tuple(self._working)))
            return found

    def _added(self, candidates: Sequence[Candidate]) -> None:
        if self._saves_at_once:
            self.save()
        self._announce(candidates)

    def _announce(self, candidates: Sequence[Candidate]) -> None:
        new, is_best = candidates[-1], ranked(candidates)[0] is candidates[-1]
        who = (new.origin.agent, new.origin.generation, new.origin.parents)
        self.emit(CandidateScored(self._name, new.id, *who, new.score.value, new.score.measured, is_best))

    def _overdraft(self) -> GaveUp | None:
        try:
            self.team.spending.check()
        except GaveUp as error:
            return error
        return None
