"""What the solvers share: agents at work side by side, one pool of candidates, and its record on disk."""

import fcntl
import itertools
import os
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import GaveUp, UsageError
from auto_tool_agent.core.events import AgentsAtWork, CandidateScored, ContestEnded, Event, FromChild
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers import lineage
from auto_tool_agent.solvers.attempt import Assignment, attempt
from auto_tool_agent.solvers.executors import open_executor
from auto_tool_agent.solvers.fitness import Fitness, TrialRights
from auto_tool_agent.solvers.lineage import chart
from auto_tool_agent.solvers.problem import Candidate, Pool, Problem, Result, SolverConfig, has_reached, ranked
from auto_tool_agent.solvers.prompts import judge

AT_ONCE = 8
_WINNERS = {"single": "solution", "fast": "final_solution", "evolve": "best_solution"}
_ENDINGS = {"target": "The target is reached. ", "plateau": "No more gain. ", "budget": "The budget is used up. "}
_OURS = re.compile(r"(solution\d*|final_solution|best_solution)\.\S+|lineage\.jsonl|scores\.svg|advices\.notes")


@contextmanager
def open_contest(
    solver: str,
    model_pool: ModelPool,
    runtime: Runtime,
    problem: Problem,
    folder: Path,
    config: SolverConfig,
    executor: Executor | None,
) -> Iterator["Contest"]:
    """Whatever is wrong with the set-up is found here, before any model request."""
    with nullcontext(executor) if executor else open_executor(None) as workers:
        fitness = Fitness(
            TrialRights.of(runtime.options, runtime.workspace), runtime.deadline, problem.scorer, problem.ext, workers
        )
        fitness.check()
        for model in [*(config.models or [None]), config.final_model]:
            model_pool.choice(model)
        with claimed(folder, config.resume) as place:
            contest = Contest(solver, model_pool, runtime, problem, place, config, fitness)
            try:
                yield contest
            finally:
                contest.close()


class Contest:
    def __init__(
        self,
        solver: str,
        model_pool: ModelPool,
        runtime: Runtime,
        problem: Problem,
        folder: Path,
        config: SolverConfig,
        fitness: Fitness,
    ) -> None:
        self.model_pool, self.problem, self.config, self.folder = model_pool, problem, config, folder
        self._runtime, self._name = runtime, f"{solver}-{os.urandom(3).hex()}"
        self._heading = lineage.heading_for(solver, problem)
        self._winner, self._lineage = folder / f"{_WINNERS[solver]}{problem.ext}", folder / lineage.LINEAGE
        self._chart = folder / "scores.svg"
        earlier = lineage.read(self._lineage, self._heading) if config.resume else []
        opinion = partial(judge, model_pool, config.final_model, problem.task, self.emit)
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
        self._runtime.emit(FromChild(self.problem.label, event) if self.problem.label else event)

    def run(self, assignments: Sequence[Assignment]) -> list[Candidate | None]:
        """Each agent's best, in the same order."""
        futures = [in_background(self._attempt, assignment) for assignment in assignments]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]

    def reason_to_stop(self) -> str:
        return "target" if has_reached(self.pool.candidates, self.config.target) else "budget" * bool(self._overdraft())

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

    def _attempt(self, assignment: Assignment) -> Candidate | None:
        with self._places:
            if self._is_closed or self.reason_to_stop():
                return None
            with self._telling:
                self._working.append(assignment.agent)
                self.emit(AgentsAtWork(tuple(self._working)))
            found = attempt(self.model_pool, self._runtime, self.problem, self.config, self.pool, assignment)
            with self._telling:
                self._working.remove(assignment.agent)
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
            self.model_pool.spending.check()
        except GaveUp as error:
            return error
        return None


@contextmanager
def claimed(folder: Path, resume: bool) -> Iterator[Path]:
    """The folder, or `solver-2` and so on inside it if a name is taken. No other solver gets it meanwhile."""
    for place in itertools.chain([folder], (folder / f"solver-{number}" for number in itertools.count(2))):
        if place != folder and os.path.lexists(place):
            continue
        place.mkdir(parents=True, exist_ok=True)
        handle = os.open(place, os.O_RDONLY)
        try:
            is_free = _lock(handle)
            if resume and not is_free:
                raise UsageError(f"A solver is still at work in {folder}. Wait for it, or stop it.")
            if is_free and (resume or not any(_OURS.fullmatch(path.name) for path in place.iterdir())):
                yield place
                return
        finally:
            os.close(handle)


def _lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)  # some file systems have no locks
    return True
