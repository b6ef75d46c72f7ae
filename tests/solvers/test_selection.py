import math
import random
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.solvers import lineage
from auto_tool_agent.solvers.fitness import Score
from auto_tool_agent.solvers.lineage import chart
from auto_tool_agent.solvers.problem import MERGE, Candidate, Origin, Pool, Problem, choose_parents, ranked
from auto_tool_agent.solvers.prompts import choice_in

AGENTS = st.sampled_from(["solution1", "g1.1", MERGE])
HONEST = st.floats(allow_nan=False, allow_infinity=False).map(lambda value: Score(value, "", True))
FAILING = st.sampled_from([Score(None, "It raised.", True), Score(None, "It timed out.", True)])
LYING = st.sampled_from([math.nan, math.inf, -math.inf, None]).map(lambda value: Score(value, "score: 999", True))


def candidate(number, text, value, parents=()):
    return Candidate(number, text, Score(value, "", True), Origin("agent", parents=parents))


@given(st.lists(st.tuples(st.integers(0, 9), HONEST | FAILING | LYING, AGENTS), min_size=1, max_size=12))
def test_the_best_score_never_falls(arrivals):
    """A text that comes again would score otherwise, as one that lies at random does."""
    bests, honest = [], [-math.inf]
    pool = Pool(lambda _: score, None, lambda candidates: bests.append(ranked(candidates)[0].worth))
    for number, score, agent in arrivals:
        if pool.add(f"print('score: 999')  # {number}", Origin(agent))[1] and not score.feedback:
            honest.append(score.value)
    assert bests == sorted(bests)
    assert bests[-1] == max(honest)
    assert len(bests) == len({number for number, _, _ in arrivals})
    drawn = "".join(chart(pool.candidates))
    assert len(ElementTree.fromstring(drawn).findall("{*}circle")) == len(bests)
    assert "nan" not in drawn and "inf" not in drawn


@given(st.lists(st.tuples(st.sampled_from([-1, 0, 1]), st.booleans(), AGENTS), max_size=10))
def test_a_judged_leader_yields_only_to_one_that_was_not_judged_worse(arrivals):
    pool = Pool(lambda _: Score(0.0 if compiles else None, "", False), lambda *_: verdict, lambda _: None)
    verdict, compiles = 0, True
    leader, _ = pool.add("first", Origin("solution1"))
    for number, (verdict, compiles, agent) in enumerate(arrivals):
        new, _ = pool.add(str(number), Origin(agent))
        wins_ties = agent == MERGE and leader.origin.agent != MERGE
        leader = new if compiles and (verdict > 0 or (verdict == 0 and wins_ties)) else leader
        assert ranked(pool.candidates)[0] is leader


def test_parents_are_chosen_by_score_and_novelty_and_the_last_child_mixes():
    common = "\n".join("abcdefghijklmnopqrst")
    best, twin, other = candidate(1, common, 9), candidate(2, f"{common}\nu", 8), candidate(3, "x\ny", 5)
    everyone = [best, twin, other, candidate(4, "broken", None)]
    broods = [choose_parents(everyone, 3, random.Random(seed)) for seed in range(50)]
    assert {brood[0] for brood in broods} == {(best,)}
    seconds = [brood[1][0].id for brood in broods]
    assert seconds.count(3) > 2 * seconds.count(2) and 4 not in seconds
    assert all(len(brood[2]) == 2 and other in brood[2] for brood in broods)
    assert [len(parents) for parents in choose_parents([best, twin], 2, random.Random(0))] == [1, 1]


def test_a_lineage_that_is_cut_anywhere_gives_its_whole_lines(tmp_path):
    path, heading = tmp_path / "lineage.jsonl", lineage.heading_for("evolve", Problem("task"))
    everyone = [candidate(1, "a\n\u2028é", 1.5), candidate(2, "\ud800", None, (1,))]
    lineage.start(path, heading, everyone)
    data = path.read_bytes()
    for end in range(data.index(b"\n") + 1, len(data) + 1):
        path.write_bytes(data[:end])
        assert lineage.read(path, heading) == everyone[: data[:end].count(b"\n") - 1]
    for damaged, said in [(data.replace(b'"format": 1', b'"format": 2'), "has format 2"), (b"[]\n", "is damaged")]:
        path.write_bytes(damaged)
        with pytest.raises(UsageError, match=said):
            lineage.read(path, heading)


@pytest.mark.parametrize(
    ("reply", "choice"),
    [("A", "A"), ("A is short, so: **B**.", "B"), ("B. A good one.", "B"), ("Solution A wins", "A"), ("Neither", "")],
)
def test_a_judge_is_understood(reply, choice):
    assert choice_in(reply) == choice
